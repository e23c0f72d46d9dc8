define i65 @f(i65 %a) {
  ret i65 %a
}
