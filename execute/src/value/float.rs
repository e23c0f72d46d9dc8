//! IEEE 754 arithmetic on the bits of any format, independent of the host's rounding mode.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_traits::ToPrimitive;
pub(crate) use rustc_apfloat::Round;
use rustc_apfloat::{Float as _, FloatConvert, Status, StatusAnd, ieee};
use warpsmith_ir::Float;

use crate::stop::{NotModelled, not_modelled};

/// The default rounding mode.
pub(crate) const NEAREST: Round = Round::NearestTiesToEven;

/// Evaluates `$body` with `$F` as the `rustc_apfloat` type of a format.
macro_rules! with_format {
    ($format:expr, $F:ident => $body:expr) => {
        with_format!(@arms $format, $F, $body, Half Half, Bfloat BFloat, Float Single, Double Double, Fp128 Quad)
    };
    (@arms $format:expr, $F:ident, $body:expr, $($ours:ident $theirs:ident),*) => {
        match $format {
            $(Float::$ours => {
                type $F = ieee::$theirs;
                $body
            })*
        }
    };
}

/// One floating-point value. Equality is that of the bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub(crate) format: Float,
    pub(crate) bits: u128,
}

/// The result of an operation, and whether rounding left it unchanged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounded {
    pub(crate) value: Number,
    pub(crate) is_exact: bool,
}

impl Rounded {
    fn new(format: Float, result: StatusAnd<impl rustc_apfloat::Float>) -> Self {
        Self {
            value: Number::new(format, result.value.to_bits()),
            is_exact: !result.status.contains(Status::INEXACT),
        }
    }
}

impl From<Number> for Rounded {
    fn from(value: Number) -> Self {
        Self {
            value,
            is_exact: true,
        }
    }
}

impl Number {
    pub(crate) fn new(format: Float, bits: u128) -> Self {
        Self { format, bits }
    }

    /// The nearest value to a host number.
    pub(crate) fn from_f64(format: Float, value: f64) -> Self {
        match format {
            Float::Float => return Self::new(format, (value as f32).to_bits().into()),
            Float::Double => return Self::new(format, value.to_bits().into()),
            _ => {}
        }
        Self::new(Float::Double, value.to_bits().into())
            .convert(format, NEAREST)
            .value
    }

    /// The nearest value to a decimal or hexadecimal literal, as C writes it.
    pub(crate) fn parse(format: Float, text: &str) -> Option<Self> {
        let bits = with_format!(format, F => F::from_str_r(text, NEAREST).ok()?.value.to_bits());
        Some(Self::new(format, bits))
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self.format {
            Float::Bfloat => f32::from_bits((self.bits as u32) << 16).into(),
            Float::Float => f32::from_bits(self.bits as u32).into(),
            Float::Double => f64::from_bits(self.bits as u64),
            _ => f64::from_bits(self.convert(Float::Double, NEAREST).value.bits as u64),
        }
    }

    pub(crate) fn infinity(format: Float) -> Self {
        Self::new(format, with_format!(format, F => F::INFINITY.to_bits()))
    }

    /// The quiet NaN without a payload.
    pub(crate) fn nan(format: Float) -> Self {
        Self::new(format, with_format!(format, F => F::NAN.to_bits()))
    }

    pub(crate) fn smallest_normal(format: Float) -> Self {
        Self::new(format, 1 << Self::fraction_bits(format))
    }

    pub(crate) fn fraction_bits(format: Float) -> u32 {
        with_format!(format, F => F::PRECISION as u32 - 1)
    }

    fn sign_bit(self) -> u128 {
        1 << (self.format.bits() - 1)
    }

    pub(crate) fn is_negative(self) -> bool {
        self.bits & self.sign_bit() != 0
    }

    pub(crate) fn abs(self) -> Self {
        Self::new(self.format, self.bits & !self.sign_bit())
    }

    pub(crate) fn negated(self) -> Self {
        Self::new(self.format, self.bits ^ self.sign_bit())
    }

