//! Floating-point instructions and intrinsics, one element at a time.

use std::cmp::Ordering;

use warpsmith_ir::Float;

use super::bounds::{self, is_small_integer};
use super::flags::Flags;
use super::integers::orders;
use crate::layout::Scalar;
use crate::stop::NotModelled;
use crate::value::{Approximation, Element};
use crate::value::{NEAREST, Number, Round, Rounded};
use crate::value::{Signedness, low_bits, wrap};

/// What a minimum or a maximum makes of a NaN and of the two zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extremum {
    /// `minnum`: a quiet NaN loses. LLVM's versions differ on signaling NaNs and on zeros.
    Num,
    /// `minimum`: a NaN wins.
    Propagating,
    /// `minimumnum`: every NaN loses.
    Number,
}

/// An operation whose first operand is a floating-point number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Fma,
    MulAdd,
    Sqrt,
    Neg,
    Abs,
    CopySign,
    Canonicalize,
    Round(Round),
    Extreme(Ordering, Extremum),
    Ldexp,
    /// The two results of `llvm.frexp`, then those of `llvm.modf`.
    Significand,
    Exponent,
    FractionalPart,
    IntegralPart,
    /// `fpext` and `fptrunc`.
    Convert,
    /// `fcmp`, with its results for less, equal and greater, and for unordered operands.
    Compare([bool; 3], bool),
    IsClass,
    Approximated(Approximation),
}

/// The number in an element. Any NaN is represented by one of them, so its bits must not reach a result.
pub(super) fn number(format: Float, element: &Element) -> Option<Number> {
    match element {
        Element::Exact(bits) => Some(Number::new(format, low_bits(bits))),
        Element::Nan => Some(Number::nan(format)),
        _ => None,
    }
}

/// Whether the flags make poison of this operand or result, or leave open which number it is taken for.
pub(super) fn is_excluded(flags: Flags, number: Number) -> bool {
    (flags.contains(Flags::NNAN) && number.is_nan())
        || (flags.contains(Flags::NINF) && number.is_infinite())
        || (flags.contains(Flags::FLUSH) && number.is_subnormal())
}

/// A value that is passed on without arithmetic, as by `select`, `phi` or `fneg`.
///
/// The LangRef has these keep a NaN's bits. PTX's own `neg`, `abs` and `max` do not, and nobody calls that a bug.
pub(super) fn pass_on(flags: Flags, format: Float, element: &Element) -> Element {
    let flags = flags & (Flags::NNAN | Flags::NINF | Flags::NSZ);
    match number(format, element) {
        Some(value) if value.is_zero() && flags.contains(Flags::NSZ) => either_sign(value),
        Some(value) if !is_excluded(flags, value) => Element::computed(value),
        None if flags.is_empty() => element.clone(),
        None => match element.interval(format) {
            Some(bounds) if bounds.is_finite() => Element::between(bounds),
            _ => Element::Any,
        },
        Some(_) => Element::Any,
    }
}

fn either_sign(value: Number) -> Element {
    Element::one_of(&[value.into(), value.negated().into()], None)
}

