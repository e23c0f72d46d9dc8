//! Conversions between types.

use num_bigint::BigUint;

use super::flags::Flags;
use super::floats::{is_excluded, number, pass_on};
use crate::layout::Scalar;
use crate::value::Signedness::{self, Signed, Unsigned};
use crate::value::{Element, Elements};
use crate::value::{NEAREST, Number, Round};
use crate::value::{ones, wrap};

/// A conversion of each element that has an integer or a pointer on one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cast {
    Truncate,
    Extend(Signedness),
    ToFloat(Signedness),
    /// Poison, or unspecified, where the result does not fit.
    ToInteger(Signedness, Round),
    ToSaturatedInteger(Signedness),
    /// Between a pointer and its bits, which only the compiler knows.
    Address,
}

impl Cast {
    /// The conversion of an opcode, or of an intrinsic without its `llvm.`.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "trunc" => Self::Truncate,
            "zext" => Self::Extend(Unsigned),
            "sext" => Self::Extend(Signed),
            "uitofp" => Self::ToFloat(Unsigned),
            "sitofp" => Self::ToFloat(Signed),
            "fptoui" => Self::ToInteger(Unsigned, Round::TowardZero),
            "fptosi" => Self::ToInteger(Signed, Round::TowardZero),
            "lrint" | "llrint" => Self::ToInteger(Signed, NEAREST),
            "lround" | "llround" => Self::ToInteger(Signed, Round::NearestTiesToAway),
            "fptoui.sat" => Self::ToSaturatedInteger(Unsigned),
            "fptosi.sat" => Self::ToSaturatedInteger(Signed),
            "ptrtoint" | "ptrtoaddr" | "inttoptr" => Self::Address,
            _ => return None,
        })
    }

    /// `None` where any result is allowed.
    pub(super) fn apply(
        self,
        flags: Flags,
        from: Scalar,
        to: Scalar,
        element: &Element,
    ) -> Option<Element> {
        if element.is_bounded() {
            let ends = element.interval(from.format().ok()?)?.with_flushed().ends();
            let [low, high] =
                ends.map(|end| self.apply(flags, from, to, &Element::exact(end.bits)));
            return low.filter(|low| Some(low) == high.as_ref());
        }
        // Inline PTX takes an address in shared memory as an integer, so such an integer stays that address.
        if let Element::Pointer(_) = element {
            let is_address = match (self, from) {
                (Self::Address, Scalar::Pointer { space, .. }) => space == 3,
                _ => matches!(self, Self::Truncate | Self::Extend(_)),
            };
            return (is_address && to.bits() >= 32).then(|| element.clone());
        }
        let integer = |sign: Signedness| Some(sign.read(element.bits()?, from.bits()));
        let float =
            || number(from.format().ok()?, element).filter(|value| !is_excluded(flags, *value));
        let loses = |flag, sign: Signedness| {
            Some(flags.contains(flag) && !sign.fits(&integer(sign)?, to.bits()))
        };
        if flags.contains(Flags::NNEG) && element.bits()?.bit(u64::from(from.bits()) - 1) {
            return None;
        }
        let value = match self {
            Self::Truncate if loses(Flags::NSW, Signed)? || loses(Flags::NUW, Unsigned)? => {
                return None;
            }
            Self::Truncate => integer(Unsigned)?,
            Self::Extend(sign) => integer(sign)?,
            Self::ToFloat(sign) => {
                let value = Number::from_integer(to.format().ok()?, &integer(sign)?, NEAREST);
                return Some(pass_on(flags, value.format, &Element::exact(value.bits)));
            }
            Self::ToInteger(sign, round) => float()?
                .to_integer(round)
                .filter(|value| sign.fits(value, to.bits()))?,
            Self::ToSaturatedInteger(sign) => {
                let (low, high) = sign.bounds(to.bits());
                float()?.to_clamped_integer(Round::TowardZero, low, high)
            }
            Self::Address => return None,
        };
        Some(Element::Exact(wrap(value, to.bits())))
    }
}

/// The integer whose bits are those of `elements`, the first one lowest.
pub(super) fn join_elements(elements: &[Element], width: u32) -> Element {
    let joined = elements
        .iter()
        .rev()
        .try_fold(BigUint::ZERO, |high, element| {
            Some((high << width) | element.bits()?)
        });
    joined.map_or(Element::Any, Element::Exact)
}

/// The reverse of [`join_elements`].
pub(super) fn split_elements(joined: &Element, count: usize, width: u32) -> Elements {
    let part = |index: usize| Some((joined.bits()? >> (index * width as usize)) & ones(width));
    (0..count)
        .map(|index| part(index).map_or(Element::Any, Element::Exact))
        .collect()
}

/// `bitcast`. A poison element spoils only the elements that it overlaps.
pub(super) fn bitcast(elements: &[Element], from: Scalar, to: Scalar) -> Elements {
    if from == to {
        return elements.to_vec();
    }
    if from.bits() == to.bits() {
        let cast = |element: &Element| element.reinterpreted(to.bits());
        return elements.iter().map(cast).collect();
    }
    let (narrow, wide) = (from.bits() as usize, to.bits() as usize);
    let result = |index: usize| {
        let (start, end) = (index * wide, (index + 1) * wide);
        let overlapped =
            join_elements(&elements[start / narrow..end.div_ceil(narrow)], from.bits());
        overlapped.bits().map_or(Element::Any, |bits| {
            Element::Exact((bits >> (start % narrow)) & ones(to.bits()))
        })
    };
    (0..elements.len() * narrow / wide).map(result).collect()
}
