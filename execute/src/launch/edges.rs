//! The values at which lowerings go wrong.

use fastrand::Rng;
use num_bigint::{BigInt, BigUint};
use num_traits::One;
use warpsmith_ir::Float;

use super::recipe::CORNERS;
use crate::layout::Scalar;
use crate::value::{NEAREST, Number, Signedness, low_bits, wrap};

/// The nearest `scalar` to an integer.
pub(crate) fn from_integer(scalar: Scalar, value: BigInt) -> BigUint {
    match scalar {
        Scalar::Float(format) => Number::from_integer(format, &value, NEAREST).bits.into(),
        _ => wrap(value, scalar.bits()),
    }
}

/// About the same number in another type.
pub(super) fn convert(from: Scalar, bits: &BigUint, to: Scalar) -> BigUint {
    let Scalar::Float(format) = from else {
        return from_integer(to, Signedness::Signed.read(bits, from.bits()));
    };
    let number = Number::new(format, low_bits(bits));
    match to {
        Scalar::Float(format) => number.convert(format, NEAREST).value.bits.into(),
        _ => from_integer(to, number.to_integer(NEAREST).unwrap_or_default()),
    }
}

fn random_bits(width: u32, rng: &mut Rng) -> BigInt {
    let words = (0..width.div_ceil(32)).map(|_| rng.u32(..)).collect();
    wrap(BigUint::new(words).into(), width).into()
}

/// The least or the greatest signed integer, or one next to zero.
pub(super) fn corner(width: u32, index: usize) -> BigUint {
    let least = -(BigInt::one() << (width - 1));
    let corners: [BigInt; CORNERS] = [(-1).into(), least.clone(), 1.into(), !least, 0.into()];
    wrap(corners[index].clone(), width)
}

pub(super) fn edge_integer(width: u32, rng: &mut Rng) -> BigInt {
    let power = |exponent: u32| BigInt::one() << exponent;
    let magnitude = match rng.u8(..10) {
        0 | 1 => return rng.i8(-2..=2).into(),
        // Shift amounts, element numbers and trip counts.
        2 => return rng.u32(..=2 * width).into(),
        3 => power(width - 1) - rng.u8(..2),
        // The limits of narrower types.
        4 => {
            power(
                rng.choice([7, 8, 15, 16, 23, 24, 31, 32, 63, 64])
                    .unwrap_or(0)
                    % width,
            ) - rng.u8(..2)
        }
        5 => power(rng.u32(..width)) + rng.i8(-1..=1),
        // Just off the middle between two floats, where rounding twice shows.
        6 => {
            let top = rng.u32(..width);
            let precision = rng.choice([8, 11, 24, 53]).unwrap_or(0);
            power(top) + power(top.saturating_sub(precision)) + rng.i8(-1..=1)
        }
        7 => random_bits(rng.u32(1..=width), rng),
        _ => random_bits(width, rng),
    };
    if rng.u8(..3) == 0 {
        -magnitude
    } else {
        magnitude
    }
}

pub(super) fn edge_float(format: Float, rng: &mut Rng) -> Number {
    let (infinity, normal) = (
        Number::infinity(format).bits,
        Number::smallest_normal(format).bits,
    );
    let of = |value: f64| Number::from_f64(format, value).bits;
    let nudged = |bits: u128, rng: &mut Rng| bits.saturating_add_signed(rng.i128(-1..=1));
    let magnitude = match rng.u8(..16) {
        0 | 1 => 0,
        2 => of(1.0),
        3 => rng.choice([infinity, infinity - 1]).unwrap_or(0),
        4 => rng
            .choice([
                Number::nan(format).bits,
                Number::nan(format).bits,
                infinity + normal - 1,
                infinity + 1,
            ])
            .unwrap_or(0),
        5 => rng.choice([1, normal - 1, normal]).unwrap_or(0),
        6 => of(f64::from(rng.u8(..16)) / 2.0),
        7 => nudged(of(f64::from(rng.u8(..3)) + 0.5), rng),
        // The limits of integer types and of narrower formats.
        8 => nudged(
            of(2f64.powi(
                rng.choice([7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64])
                    .unwrap_or(0),
            )),
            rng,
        ),
        // Just off the middle between two values of a narrower format.
        9 => nudged(
            of(1.0 + 0.5f64.powi(rng.choice([8, 11, 24]).unwrap_or(0))),
            rng,
        ),
        10 => of(rng.u32(..300).into()),
        11..14 => of(rng.f64() * 2f64.powi(rng.i32(-4..16))),
        _ => rng.u128(..infinity),
    };
    let number = Number::new(format, magnitude);
    if rng.u8(..5) < 2 {
        number.negated()
    } else {
        number
    }
}
