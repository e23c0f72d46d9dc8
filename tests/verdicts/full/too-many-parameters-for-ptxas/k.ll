target triple = "nvptx64-nvidia-cuda"
%Grid = type { [700 x double] }
define ptx_kernel void @step(ptr byval(%Grid) align 8 %g, ptr addrspace(1) %o) {
  %p = getelementptr %Grid, ptr %g, i32 0, i32 0, i32 650
  %v = load double, ptr %p
  store double %v, ptr addrspace(1) %o
  ret void
}
