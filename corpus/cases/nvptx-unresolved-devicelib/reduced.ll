declare void @__devicelib_ConvertFToBF16INTEL()

define void @f() {
  call void @__devicelib_ConvertFToBF16INTEL()
  ret void
}
