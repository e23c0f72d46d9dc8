declare half @llvm.amdgcn.strict.wwm.f16(half)

define half @f(half %a) {
  %r = call half @llvm.amdgcn.strict.wwm.f16(half %a)
  ret half %r
}
