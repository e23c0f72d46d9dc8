define void @f(i1 %a) {
entry:
  br label %bb2

bb1:
  br i1 %a, label %bb1, label %bb2

bb2:
  br label %bb1
}
