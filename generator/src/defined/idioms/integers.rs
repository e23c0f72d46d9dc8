//! Integer arithmetic, comparisons, and what is built from them.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Any, Bits, BytePairs, Int, Word};

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Idiom] = &[
    idiom(Int, "%r = ?(add|sub|mul) ?(|||nsw|nuw) $T %x, %v"),
    idiom(Int, "%r = ?(add|sub|mul) $T %v, %x"),
    idiom(Int, "%r = ?(and|or|xor|or disjoint) $T %x, %v"),
    idiom(Int, "%r = ?(sub $T 0, %x|xor $T %x, -1)"),
    idiom(Word, "%r = ?(shl|shl nsw|shl nuw|lshr|ashr|lshr exact|ashr exact) $T %x, ?($k|$k|%y)"),
    idiom(Word, "%r = ?(udiv|sdiv|urem|srem|sdiv exact|udiv exact) $T %x, %d"),
    idiom(Word, "%bad = icmp ult $T %y, 2
                 %safe = select $B %bad, $T 3, $T %y
                 %r = ?(udiv|urem) $T %v, %safe"),
    idiom(Word, "%next = add $T %y, 1
                 %bad = icmp ult $T %next, 2
                 %safe = select $B %bad, $T -3, $T %y
                 %r = ?(sdiv|srem) $T %v, %safe"),
    idiom(Bits(1), "%r = icmp ?(eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge|samesign ult) $I %x, %v"),
    idiom(Any, "%r = select ?($B|$B|i1) %x, $T %v1, $T %v2"),
    idiom(Any, "%is = icmp ?(eq|ne|ult|uge|slt|sgt) $I %x, %v
                %r = select $B %is, $T %v1, $T %v2"),
    idiom(Any, "%r = freeze $T %x"),
];

#[rustfmt::skip]
pub(super) const INTRINSICS: &[Idiom] = &[
    idiom(Int, "%r = call $T @llvm.?(smin|smax|umin|umax).#T($T %x, $T %v)"),
    idiom(Int, "%r = call $T @llvm.?(sadd|uadd|ssub|usub).sat.#T($T %v1, $T %v2)"),
    idiom(Word, "%r = call $T @llvm.?(sshl|ushl).sat.#T($T %x, $T ?($k|%y))"),
    idiom(Int, "%r = call $T @llvm.?(abs|ctlz|cttz).#T($T %x, i1 ?(false|true))"),
    idiom(Int, "%r = call $T @llvm.?(ctpop|bitreverse).#T($T %x)"),
    idiom(BytePairs, "%r = call $T @llvm.bswap.#T($T %x)"),
    idiom(Int, "%r = call $T @llvm.?(fshl|fshr).#T($T %x, $T ?(%x|%v1), $T %v2)"),
    idiom(Word, "%r = call $T @llvm.?(scmp|ucmp).#T.#I($I %x, $I %v)").since(19),
    idiom(Int, "%both = call { $T, $B } @llvm.?(sadd|uadd|ssub|usub|smul|umul).with.overflow.#T($T %x, $T %v)
                %value = extractvalue { $T, $B } %both, 0
                %flag = extractvalue { $T, $B } %both, 1
                %r = select $B %flag, $T %v1, $T %value"),
    idiom(Bits(1), "%both = call { $I, $B } @llvm.?(sadd|uadd|ssub|usub|smul|umul).with.overflow.#I($I %x, $I %v)
                    %r = extractvalue { $I, $B } %both, 1"),
];

#[rustfmt::skip]
pub(super) const PATTERNS: &[Idiom] = &[
    // Widening multiplications, with and without an addend.
    idiom(Word, "%a = ?1(sext|zext|sext) $H %x to $T
                 %b = ?1(sext|zext|zext) $H %y to $T
                 %r = mul $T %a, %b"),
    idiom(Word, "%a = ?(sext|zext) ?($H|$N) %x to $T
                 %r = ?(mul $T %a, %c|mul $T %a, $bit|mul $T %a, $least|shl $T %a, $k)"),
    idiom(Word, "%product = mul $T %x, %v1
                 %r = ?(add|sub) $T %v2, %product"),
    idiom(Word, "%product = mul $T %x, %y
                 %chosen = select $B %z, $T ?1(0|%product), $T ?1(%product|0)
                 %r = add $T %chosen, %w"),
    idiom(Word, "%next = add $T %y, 1
                 %chosen = select $B %z, $T 1, $T %next
                 %r = mul $T %x, ?(%next|%chosen)"),
    // The high half of a product, and averages.
    idiom(Word, "%a = ?1(sext|zext) $T %x to $D
                 %b = ?1(sext|zext) $T %v to $D
                 %product = mul $D %a, %b
                 %high = ?(lshr|ashr) $D %product, ?($bits|$bits|$last)
                 %r = trunc $D %high to $T"),
    idiom(Word, "%a = ?1(sext|zext) $T %x to $W
                 %b = ?1(sext|zext) $T %y to $W
                 %sum = add $W %a, %b
                 %rounded = add $W %sum, ?(0|1)
                 %mean = ?(lshr|ashr) $W %rounded, 1
                 %r = trunc $W %mean to $T"),
    // Clamps, alone and before a truncation.
    idiom(Word, "%above = call $T @llvm.?(smax|smax|umax).#T($T %x, $T ?(0|$least|%c1))
                 %r = call $T @llvm.?(smin|smin|umin).#T($T %above, $T ?($mask|%c2|%y))"),
    idiom(Word, "%below = call $T @llvm.?(smin|umin).#T($T %x, $T %v)
                 %r = call $T @llvm.smax.#T($T %below, $T 0)"),
    idiom(Word, "%above = call $W @llvm.smax.#W($W %x, $W ?1($low|0))
                 %below = call $W @llvm.smin.#W($W %above, $W ?1($high|$top))
                 %r = trunc $W %below to $T"),
    // Minimum, absolute value, absolute difference and saturation, all spelled with `select`.
    idiom(Int, "%is = icmp ?(slt|sle|sgt|ult|ugt|uge) $T %x, %v
                %r = select $B %is, $T %x, $T %v"),
    idiom(Word, "%negated = sub ?(|nsw) $T 0, %x
                 %is = icmp ?(slt|sgt) $T %x, ?(0|-1|1)
                 %r = select $B %is, $T %negated, $T %x"),
    idiom(Word, "%forth = sub $T %x, %y
                 %back = sub $T %y, %x
                 %is = icmp ?(sgt|ugt|slt|ult) $T %x, %y
                 %r = select $B %is, $T %forth, $T ?(%back|0)"),
    idiom(Word, "%difference = sub ?(|nsw) $T %x, %y
                 %r = call $T @llvm.abs.#T($T %difference, i1 false)"),
    idiom(Word, "%sum = add $T %x, %v
                 %carry = icmp ult $T %sum, %x
                 %r = select $B %carry, $T -1, $T %sum"),
    // A carry that is added on, and a remainder beside its quotient.
    idiom(Word, "%sum = ?(add|sub) $T %x, %y
                 %carry = icmp ?(ult|ugt) $T %sum, %x
                 %bit = ?(zext|sext) $B %carry to $T
                 %r = ?(add|sub) $T %v, %bit"),
    idiom(Word, "%quotient = ?1(udiv|sdiv) $T %x, %d
                 %remainder = ?1(urem|srem) $T %x, %d
                 %r = ?(xor|add) $T %quotient, %remainder"),
    idiom(Word, "%safe = lshr $T %y, 1
                 %divisor = or $T %safe, 1
                 %quotient = ?(udiv|sdiv) $T %x, %divisor
                 %remainder = ?(urem|srem) $T %x, %divisor
                 %r = ?(xor|add) $T %quotient, %remainder"),
    idiom(Bits(1), "%remainder = ?(urem|srem) i32 %x, %d
                    %is = icmp ?(eq|ne) i32 %remainder, 0
                    %r = select i1 %is, $T %y, $T %v"),
];
