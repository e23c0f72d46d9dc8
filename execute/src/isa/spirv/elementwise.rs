//! The core instructions that work on each element by itself.

use std::cmp::Ordering;

use num_traits::ToPrimitive;
use rspirv::spirv::Op;
use warpsmith_ir::Type;

use super::values::Value;
use crate::layout::{Layout, Scalar};
use crate::stop::NotModelled;
use crate::value::Signedness::{self, Signed, Unsigned};
use crate::value::{NEAREST, Number, Round};
use crate::value::{UNKNOWN, signed};

/// What decorations say about a conversion.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    pub(super) mode: Option<Round>,
    pub(super) saturates: bool,
}

/// The operands of a elementwise instruction.
pub(super) struct Elements<'a> {
    operands: Vec<(Scalar, &'a [u128])>,
    result: Scalar,
    count: usize,
}

impl<'a> Elements<'a> {
    pub(super) fn new(
        result: &Type,
        operands: &[&'a Value],
        layout: &Layout,
    ) -> Result<Self, NotModelled> {
        let operands = operands
            .iter()
            .map(|value| Ok((layout.scalar(&value.ty)?, &value.words[..])));
        Ok(Self {
            operands: operands.collect::<Result<_, NotModelled>>()?,
            result: layout.scalar(result)?,
            count: layout.count(result)?,
        })
    }

    /// The results of `apply` on each element, unless it has none or the operands differ in length.
    pub(super) fn map(&self, apply: impl Fn(Element<'_>) -> Option<u128>) -> Option<Vec<u128>> {
        if self
            .operands
            .iter()
            .any(|(_, words)| words.len() != self.count)
        {
            return None;
        }
        (0..self.count)
            .map(|index| apply(Element { all: self, index }))
            .collect()
    }
}

/// One element of each operand. Its methods give `None` where an operand's type breaks the instruction's rules.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    all: &'a Elements<'a>,
    index: usize,
}

impl Element<'_> {
    pub(super) fn result(self) -> Scalar {
        self.all.result
    }

    fn operand(self, position: usize) -> Option<(Scalar, u128)> {
        self.all
            .operands
            .get(position)
            .map(|(scalar, words)| (*scalar, words[self.index]))
    }

    /// Whether the first `count` operands have the result's type.
    pub(super) fn is_uniform(self, count: usize) -> bool {
        self.all
            .operands
            .iter()
            .take(count)
            .all(|(scalar, _)| *scalar == self.result())
    }

    pub(super) fn integer(self, position: usize, sign: Signedness) -> Option<i128> {
        match (self.operand(position)?, sign) {
            ((Scalar::Int(bits @ 2..), word), Signed) => Some(signed(word, bits)),
            ((Scalar::Int(2..), word), Unsigned) => Some(word as i128),
            _ => None,
        }
    }

    pub(super) fn float(self, position: usize) -> Option<Number> {
        let (scalar, word) = self.operand(position)?;
        Some(Number::new(scalar.format().ok()?, word))
    }

    pub(super) fn apply(self, op: Op, rounding: Rounding) -> Option<u128> {
        let arithmetic = || match self.result() {
            Scalar::Int(1) => self.predicate(op).map(u128::from),
            Scalar::Int(bits) => self.on_integers(op, bits).map(|value| value as u128),
            Scalar::Float(_) => self.on_floats(op).map(|value| value.bits),
            Scalar::Pointer { .. } => None,
        };
        arithmetic().or_else(|| self.convert(op, rounding))
    }

