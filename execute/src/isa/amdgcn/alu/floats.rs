//! Floating-point instructions and conversions.
//!
//! Rows compute on doubles, which have more than twice the digits of each narrower format, so rounding the result a
//! second time does no harm. Where the ISA allows an error, as in a reciprocal, a row makes none.

use std::cmp::Ordering::{self, Greater, Less};
use std::f64::consts::TAU;

use warpsmith_ir::Float;

use super::integers::pair;
use super::row::{In, Out, Row, Value, flag, int, real, row};
use crate::value::{NEAREST, Number, Round};

const FLOATS: &str = "f16 f32 f64";
const NARROW: &str = "f16 f32";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row("add", FLOATS, "d=tt", "D = S0 + S1", |i| real(i.x + i.y)),
    row("sub", NARROW, "d=tt", "D = S0 - S1", |i| real(i.x - i.y)),
    row("subrev", NARROW, "d=tt", "D = S1 - S0", |i| real(i.y - i.x)),
    row("mul", FLOATS, "d=tt", "D = S0 * S1", |i| real(i.x * i.y)),
    row("mul_legacy mul_dx9_zero", "f32", "d=tt", "D = S0 * S1, where 0 times anything is 0", |i| real(if i.x == 0.0 || i.y == 0.0 { 0.0 } else { i.x * i.y })),
    row("fma fma_legacy", "f16", "d=ttt", "D = S0 * S1 + S2, rounded once", fused),
    row("fma", "f32 f64", "d=ttt", "D = S0 * S1 + S2, rounded once", fused),
    row("fmaak fmamk", NARROW, "d=ttt", "D = S0 * S1 + S2, rounded once", fused),
    row("fmac", FLOATS, "d=tta", "D = S0 * S1 + D, rounded once", fused),
    row("mad madak madmk", NARROW, "d=ttt!", "D = S0 * S1 + S2, rounded twice and without subnormals", unfused),
    row("mad_legacy", "f16", "d=ttt!", "D = S0 * S1 + S2, rounded twice and without subnormals", unfused),
    row("mac", NARROW, "d=tta!", "D = S0 * S1 + D, rounded twice and without subnormals", unfused),
    row("dot2", "f32_f16", "d=nnd", "D = the sum of the products of the halves of S0 and S1, + S2", |i| dot(i, Float::Half)),
    row("dot2c dot2acc", "f32_f16", "d=nna", "D += the sum of the products of the halves of S0 and S1", |i| dot(i, Float::Half)),

    row("min", FLOATS, "d=tt", "D = the lesser of S0 and S1; a quiet NaN loses, and in IEEE mode a signaling NaN wins", |i| extreme(i, &[Less], Nan::ByMode)),
    row("max", FLOATS, "d=tt", "D = the greater of S0 and S1; a quiet NaN loses, and in IEEE mode a signaling NaN wins", |i| extreme(i, &[Greater], Nan::ByMode)),
    row("min3", NARROW, "d=ttt", "D = min(min(S0, S1), S2)", |i| extreme(i, &[Less, Less], Nan::ByMode)),
    row("max3", NARROW, "d=ttt", "D = max(max(S0, S1), S2)", |i| extreme(i, &[Greater, Greater], Nan::ByMode)),
    row("minmax", NARROW, "d=ttt", "D = max(min(S0, S1), S2)", |i| extreme(i, &[Less, Greater], Nan::ByMode)),
    row("maxmin", NARROW, "d=ttt", "D = min(max(S0, S1), S2)", |i| extreme(i, &[Greater, Less], Nan::ByMode)),
    row("med3", NARROW, "d=ttt", "D = the median of S0, S1 and S2, or their minimum if one is a NaN", |i| median(i, Nan::ByMode)),
    row("min_num", FLOATS, "d=tt", "D = the lesser of S0 and S1; a NaN loses", |i| extreme(i, &[Less], Nan::Loses)),
    row("max_num", FLOATS, "d=tt", "D = the greater of S0 and S1; a NaN loses", |i| extreme(i, &[Greater], Nan::Loses)),
    row("min3_num", NARROW, "d=ttt", "D = the least of S0, S1 and S2; a NaN loses", |i| extreme(i, &[Less, Less], Nan::Loses)),
    row("max3_num", NARROW, "d=ttt", "D = the greatest of S0, S1 and S2; a NaN loses", |i| extreme(i, &[Greater, Greater], Nan::Loses)),
    row("minmax_num", NARROW, "d=ttt", "D = max(min(S0, S1), S2); a NaN loses", |i| extreme(i, &[Less, Greater], Nan::Loses)),
    row("maxmin_num", NARROW, "d=ttt", "D = min(max(S0, S1), S2); a NaN loses", |i| extreme(i, &[Greater, Less], Nan::Loses)),
    row("med3_num", NARROW, "d=ttt", "D = the median of S0, S1 and S2, or their minimum if one is a NaN", |i| median(i, Nan::Loses)),
    row("minimum", FLOATS, "d=tt", "D = the lesser of S0 and S1; a NaN wins", |i| extreme(i, &[Less], Nan::Wins)),
    row("maximum", FLOATS, "d=tt", "D = the greater of S0 and S1; a NaN wins", |i| extreme(i, &[Greater], Nan::Wins)),
    row("minimum3", NARROW, "d=ttt", "D = the least of S0, S1 and S2; a NaN wins", |i| extreme(i, &[Less, Less], Nan::Wins)),
    row("maximum3", NARROW, "d=ttt", "D = the greatest of S0, S1 and S2; a NaN wins", |i| extreme(i, &[Greater, Greater], Nan::Wins)),
    row("minimummaximum", NARROW, "d=ttt", "D = max(min(S0, S1), S2); a NaN wins", |i| extreme(i, &[Less, Greater], Nan::Wins)),
    row("maximumminimum", NARROW, "d=ttt", "D = min(max(S0, S1), S2); a NaN wins", |i| extreme(i, &[Greater, Less], Nan::Wins)),

    row("trunc", FLOATS, "d=t", "D = S0 rounded towards zero", |i| real(i.x.trunc())),
    row("floor", FLOATS, "d=t", "D = S0 rounded down", |i| real(i.x.floor())),
    row("ceil", FLOATS, "d=t", "D = S0 rounded up", |i| real(i.x.ceil())),
    row("rndne", FLOATS, "d=t", "D = S0 rounded to the nearest integer, or to the even one", |i| real(i.x.round_ties_even())),
    row("fract", FLOATS, "d=t", "D = S0 - floor(S0), which stays below 1", fraction),
    row("ldexp", FLOATS, "d=te", "D = S0 * 2^S1", |i| real(number(i, i.x).ldexp(&i.b.into()).to_f64())),
    row("frexp_mant", FLOATS, "d=t", "D = the significand of S0 in [0.5, 1), or S0 if that is not finite", |i| real(if i.x.is_finite() { number(i, i.x).frexp().0.to_f64() } else { i.x })),
    row("frexp_exp", "i16_f16 i32_f32 i32_f64", "d=t", "D = the exponent of S0, or 0 if S0 is not finite", |i| int(if i.x.is_finite() { number(i, i.x).frexp().1 } else { 0 })),

    row("rcp s_rcp", "f16 f64", "d=t", "D = 1 / S0", |i| real(i.x.recip())),
    row("rcp rcp_iflag s_rcp", "f32", "d=t!", "D = 1 / S0, without subnormals", |i| real(i.x.recip())),
    row("sqrt s_sqrt", "f16 f64", "d=t", "D = the square root of S0", |i| real(i.x.sqrt())),
    row("sqrt s_sqrt", "f32", "d=t!", "D = the square root of S0, without subnormals", |i| real(i.x.sqrt())),
    row("rsq s_rsq", "f16 f64", "d=t", "D = 1 / the square root of S0", |i| real(i.x.sqrt().recip())),
    row("rsq s_rsq", "f32", "d=t!", "D = 1 / the square root of S0, without subnormals", |i| real(i.x.sqrt().recip())),
    row("exp s_exp", "f16", "d=t", "D = 2^S0", |i| real(i.x.exp2())),
    row("exp s_exp", "f32", "d=t!", "D = 2^S0, without subnormals", |i| real(i.x.exp2())),
    row("log s_log", "f16", "d=t", "D = log2(S0)", |i| real(i.x.log2())),
    row("log s_log", "f32", "d=t!", "D = log2(S0), without subnormals", |i| real(i.x.log2())),
    row("sin", NARROW, "d=t", "D = sin(2 pi S0)", |i| real((i.x.fract() * TAU).sin())),
    row("cos", NARROW, "d=t", "D = cos(2 pi S0)", |i| real((i.x.fract() * TAU).cos())),
    row("div_scale", "f32 f64", "df=ttt", "D = S0, scaled so that the steps of S2 / S1 meet no subnormal; the flag asks to scale back", scaled_for_division),
    row("div_fmas", "f32 f64", "d=tttm", "D = S0 * S1 + S2, scaled back if VCC says so, and rounded once", scaled_back),
    row("div_fixup div_fixup_legacy", FLOATS, "d=ttt", "D = the quotient S0, corrected for the special cases of S2 / S1", fixed_quotient),

    row("cvt", "f32_f16 f16_f32 f64_f32 f32_f64 f32_bf16", "d=t", "D = S0, rounded to nearest", |i| real(i.x)),
    row("cvt", "f32_i32 f32_u32 f64_i32 f64_u32 f16_i16 f16_u16", "d=t", "D = the integer S0, rounded to nearest", |i| real(i.a as f64)),
    row("cvt", "i32_f32 u32_f32 i32_f64 u32_f64 i16_f16 u16_f16", "D=t", "D = S0 rounded towards zero and saturated; a NaN gives 0", |i| int(i.x as i64)),
    row("cvt_flr cvt_floor", "i32_f32", "D=t", "D = S0 rounded down and saturated", |i| int(i.x.floor() as i64)),
    row("cvt_rpi cvt_nearest", "i32_f32", "D=t", "D = S0 + 0.5, rounded down and saturated", |i| int((i.x + 0.5).floor() as i64)),
    row("cvt_hi", "f32_f16", "d=n", "D = the half in the high bits of S0", |i| real(half(i.a, 1, Float::Half))),
    row("cvt", "f32_ubyte0", "d=n", "D = byte 0 of S0", |i| real((i.a as u8).into())),
    row("cvt", "f32_ubyte1", "d=n", "D = byte 1 of S0", |i| real(((i.a >> 8) as u8).into())),
    row("cvt", "f32_ubyte2", "d=n", "D = byte 2 of S0", |i| real(((i.a >> 16) as u8).into())),
    row("cvt", "f32_ubyte3", "d=n", "D = byte 3 of S0", |i| real(((i.a >> 24) as u8).into())),
    row("cvt_pkrtz cvt_pk_rtz", "f16_f32", "n=tt", "D = S1 above S0, each rounded towards zero", |i| packed(i, Float::Half, Round::TowardZero)),
    row("cvt_pk", "f16_f32", "n=tt", "D = S1 above S0, each rounded to nearest", |i| packed(i, Float::Half, NEAREST)),
    row("cvt_pk", "bf16_f32", "n=tt", "D = S1 above S0, each rounded to nearest", |i| packed(i, Float::Bfloat, NEAREST)),
    row("cvt_pk_i16", "f32", "n=tt", "D = S1 above S0, each rounded towards zero and saturated", |i| pair((i.x as i16).into(), (i.y as i16).into(), 16)),
    row("cvt_pk_u16", "f32", "n=tt", "D = S1 above S0, each rounded towards zero and saturated", |i| pair((i.x as u16).into(), (i.y as u16).into(), 16)),
    row("pack", "b32_f16", "d=tt", "D = S1 above S0", |i| pair(i.a, i.b, 16)),

    row("cmp", FLOATS, "f=tt", "the flag is whether the relation holds between S0 and S1", |i| flag(i.immediate >> i.x.partial_cmp(&i.y).map_or(3, |order| order as i8 + 1) & 1 == 1)),
    row("cmp_class", FLOATS, "f=tn", "the flag is whether S1 has the bit of the class of S0", |i| flag(Number::new(i.format, i.a as u128).class() & i.b as u32 != 0)),
];

