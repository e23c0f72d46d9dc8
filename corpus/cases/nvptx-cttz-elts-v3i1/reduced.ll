declare i32 @llvm.experimental.cttz.elts.i32.v3i1(<3 x i1>, i1)

define i32 @f(<3 x i1> %a) {
  %r = call i32 @llvm.experimental.cttz.elts.i32.v3i1(<3 x i1> %a, i1 false)
  ret i32 %r
}
