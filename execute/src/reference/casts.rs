//! Conversions between types.

use num_bigint::BigUint;

use super::flags::Flags;
use super::floats::{is_excluded, number, pass_on};
use crate::allowed::{Lane, Lanes};
use crate::float::{NEAREST, Number, Round};
use crate::integer::Signedness::{self, Signed, Unsigned};
use crate::integer::{ones, wrap};
use crate::layout::Scalar;

/// A conversion of each lane that has an integer or a pointer on one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cast {
    Truncate,
    Extend(Signedness),
    ToFloat(Signedness),
    /// Poison, or unspecified, where the result does not fit.
    ToInteger(Signedness, Round),
    ToSaturatedInteger(Signedness),
    AddressSpace,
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
            "addrspacecast" => Self::AddressSpace,
            "ptrtoint" | "ptrtoaddr" | "inttoptr" => Self::Address,
            _ => return None,
        })
    }

    /// `None` where any result is allowed.
    pub(super) fn apply(self, flags: Flags, from: Scalar, to: Scalar, lane: &Lane) -> Option<Lane> {
        let integer = |sign: Signedness| Some(sign.read(lane.bits()?, from.bits()));
        let float =
            || number(from.format().ok()?, lane).filter(|value| !is_excluded(flags, *value));
        let loses = |flag, sign: Signedness| {
            Some(flags.contains(flag) && !sign.fits(&integer(sign)?, to.bits()))
        };
        if flags.contains(Flags::NNEG) && lane.bits()?.bit(u64::from(from.bits()) - 1) {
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
                return Some(pass_on(flags, value.format, &Lane::exact(value.bits)));
            }
            Self::ToInteger(sign, round) => float()?
                .to_integer(round)
                .filter(|value| sign.fits(value, to.bits()))?,
            Self::ToSaturatedInteger(sign) => {
                let (low, high) = sign.bounds(to.bits());
                float()?.to_clamped_integer(Round::TowardZero, low, high)
            }
            Self::AddressSpace => return matches!(lane, Lane::Pointer(_)).then(|| lane.clone()),
            Self::Address => return None,
        };
        Some(Lane::Exact(wrap(value, to.bits())))
    }
}

/// The integer whose bits are those of `lanes`, the first one lowest.
pub(super) fn join_lanes(lanes: &[Lane], width: u32) -> Lane {
    let joined = lanes.iter().rev().try_fold(BigUint::ZERO, |high, lane| {
        Some((high << width) | lane.bits()?)
    });
    joined.map_or(Lane::Any, Lane::Exact)
}

/// The reverse of [`join_lanes`].
pub(super) fn split_lanes(joined: &Lane, count: usize, width: u32) -> Lanes {
    let part = |index: usize| Some((joined.bits()? >> (index * width as usize)) & ones(width));
    (0..count)
        .map(|index| part(index).map_or(Lane::Any, Lane::Exact))
        .collect()
}

/// `bitcast`. A poison lane spoils only the lanes that it overlaps.
pub(super) fn bitcast(lanes: &[Lane], from: Scalar, to: Scalar) -> Lanes {
    if from == to {
        return lanes.to_vec();
    }
    let (narrow, wide) = (from.bits() as usize, to.bits() as usize);
    let result = |index: usize| {
        let (start, end) = (index * wide, (index + 1) * wide);
        let overlapped = join_lanes(&lanes[start / narrow..end.div_ceil(narrow)], from.bits());
        overlapped.bits().map_or(Lane::Any, |bits| {
            Lane::Exact((bits >> (start % narrow)) & ones(to.bits()))
        })
    };
    (0..lanes.len() * narrow / wide).map(result).collect()
}
