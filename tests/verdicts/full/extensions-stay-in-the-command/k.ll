target triple = "spirv64-unknown-unknown"
define spir_func i32 @emit(ptr %sink, i64 %tag, float %w) {
  %d = fpext float %w to double
  %n = call spir_func i32 (i64, ...) %sink(i64 %tag, double %d)
  %m = add i32 %n, 1
  ret i32 %m
}
