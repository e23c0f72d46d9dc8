define i1 @f(i1 %a) {
entry:
  br i1 %a, label %bb1, label %bb2

bb1:
  ret i1 false

bb2:
  %r = icmp slt i32 0, 0
  ret i1 %r
}
