target triple = "amdgcn-amd-amdhsa"

define i32 @f(ptr addrspace(7) %p) {
  %v = load i32, ptr addrspace(7) %p
  ret i32 %v
}
