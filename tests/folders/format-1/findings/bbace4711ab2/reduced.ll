declare { float, float } @llvm.modf.f32(float)

define float @f(float %a) {
  %x = call { float, float } @llvm.modf.f32(float %a)
  %r = extractvalue { float, float } %x, 0
  ret float %r
}
