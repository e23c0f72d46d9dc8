//! Bounds on a floating-point result that the compiler may fuse or approximate.

use std::cmp::Ordering::{Greater, Less};

use warpsmith_ir::Float;

use super::float::Round::{TowardNegative, TowardPositive};
use super::float::{Number, Round, Rounded};

/// The numbers from `low` to `high`, with both zeros or neither, and no NaN.
///
/// Arithmetic rounds outwards, so an interval also holds the value that a fused operation uses without rounding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) low: Number,
    pub(crate) high: Number,
}

impl Interval {
    /// The least interval that holds all of `numbers`. `None` if one is a NaN.
    pub(crate) fn around(numbers: impl IntoIterator<Item = Number>) -> Option<Self> {
        let mut points = numbers.into_iter().map(|number| {
            (!number.is_nan()).then_some(Self {
                low: number,
                high: number,
            })
        });
        let first = points.next()??;
        points.try_fold(first, |all, point| {
            Some(Self {
                low: all.low.extreme(point?.low, Less),
                high: all.high.extreme(point?.high, Greater),
            })
        })
    }

    /// Encloses two numbers of the host.
    pub(crate) fn of_host(format: Float, ends: [f64; 2]) -> Option<Self> {
        let ends = Self::around(ends.map(|end| Number::from_f64(Float::Double, end)))?;
        ends.map(|end, round| end.convert(format, round))
    }

    pub(crate) fn format(self) -> Float {
        self.low.format
    }

    pub(crate) fn ends(self) -> [Number; 2] {
        [self.low, self.high]
    }

    pub(crate) fn middle(self) -> Number {
        Number::from_f64(
            self.format(),
            self.low.to_f64().midpoint(self.high.to_f64()),
        )
    }

    pub(crate) fn contains(self, number: Number) -> bool {
        let is_ordered = |a: Number, b| a.compare(b).is_some_and(|order| order.is_le());
        is_ordered(self.low, number) && is_ordered(number, self.high)
    }

    pub(crate) fn contains_zero(self) -> bool {
        self.contains(Number::new(self.format(), 0))
    }

    pub(crate) fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// The image under a function that never falls, or never rises.
    pub(crate) fn map(self, apply: impl Fn(Number, Round) -> Rounded) -> Option<Self> {
        self.combine(self, |end, _, round| apply(end, round))
    }

    /// The image under a function whose extremes lie at the ends of both intervals.
    pub(crate) fn combine(
        self,
        other: Self,
        apply: impl Fn(Number, Number, Round) -> Rounded,
    ) -> Option<Self> {
        let corners =
            itertools::iproduct!(self.ends(), other.ends(), [TowardNegative, TowardPositive]);
        Self::around(corners.map(|(a, b, round)| apply(a, b, round).value))
    }

    /// Widened by `ulps` units in the last place of each end.
    pub(crate) fn widened(self, ulps: u32) -> Self {
        let infinity = Number::infinity(self.format());
        let raise = |end: Number| {
            let magnitude = end.abs().bits as i128;
            let rank = if end.is_negative() {
                -magnitude
            } else {
                magnitude
            } + i128::from(ulps);
            let raised = Number::new(end.format, rank.unsigned_abs().min(infinity.bits));
            match end {
                _ if end.is_infinite() => end,
                _ if rank < 0 => raised.negated(),
                _ => raised,
            }
        };
        Self {
            low: raise(self.low.negated()).negated(),
            high: raise(self.high),
        }
    }

    /// With the zero that a subnormal end may be flushed to.
    pub(crate) fn with_flushed(self) -> Self {
        Self {
            low: self.low.extreme(self.low.flushed(), Less),
            high: self.high.extreme(self.high.flushed(), Greater),
        }
    }
}
