target triple = "nvptx64-nvidia-cuda"
define void @reset(ptr align 16 %rec, <4 x i8> %tag, <32 x i1> %live) {
  store <4 x i8> %tag, ptr %rec, align 16
  %m = getelementptr i8, ptr %rec, i64 4
  store <32 x i1> %live, ptr %m, align 4
  ret void
}
