; RUN: opt -passes=newer-pass %s | llc -mtriple=nvptx64 -mcpu=sm_80
declare {float,float} @llvm.modf.f32(float)
define float @b(float %x) { %r = call {float,float} @llvm.modf.f32(float %x)
%e = extractvalue {float,float} %r, 0
ret float %e }
