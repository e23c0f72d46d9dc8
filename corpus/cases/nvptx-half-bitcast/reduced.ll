define <2 x half> @f(float %a, float %b) {
  %x = fadd float %a, %b
  %r = bitcast float %x to <2 x half>
  ret <2 x half> %r
}
