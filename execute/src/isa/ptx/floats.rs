//! PTX's floating-point instructions and conversions.

use std::cmp::Ordering;

use num_traits::ToPrimitive;
use warpsmith_ir::Float;

use super::instruction::{Class, Instruction, Opcode, Type};
use crate::isa::device::Record;
use crate::value::Signedness;
use crate::value::truncate;
use crate::value::{NEAREST, Number};

/// The one NaN that arithmetic gives: all ones but the sign.
fn canonical_nan(format: Float) -> Number {
    Number::new(format, truncate(u128::MAX, format.bits() - 1))
}

impl Instruction {
    /// An operand or a result under `.ftz`. In a conversion that applies to single precision alone.
    fn flush(&self, number: Number) -> Number {
        let applies = self.opcode != Opcode::Cvt || number.format == Float::Float;
        if self.has("ftz") && applies {
            number.flushed()
        } else {
            number
        }
    }

    fn operand(&self, format: Float, word: u128) -> Number {
        self.flush(Number::new(format, truncate(word, format.bits())))
    }

    fn finish(&self, number: Number) -> u128 {
        let (format, number) = (number.format, self.flush(number));
        match number {
            _ if number.is_nan() && self.has("sat") => 0,
            _ if number.is_nan() => canonical_nan(format).bits,
            _ if number.is_negative() && (self.has("sat") || self.has("relu")) => 0,
            _ if self.has("sat") => {
                number
                    .extreme(Number::from_f64(format, 1.0), Ordering::Less)
                    .bits
            }
            _ => number.bits,
        }
    }
}

/// The result for one element. `None` if it has no model.
///
/// An `add` or a `mul` without a rounding mode may be fused with its neighbour. Here it never is.
pub(super) fn apply(
    instruction: &Instruction,
    format: Float,
    sources: &[u128],
    record: &mut Record,
) -> Option<u128> {
    let number = |position: usize| {
        sources
            .get(position)
            .map(|word| instruction.operand(format, *word))
    };
    let (a, round) = (number(0)?, instruction.rounding());
    let host = |apply: fn(f64) -> f64| Number::from_f64(format, apply(a.to_f64()));
    record.may_vary |= instruction.is_approximate();
    let result = match instruction.opcode {
        Opcode::Rsqrt => host(|x| x.sqrt().recip()),
        Opcode::Ex2 => host(f64::exp2),
        Opcode::Lg2 => host(f64::log2),
        Opcode::Sin => host(f64::sin),
        Opcode::Cos => host(f64::cos),
        Opcode::Tanh => host(f64::tanh),
        Opcode::Add => a.add(number(1)?, round).value,
        Opcode::Sub => a.sub(number(1)?, round).value,
        Opcode::Mul => a.mul(number(1)?, round).value,
        Opcode::Div => a.div(number(1)?, round).value,
        Opcode::Fma | Opcode::Mad => a.fma(number(1)?, number(2)?, round).value,
        Opcode::Rcp => Number::from_f64(format, 1.0).div(a, round).value,
        Opcode::Sqrt => a.sqrt().ok()?,
        Opcode::Copysign => return Some(number(1)?.with_sign_of(a).bits),
        Opcode::Abs | Opcode::Neg => {
            // PTX allows any NaN here. LLVM counts on the one with the same payload, and knows that it does.
            record.may_vary |= a.is_nan();
            return Some(
                if instruction.opcode == Opcode::Abs {
                    a.abs()
                } else {
                    a.negated()
                }
                .bits,
            );
        }
        Opcode::Min | Opcode::Max => {
            let wanted = if instruction.opcode == Opcode::Min {
                Ordering::Less
            } else {
                Ordering::Greater
            };
            let all = || (0..sources.len()).filter_map(number);
            let nan = all().find(|value| value.is_nan() && instruction.has("NaN"));
            nan.unwrap_or_else(|| all().fold(a, |best, next| best.extreme(next, wanted)))
        }
        _ => return None,
    };
    Some(instruction.finish(result))
}

/// `setp` and `testp` on one element.
pub(super) fn test(instruction: &Instruction, format: Float, sources: &[u128]) -> Option<bool> {
    let number = |position: usize| {
        sources
            .get(position)
            .map(|word| instruction.operand(format, *word))
    };
    let (a, relation) = (number(0)?, instruction.modifiers.first()?.as_str());
    let order = || Some(a.compare(number(1)?));
    Some(match relation {
        "finite" => a.is_finite(),
        "infinite" => a.is_infinite(),
        "number" => !a.is_nan(),
        "notanumber" => a.is_nan(),
        "num" => order()?.is_some(),
        "nan" => order()?.is_none(),
        _ => match (order()?, relation.trim_end_matches('u')) {
            (None, _) => relation.ends_with('u'),
            (Some(order), relation) => super::integers::holds(relation, order)?,
        },
    })
}

/// What `atom.add` stores for one element. In single precision it flushes, unless the memory is shared.
pub(super) fn atomic_sum(
    instruction: &Instruction,
    format: Float,
    old: u128,
    value: u128,
) -> Option<u128> {
    let flushes = format == Float::Float && !instruction.has("shared");
    let flush = |number: Number| if flushes { number.flushed() } else { number };
    let [old, value] = [old, value].map(|word| flush(Number::new(format, word)));
    instruction
        .has("add")
        .then(|| instruction.finish(flush(old.add(value, NEAREST).value)))
}

/// `cvt` on one element.
pub(super) fn convert(instruction: &Instruction, to: Type, from: Type, word: u128) -> Option<u128> {
    let round = instruction.rounding();
    let bounds = || {
        if to.class == Class::Signed {
            Signedness::Signed
        } else {
            Signedness::Unsigned
        }
        .bounds(to.bits)
    };
    Some(match (from.class, to.class) {
        (Class::Float(source), Class::Float(format)) => {
            let number = instruction.operand(source, word);
            let is_to_integral = instruction
                .modifiers
                .iter()
                .any(|modifier| modifier.ends_with('i'));
            let number = if is_to_integral {
                number.round_to_integral(round)
            } else {
                number
            };
            instruction.finish(number.convert(format, round).value)
        }
        (Class::Float(source), _) => {
            let (number, (low, high)) = (instruction.operand(source, word), bounds());
            if number.is_nan() && (source == Float::Double || to.bits == 64) {
                return Some(1 << (to.bits - 1));
            }
            number.to_clamped_integer(round, low, high).to_i128()? as u128
        }
        (_, Class::Float(format)) => instruction.finish(Number::from_integer(
            format,
            &from.integer(word).into(),
            round,
        )),
        _ if instruction.has("sat") => {
            from.integer(word)
                .clamp(bounds().0.to_i128()?, bounds().1.to_i128()?) as u128
        }
        _ => from.integer(word) as u128,
    })
}