fn number(i: &In, value: f64) -> Number {
    Number::from_f64(i.format, value)
}

fn half(word: i128, index: u32, format: Float) -> f64 {
    Number::new(format, (word >> (16 * index)) as u128 & 0xffff).to_f64()
}

fn fused(i: &In) -> Out {
    real(match i.format {
        Float::Float => (i.x as f32).mul_add(i.y as f32, i.z as f32).into(),
        _ => i.x.mul_add(i.y, i.z),
    })
}

fn unfused(i: &In) -> Out {
    let product = number(i, i.x * i.y).flushed().to_f64();
    real(number(i, product + i.z).to_f64())
}

fn dot(i: &In, format: Float) -> Out {
    let product = |index| half(i.a, index, format) * half(i.b, index, format);
    real(product(0) + product(1) + i.z)
}

fn packed(i: &In, format: Float, round: Round) -> Out {
    let [low, high] =
        [i.x, i.y].map(|value| number(i, value).convert(format, round).value.bits as i128);
    pair(low, high, 16)
}

fn fraction(i: &In) -> Out {
    let below_one = Number::new(i.format, number(i, 1.0).bits - 1).to_f64();
    let fraction = i.x - i.x.floor();
    real(if fraction > below_one {
        below_one
    } else {
        fraction
    })
}

