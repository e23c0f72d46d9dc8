define { float, float } @f0_(float %a1) {
  %v2 = call { float, float } @llvm.modf.f32(float %a1)
  ret { float, float } %v2
}

declare { float, float } @llvm.modf.f32(float)
