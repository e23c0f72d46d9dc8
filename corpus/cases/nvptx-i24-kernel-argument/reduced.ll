define ptx_kernel void @f(i24 %a) {
  ret void
}
