target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.permlane64.i32(i32)
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @swap(ptr addrspace(1) %p) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %t
  %v = load i32, ptr addrspace(1) %q
  %o = call i32 @llvm.amdgcn.permlane64.i32(i32 %v)
  %s = add i32 %v, %o
  store i32 %s, ptr addrspace(1) %q
  ret void
}
