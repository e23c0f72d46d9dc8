//! Integer instructions and intrinsics, one element at a time.

use num_bigint::{BigInt, BigUint};
use num_traits::{ToPrimitive, Zero};

use super::flags::Flags;
use crate::stop::Stop;
use crate::value::Signedness::{self, Signed, Unsigned};
use crate::value::{Element, Pointer};
use crate::value::{ones, to_bytes, wrap};

/// An operation whose exact result may not fit its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Shl,
}

/// An operation on integers of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IntOp {
    Wrapping(Arithmetic),
    Saturating(Arithmetic, Signedness),
    /// The flag of `llvm.*.with.overflow`.
    Overflows(Arithmetic, Signedness),
    Div(Signedness),
    Rem(Signedness),
    Shr(Signedness),
    And,
    Or,
    Xor,
    Min(Signedness),
    Max(Signedness),
    /// `icmp`, with the mask of the orders that make it true: less, equal, greater.
    Compare(Signedness, [bool; 3]),
    ThreeWayCompare(Signedness),
    Abs,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    ReverseBits,
    FunnelLeft,
    FunnelRight,
}

impl IntOp {
    /// The operation of an opcode, or of an intrinsic without its `llvm.`.
    pub(super) fn named(name: &str) -> Option<Self> {
        use Arithmetic::{Add, Mul, Shl, Sub};
        Some(match name {
            "add" => Self::Wrapping(Add),
            "sub" => Self::Wrapping(Sub),
            "mul" => Self::Wrapping(Mul),
            "shl" => Self::Wrapping(Shl),
            "lshr" => Self::Shr(Unsigned),
            "ashr" => Self::Shr(Signed),
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "abs" => Self::Abs,
            "ctpop" => Self::CountOnes,
            "ctlz" => Self::LeadingZeros,
            "cttz" => Self::TrailingZeros,
            "bswap" => Self::SwapBytes,
            "bitreverse" => Self::ReverseBits,
            "fshl" => Self::FunnelLeft,
            "fshr" => Self::FunnelRight,
            _ => match split_signedness(name)? {
                (sign, "div") => Self::Div(sign),
                (sign, "rem") => Self::Rem(sign),
                (sign, "min") => Self::Min(sign),
                (sign, "max") => Self::Max(sign),
                (sign, "cmp") => Self::ThreeWayCompare(sign),
                (sign, "add.sat") => Self::Saturating(Add, sign),
                (sign, "sub.sat") => Self::Saturating(Sub, sign),
                (sign, "shl.sat") => Self::Saturating(Shl, sign),
                (sign, "add.with.overflow") => Self::Overflows(Add, sign),
                (sign, "sub.with.overflow") => Self::Overflows(Sub, sign),
                (sign, "mul.with.overflow") => Self::Overflows(Mul, sign),
                _ => return None,
            },
        })
    }

    pub(super) fn comparison(predicate: &str) -> Option<Self> {
        let (sign, relation) = split_signedness(predicate).unwrap_or((Unsigned, predicate));
        Some(Self::Compare(sign, orders(relation)?))
    }

    /// How many operands it reads.
    pub(super) fn arity(self) -> usize {
        match self {
            Self::CountOnes | Self::SwapBytes | Self::ReverseBits => 1,
            Self::FunnelLeft | Self::FunnelRight => 3,
            _ => 2,
        }
    }

    /// The result on operands of `width` bits, as an integer of `result_width` bits.
    pub(super) fn apply(
        self,
        flags: Flags,
        width: u32,
        result_width: u32,
        operands: &[&Element],
    ) -> Result<Element, Stop> {
        if let Self::Div(sign) | Self::Rem(sign) = self {
            check_division(sign, width, operands[0], operands[1])?;
        }
        if let (
            Self::Wrapping(Arithmetic::Add),
            [Element::Pointer(base), Element::Exact(distance)]
            | [Element::Exact(distance), Element::Pointer(base)],
        ) = (self, operands)
        {
            let offset = (Signed.read(distance, width) + base.offset).to_i32();
            return Ok(offset.map_or(Element::Any, |offset| {
                Element::Pointer(Pointer {
                    offset: offset.into(),
                    ..*base
                })
            }));
        }
        let zero = BigUint::ZERO;
        let bits = |position: usize| {
            operands
                .get(position)
                .map_or(Some(&zero), |element| element.bits())
        };
        let result = (|| self.on_bits(flags, width, bits(0)?, bits(1)?, bits(2)?))();
        Ok(result.map_or(Element::Any, |value| {
            Element::Exact(wrap(value, result_width))
        }))
    }