impl FloatOp {
    /// The operation of an opcode, or of an intrinsic without its `llvm.`.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "fadd" => Self::Add,
            "fsub" => Self::Sub,
            "fmul" => Self::Mul,
            "fdiv" => Self::Div,
            "frem" => Self::Rem,
            "fma" => Self::Fma,
            "fmuladd" => Self::MulAdd,
            "sqrt" => Self::Sqrt,
            "fneg" => Self::Neg,
            "fabs" => Self::Abs,
            "copysign" => Self::CopySign,
            "canonicalize" => Self::Canonicalize,
            "floor" => Self::Round(Round::TowardNegative),
            "ceil" => Self::Round(Round::TowardPositive),
            "trunc" => Self::Round(Round::TowardZero),
            "round" => Self::Round(Round::NearestTiesToAway),
            "rint" | "nearbyint" | "roundeven" => Self::Round(NEAREST),
            "minnum" => Self::Extreme(Ordering::Less, Extremum::Num),
            "maxnum" => Self::Extreme(Ordering::Greater, Extremum::Num),
            "minimum" => Self::Extreme(Ordering::Less, Extremum::Propagating),
            "maximum" => Self::Extreme(Ordering::Greater, Extremum::Propagating),
            "minimumnum" => Self::Extreme(Ordering::Less, Extremum::Number),
            "maximumnum" => Self::Extreme(Ordering::Greater, Extremum::Number),
            "ldexp" => Self::Ldexp,
            "fpext" | "fptrunc" => Self::Convert,
            "powi" => Self::Approximated(Approximation::Powi),
            "is.fpclass" => Self::IsClass,
            _ => Self::Approximated(name.parse().ok()?),
        })
    }

    pub(super) fn comparison(predicate: &str) -> Option<Self> {
        Some(match predicate {
            "false" => Self::Compare([false; 3], false),
            "ord" => Self::Compare([true; 3], false),
            "uno" => Self::Compare([false; 3], true),
            "true" => Self::Compare([true; 3], true),
            _ => Self::Compare(orders(predicate.get(1..)?)?, predicate.starts_with('u')),
        })
    }

    /// How many operands it reads.
    pub(super) fn arity(self) -> usize {
        match self {
            Self::Fma | Self::MulAdd => 3,
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem | Self::CopySign => 2,
            Self::Extreme(..) | Self::Ldexp | Self::Compare(..) | Self::IsClass => 2,
            Self::Approximated(function) => function.arity(),
            _ => 1,
        }
    }

    /// The result on operands of these types, as a `result`.
    pub(super) fn apply(
        self,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        operands: &[&Element],
    ) -> Result<Element, NotModelled> {
        let format = types[0].format()?;
        let op = match self {
            Self::Div if flags.contains(Flags::APPROXIMATE_DIVISION) => {
                Self::Approximated(Approximation::Quotient)
            }
            Self::Sqrt if flags.contains(Flags::APPROXIMATE_ROOT) => {
                Self::Approximated(Approximation::Root)
            }
            precise => precise,
        };
        if matches!(op, Self::Approximated(_))
            || operands.iter().any(|element| element.is_bounded())
        {
            let is_sum =
                matches!(op, Self::Add | Self::Sub) && (flags - Flags::CONTRACT).is_empty();
            let sum = is_sum
                .then(|| op.contracted_sum(format, operands))
                .flatten();
            let bounded = || bounds::apply(op, flags, types, result, operands);
            return Ok(sum.or_else(bounded).unwrap_or(Element::Any));
        }
        let mut numbers = [Number::new(format, 0); 3];
        for ((slot, element), ty) in numbers.iter_mut().zip(operands).zip(types) {
            match (number(format, element), ty) {
                (None, _) => return Ok(Element::Any),
                (Some(value), Scalar::Float(_)) if is_excluded(flags, value) => {
                    return Ok(Element::Any);
                }
                (Some(value), _) => *slot = value,
            }
        }
        let [a, b, c] = numbers;
        let is_any_nan = |position: usize| *operands[position] == Element::Nan;
        let ignores_sign_of = |value: Number| flags.contains(Flags::NSZ) && value.is_zero();
        let sign_only = |value: Number| pass_on(flags, format, &Element::exact(value.bits));
        let rounded: Rounded = match self {
            Self::Compare(orders, unordered) => {
                return Ok(Element::exact(
                    a.compare(b)
                        .map_or(unordered, |order| orders[(order as i8 + 1) as usize]),
                ));
            }
            Self::IsClass => {
                let (mask, nans) = (b.bits as u32, 3);
                let tells_nans_apart = ![0, nans].contains(&(mask & nans));
                let is_open = (is_any_nan(0) && tells_nans_apart) || ignores_sign_of(a);
                return Ok(if is_open {
                    Element::Any
                } else {
                    Element::exact(a.class() & mask != 0)
                });
            }
            Self::Exponent
                if a.is_finite() && Signedness::Signed.fits(&a.frexp().1.into(), result.bits()) =>
            {
                return Ok(Element::Exact(wrap(a.frexp().1.into(), result.bits())));
            }
            Self::Exponent | Self::Approximated(_) => return Ok(Element::Any),
            Self::Neg => return Ok(sign_only(a.negated())),
            Self::Abs => return Ok(sign_only(a.abs())),
            Self::CopySign if is_any_nan(1) || ignores_sign_of(b) => return Ok(Element::Any),
            Self::CopySign => return Ok(sign_only(a.with_sign_of(b))),
            _ if flags.contains(Flags::APPROXIMATE) && !matches!(self, Self::Extreme(..)) => {
                return Ok(self.in_any_order(numbers).map_or(Element::Any, |value| {
                    settle(flags | Flags::NSZ, value.into(), None)
                }));
            }
            Self::Div if ignores_sign_of(b) => return Ok(Element::Any),
            Self::Extreme(_, Extremum::Num)
                if is_any_nan(0) || is_any_nan(1) || a.is_signaling() || b.is_signaling() =>
            {
                return Ok(Element::Any);
            }
            Self::Extreme(_, Extremum::Num) if a.is_zero() && b == a.negated() => {
                return Ok(either_sign(a));
            }
            Self::Extreme(_, Extremum::Propagating) if a.is_nan() || b.is_nan() => {
                return Ok(Element::Nan);
            }
            Self::Extreme(wanted, _) => a.extreme(b, wanted).into(),
            Self::MulAdd => return Ok(multiply_add(flags, a, b, c)),
            Self::Add => a.add(b, NEAREST),
            Self::Sub => a.sub(b, NEAREST),
            Self::Mul => a.mul(b, NEAREST),
            Self::Div => a.div(b, NEAREST),
            Self::Fma => a.fma(b, c, NEAREST),
            Self::Rem => a.rem(b)?.into(),
            Self::Sqrt => Rounded {
                value: a.sqrt()?,
                is_exact: false,
            },
            Self::Canonicalize => a.into(),
            Self::Round(round) => a.round_to_integral(round).into(),
            Self::Ldexp => match operands[1].bits() {
                Some(exponent) => Rounded {
                    value: a.ldexp(&Signedness::Signed.read(exponent, types[1].bits())),
                    is_exact: false,
                },
                None => return Ok(Element::Any),
            },
            Self::Significand => a.frexp().0.into(),
            Self::FractionalPart => a.modf().0.into(),
            Self::IntegralPart => a.modf().1.into(),
            Self::Convert => a.convert(result.format()?, NEAREST),
        };
        Ok(settle(
            flags,
            rounded,
            (self == Self::Mul).then_some([a, b]),
        ))
    }

    /// The result on small integers, which no order of operations changes.
    fn in_any_order(self, [a, b, c]: [Number; 3]) -> Option<Number> {
        let result = match self {
            Self::Add => a.add(b, NEAREST),
            Self::Sub => a.sub(b, NEAREST),
            Self::Mul => a.mul(b, NEAREST),
            Self::Fma | Self::MulAdd => a.fma(b, c, NEAREST),
            _ => return None,
        };
        let is_exact = result.is_exact && [a, b, c, result.value].into_iter().all(is_small_integer);
        is_exact.then_some(result.value)
    }

    /// A sum or difference in which either operand may be a product that was not rounded.
    fn contracted_sum(self, format: Float, operands: &[&Element]) -> Option<Element> {
        let term = |element: &Element| match element {
            Element::OneOf(choice) => Some((choice.values[0], Some(choice.factors?))),
            _ => Some((number(format, element)?, None)),
        };
        let ((a, left), (b, right)) = (term(operands[0])?, term(operands[1])?);
        let signed = |value: Number| {
            if self == Self::Sub {
                value.negated()
            } else {
                value
            }
        };
        let sums = [
            Some(a.add(signed(b), NEAREST)),
            left.map(|[x, y]| x.fma(y, signed(b), NEAREST)),
            right.map(|[x, y]| signed(x).fma(y, a, NEAREST)),
        ];
        let sums: Vec<_> = sums.into_iter().flatten().collect();
        Some(Element::one_of(&sums, None))
    }
}

