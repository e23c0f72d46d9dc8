target datalayout = "e-i64:63"
target triple = "nvptx64-nvidia-cuda"

define void @f() {
  ret void
}
