//! Floating-point operations whose operands or results are known only within bounds.

use std::cmp::Ordering;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use warpsmith_ir::Float;

use super::flags::Flags;
use super::floats::FloatOp;
use crate::layout::Scalar;
use crate::value::{Approximation, Element, Interval, Number, Signedness};

/// The error that an approximation may have, in units in the last place. The LangRef states none. This is the most that
/// OpenCL allows any of these functions, and far above what PTX and AMD's manuals promise.
pub(super) const TOLERANCE: u32 = 16;

impl Approximation {
    fn bounds(self, a: Interval, b: Interval) -> Option<Interval> {
        let format = a.format();
        let host = |interval: Interval, apply: &dyn Fn(f64) -> f64| {
            Interval::of_host(format, interval.ends().map(|end| apply(end.to_f64())))
        };
        // Targets have only the functions to base 2, so the error of a scaled operand counts too.
        let power = |exponent: Interval, scale: f64| {
            host(exponent.widened(TOLERANCE / 4), &|x| (x * scale).exp2())
        };
        // Near a zero of the function, the error is a share of 1 and not of the result.
        let absolute = f64::from(TOLERANCE) / f64::from(Number::fraction_bits(format)).exp2();
        let loosened = |interval: Interval, by: f64| {
            Interval::of_host(
                format,
                [interval.low.to_f64() - by, interval.high.to_f64() + by],
            )
        };
        let is_positive = !a.contains_zero() && !a.low.is_negative();
        let logarithm = |scale: f64| {
            loosened(host(a, &|x| x.log2() * scale)?, absolute).filter(|_| is_positive)
        };
        let exact = match self {
            Self::Exp => power(a, LOG2_E)?,
            Self::Exp2 => power(a, 1.0)?,
            Self::Exp10 => power(a, LOG2_10)?,
            Self::Log => logarithm(LN_2)?,
            Self::Log2 => logarithm(1.0)?,
            Self::Log10 => logarithm(LOG10_2)?,
            Self::Pow => power(logarithm(1.0)?.combine(b, Number::mul)?, 1.0)?,
            Self::Sin | Self::Cos => {
                let [low, high] = a.ends().map(Number::to_f64);
                let function = if self == Self::Sin {
                    f64::sin
                } else {
                    f64::cos
                };
                // The slope is at most 1, and reducing a larger angle loses digits.
                let error = high - low + absolute * (1.0 + low.abs());
                loosened(host(a, &function)?, error).filter(|_| low.abs() < 100.0)?
            }
            // Each of these only rises, or only falls, from the least magnitude of its operand to the greatest.
            Self::Cosh if a.contains_zero() && a.low != a.high => return None,
            Self::Expm1 | Self::Sinh | Self::Cosh => {
                host(a.widened(TOLERANCE / 4), &|x| self.at(x, x))?
            }
            Self::Log1p
            | Self::Asin
            | Self::Acos
            | Self::Atan
            | Self::Tanh
            | Self::Erf
            | Self::Erfc
            | Self::Cbrt => loosened(host(a, &|x| self.at(x, x))?, absolute)?,
            Self::Root => host(a, &f64::sqrt).filter(|_| !a.low.is_negative())?,
            Self::ReciprocalRoot => host(a, &|x| x.sqrt().recip()).filter(|_| is_positive)?,
            Self::Reciprocal => host(a, &f64::recip).filter(|_| is_moderate(a))?,
            Self::Quotient => a.combine(b, Number::div).filter(|_| is_moderate(b))?,
            Self::Tan | Self::Atan2 | Self::Powi => return None,
        };
        Some(exact.widened(TOLERANCE).with_flushed())
    }
}

/// Whether a divisor is far enough from zero and from infinity that its reciprocal is a normal number.
fn is_moderate(divisor: Interval) -> bool {
    let limit = Number::smallest_normal(divisor.format()).to_f64().recip() / 2.0;
    !divisor.contains_zero() && divisor.ends().iter().all(|end| end.to_f64().abs() < limit)
}

