//! The vector ALU's integer and bit instructions.

use super::row::{In, Out, Row, flag, int, row};
use crate::value::{signed, truncate};

const INTEGERS: &str = "i16 u16 i32 u32";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row("mov accvgpr_read accvgpr_write accvgpr_mov movrels movreld", "b16 b32 b64", "d=t", "D = S0", |i| int(i.a)),
    row("cndmask", "b16 b32", "d=ttm", "D = S1 if the lane's bit of the mask is set, and S0 if not", |i| int(if i.condition { i.b } else { i.a })),

    row("add add_nc", INTEGERS, "d=tt", "D = S0 + S1", |i| int(i.a + i.b)),
    row("sub sub_nc", INTEGERS, "d=tt", "D = S0 - S1", |i| int(i.a - i.b)),
    row("subrev subrev_nc", INTEGERS, "d=tt", "D = S1 - S0", |i| int(i.b - i.a)),
    row("add_co", "u32", "dc=tt", "D = S0 + S1, with a carry out", |i| int(i.a + i.b)),
    row("sub_co", "u32", "dc=tt", "D = S0 - S1, with a borrow out", |i| int(i.a - i.b)),
    row("subrev_co", "u32", "dc=tt", "D = S1 - S0, with a borrow out", |i| int(i.b - i.a)),
    row("addc_co add_co_ci", "u32", "dc=ttm", "D = S0 + S1 + the carry", |i| int(i.a + i.b + i128::from(i.condition))),
    row("subb_co sub_co_ci", "u32", "dc=ttm", "D = S0 - S1 - the borrow", |i| int(i.a - i.b - i128::from(i.condition))),
    row("subbrev_co subrev_co_ci", "u32", "dc=ttm", "D = S1 - S0 - the borrow", |i| int(i.b - i.a - i128::from(i.condition))),
    row("add3", "u32", "d=ttt", "D = S0 + S1 + S2", |i| int(i.a + i.b + i.c)),
    row("xad", "u32", "d=ttt", "D = (S0 xor S1) + S2", |i| int((i.a ^ i.b) + i.c)),
    row("lshl_add", "u32", "d=tnt", "D = (S0 << S1 mod 32) + S2", |i| int((i.a << (i.b & 31)) + i.c)),
    row("lshl_add", "u64", "d=tnt", "D = (S0 << S1 mod 8) + S2", |i| int((i.a << (i.b & 7)) + i.c)),
    row("add_lshl", "u32", "d=ttt", "D = (S0 + S1) << S2 mod 32", |i| int((i.a + i.b) << (i.c & 31))),

    row("mul_lo", "u16 u32 i32", "d=tt", "D = the low half of S0 * S1", |i| int(i.a * i.b)),
    row("mul", "i32_i24 u32_u24", "d=tt", "D = the product of the low 24 bits of S0 and of S1", |i| int(i.a * i.b)),
    row("mul_hi", "i32 u32 i32_i24 u32_u24", "d=tt", "D = (S0 * S1) >> 32, on as many bits of each as the type has", |i| int((i.a * i.b) >> 32)),
    row("mad mad_legacy", "i16 u16 i32_i16 u32_u16 i32_i24 u32_u24", "d=ttd", "D = S0 * S1 + S2, on as many bits of S0 and S1 as the type has", |i| int(i.a * i.b + i.c)),
    row("mad mad_co", "u64_u32", "dc=ttd", "D = S0 * S1 + S2, with a carry out", |i| int(i.a * i.b + i.c)),
    row("mad mad_co", "i64_i32", "df=ttd", "D = S0 * S1 + S2, and the flag is bit 64 of that", |i| (int(i.a * i.b + i.c).0, i.a * i.b + i.c < 0)),

    row("min", INTEGERS, "d=tt", "D = the lesser of S0 and S1", |i| int(i.a.min(i.b))),
    row("max", INTEGERS, "d=tt", "D = the greater of S0 and S1", |i| int(i.a.max(i.b))),
    row("min3", INTEGERS, "d=ttt", "D = the least of S0, S1 and S2", |i| int(i.a.min(i.b).min(i.c))),
    row("max3", INTEGERS, "d=ttt", "D = the greatest of S0, S1 and S2", |i| int(i.a.max(i.b).max(i.c))),
    row("med3", INTEGERS, "d=ttt", "D = the median of S0, S1 and S2", |i| int(i.a.min(i.b).max(i.a.max(i.b).min(i.c)))),
    row("minmax", "i32 u32", "d=ttt", "D = max(min(S0, S1), S2)", |i| int(i.a.min(i.b).max(i.c))),
    row("maxmin", "i32 u32", "d=ttt", "D = min(max(S0, S1), S2)", |i| int(i.a.max(i.b).min(i.c))),

    row("and", "b16 b32", "d=tt", "D = S0 and S1", |i| int(i.a & i.b)),
    row("or", "b16 b32", "d=tt", "D = S0 or S1", |i| int(i.a | i.b)),
    row("xor", "b16 b32", "d=tt", "D = S0 xor S1", |i| int(i.a ^ i.b)),
    row("xnor", "b32", "d=tt", "D = not (S0 xor S1)", |i| int(!(i.a ^ i.b))),
    row("not", "b16 b32", "d=t", "D = not S0", |i| int(!i.a)),
    row("or3", "b32", "d=ttt", "D = S0 or S1 or S2", |i| int(i.a | i.b | i.c)),
    row("xor3", "b32", "d=ttt", "D = S0 xor S1 xor S2", |i| int(i.a ^ i.b ^ i.c)),
    row("and_or", "b32", "d=ttt", "D = (S0 and S1) or S2", |i| int(i.a & i.b | i.c)),
    row("lshl_or", "b32", "d=ttt", "D = (S0 << S1 mod 32) or S2", |i| int(i.a << (i.b & 31) | i.c)),
    row("bfi", "b32", "d=ttt", "D = S1 where S0 has ones, and S2 elsewhere", |i| int(i.a & i.b | !i.a & i.c)),
    row("bitop3", "b16 b32", "d=ttt", "each bit of D is bit 4 S0 + 2 S1 + S2 of the truth table", truth_table),

    row("lshlrev", "b16 b32", "d=tt", "D = S1 << S0, with S0 modulo the width", |i| int(i.b << amount(i, i.a))),
    row("lshrrev ashrrev", "b16 b32 i16 i32", "d=tt", "D = S1 >> S0, with S0 modulo the width", |i| int(i.b >> amount(i, i.a))),
    row("lshlrev", "b64", "d=nt", "D = S1 << S0 mod 64", |i| int(i.b << amount(i, i.a))),
    row("lshrrev ashrrev", "b64 i64", "d=nt", "D = S1 >> S0 mod 64", |i| int(i.b >> amount(i, i.a))),
    row("alignbit", "b32", "d=ttt", "D = the 64 bits of S0 above S1, >> S2 mod 32", |i| int((i.a << 32 | i.b) >> (i.c & 31))),
    row("alignbyte", "b32", "d=ttt", "D = the 64 bits of S0 above S1, >> 8 (S2 mod 4)", |i| int((i.a << 32 | i.b) >> (i.c % 4 * 8))),
    row("bfe", "i32 u32", "d=tnn", "D = the S2 mod 32 bits of S0 from bit S1 mod 32, extended as the type says", |i| field(i, i.b & 31, i.c & 31)),
    row("bfm", "b32", "d=nn", "D = S0 mod 32 ones, << S1 mod 32", |i| int(((1_i128 << (i.a & 31)) - 1) << (i.b & 31))),
    row("bfrev", "b32", "d=t", "D = S0 with its bits reversed", reversed),
    row("bcnt", "u32_b32", "d=tt", "D = the number of ones in S0, + S1", |i| int(i128::from(i.a.count_ones()) + i.b)),
    row("ffbh clz_i32", "u32", "n=t", "D = the number of leading zeros of S0, or -1 if S0 is 0", |i| leading_zeros(i, i.a)),
    row("ffbh cls", "i32", "n=t", "D = how many leading bits of S0 equal its sign, or -1 if all do", leading_signs),
    row("ffbl ctz_i32", "b32", "n=t", "D = the number of trailing zeros of S0, or -1 if S0 is 0", |i| trailing_zeros(i.a)),
    row("mbcnt_lo", "u32_b32", "d=tt", "D = the ones of S0 below the lane's number, + S1", |i| ones_below(i, 0)),
    row("mbcnt_hi", "u32_b32", "d=tt", "D = the ones of S0 below the lane's number less 32, + S1", |i| ones_below(i, 32)),
    row("perm", "b32", "d=ttt", "each byte of S2 picks a byte of S0 above S1, a sign (8 to 11), 0 (12) or 255", permuted),

    row("cvt", "u32_u16 i32_i16", "d=t", "D = the low half of S0, extended", |i| int(i.a)),
    row("cvt_pk_u16", "u32", "n=tt", "D = S1 above S0, each saturated to 16 bits", |i| int(i.b.min(0xffff) << 16 | i.a.min(0xffff))),
    row("cvt_pk_i16", "i32", "n=tt", "D = S1 above S0, each saturated to 16 bits", |i| pair(i.a.clamp(-0x8000, 0x7fff), i.b.clamp(-0x8000, 0x7fff), 16)),
    row("sat_pk_u8", "i16", "h=n", "D = the two halves of S0, each saturated to an unsigned byte", |i| pair(part(i.a, 0, 16, true).clamp(0, 255), part(i.a, 1, 16, true).clamp(0, 255), 8)),
    row("ashr_pk_i8", "i32", "h=ttn", "D = S1 >> S2 above S0 >> S2, each saturated to a byte", |i| pair((i.a >> (i.c & 31)).clamp(-128, 127), (i.b >> (i.c & 31)).clamp(-128, 127), 8)),
    row("ashr_pk_u8", "i32", "h=ttn", "D = S1 >> S2 above S0 >> S2, each saturated to an unsigned byte", |i| pair((i.a >> (i.c & 31)).clamp(0, 255), (i.b >> (i.c & 31)).clamp(0, 255), 8)),

    row("sad", "u8 u16 u32", "n=nnn", "D = the sum of the absolute differences of the parts of S0 and S1, + S2", |i| int(sum(i, 0, |a, b| (a - b).abs()) + i.c)),
    row("sad_hi", "u8", "n=nnn", "D = the sum of the absolute differences of the bytes of S0 and S1, << 16, + S2", |i| int((sum(i, 0, |a, b| (a - b).abs()) << 16) + i.c)),
    row("msad", "u8", "n=nnn", "D = the sum of the absolute differences of the bytes of S0 and S1 where S1's is not 0, + S2", |i| int(sum(i, 0, |a, b| if b == 0 { 0 } else { (a - b).abs() }) + i.c)),
    row("lerp", "u8", "n=nnn", "each byte of D is the mean of those of S0 and S1, rounded up if that of S2 is odd", averaged),
    row("dot2 dot4 dot8", "u32_u16 u32_u8 u32_u4", "d=nnd", "D = the sum of the products of the unsigned parts of S0 and S1, + S2", |i| int(sum(i, 0, |a, b| a * b) + i.c)),
    row("dot2 dot4 dot8", "i32_i16 i32_i8 i32_i4", "d=nnd", "D = the sum of the products of the signed parts of S0 and S1, + S2", |i| int(sum(i, 3, |a, b| a * b) + i.c)),
    row("dot2c dot4c dot8c", "i32_i16 i32_i8 i32_i4", "d=nna", "D += the sum of the products of the signed parts of S0 and S1", |i| int(sum(i, 3, |a, b| a * b) + i.c)),
    row("dot4 dot8", "i32_iu8 i32_iu4", "d=nnd", "D = the sum of the products of the parts of S0 and S1, signed where neg_lo says, + S2", |i| int(sum(i, i.immediate, |a, b| a * b) + i.c)),

    row("cmp", "i16 u16 i32 u32 i64 u64", "f=tt", "the flag is whether the relation holds between S0 and S1", compared),
];

