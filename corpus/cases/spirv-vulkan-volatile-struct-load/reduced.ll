define void @f({ i32 } %a, ptr %p) {
  store { i32 } %a, ptr %p
  %r = load volatile { i32 }, ptr %p
  ret void
}