/// The result of an operation, from the bounds of its operands. `None` where any result is allowed.
pub(super) fn apply(
    op: FloatOp,
    flags: Flags,
    types: &[Scalar],
    result: Scalar,
    operands: &[&Element],
) -> Option<Element> {
    let format = types[0]
        .format()
        .ok()
        .filter(|format| *format != Float::Fp128)?;
    let flushes = flags.contains(Flags::FLUSH) || matches!(op, FloatOp::Approximated(_));
    let flushed = |interval: Interval| {
        if flushes {
            interval.with_flushed()
        } else {
            interval
        }
    };
    let operand = |position: usize| {
        let interval = operands.get(position)?.interval(format)?;
        (interval.is_finite() || !flags.contains(Flags::NINF)).then(|| flushed(interval))
    };
    let finite = |position| operand(position).filter(|interval| interval.is_finite());
    let a = operand(0)?;
    let bounds = match op {
        FloatOp::Compare(orders, _) => return compare(a, operand(1)?, orders),
        FloatOp::Neg => a.map(|end, _| end.negated().into())?,
        FloatOp::Abs => {
            let zero = a.contains_zero().then_some(Number::new(format, 0));
            Interval::around(a.ends().map(Number::abs).into_iter().chain(zero))?
        }
        FloatOp::Extreme(wanted, _) => {
            a.combine(operand(1)?, |a, b, _| a.extreme(b, wanted).into())?
        }
        _ if flags.intersects(Flags::APPROXIMATE) => return None,
        FloatOp::Add => a.combine(operand(1)?, Number::add)?,
        FloatOp::Sub => a.combine(operand(1)?, Number::sub)?,
        FloatOp::Mul => finite(0)?.combine(finite(1)?, Number::mul)?,
        FloatOp::Fma | FloatOp::MulAdd => flushed(finite(0)?.combine(finite(1)?, Number::mul)?)
            .combine(finite(2)?, Number::add)?,
        FloatOp::Div => {
            let divisor = finite(1).filter(|divisor| !divisor.contains_zero())?;
            a.combine(divisor, Number::div)?
        }
        FloatOp::Sqrt => {
            let ends = a.ends().map(|end| end.to_f64().sqrt());
            Interval::of_host(format, ends)?.widened(1)
        }
        FloatOp::CopySign if !a.contains_zero() => {
            let sign = operand(1).filter(|sign| !sign.contains_zero())?.low;
            a.map(|end, _| end.with_sign_of(sign).into())?
        }
        FloatOp::Canonicalize => a,
        FloatOp::Round(round) => a.map(|end, _| end.round_to_integral(round).into())?,
        FloatOp::Ldexp => {
            let exponent = Signedness::Signed.read(operands[1].bits()?, types[1].bits());
            a.map(|end, _| end.ldexp(&exponent).into())?.widened(1)
        }
        FloatOp::Convert => {
            let to = result.format().ok()?;
            a.map(|end, round| end.convert(to, round))?
        }
        FloatOp::Approximated(function) => function.bounds(a, operand(function.arity() - 1)?)?,
        _ => return None,
    };
    Some(flushed(bounds))
        .filter(|bounds| bounds.is_finite())
        .map(Element::between)
}

/// The result of a comparison, if every order that the operands may be in gives the same.
fn compare(a: Interval, b: Interval, results: [bool; 3]) -> Option<Element> {
    let index = |order: Ordering| (order as i8 + 1) as usize;
    let possible = &results[index(a.low.compare(b.high)?)..=index(a.high.compare(b.low)?)];
    let is_certain = possible.iter().all(|result| *result == possible[0]);
    is_certain.then(|| Element::exact(possible[0]))
}

/// Whether a number is an integer so small that a thousand of its kind add up exactly, in any order.
pub(super) fn is_small_integer(number: Number) -> bool {
    let value = number.to_f64();
    value.fract() == 0.0
        && value.abs() <= (f64::from(Number::fraction_bits(number.format)) - 9.0).exp2()
}
