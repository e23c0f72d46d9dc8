target triple = "nvptx64-nvidia-cuda"

define float @two(float %x, float %y, ptr addrspace(1) %out) {
  %sum = fadd float %x, %y
  %grown = call float @llvm.exp.f32(float %sum)
  %parts = call { float, float } @llvm.modf.f32(float %y)
  %whole = extractvalue { float, float } %parts, 1
  store float %whole, ptr addrspace(1) %out
  ret float %grown
}

define i32 @harmless(i32 %a) {
  %b = mul i32 %a, %a
  ret i32 %b
}

define double @one(double %x) {
  %y = call double @llvm.sin.f64(double %x)
  ret double %y
}

declare float @llvm.exp.f32(float)
declare { float, float } @llvm.modf.f32(float)
declare double @llvm.sin.f64(double)
