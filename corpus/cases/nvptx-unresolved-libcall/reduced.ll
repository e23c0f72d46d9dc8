define i128 @f(ptr %p, i128 %a) {
  %r = atomicrmw add ptr %p, i128 %a monotonic, align 8
  ret i128 %r
}
