//! Lengths and data on which a kernel is likely to be defined, and to do its real work.

use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_ir::Float;

use super::edges::{edge_integer, from_integer};
use super::recipe::Recipe;
use crate::layout::Scalar;
use crate::value::{Number, wrap};

/// A scalar argument of a launch. An integer is most often a length or a stride.
///
/// `rng` is the argument's own, and `common` is alike for all arguments, which often have to agree.
pub(super) fn argument(
    scalar: Scalar,
    recipe: &Recipe,
    rng: &mut Rng,
    common: &mut Rng,
) -> BigUint {
    if let Scalar::Float(format) = scalar {
        return exactly(
            format,
            rng.choice([1.0, 2.0, 0.5, 3.0, 0.25, -2.0]).unwrap_or(1.0),
        );
    }
    let Recipe { grid, number, .. } = *recipe;
    let (block, all) = (grid.threads[0], grid.threads[0] * grid.blocks[0]);
    let rng = if number.is_multiple_of(2) {
        common
    } else {
        rng
    };
    let length = match if number < 2 { number } else { rng.usize(..10) } {
        _ if recipe.is_brief && number.is_multiple_of(2) => 2 << rng.u32(..3),
        _ if recipe.is_brief => rng.choice([1, 2, 3, 4, 4, 8, 32]).unwrap_or(1),
        0 => all.saturating_sub(3).max(1),
        1 | 2 => block,
        3 => all,
        4 => all + block / 2 + 5,
        5 => 1 << rng.u32(1..6),
        6 => 1 << rng.u32(..4),
        7 => rng.u32(1..=block),
        _ => rng.u32(1..12),
    };
    from_integer(scalar, length.into())
}

/// A value in a buffer of the launch with this number.
pub(super) fn datum(scalar: Scalar, number: usize, rng: &mut Rng) -> BigUint {
    match (scalar, number % 5) {
        // On small integers, arithmetic is exact however it is fused or ordered.
        (Scalar::Float(format), 0 | 1) => exactly(format, rng.i8(-8..=8).into()),
        (Scalar::Float(format), 2) => exactly(format, f64::from(rng.u8(1..=64)) / 8.0),
        (Scalar::Float(format), 3) => exactly(format, f64::from(rng.i16(-2000..=2000)) / 16.0),
        (Scalar::Float(format), _) => exactly(format, rng.f64() * 4.0 - 2.0),
        // An integer may be an index or a count, or may be all bits.
        (_, 0) => from_integer(scalar, rng.u8(..16).into()),
        (_, 2) => from_integer(scalar, rng.i16(-200..=200).into()),
        // Triton, and a copy of a struct, load floats as integers. Each half of such a number is a modest float too.
        (Scalar::Int(16), 3) => exactly(Float::Half, f64::from(rng.i8(..)) / 16.0),
        (Scalar::Int(32), 3) => exactly(Float::Float, f64::from(rng.i8(..)) / 16.0),
        (Scalar::Int(64), 3) => exactly(Float::Double, f64::from(rng.i8(..)) / 16.0),
        (_, 4) => wrap(edge_integer(scalar.bits(), rng), scalar.bits()),
        _ => wrap(rng.u128(..).into(), scalar.bits()),
    }
}

fn exactly(format: Float, value: f64) -> BigUint {
    Number::from_f64(format, value).bits.into()
}