/// What a minimum or a maximum makes of a NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nan {
    Loses,
    Wins,
    ByMode,
}

/// Combines the operands from the left, each time for the lesser or the greater. -0 is below +0.
fn extreme(i: &In, steps: &[Ordering], nan: Nan) -> Out {
    let is_signaling = |bits: i128| i.is_ieee && Number::new(i.format, bits as u128).is_signaling();
    let mut best = (i.x, i.x.is_nan() && is_signaling(i.a));
    for (&wanted, (next, bits)) in steps.iter().zip([(i.y, i.b), (i.z, i.c)]) {
        let has_signaling = best.1 || next.is_nan() && is_signaling(bits);
        let value = match (best.0.is_nan(), next.is_nan()) {
            (false, false) if next.total_cmp(&best.0) == wanted => next,
            (false, false) => best.0,
            _ if nan == Nan::Wins || (nan == Nan::ByMode && has_signaling) => f64::NAN,
            (true, _) => next,
            (false, true) => best.0,
        };
        best = (value, false);
    }
    real(best.0)
}

fn median(i: &In, nan: Nan) -> Out {
    let mut all = [i.x, i.y, i.z];
    if all.iter().any(|value| value.is_nan()) {
        return extreme(i, &[Less, Less], nan);
    }
    all.sort_by(f64::total_cmp);
    real(all[1])
}