/// `immediate` has a bit for each outcome on which the relation holds: less, equal, greater and unordered.
pub(super) fn compared(i: &In) -> Out {
    flag(i.immediate >> (i.a.cmp(&i.b) as i8 + 1) & 1 == 1)
}

pub(super) fn amount(i: &In, operand: i128) -> u32 {
    operand as u32 % i.bits
}

/// The field of S0 that has `length` bits from `start` on. Beyond its top, S0 goes on with its sign.
pub(super) fn field(i: &In, start: i128, length: i128) -> Out {
    let (shifted, length) = ((i.a >> start) as u128, length.min(i.bits.into()) as u32);
    match length {
        0 => int(0),
        _ if i.is_signed => int(signed(shifted, length)),
        _ => int(truncate(shifted, length) as i128),
    }
}

pub(super) fn reversed(i: &In) -> Out {
    int((i.a as u64).reverse_bits() >> (64 - i.bits))
}

pub(super) fn leading_zeros(i: &In, word: i128) -> Out {
    int(if word == 0 {
        -1
    } else {
        i128::from(word.leading_zeros() - (128 - i.bits))
    })
}

pub(super) fn leading_signs(i: &In) -> Out {
    leading_zeros(i, if i.a < 0 { !i.a } else { i.a })
}

pub(super) fn trailing_zeros(word: i128) -> Out {
    int(if word == 0 {
        -1
    } else {
        i128::from(word.trailing_zeros())
    })
}

