target triple = "spirv64-unknown-unknown"
define spir_kernel void @blend(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load <3 x float>, ptr addrspace(1) %p
  %b = load <3 x float>, ptr addrspace(1) %q
  %m = shufflevector <3 x float> %a, <3 x float> %b, <6 x i32> <i32 0, i32 3, i32 1, i32 4, i32 2, i32 5>
  %s = fmul <6 x float> %m, %m
  %r = shufflevector <6 x float> %s, <6 x float> poison, <3 x i32> <i32 0, i32 3, i32 5>
  store <3 x float> %r, ptr addrspace(1) %p
  ret void
}