    pub(crate) fn with_sign_of(self, other: Self) -> Self {
        if self.is_negative() == other.is_negative() {
            self
        } else {
            self.negated()
        }
    }

    pub(crate) fn is_nan(self) -> bool {
        self.abs().bits > Self::infinity(self.format).bits
    }

    pub(crate) fn is_signaling(self) -> bool {
        self.is_nan() && self.abs().bits < Self::nan(self.format).bits
    }

    pub(crate) fn is_infinite(self) -> bool {
        self.abs() == Self::infinity(self.format)
    }

    pub(crate) fn is_finite(self) -> bool {
        self.abs().bits < Self::infinity(self.format).bits
    }

    pub(crate) fn is_zero(self) -> bool {
        self.abs().bits == 0
    }

    pub(crate) fn is_subnormal(self) -> bool {
        !self.is_zero() && self.abs().bits < Self::smallest_normal(self.format).bits
    }

    pub(crate) fn is_normal(self) -> bool {
        self.is_finite() && !self.is_zero() && !self.is_subnormal()
    }

    /// Its one bit in the mask of `llvm.is.fpclass`.
    pub(crate) fn class(self) -> u32 {
        if self.is_nan() {
            return if self.is_signaling() { 1 } else { 2 };
        }
        let magnitudes = [self.is_zero(), self.is_subnormal(), self.is_normal()];
        let rank = magnitudes.iter().take_while(|holds| !**holds).count();
        if self.is_negative() {
            0x20 >> rank
        } else {
            0x40 << rank
        }
    }

    /// Zero of the same sign in place of a subnormal value.
    pub(crate) fn flushed(self) -> Self {
        if self.is_subnormal() {
            Self::new(self.format, self.bits & self.sign_bit())
        } else {
            self
        }
    }

    /// `None` if the two are unordered.
    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        with_format!(self.format, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }

    /// The lesser or the greater of two numbers, where -0 is below +0. A NaN loses to a number.
    pub(crate) fn extreme(self, other: Self, wanted: Ordering) -> Self {
        match self.compare(other) {
            None if self.is_nan() => other,
            None => self,
            Some(order) if order.then(other.is_negative().cmp(&self.is_negative())) == wanted => {
                self
            }
            Some(_) => other,
        }
    }

    pub(crate) fn add(self, other: Self, round: Round) -> Rounded {
        with_format!(self.format, F => Rounded::new(self.format, F::from_bits(self.bits).add_r(F::from_bits(other.bits), round)))
    }

    pub(crate) fn sub(self, other: Self, round: Round) -> Rounded {
        self.add(other.negated(), round)
    }

    pub(crate) fn mul(self, other: Self, round: Round) -> Rounded {
        with_format!(self.format, F => Rounded::new(self.format, F::from_bits(self.bits).mul_r(F::from_bits(other.bits), round)))
    }

    pub(crate) fn div(self, other: Self, round: Round) -> Rounded {
        with_format!(self.format, F => Rounded::new(self.format, F::from_bits(self.bits).div_r(F::from_bits(other.bits), round)))
    }

    /// `self * factor + addend`, rounded once.
    pub(crate) fn fma(self, factor: Self, addend: Self, round: Round) -> Rounded {
        with_format!(self.format, F => {
            let [a, b, c] = [self, factor, addend].map(|number| F::from_bits(number.bits));
            Rounded::new(self.format, a.mul_add_r(b, c, round))
        })
    }

    /// C's `fmod`, which is always exact.
    pub(crate) fn rem(self, other: Self) -> Result<Self, NotModelled> {
        Ok(Self::from_f64(
            self.format,
            self.on_host()? % other.on_host()?,
        ))
    }

    /// The square root, rounded to nearest. A double has more than twice the digits of each narrower
    /// format, so rounding twice does no harm.
    pub(crate) fn sqrt(self) -> Result<Self, NotModelled> {
        Ok(Self::from_f64(self.format, self.on_host()?.sqrt()))
    }

