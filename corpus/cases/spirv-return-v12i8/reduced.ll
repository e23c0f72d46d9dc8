define <12 x i8> @f(<12 x i8> %a) {
  ret <12 x i8> %a
}