    /// Division by zero and shifts by the width or more give unspecified values.
    fn on_integers(self, op: Op, bits: u32) -> Option<i128> {
        let unspecified = UNKNOWN as i128;
        let first = |sign| self.is_uniform(1).then(|| self.integer(0, sign))?;
        let second = |sign| self.is_uniform(2).then(|| self.integer(1, sign))?;
        let shift = |sign, apply: fn(i128, i128) -> i128| {
            let (value, amount) = (first(sign)?, self.integer(1, Unsigned)?);
            Some(if amount < bits.into() {
                apply(value, amount)
            } else {
                unspecified
            })
        };
        let a = first(Unsigned);
        Some(match op {
            Op::IAdd => a? + second(Unsigned)?,
            Op::ISub => a? - second(Unsigned)?,
            Op::IMul => a?.wrapping_mul(second(Unsigned)?),
            Op::UDiv => a?.checked_div(second(Unsigned)?).unwrap_or(unspecified),
            Op::UMod => a?.checked_rem(second(Unsigned)?).unwrap_or(unspecified),
            Op::SDiv => first(Signed)?
                .checked_div(second(Signed)?)
                .unwrap_or(unspecified),
            Op::SRem => first(Signed)?
                .checked_rem(second(Signed)?)
                .unwrap_or(unspecified),
            Op::SNegate => -a?,
            Op::Not => !a?,
            Op::BitwiseAnd => a? & second(Unsigned)?,
            Op::BitwiseOr => a? | second(Unsigned)?,
            Op::BitwiseXor => a? ^ second(Unsigned)?,
            Op::ShiftLeftLogical => shift(Unsigned, |value, amount| value << amount)?,
            Op::ShiftRightLogical => shift(Unsigned, |value, amount| value >> amount)?,
            Op::ShiftRightArithmetic => shift(Signed, |value, amount| value >> amount)?,
            Op::BitCount => self.integer(0, Unsigned)?.count_ones().into(),
            Op::BitReverse => ((a? as u128).reverse_bits() >> (128 - bits)) as i128,
            _ => return None,
        })
    }

    /// The result of an instruction with two members, as one word with the first member lowest.
    pub(super) fn extended(self, op: Op) -> Option<u128> {
        let sign = if op == Op::SMulExtended {
            Signed
        } else {
            Unsigned
        };
        let (a, b) = self
            .is_uniform(2)
            .then(|| self.integer(0, sign).zip(self.integer(1, sign)))??;
        Some(match op {
            Op::IAddCarry => a + b,
            Op::ISubBorrow if a < b => a - b + (2 << self.result().bits()),
            Op::ISubBorrow => a - b,
            _ => a.wrapping_mul(b),
        } as u128)
    }

    fn on_floats(self, op: Op) -> Option<Number> {
        let a = self.is_uniform(2).then(|| self.float(0))??;
        Some(match op {
            Op::FNegate => a.negated(),
            Op::FAdd => a.add(self.float(1)?, NEAREST).value,
            Op::FSub => a.sub(self.float(1)?, NEAREST).value,
            Op::FmaKHR => a.fma(self.float(1)?, self.float(2)?, NEAREST).value,
            Op::FMul => a.mul(self.float(1)?, NEAREST).value,
            Op::FDiv => a.div(self.float(1)?, NEAREST).value,
            Op::FRem => a.rem(self.float(1)?).ok()?,
            _ => return None,
        })
    }

