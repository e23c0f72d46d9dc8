//! The functions of math libraries, which emitted code calls or names but does not contain.

use std::cmp::Ordering;

use warpsmith_ir::Float;

use super::{NEAREST, Number, Round};

/// A function that no target rounds correctly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Approximation {
    Exp,
    #[strum(serialize = "exp2", serialize = "ex2")]
    Exp2,
    Exp10,
    Expm1,
    Log,
    #[strum(serialize = "log2", serialize = "lg2")]
    Log2,
    Log10,
    Log1p,
    #[strum(serialize = "pow", serialize = "powr")]
    Pow,
    Powi,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Erfc,
    Cbrt,
    #[strum(serialize = "rcp", serialize = "recip")]
    Reciprocal,
    #[strum(serialize = "rsqrt", serialize = "rsq")]
    ReciprocalRoot,
    #[strum(serialize = "sqrt")]
    Root,
    #[strum(serialize = "div", serialize = "divide", serialize = "fdivide")]
    Quotient,
}

impl Approximation {
    pub(crate) fn arity(self) -> usize {
        1 + usize::from(matches!(
            self,
            Self::Pow | Self::Powi | Self::Quotient | Self::Atan2
        ))
    }

    /// The value in double precision. A function of one operand ignores `y`.
    pub(crate) fn at(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Exp => x.exp(),
            Self::Exp2 => x.exp2(),
            Self::Exp10 => 10_f64.powf(x),
            Self::Expm1 => x.exp_m1(),
            Self::Log => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Log1p => x.ln_1p(),
            Self::Pow | Self::Powi => x.powf(y),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Atan2 => x.atan2(y),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Cbrt => x.cbrt(),
            Self::Reciprocal => x.recip(),
            Self::ReciprocalRoot => x.sqrt().recip(),
            Self::Root => x.sqrt(),
            Self::Quotient => x / y,
        }
    }
}

/// The nearest result of the function that OpenCL calls `name`, on operands of one format.
pub(crate) fn math_function(name: &str, operands: &[Number]) -> Option<Number> {
    // The first operand stays unless it is a NaN or the second beats it, so the two zeros are not ordered.
    let extreme = |a: Number, b: Number, wanted| {
        if a.is_nan() || b.compare(a) == Some(wanted) {
            b
        } else {
            a
        }
    };
    Some(match (name, operands) {
        ("fabs", &[a]) => a.abs(),
        ("copysign", &[a, b]) => a.with_sign_of(b),
        ("floor", &[a]) => a.round_to_integral(Round::TowardNegative),
        ("ceil", &[a]) => a.round_to_integral(Round::TowardPositive),
        ("trunc", &[a]) => a.round_to_integral(Round::TowardZero),
        ("rint", &[a]) => a.round_to_integral(NEAREST),
        ("round", &[a]) => a.round_to_integral(Round::NearestTiesToAway),
        ("fma" | "mad", &[a, b, c]) => a.fma(b, c, NEAREST).value,
        ("fmin", &[a, b]) => extreme(a, b, Ordering::Less),
        ("fmax", &[a, b]) => extreme(a, b, Ordering::Greater),
        ("fclamp", &[a, low, high]) => {
            extreme(extreme(a, low, Ordering::Greater), high, Ordering::Less)
        }
        ("mix", &[a, b, share]) => b.sub(a, NEAREST).value.fma(share, a, NEAREST).value,
        ("fmod", &[a, b]) => a.rem(b).ok()?,
        ("sqrt", &[a]) => a.sqrt().ok()?,
        (_, [a, ..]) => {
            let function: Approximation = without_precision(name).parse().ok()?;
            // The exponent of `powi` is no float.
            if operands.len() != function.arity() || function == Approximation::Powi {
                return None;
            }
            let last = operands.last()?;
            Number::from_f64(a.format, function.at(a.to_f64(), last.to_f64()))
        }
        _ => return None,
    })
}

/// A function's name without the word that allows a larger error.
pub(crate) fn without_precision(name: &str) -> &str {
    let mut words = ["native_", "fast_"].iter();
    words
        .find_map(|word| name.strip_prefix(word))
        .unwrap_or(name)
}

/// A function of NVIDIA's libdevice or of AMD's ocml.
#[derive(Clone, Debug)]
pub(crate) struct LibraryFunction {
    /// What OpenCL calls the function.
    pub(crate) name: String,
    pub(crate) format: Float,
    pub(crate) arity: usize,
}

impl LibraryFunction {
    /// The function behind a symbol such as `__nv_expf` or `__ocml_exp_f32`, if that has a model.
    pub(crate) fn named(symbol: &str) -> Option<Self> {
        let known = |name: &str, format| {
            let zeros = [Number::new(format, 0); 3];
            let arity = (1..=3).find(|arity| math_function(name, &zeros[..*arity]).is_some())?;
            let name = name.to_owned();
            Some(Self {
                name,
                format,
                arity,
            })
        };
        if let Some(name) = symbol.strip_prefix("__nv_") {
            return known(name, Float::Double)
                .or_else(|| known(name.strip_suffix('f')?, Float::Float));
        }
        match symbol.strip_prefix("__ocml_")?.rsplit_once('_')? {
            (name, "f16") => known(name, Float::Half),
            (name, "f32") => known(name, Float::Float),
            (name, "f64") => known(name, Float::Double),
            _ => None,
        }
    }

    /// The bits of the result, given the bits of each operand.
    pub(crate) fn call(&self, words: impl IntoIterator<Item = u128>) -> Option<u128> {
        let number = |word| Number::new(self.format, super::truncate(word, self.format.bits()));
        let operands: Vec<Number> = words.into_iter().map(number).collect();
        Some(math_function(&self.name, &operands)?.bits)
    }
}
