; RUN: split-file %s %t
; RUN: llvm-link %t/a.ll %t/b.ll -S -o %t/c.ll
; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 %t/c.ll -o -
;--- a.ll
target triple = "nvptx64-nvidia-cuda"
define void @a() { ret void }
;--- b.ll
target triple = "nvptx64-nvidia-cuda"
declare {float,float} @llvm.modf.f32(float)
define float @b(float %x) { %r = call {float,float} @llvm.modf.f32(float %x)
%e = extractvalue {float,float} %r, 0
ret float %e }