    fn on_host(self) -> Result<f64, NotModelled> {
        if self.format == Float::Fp128 {
            return not_modelled("this operation on fp128");
        }
        Ok(self.to_f64())
    }

    pub(crate) fn round_to_integral(self, round: Round) -> Self {
        Self::new(
            self.format,
            with_format!(self.format, F => F::from_bits(self.bits).round_to_integral(round).value.to_bits()),
        )
    }

    /// `self * 2^exponent`.
    pub(crate) fn ldexp(self, exponent: &BigInt) -> Self {
        const BEYOND_ANY_RANGE: i32 = 1 << 16;
        let exponent = exponent
            .clone()
            .clamp((-BEYOND_ANY_RANGE).into(), BEYOND_ANY_RANGE.into());
        let exponent = exponent.to_i32().unwrap_or_default();
        Self::new(
            self.format,
            with_format!(self.format, F => F::from_bits(self.bits).scalbn(exponent).to_bits()),
        )
    }

    /// The fraction in [0.5, 1) and the exponent. The exponent means nothing unless the number is finite.
    pub(crate) fn frexp(self) -> (Self, i32) {
        let mut exponent = 0;
        let bits =
            with_format!(self.format, F => F::from_bits(self.bits).frexp(&mut exponent).to_bits());
        (Self::new(self.format, bits), exponent)
    }

    /// The fractional and the integral part, both with the number's sign.
    pub(crate) fn modf(self) -> (Self, Self) {
        let whole = self.round_to_integral(Round::TowardZero);
        let fraction = if self.is_infinite() {
            Self::new(self.format, 0)
        } else {
            self.sub(whole, NEAREST).value
        };
        (fraction.with_sign_of(self), whole)
    }

    pub(crate) fn convert(self, to: Float, round: Round) -> Rounded {
        let wide: ieee::Quad =
            with_format!(self.format, F => F::from_bits(self.bits).convert(&mut false).value);
        with_format!(to, F => Rounded::new(to, FloatConvert::<F>::convert_r(wide, round, &mut false)))
    }

    pub(crate) fn from_integer(format: Float, value: &BigInt, round: Round) -> Self {
        // Bits below the top 128 matter only as a sticky bit.
        let dropped = value.bits().saturating_sub(128);
        let is_sticky = value.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let top =
            (value.magnitude() >> dropped).to_u128().unwrap_or_default() | u128::from(is_sticky);
        let is_negative = value.sign() == Sign::Minus;
        let round = if is_negative { -round } else { round };
        let bits = with_format!(format, F => F::from_u128_r(top, round).value.scalbn_r(dropped as i32, round).to_bits());
        let magnitude = Self::new(format, bits);
        if is_negative {
            magnitude.negated()
        } else {
            magnitude
        }
    }

    /// The integer that a finite number rounds to.
    pub(crate) fn to_integer(self, round: Round) -> Option<BigInt> {
        if !self.is_finite() {
            return None;
        }
        let whole = self.round_to_integral(round).abs();
        if whole.is_zero() {
            return Some(BigInt::ZERO);
        }
        let hidden_bit = Self::smallest_normal(self.format).bits;
        let significand = BigInt::from(whole.bits & (hidden_bit - 1) | hidden_bit);
        let magnitude = (significand << (whole.frexp().1 - 1)) >> Self::fraction_bits(self.format);
        Some(if self.is_negative() {
            -magnitude
        } else {
            magnitude
        })
    }

    /// The nearest integer within `low..=high`, and zero for a NaN.
    pub(crate) fn to_clamped_integer(self, round: Round, low: BigInt, high: BigInt) -> BigInt {
        match self.to_integer(round) {
            Some(integer) => integer.clamp(low, high),
            None if self.is_nan() => BigInt::ZERO,
            None if self.is_negative() => low,
            None => high,
        }
    }
}