fn multiply_add(flags: Flags, a: Number, b: Number, c: Number) -> Element {
    let (product, fused) = (a.mul(b, NEAREST), a.fma(b, c, NEAREST));
    let separate = product.value.add(c, NEAREST);
    if [product, separate]
        .into_iter()
        .any(|step| settle(flags, step, None) == Element::Any)
    {
        Element::Any
    } else if separate.value == fused.value || (separate.value.is_nan() && fused.value.is_nan()) {
        settle(flags, fused, None)
    } else if (flags - Flags::CONTRACT).is_empty() {
        Element::one_of(&[fused, separate], None)
    } else {
        Element::Any
    }
}

/// The results that the flags allow in place of the correctly rounded one.
fn settle(
    flags: Flags,
    Rounded { value, is_exact }: Rounded,
    factors: Option<[Number; 2]>,
) -> Element {
    let may_have_underflowed =
        !is_exact && value.abs().bits <= Number::smallest_normal(value.format).bits;
    if is_excluded(flags, value) || (flags.contains(Flags::FLUSH) && may_have_underflowed) {
        Element::Any
    } else if flags.contains(Flags::NSZ)
        && value.is_zero()
        && (is_exact || !flags.contains(Flags::CONTRACT))
    {
        either_sign(value)
    } else if flags.contains(Flags::NSZ) && value.is_zero() {
        Element::Any
    } else if flags.contains(Flags::CONTRACT) && !value.is_nan() && !(is_exact && value.is_normal())
    {
        // A later operation may skip this rounding, or get another sign of zero by fusing.
        Element::one_of(&[Rounded { value, is_exact }], factors)
    } else {
        Element::computed(value)
    }
}
