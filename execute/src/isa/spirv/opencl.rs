//! The extended instructions of `OpenCL.std`. An approximate one gives the nearest result.

use std::cmp::Ordering;

use num_traits::ToPrimitive;
use rspirv::spirv::OpenclStd100Op as ExtendedOp;

use super::elementwise::Element;
use crate::layout::Scalar;
use crate::value::Signedness::{self, Signed, Unsigned};
use crate::value::{NEAREST, Number, Round};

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
    let a = element.integer(0, Unsigned)?;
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
        ExtendedOp::clz => Some((a.leading_zeros() - (128 - bits)).into()),
        ExtendedOp::ctz => Some(a.trailing_zeros().min(bits).into()),
        ExtendedOp::popcount => Some(a.count_ones().into()),
        _ => None,
    }
}

fn on_floats(op: ExtendedOp, element: Element<'_>) -> Option<Number> {
    let a = element.float(0)?;
    // The first operand stays unless it is a NaN or the second one beats it, so the two zeros are not ordered.
    let extreme = |wanted| {
        element.float(1).map(|b| {
            if a.is_nan() || b.compare(a) == Some(wanted) {
                b
            } else {
                a
            }
        })
    };
    let host = |apply: &dyn Fn(f64) -> f64| Number::from_f64(a.format, apply(a.to_f64()));
    Some(match op {
        ExtendedOp::exp | ExtendedOp::native_exp => host(&f64::exp),
        ExtendedOp::exp2 | ExtendedOp::native_exp2 => host(&f64::exp2),
        ExtendedOp::exp10 | ExtendedOp::native_exp10 => host(&|x| 10_f64.powf(x)),
        ExtendedOp::log | ExtendedOp::native_log => host(&f64::ln),
        ExtendedOp::log2 | ExtendedOp::native_log2 => host(&f64::log2),
        ExtendedOp::log10 | ExtendedOp::native_log10 => host(&f64::log10),
        ExtendedOp::sin | ExtendedOp::native_sin => host(&f64::sin),
        ExtendedOp::cos | ExtendedOp::native_cos => host(&f64::cos),
        ExtendedOp::tanh => host(&f64::tanh),
        ExtendedOp::rsqrt | ExtendedOp::native_rsqrt => host(&|x| x.sqrt().recip()),
        ExtendedOp::native_recip => host(&f64::recip),
        ExtendedOp::native_divide => a.div(element.float(1)?, NEAREST).value,
        ExtendedOp::pow => {
            let exponent = element.float(1)?.to_f64();
            host(&|x| x.powf(exponent))
        }
        ExtendedOp::fabs => a.abs(),
        ExtendedOp::copysign => a.with_sign_of(element.float(1)?),
        ExtendedOp::floor => a.round_to_integral(Round::TowardNegative),
        ExtendedOp::ceil => a.round_to_integral(Round::TowardPositive),
        ExtendedOp::trunc => a.round_to_integral(Round::TowardZero),
        ExtendedOp::rint => a.round_to_integral(NEAREST),
        ExtendedOp::round => a.round_to_integral(Round::NearestTiesToAway),
        ExtendedOp::fma | ExtendedOp::mad => {
            a.fma(element.float(1)?, element.float(2)?, NEAREST).value
        }
        ExtendedOp::fmin => extreme(Ordering::Less)?,
        ExtendedOp::fmax => extreme(Ordering::Greater)?,
        ExtendedOp::fmod => a.rem(element.float(1)?).ok()?,
        ExtendedOp::sqrt | ExtendedOp::native_sqrt => a.sqrt().ok()?,
        ExtendedOp::ldexp => a.ldexp(&element.integer(1, Signed)?.into()),
        ExtendedOp::frexp => a.frexp().0,
        ExtendedOp::modf => a.modf().0,
        _ => return None,
    })
}
