define fp128 @f(fp128 %a) {
  ret fp128 %a
}
