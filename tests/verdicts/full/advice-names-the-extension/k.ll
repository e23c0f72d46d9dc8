target triple = "spirv64-unknown-unknown"
define spir_kernel void @widen(ptr addrspace(1) %i, ptr addrspace(1) %o) {
  %b = load bfloat, ptr addrspace(1) %i
  %f = fpext bfloat %b to float
  store float %f, ptr addrspace(1) %o
  ret void
}
