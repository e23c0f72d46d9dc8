declare i32 @log_line(ptr, ...)
define i32 @report(ptr %f, i32 %a, double %b) {
  %r = call i32 (ptr, ...) @log_line(ptr %f, i32 %a, double %b)
  ret i32 %r
}
define i32 @ignore(i32 %n, ...) {
  ret i32 %n
}
