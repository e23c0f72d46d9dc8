//! Conversions.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Any, Float, Int, Word};

#[rustfmt::skip]
pub(super) const CASTS: &[Idiom] = &[
    idiom(Int, "%r = ?(sext|zext|sext|zext nneg) $N %x to $T"),
    idiom(Int, "%r = trunc ?(|||nsw|nuw) $W %x to $T"),
    idiom(Int, "%r = ?(fptosi|fptoui) $F %x to $T"),
    idiom(Int, "%r = call $T @llvm.?(fptosi|fptoui).sat.#T.#F($F %x)"),
    idiom(Float, "%r = ?(sitofp|uitofp) $I %x to $T"),
    idiom(Float, "%r = fpext $N %x to $T"),
    idiom(Float, "%r = fptrunc $W %x to $T"),
    idiom(Any, "%r = bitcast $C %x to $T"),
];

#[rustfmt::skip]
pub(super) const PATTERNS: &[Idiom] = &[
    // An operation that cannot overflow, and so may be done in the wider type.
    idiom(Word, "%narrow = ?(add|sub|mul) ?(nsw|nuw) $H %x, %v
                 %r = ?(sext|zext) $H %narrow to $T"),
    idiom(Word, "%narrow = shl ?(nsw|nuw) $H %x, $halfk
                 %r = ?(sext|zext) $H %narrow to $T"),
    idiom(Int, "%a = ?1(sext|zext) $T %x to $W
                %b = ?1(sext|zext) $T %v to $W
                %wide = ?(add|sub|mul|and) $W %a, %b
                %r = trunc $W %wide to $T"),
    idiom(Word, "%is = ?(icmp slt $I|icmp eq $I|icmp ugt $I|fcmp olt $F|fcmp une $F) %x, %v
                 %r = ?(sext|zext) $B %is to $T"),
    // Rounding that is folded into a conversion, and conversions there and back.
    idiom(Int, "%whole = call $F @llvm.?(floor|ceil|trunc|rint|round).#F($F %x)
                %r = ?(fptosi|fptoui) $F %whole to $T"),
    idiom(Int, "%above = call $F @llvm.maxnum.#F($F %x, $F ?(0.0|-128.0))
                %below = call $F @llvm.minnum.#F($F %above, $F ?(1.0|127.0|255.0))
                %r = ?(fptosi|fptoui) $F %below to $T"),
    idiom(Int, "%float = ?(sitofp|uitofp) $I %x to $F
                %r = ?(fptosi|fptoui) $F %float to $T"),
    idiom(Float, "%whole = ?1(fptosi|fptoui) $T %x to $I
                  %r = ?1(sitofp|uitofp) $I %whole to $T"),
    idiom(Float, "%narrow = fptrunc $T %x to $N
                  %r = fpext $N %narrow to $T"),
    idiom(Float, "%wide = ?(sitofp|uitofp) $I %x to $W
                  %r = fptrunc $W %wide to $T"),
    idiom(Float, "%a = fpext $T %x to $W
                  %b = fpext $T %y to $W
                  %wide = ?(fadd|fmul|fdiv) $W %a, %b
                  %r = fptrunc $W %wide to $T"),
    idiom(Float, "%byte = ?(and $J %x, 255|lshr $J %x, 24|ashr $J %x, 24)
                  %r = ?(sitofp|uitofp) $J %byte to $T"),
];
