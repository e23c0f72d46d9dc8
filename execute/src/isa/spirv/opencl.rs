//! The extended instructions of `OpenCL.std`. An approximate one gives the nearest result.

use num_traits::ToPrimitive;
use rspirv::spirv::OpenclStd100Op as ExtendedOp;
use warpsmith_ir::Float;

use super::elementwise::Element;
use crate::layout::Scalar;
use crate::value::Signedness::{self, Signed, Unsigned};
use crate::value::{NEAREST, Number, math_function, signed};

/// The result for one element. For an instruction that also stores a result, that is the one which it returns.
pub(super) fn apply(op: ExtendedOp, element: Element<'_>) -> Option<u128> {
    let typed_like_result = if op == ExtendedOp::ldexp {
        1
    } else {
        usize::MAX
    };
    match element.result() {
        _ if !element.is_uniform(typed_like_result) => None,
        Scalar::Int(bits) => on_integers(op, element, bits).map(|value| value as u128),
        _ => on_floats(op, element).map(|value| value.bits),
    }
}

/// The instruction that computes the same as the one of `GLSL.std.450` with this number.
#[rustfmt::skip]
pub(super) fn of_glsl(number: u32) -> Option<ExtendedOp> {
    use {ExtendedOp::*, rspirv::spirv::GlslStd450Op as Glsl};
    Some(match Glsl::from_u32(number)? {
        Glsl::FAbs => fabs, Glsl::Floor => floor, Glsl::Ceil => ceil, Glsl::Trunc => trunc, Glsl::RoundEven => rint,
        Glsl::NMin => fmin, Glsl::NMax => fmax, Glsl::Fma => fma, Glsl::Sqrt => sqrt, Glsl::InverseSqrt => rsqrt,
        Glsl::Exp => exp, Glsl::Exp2 => exp2, Glsl::Log => log, Glsl::Log2 => log2, Glsl::Pow => pow,
        Glsl::Sin => sin, Glsl::Cos => cos, Glsl::Tanh => tanh,
        Glsl::SAbs => s_abs, Glsl::SMin => s_min, Glsl::UMin => u_min, Glsl::SMax => s_max, Glsl::UMax => u_max,
        _ => return None,
    })
}

/// What `frexp` or `modf` stores through its pointer.
pub(super) fn stored(op: ExtendedOp, element: Element<'_>) -> Option<u128> {
    let value = element.float(0)?;
    match (op, element.result()) {
        (ExtendedOp::frexp, Scalar::Int(32)) if value.is_finite() => Some(value.frexp().1 as u128),
        (ExtendedOp::frexp, Scalar::Int(32)) => Some(0),
        (ExtendedOp::modf, _) if element.is_uniform(1) => Some(value.modf().1.bits),
        _ => None,
    }
}

fn on_integers(op: ExtendedOp, element: Element<'_>, bits: u32) -> Option<i128> {
    let both = |sign, apply: fn(i128, i128) -> i128| {
        Some(apply(element.integer(0, sign)?, element.integer(1, sign)?))
    };
    let saturated =
        |sign: Signedness, apply| sign.saturate(both(sign, apply)?.into(), bits).to_i128();
    let (a, third) = (element.integer(0, Unsigned)?, |sign| {
        element.integer(2, sign)
    });
    let clamped = |sign| Some(both(sign, i128::max)?.min(third(sign)?));
    let signed_24 = || both(Signed, |a, b| signed(a as u128, 24) * signed(b as u128, 24));
    let unsigned_24 = || both(Unsigned, |a, b| (a & 0xff_ffff) * (b & 0xff_ffff));
    match op {
        ExtendedOp::s_abs => element.integer(0, Signed).map(i128::abs),
        ExtendedOp::u_abs => Some(a),
        ExtendedOp::s_min => both(Signed, i128::min),
        ExtendedOp::u_min => both(Unsigned, i128::min),
        ExtendedOp::s_max => both(Signed, i128::max),
        ExtendedOp::u_max => both(Unsigned, i128::max),
        ExtendedOp::s_add_sat => saturated(Signed, i128::wrapping_add),
        ExtendedOp::u_add_sat => saturated(Unsigned, i128::wrapping_add),
        ExtendedOp::s_sub_sat => saturated(Signed, i128::wrapping_sub),
        ExtendedOp::u_sub_sat => saturated(Unsigned, i128::wrapping_sub),
        ExtendedOp::s_mul_hi => Some(both(Signed, i128::wrapping_mul)? >> bits),
        ExtendedOp::u_mul_hi => Some(both(Unsigned, i128::wrapping_mul)? >> bits),
        ExtendedOp::s_mul24 => signed_24(),
        ExtendedOp::u_mul24 => unsigned_24(),
        ExtendedOp::s_mad24 => Some(signed_24()? + third(Signed)?),
        ExtendedOp::u_mad24 => Some(unsigned_24()? + third(Unsigned)?),
        ExtendedOp::s_hadd => both(Signed, |a, b| (a + b) >> 1),
        ExtendedOp::u_hadd => both(Unsigned, |a, b| (a + b) >> 1),
        ExtendedOp::s_clamp => clamped(Signed),
        ExtendedOp::u_clamp => clamped(Unsigned),
        ExtendedOp::rotate => {
            let amount = element.integer(1, Unsigned)? as u32 % bits;
            Some(a << amount | a >> (bits - amount))
        }
        ExtendedOp::clz => Some((a.leading_zeros() - (128 - bits)).into()),
        ExtendedOp::ctz => Some(a.trailing_zeros().min(bits).into()),
        ExtendedOp::popcount => Some(a.count_ones().into()),
        _ => None,
    }
}

fn on_floats(op: ExtendedOp, element: Element<'_>) -> Option<Number> {
    let a = element.float(0)?;
    Some(match op {
        ExtendedOp::ldexp => a.ldexp(&element.integer(1, Signed)?.into()),
        ExtendedOp::frexp => a.frexp().0,
        ExtendedOp::modf => a.modf().0,
        _ => {
            let operands: Vec<Number> = (0..)
                .map_while(|position| element.float(position))
                .collect();
            math_function(&format!("{op:?}"), &operands)?
        }
    })
}

/// The sum of the products of two vectors' elements.
pub(super) fn dot(format: Float, left: &[u128], right: &[u128]) -> Option<Number> {
    let product = |(a, b): (&u128, &u128)| {
        Number::new(format, *a)
            .mul(Number::new(format, *b), NEAREST)
            .value
    };
    let products = left.iter().zip(right).map(product);
    products.reduce(|sum, product| sum.add(product, NEAREST).value)
}

/// `length` of a vector, or `distance` between two.
pub(super) fn distance(format: Float, from: &[u128], to: Option<&[u128]>) -> Option<Number> {
    let difference = |(a, b): (&u128, &u128)| {
        Number::new(format, *a)
            .sub(Number::new(format, *b), NEAREST)
            .value
            .bits
    };
    let vector = to.map_or_else(
        || from.to_vec(),
        |to| from.iter().zip(to).map(difference).collect(),
    );
    dot(format, &vector, &vector)?.sqrt().ok()
}