/// The exponent as it is stored, with its bias.
fn exponent(i: &In, bits: i128) -> i128 {
    (Number::new(i.format, bits as u128).abs().bits >> Number::fraction_bits(i.format)) as i128
}

/// The power of two by which a division's operands are scaled.
fn division_scale(i: &In) -> i32 {
    if i.format == Float::Double { 128 } else { 64 }
}

/// S1 is the denominator and S2 the numerator, and S0 is one of the two.
fn scaled_for_division(i: &In) -> Out {
    let (denominator, numerator) = (i.y, i.z);
    let (far_apart, tiny_exponent) = if i.format == Float::Double {
        (768, 53)
    } else {
        (96, 23)
    };
    let smallest = Number::smallest_normal(i.format).to_f64();
    let (is_denominator, is_numerator) = (i.x == denominator, i.x == numerator);
    let is_reciprocal_tiny = denominator.abs() > smallest.recip();
    let is_quotient_tiny = (numerator / denominator).abs() < smallest;
    let (direction, scales_back) = match () {
        _ if denominator == 0.0 || numerator == 0.0 => return real(f64::NAN),
        _ if exponent(i, i.c) - exponent(i, i.b) >= far_apart => (i32::from(is_denominator), true),
        _ if denominator.abs() < smallest => (1, false),
        _ if is_reciprocal_tiny && is_quotient_tiny => (-i32::from(is_denominator), true),
        _ if is_reciprocal_tiny => (-1, false),
        _ if is_quotient_tiny => (i32::from(is_numerator), true),
        _ => (i32::from(exponent(i, i.c) <= tiny_exponent), false),
    };
    (
        Value::Real(i.x * 2f64.powi(direction * division_scale(i))),
        scales_back,
    )
}

/// The quotient so far, in S2, is huge if it was scaled down, and tiny if it was scaled up.
fn scaled_back(i: &In) -> Out {
    if !i.condition {
        return fused(i);
    }
    let [a, b, c] = [i.x, i.y, i.z].map(|value| Number::from_f64(Float::Fp128, value));
    let scale = if i.z.abs() >= 1.0 {
        division_scale(i)
    } else {
        -division_scale(i)
    };
    let exact = a.fma(b, c, NEAREST).value.ldexp(&scale.into());
    real(exact.convert(i.format, NEAREST).value.to_f64())
}

fn fixed_quotient(i: &In) -> Out {
    let (denominator, numerator) = (i.y, i.z);
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    let underflow = match i.format {
        Float::Double => -1075,
        Float::Float => -150,
        _ => i128::MIN,
    };
    let magnitude = match () {
        _ if is_special(denominator) || is_special(numerator) => {
            return real(numerator / denominator);
        }
        _ if exponent(i, i.c) - exponent(i, i.b) < underflow => 0.0,
        // The steps before have overflowed.
        _ if i.x.is_nan() && i.format != Float::Half => f64::INFINITY,
        _ => i.x.abs(),
    };
    real(magnitude.copysign(numerator.signum() * denominator.signum()))
}
