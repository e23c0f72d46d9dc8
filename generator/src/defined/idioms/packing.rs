//! Narrow values in wide registers, three-input operations and long chains: what AMDGPU's back end matches as a whole.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Bits, Float, Int, Register, Word};

#[rustfmt::skip]
pub(super) const NARROW: &[Idiom] = &[
    // Operations on widened operands. A quotient may need one bit more than they have.
    idiom(Word, "%a = ?1(sext|zext) $N %x to $T
                 %b = ?1(sext|zext) $N %y to $T
                 %zero = icmp eq $T %b, 0
                 %safe = select $B %zero, $T 1, $T %b
                 %r = ?(?1(sdiv|udiv)|?1(srem|urem)) $T %a, %safe"),
    idiom(Word, "%odd = or $N %y, 1
                 %a = ?1(sext|zext) $N %x to $T
                 %b = ?1(sext|zext) $N %odd to $T
                 %r = ?1(sdiv|udiv) $T %a, %b"),
    idiom(Word, "%a = ?(sext|zext) $N %x to $T
                 %b = ?(sext|zext) $N %y to $T
                 %r = ?(add|sub|mul|and|or|xor) $T %a, ?(%b|%v)"),
    // A byte or a half of a word as an operand, and as a result.
    idiom(Bits(32), "%high = shl $T %x, ?1(0|8|16|24|0|16)
                     %part = ?(ashr|lshr) $T %high, ?1(24|24|24|24|16|16)
                     %r = ?(add|sub|mul|and|or|xor) $T %part, %y"),
    idiom(Bits(32), "%whole = ?(add|sub|mul|xor) $T %x, %y
                     %part = and $T %whole, ?1(255|255|65535)
                     %moved = shl $T %part, ?1(8|16|16)
                     %rest = and $T %z, ?1(-65281|-16711681|65535)
                     %r = or $T %moved, %rest"),
    // Products of 24 bits.
    idiom(Word, "%left = shl $T %x, ?1(8|$half|$rest)
                 %a = ?2(ashr|lshr) $T %left, ?1(8|$half|$rest)
                 %right = shl $T %y, ?1(8|$half|$rest)
                 %b = ?2(ashr|lshr) $T %right, ?1(8|$half|$rest)
                 %product = mul $T %a, %b
                 %r = ?(add $T %product, %z|add $T %product, 0|lshr $T %product, $half)"),
    // Dot products, and chains that only look like one.
    idiom(Bits(32), "%a = ?1(zext|sext) ?2(i8|i8|i16) %x to i32
                     %b = ?1(zext|sext) ?2(i8|i8|i16) %y to i32
                     %first = mul i32 %a, %b
                     %e = ?1(zext|sext) ?2(i8|i8|i16) %z to i32
                     %second = mul i32 %e, ?(%a|%b|%e)
                     %inner = ?(add|add|xor|or|sub) i32 %first, %w
                     %r = add i32 %inner, ?(%first|%second|%second)").scalar(),
    idiom(Bits(32), "%a = ?1(zext|sext) ?2(<4 x i8>|<2 x i16>) %x to ?2(<4 x i32>|<2 x i32>)
                     %b = ?(?1(zext|sext)|zext) ?2(<4 x i8>|<2 x i16>) %y to ?2(<4 x i32>|<2 x i32>)
                     %products = mul ?2(<4 x i32>|<2 x i32>) %a, %b
                     %sum = call i32 @llvm.vector.reduce.add.?2(v4i32|v2i32)(?2(<4 x i32>|<2 x i32>) %products)
                     %r = add i32 %sum, %v").scalar(),
    // Bytes that change places.
    idiom(Bits(32), "%first = ?(lshr|shl|ashr) $T %x, ?(8|16|24)
                     %a = and $T %first, ?1(255|65280|16711935|65535|-16777216)
                     %second = ?(lshr|shl|ashr) $T ?(%x|%y), ?(0|8|16|24)
                     %b = and $T %second, ?1(-256|-65281|-16711936|-65536|16777215)
                     %r = ?(or|or|xor|add) $T %a, %b"),
];

#[rustfmt::skip]
pub(super) const TREES: &[Idiom] = &[
    // Logic of three inputs.
    idiom(Int, "%first = ?(and|or|xor) $T %x, %y
                %other = xor $T ?(%x|%y|%z|%first), ?(-1|%z)
                %second = ?(and|or|xor) $T %other, ?(%z|%x|%first)
                %r = ?(and|or|xor) $T %second, ?(%first|%y|%other)"),
    idiom(Int, "%first = ?(and|or|xor) $T %x, %y
                %second = ?(and|or|xor) $T %first, %z
                %third = ?(and|or|xor) $T ?(%x|%y|%first), ?(%z|%second)
                %fourth = ?(and|or|xor) $T %second, %third
                %r = ?(and|or|xor) $T %fourth, ?(%first|%second|%x|%w)"),
    idiom(Word, "%first = ?(add $T %x, %y|shl $T %x, $k|xor $T %x, %y|and $T %x, %v1)
                 %r = ?(add $T %first, %z|or $T %first, %z|shl $T %first, $j)"),
    // Medians, and minima of three.
    idiom(Word, "%low = call $T @llvm.?1(smin|umin).#T($T %x, $T %y)
                 %high = call $T @llvm.?1(smax|umax).#T($T %x, $T %y)
                 %inner = call $T @llvm.?1(smin|umin).#T($T %high, $T %v)
                 %r = call $T @llvm.?(?1(smax|umax)|?1(smax|umax)|smax|umin).#T($T %low, $T %inner)"),
    idiom(Word, "%above = call $T @llvm.?1(smax|umax).#T($T %x, $T ?1(-3|2))
                 %r = call $T @llvm.?1(smin|umin).#T($T %above, $T ?(5|7))"),
    idiom(Float, "%first = call ?1(|nnan) $T @llvm.?(minnum|maxnum).#T($T %x, $T %v1)
                  %r = call ?1(|nnan) $T @llvm.?(minnum|maxnum).#T($T %first, $T %v2)"),
    // A choice between a float and the constant that it is compared with.
    idiom(Float, "%is = fcmp ?(oeq|one|ueq|une|olt|uge|ole|ugt) $T %x, ?1(10.0|0.0|-0.0|0.75|%c)
                  %r = select $B %is, $T ?2(%y|?1(10.0|0.0|-0.0|0.75|%c)), $T ?2(?1(10.0|0.0|-0.0|0.75|%c)|%y)"),
    // A carry that goes through two words.
    idiom(Register, "%low = ?1(add|sub) $T %x, %y
                     %carry = icmp ?1(ult|ugt) $T %low, %x
                     %bit = zext i1 %carry to $T
                     %high = ?1(add|sub) $T %z, %v
                     %all = ?1(add|sub) $T %high, %bit
                     %r = ?(xor|add) $T %all, %low"),
    // A long chain, which a back end may keep on the scalar unit.
    idiom(Register, "%one = ?1(shl|mul|xor) $T %x, 2
                     %two = ?2(add|xor|or) $T %one, %y
                     %three = ?1(shl|mul|xor) $T %two, 2
                     %four = ?2(add|xor|or) $T %three, %y
                     %five = ?1(shl|mul|xor) $T %four, 2
                     %six = ?2(add|xor|or) $T %five, %y
                     %seven = ?1(shl|mul|xor) $T %six, 2
                     %eight = ?2(add|xor|or) $T %seven, %y
                     %nine = ?1(shl|mul|xor) $T %eight, 2
                     %r = ?2(add|xor|or) $T %nine, %y"),
    // Many values that are live across a call, and so are spilled.
    idiom(Bits(32), "define internal i32 @own(i32 %value) noinline {
                       ret i32 %value
                     }
                     ---
                     %many = load volatile ?1(<32 x i32>|<64 x i32>), ptr addrspace(1) %p, align 4
                     %kept = call i32 @own(i32 %x)
                     %index = and i32 %kept, 31
                     %r = extractelement ?1(<32 x i32>|<64 x i32>) %many, i32 %index").scalar(),
    // A narrow value that is widened as it comes from the stack.
    idiom(Word, "%slot = alloca $N
                 store volatile $N %x, ptr %slot
                 %narrow = load volatile $N, ptr %slot
                 %r = ?(sext|zext) $N %narrow to $T"),
];