    /// `None` is poison.
    fn on_bits(
        self,
        flags: Flags,
        width: u32,
        a: &BigUint,
        b: &BigUint,
        c: &BigUint,
    ) -> Option<BigInt> {
        let read = |sign: Signedness| (sign.read(a, width), sign.read(b, width));
        let amount = || b.to_u32().filter(|amount| *amount < width);
        let exact = |arithmetic, sign| {
            let (x, y) = read(sign);
            Some(match arithmetic {
                Arithmetic::Add => x + y,
                Arithmetic::Sub => x - y,
                Arithmetic::Mul => x * y,
                Arithmetic::Shl => x << amount()?,
            })
        };
        let overflows =
            |arithmetic, sign: Signedness| Some(!sign.fits(&exact(arithmetic, sign)?, width));
        let is_poison = match self {
            Self::Wrapping(arithmetic) => {
                (flags.contains(Flags::NSW) && overflows(arithmetic, Signed)?)
                    || (flags.contains(Flags::NUW) && overflows(arithmetic, Unsigned)?)
            }
            Self::Div(sign) => {
                flags.contains(Flags::EXACT) && !(read(sign).0 % read(sign).1).is_zero()
            }
            Self::Shr(_) => flags.contains(Flags::EXACT) && !(a & ones(amount()?)).is_zero(),
            Self::Or => flags.contains(Flags::DISJOINT) && !(a & b).is_zero(),
            Self::Compare(..) => {
                flags.contains(Flags::SAMESIGN) && (a ^ b).bit(u64::from(width) - 1)
            }
            // The second operand of these says whether their edge case is poison.
            Self::Abs => !b.is_zero() && *a == BigUint::from(1_u8) << (width - 1),
            Self::LeadingZeros | Self::TrailingZeros => !b.is_zero() && a.is_zero(),
            _ => false,
        };
        if is_poison {
            return None;
        }
        Some(match self {
            Self::Wrapping(arithmetic) => exact(arithmetic, Unsigned)?,
            Self::Saturating(arithmetic, sign) => sign.saturate(exact(arithmetic, sign)?, width),
            Self::Overflows(arithmetic, sign) => overflows(arithmetic, sign)?.into(),
            Self::Div(sign) => sign.read(a, width) / sign.read(b, width),
            Self::Rem(sign) => sign.read(a, width) % sign.read(b, width),
            Self::Shr(sign) => sign.read(a, width) >> amount()?,
            Self::And => (a & b).into(),
            Self::Or => (a | b).into(),
            Self::Xor => (a ^ b).into(),
            Self::Min(sign) => sign.read(a, width).min(sign.read(b, width)),
            Self::Max(sign) => sign.read(a, width).max(sign.read(b, width)),
            Self::Compare(sign, orders) => {
                let (x, y) = read(sign);
                orders[(x.cmp(&y) as i8 + 1) as usize].into()
            }
            Self::ThreeWayCompare(sign) => {
                (sign.read(a, width).cmp(&sign.read(b, width)) as i8).into()
            }
            Self::Abs => Signed.read(a, width).into_parts().1.into(),
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => (u64::from(width) - a.bits()).into(),
            Self::TrailingZeros => a.trailing_zeros().unwrap_or(width.into()).into(),
            Self::SwapBytes => BigUint::from_bytes_be(&to_bytes(a, width as usize / 8)).into(),
            Self::ReverseBits => (0..width).fold(BigInt::ZERO, |reversed, bit| {
                (reversed << 1) + u8::from(a.bit(bit.into()))
            }),
            Self::FunnelLeft => (((a << width) | b) >> (width - (c % width).to_u32()?)).into(),
            Self::FunnelRight => (((a << width) | b) >> (c % width).to_u32()?).into(),
        })
    }
}

/// Splits the `s` or `u` off a name such as `smin`.
fn split_signedness(name: &str) -> Option<(Signedness, &str)> {
    match name.split_at_checked(1)? {
        ("s", rest) => Some((Signed, rest)),
        ("u", rest) => Some((Unsigned, rest)),
        _ => None,
    }
}

/// Whether a relation such as `le` holds for less, for equal and for greater.
pub(super) fn orders(relation: &str) -> Option<[bool; 3]> {
    Some(match relation {
        "eq" => [false, true, false],
        "ne" => [true, false, true],
        "lt" => [true, false, false],
        "le" => [true, true, false],
        "gt" => [false, false, true],
        "ge" => [false, true, true],
        _ => return None,
    })
}

fn check_division(
    sign: Signedness,
    width: u32,
    dividend: &Element,
    divisor: &Element,
) -> Result<(), Stop> {
    let Some(divisor) = divisor.bits().filter(|bits| !bits.is_zero()) else {
        return Err(Stop::Undefined("a division by zero"));
    };
    let may_be_least = || {
        dividend
            .bits()
            .is_none_or(|bits| *bits == BigUint::from(1_u8) << (width - 1))
    };
    if sign == Signed && *divisor == ones(width) && may_be_least() {
        return Err(Stop::Undefined("a division that overflows"));
    }
    Ok(())
}