fn ones_below(i: &In, first_lane: u32) -> Out {
    let below = ((1_i128 << i.lane) - 1) >> first_lane;
    int(i128::from((i.a & below).count_ones()) + i.b)
}

fn truth_table(i: &In) -> Out {
    let term = |entry: u32| {
        let inputs = [(i.a, 4), (i.b, 2), (i.c, 1)]
            .map(|(word, bit)| if entry & bit == 0 { !word } else { word });
        inputs[0] & inputs[1] & inputs[2]
    };
    let entries = (0..8).filter(|entry| i.immediate >> entry & 1 == 1);
    int(entries.fold(0, |word, entry| word | term(entry)))
}

fn permuted(i: &In) -> Out {
    let bytes = ((i.a << 32 | i.b) as u64).to_le_bytes();
    let picked = (i.c as u32)
        .to_le_bytes()
        .map(|selector| match usize::from(selector) {
            index @ 0..8 => bytes[index],
            index @ 8..12 => (bytes[2 * (index - 8) + 1] as i8 >> 7) as u8,
            12 => 0,
            _ => 0xff,
        });
    int(u32::from_le_bytes(picked))
}

fn averaged(i: &In) -> Out {
    let mean = |index| {
        (part(i.a, index, 8, false) + part(i.b, index, 8, false) + part(i.c, index, 8, false) % 2)
            / 2
    };
    int(u32::from_le_bytes(
        [0, 1, 2, 3].map(|index| mean(index) as u8),
    ))
}

fn part(word: i128, index: u32, bits: u32, is_signed: bool) -> i128 {
    let shifted = (word >> (index * bits)) as u128;
    if is_signed {
        signed(shifted, bits)
    } else {
        truncate(shifted, bits) as i128
    }
}

pub(super) fn pair(low: i128, high: i128, bits: u32) -> Out {
    int(high << bits | truncate(low as u128, bits) as i128)
}

/// The sum of `term` over the parts of S0 and S1. `signs` has a bit for each of the two whose parts are signed.
fn sum(i: &In, signs: u32, term: fn(i128, i128) -> i128) -> i128 {
    let of_parts = |index| {
        term(
            part(i.a, index, i.bits, signs & 1 != 0),
            part(i.b, index, i.bits, signs & 2 != 0),
        )
    };
    (0..32 / i.bits).map(of_parts).sum()
}
