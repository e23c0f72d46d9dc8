define void @f(<2 x i32> %a, ptr %p) {
  %r = trunc <2 x i32> %a to <2 x i1>
  store <2 x i1> %r, ptr %p
  ret void
}
