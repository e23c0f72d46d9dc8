//! Shifts, rotates and bit fields.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Bits, Word};

#[rustfmt::skip]
pub(super) const SHIFTS: &[Idiom] = &[
    // Shifts that are guarded, masked or clamped. The guard may look at a wider amount than the shift does.
    idiom(Word, "%fits = icmp ?1(ult|ule|ugt|uge|slt|sgt) $T %y, ?($near|$near|$k)
                 %shifted = ?(shl|lshr|ashr) $T %x, %y
                 %r = select $B %fits, $T ?1(%shifted|%shifted|0|0|%shifted|0), $T ?1(0|0|%shifted|%shifted|0|%shifted)"),
    idiom(Word, "%fits = icmp ?1(ult|ugt) $W %y, ?1($bits|$last)
                 %amount = trunc $W %y to $T
                 %shifted = ?(shl|lshr) $T %x, %amount
                 %r = select $B %fits, $T ?1(%shifted|0), $T ?1(0|%shifted)"),
    idiom(Word, "%amount = ?(and $T %y, $last|urem $T %y, $bits|and $T %y, $k)
                 %r = ?(shl|lshr|ashr) $T %v, %amount"),
    idiom(Word, "%amount = call $T @llvm.umin.#T($T %y, $T $last)
                 %r = ?(shl|lshr|ashr) $T %v, %amount"),
    idiom(Word, "%amount = zext $N %y to $T
                 %r = ?(shl|lshr|ashr) $T %v, %amount"),
    // Rotates and funnel shifts.
    idiom(Word, "%left = shl $T %x, $k
                 %right = ?(lshr|lshr|ashr) $T ?(%x|%y), $rest
                 %r = ?(or|add|xor) $T %left, %right"),
    idiom(Word, "%amount = and $T %y, $last
                 %negated = sub $T ?(0|$bits), %y
                 %other = and $T %negated, $last
                 %left = ?1(shl|lshr) $T %x, %amount
                 %right = ?1(lshr|shl) $T ?(%x|%x|%z), %other
                 %r = ?(or|add) $T %left, %right"),
    // Two shifts in a row, and shifts across a change of width.
    idiom(Word, "%first = ?(shl|shl nsw|shl nuw|lshr|ashr) $T %x, $k
                 %r = ?(shl|lshr|ashr) $T %first, ?($k|$j)"),
    idiom(Word, "%wide = ?(sext|zext) $N %x to $T
                 %r = ?(shl|lshr|ashr) $T %wide, $k"),
    idiom(Word, "%shifted = ?(lshr|ashr|shl) $W %x, ?($k|$bits|$half)
                 %r = trunc $W %shifted to $T"),
    idiom(Word, "%shifted = ?(shl nsw|shl nuw|shl|mul nsw|mul nuw) $T %x, $k
                 %wide = ?(sext|zext) $T %shifted to $D
                 %high = lshr $D %wide, ?($half|$bits)
                 %r = trunc $D %high to $T"),
];

#[rustfmt::skip]
pub(super) const FIELDS: &[Idiom] = &[
    // Extraction, in either order.
    idiom(Word, "%shifted = ?(lshr|ashr) $T %x, $k
                 %r = and $T %shifted, ?($mask|$mask|%c)"),
    idiom(Word, "%masked = and $T %x, ?($mask|$least|%c)
                 %r = ?(lshr|ashr|shl) $T %masked, $k"),
    idiom(Word, "%shifted = ?(lshr|ashr) $T %x, $k
                 %narrow = trunc $T %shifted to $N
                 %r = ?(sext|zext) $N %narrow to $T"),
    idiom(Word, "%bit = shl $T 1, %y
                 %ones = add $T %bit, -1
                 %shifted = lshr $T %x, ?($k|%z)
                 %r = and $T %shifted, %ones"),
    // Insertion and merging.
    idiom(Word, "%others = xor $T %v, -1
                 %kept = and $T %x, %others
                 %shifted = shl $T %y, $k
                 %field = and $T %shifted, %v
                 %r = or $T %kept, %field"),
    idiom(Word, "%low = zext $H %x to $T
                 %wide = ?(zext|sext) $H %v to $T
                 %high = shl $T %wide, $half
                 %r = ?(or|add) $T %high, %low"),
    // Bytes that change places.
    idiom(Bits(32), "%a = ?(lshr|shl|ashr) $T %x, ?(8|16|24)
                     %b = ?(lshr|shl) $T ?(%x|%y), ?(0|8|16|24)
                     %first = and $T %a, ?1(255|65280|16711935|65535)
                     %second = and $T %b, ?1(-256|16711680|-16711936|-65536)
                     %r = or $T %first, %second"),
    idiom(Bits(16), "%a = shl $T %x, 8
                     %b = ?(lshr|ashr) $T ?(%x|%y), 8
                     %r = or $T %a, %b"),
    // Tests of one bit, and counts whose case of zero is guarded.
    idiom(Word, "%masked = and $T %x, ?($bit|$min|$mask)
                 %is = icmp ?(eq|ne) $T %masked, 0
                 %r = select $B %is, $T %v1, $T %v2"),
    idiom(Word, "%count = call $T @llvm.?(ctlz|cttz).#T($T %x, i1 true)
                 %is = icmp eq $T %x, 0
                 %r = select $B %is, $T ?($bits|0|-1), $T %count"),
    idiom(Word, "%less = ?(add $T %x, -1|sub $T 0, %x)
                 %r = ?(and|xor|or) $T %x, %less"),
];
