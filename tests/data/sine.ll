declare double @llvm.sin.f64(double)

define double @sine(double %x) {
  %y = call double @llvm.sin.f64(double %x)
  ret double %y
}
