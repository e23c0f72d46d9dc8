//! The set of values that the LangRef allows one scalar to have.

use std::rc::Rc;

use itertools::Itertools;
use num_bigint::BigUint;
use warpsmith_ir::Float;

use super::float::{Number, Rounded};
use super::integer::low_bits;
use super::interval::Interval;
use super::show::show;
use crate::layout::Scalar;

/// The values that one element may have. The set is never smaller than the LangRef's, but it may be larger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    /// Just these bits.
    Exact(BigUint),
    /// A NaN with any sign and payload.
    Nan,
    /// One of a few numbers.
    OneOf(Rc<Choice>),
    /// A number within bounds. An integer may hold its bits, but cannot be computed with then.
    Between(Rc<Interval>),
    /// An address, whose bits are the compiler's to choose.
    Pointer(Pointer),
    /// Poison, undef, a frozen poison or a number without bounds. Where poison would be undefined, so is this.
    Any,
}

/// Numbers that the compiler may choose from.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub(crate) values: Vec<Number>,
    /// The factors of a product that a later addition may use without rounding it.
    pub(crate) factors: Option<[Number; 2]>,
    /// Whether none of the values was rounded.
    is_exact: bool,
}

/// A place within an allocation, or just past its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub(crate) allocation: usize,
    pub(crate) offset: i64,
    /// One bit for each watched parameter that the pointer is derived from, such as a `noalias` one.
    pub(crate) based_on: u64,
}

impl Pointer {
    pub(crate) fn to(allocation: usize) -> Self {
        Self {
            allocation,
            offset: 0,
            based_on: 0,
        }
    }
}

/// A value of any type: its elements and leaves, in order.
pub(crate) type Elements = Vec<Element>;

impl Element {
    pub(crate) fn exact(bits: impl Into<BigUint>) -> Self {
        Self::Exact(bits.into())
    }

    /// The result of arithmetic, which says nothing about a NaN's bits.
    pub(crate) fn computed(number: Number) -> Self {
        if number.is_nan() {
            Self::Nan
        } else {
            Self::exact(number.bits)
        }
    }

    pub(crate) fn one_of(results: &[Rounded], factors: Option<[Number; 2]>) -> Self {
        if results.iter().any(|result| result.value.is_nan()) {
            return Self::Any;
        }
        Self::OneOf(Rc::new(Choice {
            values: results.iter().map(|result| result.value).collect(),
            factors,
            is_exact: results.iter().all(|result| result.is_exact),
        }))
    }

    pub(crate) fn between(bounds: Interval) -> Self {
        if bounds.low == bounds.high && !bounds.contains_zero() {
            Self::exact(bounds.low.bits)
        } else {
            Self::Between(Rc::new(bounds))
        }
    }

    /// Whether it is one of several numbers, none of which is a NaN.
    pub(crate) fn is_bounded(&self) -> bool {
        matches!(self, Self::OneOf(_) | Self::Between(_))
    }

    /// The bounds on what a later operation may use for it, if it is a number of `format`.
    pub(crate) fn interval(&self, format: Float) -> Option<Interval> {
        match self {
            Self::Exact(bits) => Interval::around([Number::new(format, low_bits(bits))]),
            _ => self.bounds().filter(|bounds| bounds.format() == format),
        }
    }

    fn bounds(&self) -> Option<Interval> {
        match self {
            Self::OneOf(choice) => {
                let values = Interval::around(choice.values.iter().copied())?;
                Some(values.widened((!choice.is_exact).into()))
            }
            Self::Between(bounds) => Some(**bounds),
            _ => None,
        }
    }

    /// What either of two elements may be. `None` if they are certain to differ.
    pub(crate) fn or_alike(&self, other: &Self) -> Option<Self> {
        let format = self.bounds().or(other.bounds()).map(Interval::format);
        match (
            self,
            other,
            format.and_then(|format| self.interval(format).zip(other.interval(format))),
        ) {
            _ if self == other => Some(self.clone()),
            (_, _, Some((a, b))) if a.contains(b.low) || b.contains(a.low) => {
                Interval::around([a.ends(), b.ends()].concat()).map(Self::between)
            }
            (Self::Any, ..) | (_, Self::Any, _) => Some(Self::Any),
            _ => None,
        }
    }

    /// What its bits may be as another type of `bits`.
    pub(crate) fn reinterpreted(&self, bits: u32) -> Self {
        match self.bounds() {
            Some(bounds) if bounds.format().bits() == bits => Self::between(bounds),
            _ if self.bits().is_some() => self.clone(),
            _ => Self::Any,
        }
    }

    pub(crate) fn bits(&self) -> Option<&BigUint> {
        if let Self::Exact(bits) = self {
            Some(bits)
        } else {
            None
        }
    }

    /// One value that is allowed, unless every value is.
    pub(crate) fn example(&self, scalar: Scalar) -> Option<BigUint> {
        match (self, scalar) {
            (Self::Nan, Scalar::Float(format)) => Some(Number::nan(format).bits.into()),
            (Self::OneOf(choice), _) => Some(choice.values[0].bits.into()),
            (Self::Between(bounds), _) => Some(bounds.middle().bits.into()),
            _ => self.bits().cloned(),
        }
    }

    /// Whether a compiled program could get it wrong.
    pub(crate) fn is_checkable(&self) -> bool {
        !matches!(self, Self::Any | Self::Pointer(_))
    }

    pub(crate) fn allows(&self, scalar: Scalar, actual: &BigUint) -> bool {
        match (self, scalar) {
            (Self::Exact(bits), _) => bits == actual,
            (Self::Nan, Scalar::Float(format)) => Number::new(format, low_bits(actual)).is_nan(),
            (Self::OneOf(choice), _) => choice
                .values
                .iter()
                .any(|value| value.bits == low_bits(actual)),
            (Self::Between(bounds), _) => {
                bounds.contains(Number::new(bounds.format(), low_bits(actual)))
            }
            _ => true,
        }
    }

    /// The set as a report shows it.
    pub(crate) fn show(&self, scalar: Scalar) -> String {
        match self {
            Self::Exact(bits) => show(scalar, bits),
            Self::Nan => "NaN".to_owned(),
            Self::OneOf(choice) => choice
                .values
                .iter()
                .map(|value| show(scalar, &value.bits.into()))
                .unique()
                .join(" or "),
            Self::Between(bounds) => {
                let [low, high] = bounds
                    .ends()
                    .map(|end| show(Scalar::Float(end.format), &end.bits.into()));
                format!("from {low} to {high}")
            }
            Self::Pointer(_) | Self::Any => "any".to_owned(),
        }
    }
}
