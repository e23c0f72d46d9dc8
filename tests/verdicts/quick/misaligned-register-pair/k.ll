target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @stamp(ptr addrspace(1) %o) {
  %t = call i64 asm sideeffect "s_memtime $0", "={s[5:6]}"()
  store i64 %t, ptr addrspace(1) %o
  ret void
}
