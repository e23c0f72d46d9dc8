//! Floating-point arithmetic and comparisons.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Bits, Float, ScalarFloat};

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Idiom] = &[
    idiom(Float, "%r = ?(fadd|fsub|fmul|fdiv) ?(||||nnan|ninf|nsz|contract) $T %x, %v"),
    idiom(Float, "%r = ?(fsub|fdiv|frem) $T %v1, %v2"),
    idiom(Float, "%r = fneg ?(||nsz) $T %x"),
    idiom(Float, "%r = call $T @llvm.?(fabs|sqrt|canonicalize).#T($T %x)"),
    idiom(Float, "%r = call $T @llvm.?(floor|ceil|trunc|rint|nearbyint|round|roundeven).#T($T %x)"),
    idiom(Float, "%r = call ?(|||nnan|nsz) $T @llvm.?(minnum|maxnum|minimum|maximum).#T($T %x, $T %v)"),
    idiom(Float, "%r = call $T @llvm.?(minimumnum|maximumnum).#T($T %x, $T %v)").since(20),
    idiom(Float, "%r = call $T @llvm.copysign.#T($T %v1, $T %v2)"),
    idiom(Float, "%r = call $T @llvm.?(fma|fmuladd).#T($T %x, $T %v1, $T %v2)"),
    idiom(Float, "%r = call $T @llvm.ldexp.#T.#J($T %v1, $J %v2)").since(17),
    idiom(Float, "%both = call { $T, $J } @llvm.frexp.#T.#J($T %x)
                  %r = extractvalue { $T, $J } %both, 0").since(17),
    idiom(Bits(32), "%both = call { $F, $T } @llvm.frexp.#F.#T($F %x)
                     %r = extractvalue { $F, $T } %both, 1").since(17),
    idiom(Float, "%both = call { $T, $T } @llvm.modf.#T($T %x)
                  %r = extractvalue { $T, $T } %both, ?(0|1)").since(21),
    idiom(Bits(1), "%r = fcmp ?(oeq|one|olt|ole|ogt|oge|ord|ueq|une|ult|ule|ugt|uge|uno) $F %x, %v"),
    idiom(Bits(1), "%r = call $T @llvm.is.fpclass.#F($F %x, i32 ?($class|3|516|504|96|264|144|60))").since(16),
];

#[rustfmt::skip]
pub(super) const PATTERNS: &[Idiom] = &[
    // Products that may be fused and that may not.
    idiom(Float, "%product = fmul ?1(|contract) $T %x, %v1
                  %r = ?(fadd|fsub) ?1(|contract) $T ?2(%product|%v2), ?2(%v2|%product)"),
    idiom(Float, "%inner = ?(fadd|fsub|fmul) $T %x, %v
                  %r = ?(fneg $T %inner|fsub $T 0.0, %inner|fsub $T -0.0, %inner)"),
    // Minimum, absolute value and clamps, spelled with `select` and with intrinsics.
    idiom(Float, "%is = fcmp ?(|||nnan|nsz) ?(olt|ole|ogt|oge|ult|ugt|oeq|une) $T %x, %v
                  %r = select $B %is, $T ?1(%x|%v), $T ?1(%v|%x)"),
    idiom(Float, "%negated = fneg $T %x
                  %is = fcmp ?(olt|ole|ugt|oge) $T %x, ?(0.0|-0.0)
                  %r = select $B %is, $T %negated, $T %x"),
    idiom(Float, "%above = call $T @llvm.?(maxnum|maximum).#T($T %x, $T ?(0.0|-0.0|%y))
                  %r = call $T @llvm.?(minnum|minimum|maxnum|maximum).#T($T %above, $T ?(1.0|%z))"),
    idiom(Float, "%sum = call ?1(|nnan|nnan nsz) $T @llvm.fma.#T($T %x, $T %y, $T %z)
                  %r = call ?1(|nnan|nnan nsz) $T @llvm.?(maxnum|maximum).#T($T %sum, $T ?(0.0|-0.0))"),
    idiom(Float, "%is = fcmp ?(oeq|one|olt|oge|ord|ueq|une|ult|uge|uno) $F %x, %v
                  %r = select $B %is, $T %v1, $T %v2"),
    // Signs that are changed through the bits, or taken from another type.
    idiom(Float, "%word = bitcast $T %x to $S
                  %changed = ?(and $S %word, $max|xor $S %word, $min|or $S %word, $min|and $S %word, %c)
                  %r = bitcast $S %changed to $T"),
    idiom(Float, "%sign = ?(fpext $N|fptrunc $W) %y to $T
                  %r = call $T @llvm.copysign.#T($T %v, $T %sign)"),
    idiom(Bits(1), "%size = call $F @llvm.fabs.#F($F %x)
                    %r = fcmp ?(oeq|one|ueq|olt|uge) $F %size, ?(0x7FF0000000000000|%c)"),
    // Halves that are computed apart and packed.
    idiom(ScalarFloat, "%pair = insertelement <2 x $T> poison, $T %x, i32 0
                        %full = insertelement <2 x $T> %pair, $T %v1, i32 1
                        %both = ?(fadd|fmul|fsub) <2 x $T> %full, %v2
                        %r = extractelement <2 x $T> %both, i32 ?(0|1)"),
];
