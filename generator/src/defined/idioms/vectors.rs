//! Moving lanes about, and reductions.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Bits, Register, Scalar, ScalarFloat, ScalarInt, Size, Vector};

#[rustfmt::skip]
pub(super) const VECTORS: &[Idiom] = &[
    idiom(Scalar, "%r = extractelement $V %x, i32 $vlane"),
    idiom(Scalar, "%index = urem ?1(i32|i64|i8) %y, $vlanes
                   %r = extractelement $V %v, ?1(i32|i64|i8) %index"),
    idiom(Vector, "%r = insertelement $T ?(%v1|%v1|poison), $E %v2, i32 $lane"),
    idiom(Vector, "%index = urem ?1(i32|i64|i8) %y, $lanes
                   %r = insertelement $T %v1, $E %v2, ?1(i32|i64|i8) %index"),
    idiom(Vector, "%r = shufflevector $V %x, $V ?(%v|%v|poison|zeroinitializer), <$lanes x i32> $shuffle"),
    idiom(Vector, "%one = insertelement $T poison, $E %x, i32 0
                   %r = shufflevector $T %one, $T poison, <$lanes x i32> zeroinitializer"),
    idiom(Vector, "%first = insertelement $T %c, $E %x, i32 $lane
                   %r = insertelement $T %first, $E %y, i32 $lane"),
    idiom(ScalarInt, "%r = call $T @llvm.vector.reduce.?(add|mul|and|or|xor|smin|smax|umin|umax).#V($V %x)"),
    idiom(ScalarFloat, "%r = call $T @llvm.vector.reduce.?(fmin|fmax).#V($V %x)"),
    idiom(ScalarFloat, "%r = call $T @llvm.vector.reduce.?(fminimum|fmaximum).#V($V %x)").since(17),
    idiom(ScalarFloat, "%r = call $T @llvm.vector.reduce.?(fadd|fmul).#V($T %v, $V %x)"),
    // Bytes and halves of a word, which NVPTX keeps in one register.
    idiom(Bits(32), "%bytes = bitcast i32 %x to <4 x i8>
                     %byte = extractelement <4 x i8> %bytes, i32 ?(0|1|2|3)
                     %wide = ?(sext|zext) i8 %byte to i32
                     %is = icmp ?(slt|ult|sgt|eq) i32 %wide, %v
                     %r = select i1 %is, $T %y, $T %c"),
    idiom(Size(32), "%one = insertelement <4 x i8> poison, i8 %v1, i32 0
                     %two = insertelement <4 x i8> %one, i8 %v2, i32 1
                     %three = insertelement <4 x i8> %two, i8 %v3, i32 ?(2|2|0)
                     %four = insertelement <4 x i8> %three, i8 %v4, i32 3
                     %mixed = shufflevector <4 x i8> %four, <4 x i8> %v5, <4 x i32> <i32 ?(0|3|5), i32 ?(1|4|7), i32 ?(2|0|6), i32 ?(3|1|7)>
                     %r = bitcast <4 x i8> %mixed to $T"),
    idiom(Scalar, "%a = extractelement <4 x i8> %x, i32 ?(0|1|2|3)
                   %b = extractelement <4 x i8> ?(%x|%y), i32 ?(0|1|2|3)
                   %is = icmp ?(slt|ult|sge|ugt|eq) i8 %a, %b
                   %r = select i1 %is, $T %v1, $T %v2"),
    idiom(Register, "%high = ?(lshr|ashr) $T %y, ?($half|$k)
                   %a = trunc $T %x to $H
                   %b = trunc $T %high to $H
                   %pair = insertelement <2 x $H> poison, $H %a, i32 ?1(0|1)
                   %full = insertelement <2 x $H> %pair, $H %b, i32 ?1(1|0)
                   %sum = ?(add|sub|xor) <2 x $H> %full, %v
                   %r = bitcast <2 x $H> %sum to $T"),
];
