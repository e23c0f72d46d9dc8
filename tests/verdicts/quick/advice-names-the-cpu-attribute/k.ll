target triple = "amdgcn-amd-amdhsa"
declare bfloat @llvm.amdgcn.fdot2.bf16.bf16(<2 x bfloat>, <2 x bfloat>, bfloat)
define amdgpu_kernel void @scale(ptr addrspace(1) %p, ptr addrspace(1) %q) #0 {
  %a = load <2 x bfloat>, ptr addrspace(1) %p
  %b = load <2 x bfloat>, ptr addrspace(1) %q
  %d = call bfloat @llvm.amdgcn.fdot2.bf16.bf16(<2 x bfloat> %a, <2 x bfloat> %b, bfloat 0xR0000)
  store bfloat %d, ptr addrspace(1) %p
  ret void
}
attributes #0 = { "target-cpu"="gfx1032" }
