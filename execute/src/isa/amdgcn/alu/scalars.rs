//! The scalar ALU's integer and bit instructions. Its float instructions have the vector ALU's rows.

use super::integers::{
    amount, compared, field, leading_signs, leading_zeros, pair, reversed, trailing_zeros,
};
use super::row::{Row, flag, int, row};

const BITS: &str = "b32 b64";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row("mov movrels movreld", BITS, "d=t", "D = S0", |i| int(i.a)),
    row("movk", "i32", "d=k", "D = the constant, sign-extended from 16 bits", |i| int(i.a)),
    row("cmov", BITS, "d=tam", "D = S0 if SCC is set", |i| int(if i.condition { i.a } else { i.b })),
    row("cmovk", "i32", "d=kam", "D = the constant if SCC is set", |i| int(if i.condition { i.a } else { i.b })),
    row("cselect", BITS, "d=ttm", "D = S0 if SCC is set, and S1 if not", |i| int(if i.condition { i.a } else { i.b })),

    row("add add_co", "i32 u32", "dc=tt", "D = S0 + S1, and SCC is whether that overflows the type", |i| int(i.a + i.b)),
    row("sub sub_co", "i32 u32", "dc=tt", "D = S0 - S1, and SCC is whether that overflows the type", |i| int(i.a - i.b)),
    row("addc add_co_ci", "u32", "dc=ttm", "D = S0 + S1 + SCC, and SCC is the carry", |i| int(i.a + i.b + i128::from(i.condition))),
    row("subb sub_co_ci", "u32", "dc=ttm", "D = S0 - S1 - SCC, and SCC is the borrow", |i| int(i.a - i.b - i128::from(i.condition))),
    row("addk addk_co", "i32", "dc=ak", "D += the constant, and SCC is whether that overflows", |i| int(i.a + i.b)),
    row("add_nc", "u64", "d=tt", "D = S0 + S1", |i| int(i.a + i.b)),
    row("sub_nc", "u64", "d=tt", "D = S0 - S1", |i| int(i.a - i.b)),
    row("lshl1_add", "u32", "dc=tt", "D = 2 S0 + S1, and SCC is the carry", |i| int(2 * i.a + i.b)),
    row("lshl2_add", "u32", "dc=tt", "D = 4 S0 + S1, and SCC is the carry", |i| int(4 * i.a + i.b)),
    row("lshl3_add", "u32", "dc=tt", "D = 8 S0 + S1, and SCC is the carry", |i| int(8 * i.a + i.b)),
    row("lshl4_add", "u32", "dc=tt", "D = 16 S0 + S1, and SCC is the carry", |i| int(16 * i.a + i.b)),
    row("mul", "i32 u64", "d=tt", "D = the low half of S0 * S1", |i| int(i.a.wrapping_mul(i.b))),
    row("mulk", "i32", "d=ak", "D *= the constant", |i| int(i.a * i.b)),
    row("mul_hi", "i32 u32", "d=tt", "D = (S0 * S1) >> 32", |i| int((i.a * i.b) >> 32)),
    row("abs", "i32", "dz=t", "D = |S0|", |i| int(i.a.abs())),
    row("absdiff", "i32", "dz=tt", "D = |S0 - S1|, where the difference wraps first", |i| int(((i.a - i.b) as i32).unsigned_abs())),
    row("min", "i32 u32", "df=tt", "D = the lesser of S0 and S1, and SCC is whether that is S0", |i| (int(i.a.min(i.b)).0, i.a < i.b)),
    row("max", "i32 u32", "df=tt", "D = the greater of S0 and S1, and SCC is whether that is S0", |i| (int(i.a.max(i.b)).0, i.a >= i.b)),

    row("and", BITS, "dz=tt", "D = S0 and S1", |i| int(i.a & i.b)),
    row("or", BITS, "dz=tt", "D = S0 or S1", |i| int(i.a | i.b)),
    row("xor", BITS, "dz=tt", "D = S0 xor S1", |i| int(i.a ^ i.b)),
    row("nand", BITS, "dz=tt", "D = not (S0 and S1)", |i| int(!(i.a & i.b))),
    row("nor", BITS, "dz=tt", "D = not (S0 or S1)", |i| int(!(i.a | i.b))),
    row("xnor", BITS, "dz=tt", "D = not (S0 xor S1)", |i| int(!(i.a ^ i.b))),
    row("andn1 and_not0", BITS, "dz=tt", "D = not S0, and S1", |i| int(!i.a & i.b)),
    row("andn2 and_not1", BITS, "dz=tt", "D = S0 and not S1", |i| int(i.a & !i.b)),
    row("orn1 or_not0", BITS, "dz=tt", "D = not S0, or S1", |i| int(!i.a | i.b)),
    row("orn2 or_not1", BITS, "dz=tt", "D = S0 or not S1", |i| int(i.a | !i.b)),
    row("not", BITS, "dz=t", "D = not S0", |i| int(!i.a)),

    row("lshl", BITS, "dz=tn", "D = S0 << S1, with S1 modulo the width", |i| int(i.a << amount(i, i.b))),
    row("lshr ashr", "b32 b64 i32 i64", "dz=tn", "D = S0 >> S1, with S1 modulo the width", |i| int(i.a >> amount(i, i.b))),
    row("bfe", "i32 u32 i64 u64", "dz=tn", "D = the field of S0 whose start is in the low bits of S1, and its length in bits 16 to 22", |i| field(i, amount(i, i.b).into(), i.b >> 16 & 0x7f)),
    row("bfm", BITS, "d=nn", "D = S0 ones, << S1, with both modulo the width", |i| int(((1_i128 << amount(i, i.a)) - 1) << amount(i, i.b))),
    row("brev", BITS, "d=t", "D = S0 with its bits reversed", reversed),
    row("bitset0", BITS, "d=na", "clears bit S0 of D", |i| int(i.b & !(1 << amount(i, i.a)))),
    row("bitset1", BITS, "d=na", "sets bit S0 of D", |i| int(i.b | 1 << amount(i, i.a))),
    row("sext", "i32_i8 i32_i16", "d=t", "D = the low bits of S0, sign-extended", |i| int(i.a)),
    row("bcnt1", "i32_b32 i32_b64", "dz=t", "D = the number of ones in S0", |i| int(i.a.count_ones())),
    row("bcnt0", "i32_b32 i32_b64", "dz=t", "D = the number of zeros in S0", |i| int(i.bits - i.a.count_ones())),
    row("ff1 ctz", "i32_b32 i32_b64", "d=t", "D = the number of trailing zeros of S0, or -1 if S0 is 0", |i| trailing_zeros(i.a)),
    row("ff0", "i32_b32 i32_b64", "d=t", "D = the number of trailing ones of S0, or -1 if all are", |i| trailing_zeros(i.a ^ ((1 << i.bits) - 1))),
    row("flbit clz", "i32_b32 i32_b64 i32_u32 i32_u64", "d=t", "D = the number of leading zeros of S0, or -1 if S0 is 0", |i| leading_zeros(i, i.a)),
    row("flbit cls", "i32 i32_i64", "d=t", "D = how many leading bits of S0 equal its sign, or -1 if all do", leading_signs),
    row("pack_ll", "b32_b16", "d=nn", "D = the low half of S1 above the low half of S0", |i| pair(i.a, i.b, 16)),
    row("pack_lh", "b32_b16", "d=nn", "D = the high half of S1 above the low half of S0", |i| pair(i.a, i.b >> 16, 16)),
    row("pack_hl", "b32_b16", "d=nn", "D = the low half of S1 above the high half of S0", |i| pair(i.a >> 16, i.b, 16)),
    row("pack_hh", "b32_b16", "d=nn", "D = the high half of S1 above the high half of S0", |i| pair(i.a >> 16, i.b >> 16, 16)),

    row("cmp", "i32 u32 u64", "f=tt", "SCC is whether the relation holds between S0 and S1", compared),
    row("cmpk", "i32 u32", "f=tk", "SCC is whether the relation holds between S0 and the constant", compared),
    row("bitcmp0", BITS, "f=tn", "SCC is whether bit S1 of S0 is clear", |i| flag(i.a >> amount(i, i.b) & 1 == 0)),
    row("bitcmp1", BITS, "f=tn", "SCC is whether bit S1 of S0 is set", |i| flag(i.a >> amount(i, i.b) & 1 == 1)),
];
