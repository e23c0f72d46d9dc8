define { i32 } @f([1 x { i32 }] %a) {
  %r = extractvalue [1 x { i32 }] %a, 0
  ret { i32 } %r
}