    fn predicate(self, op: Op) -> Option<bool> {
        let ((scalar, a), other) = (self.operand(0)?, self.operand(1));
        if other.is_some_and(|(other, _)| other != scalar) {
            return None;
        }
        let b = other.map(|(_, word)| word);
        let order = |sign| Some(self.integer(0, sign)?.cmp(&self.integer(1, sign)?));
        let float_order = || Some(self.float(0)?.compare(self.float(1)?));
        let ordered = |holds: fn(Ordering) -> bool| Some(float_order()?.is_some_and(holds));
        let unordered = |holds: fn(Ordering) -> bool| Some(float_order()?.is_none_or(holds));
        Some(match (op, scalar) {
            (Op::LogicalNot, Scalar::Int(1)) => a == 0,
            (Op::LogicalAnd, Scalar::Int(1)) => a & b? == 1,
            (Op::LogicalOr, Scalar::Int(1)) => a | b? == 1,
            (Op::LogicalEqual, Scalar::Int(1)) | (Op::PtrEqual, Scalar::Pointer { .. }) => a == b?,
            (Op::LogicalNotEqual, Scalar::Int(1)) | (Op::PtrNotEqual, Scalar::Pointer { .. }) => {
                a != b?
            }
            (Op::IEqual, _) => order(Unsigned)?.is_eq(),
            (Op::INotEqual, _) => order(Unsigned)?.is_ne(),
            (Op::ULessThan, _) => order(Unsigned)?.is_lt(),
            (Op::ULessThanEqual, _) => order(Unsigned)?.is_le(),
            (Op::UGreaterThan, _) => order(Unsigned)?.is_gt(),
            (Op::UGreaterThanEqual, _) => order(Unsigned)?.is_ge(),
            (Op::SLessThan, _) => order(Signed)?.is_lt(),
            (Op::SLessThanEqual, _) => order(Signed)?.is_le(),
            (Op::SGreaterThan, _) => order(Signed)?.is_gt(),
            (Op::SGreaterThanEqual, _) => order(Signed)?.is_ge(),
            (Op::FOrdEqual, _) => ordered(Ordering::is_eq)?,
            (Op::FOrdNotEqual, _) => ordered(Ordering::is_ne)?,
            (Op::FOrdLessThan, _) => ordered(Ordering::is_lt)?,
            (Op::FOrdLessThanEqual, _) => ordered(Ordering::is_le)?,
            (Op::FOrdGreaterThan, _) => ordered(Ordering::is_gt)?,
            (Op::FOrdGreaterThanEqual, _) => ordered(Ordering::is_ge)?,
            (Op::FUnordEqual, _) => unordered(Ordering::is_eq)?,
            (Op::FUnordNotEqual, _) => unordered(Ordering::is_ne)?,
            (Op::FUnordLessThan, _) => unordered(Ordering::is_lt)?,
            (Op::FUnordLessThanEqual, _) => unordered(Ordering::is_le)?,
            (Op::FUnordGreaterThan, _) => unordered(Ordering::is_gt)?,
            (Op::FUnordGreaterThanEqual, _) => unordered(Ordering::is_ge)?,
            (Op::Ordered, _) => float_order()?.is_some(),
            (Op::Unordered, _) => float_order()?.is_none(),
            (Op::IsNan, _) => self.float(0)?.is_nan(),
            (Op::IsInf, _) => self.float(0)?.is_infinite(),
            (Op::IsFinite, _) => self.float(0)?.is_finite(),
            (Op::IsNormal, _) => self.float(0)?.is_normal(),
            (Op::SignBitSet, _) => self.float(0)?.is_negative(),
            _ => return None,
        })
    }

    fn convert(self, op: Op, Rounding { mode, saturates }: Rounding) -> Option<u128> {
        let sign = if matches!(op, Op::SConvert | Op::ConvertSToF | Op::ConvertFToS) {
            Signed
        } else {
            Unsigned
        };
        Some(match (op, self.result()) {
            (Op::ConvertPtrToU, Scalar::Int(2..)) | (Op::ConvertUToPtr, Scalar::Pointer { .. }) => {
                self.operand(0)?.1
            }
            (Op::UConvert | Op::SConvert, Scalar::Int(bits @ 2..)) if saturates => {
                sign.saturate(self.integer(0, sign)?.into(), bits)
                    .to_i128()? as u128
            }
            (Op::UConvert | Op::SConvert, Scalar::Int(2..)) => self.integer(0, sign)? as u128,
            (Op::ConvertUToF | Op::ConvertSToF, Scalar::Float(format)) => {
                Number::from_integer(
                    format,
                    &self.integer(0, sign)?.into(),
                    mode.unwrap_or(NEAREST),
                )
                .bits
            }
            (Op::FConvert, Scalar::Float(format)) => {
                self.float(0)?
                    .convert(format, mode.unwrap_or(NEAREST))
                    .value
                    .bits
            }
            (Op::ConvertFToU | Op::ConvertFToS, Scalar::Int(bits @ 2..)) => {
                let (value, round, (low, high)) = (
                    self.float(0)?,
                    mode.unwrap_or(Round::TowardZero),
                    sign.bounds(bits),
                );
                match value.to_integer(round) {
                    _ if saturates => value.to_clamped_integer(round, low, high).to_i128()? as u128,
                    Some(integer) if sign.fits(&integer, bits) => integer.to_i128()? as u128,
                    _ => UNKNOWN,
                }
            }
            _ => return None,
        })
    }
}
