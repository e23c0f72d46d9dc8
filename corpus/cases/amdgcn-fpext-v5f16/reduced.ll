define <5 x float> @f(ptr %p) {
  %x = load <5 x half>, ptr %p
  %r = fpext <5 x half> %x to <5 x float>
  ret <5 x float> %r
}
