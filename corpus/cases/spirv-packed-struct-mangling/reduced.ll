define void @f(<{ <4 x double> }> %a, <4 x double> %b) {
  %r = insertvalue <{ <4 x double> }> %a, <4 x double> %b, 0
  ret void
}

define { <4 x double> } @f1({ <4 x double> } %a, <4 x double> %b) {
  %r = insertvalue { <4 x double> } %a, <4 x double> %b, 0
  ret { <4 x double> } %r
}
