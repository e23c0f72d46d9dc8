//! Values as a report shows them.

use num_bigint::BigUint;
use warpsmith_ir::Float;

use super::float::Number;
use super::integer::{Signedness, low_bits};
use crate::layout::Scalar;

/// A scalar as a report shows it: the number, and its bits where those are not obvious.
pub(crate) fn show(scalar: Scalar, bits: &BigUint) -> String {
    const LARGEST_PLAIN: u64 = 255;
    match scalar {
        Scalar::Int(1) => bits.to_string(),
        Scalar::Pointer { .. } => format!("{bits:#x}"),
        Scalar::Int(width) => {
            let value = Signedness::Signed.read(bits, width);
            // A narrow integer is often a mask, whose bits a negative number would hide.
            let is_mask = !scalar.is_whole_bytes() && bits.bit(u64::from(width) - 1);
            if is_mask || *value.magnitude() > LARGEST_PLAIN.into() {
                format!("{value} ({bits:#x})")
            } else {
                value.to_string()
            }
        }
        Scalar::Float(format) => {
            let digits = 2 + format.bits() as usize / 4;
            let number = Number::new(format, low_bits(bits));
            format!("{} ({bits:#0digits$x})", decimal(number))
        }
    }
}

/// The exact digits of a number, or else an exponent form that reads back as the same number.
fn decimal(number: Number) -> String {
    /// Every integer below this has at most as many digits as a double keeps.
    const LARGEST_PLAIN: f64 = 1e15;
    let value = number.to_f64();
    let is_short_exactly = value.abs() < LARGEST_PLAIN && (value * 4096.0).fract() == 0.0;
    match number.format {
        Float::Fp128 if number.is_finite() && Number::from_f64(Float::Fp128, value) != number => {
            format!("about {value:e}")
        }
        _ if is_short_exactly || !value.is_finite() => format!("{value:?}"),
        Float::Half | Float::Bfloat | Float::Float => format!("{:e}", value as f32),
        Float::Double | Float::Fp128 => format!("{value:e}"),
    }
}
