target triple = "nvptx64-nvidia-cuda"
define void @mask(ptr noalias readonly %in, ptr noalias %out) {
  %b = load i1, ptr %in
  %z = zext i1 %b to i32
  %n = add i32 %z, 5
  %m = and i32 %n, 1
  store i32 %m, ptr %out
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr @mask, !"kernel", i32 1}
