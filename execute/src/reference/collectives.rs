//! The intrinsics through which the lanes of a wave, or the threads of a block, exchange values.

use num_traits::ToPrimitive;

use super::flags::Flags;
use super::integers::IntOp;
use crate::schedule::lanes::{Dpp, Route, Routed, Shuffle, permuted_in_rows, swizzled};
use crate::stop::{Stop, not_modelled};
use crate::value::{Element, Elements, ones};

/// What a vote makes of the lanes' predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Vote {
    #[strum(serialize = "all", serialize = "and")]
    All,
    #[strum(serialize = "any", serialize = "or")]
    Any,
    Uni,
    Ballot,
    Popc,
}

/// An operation that several threads make together. NVVM's take a mask of lanes first, which is no operand here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collective {
    /// Nothing but waiting, after which earlier accesses of the others are visible.
    Synchronise,
    /// `shfl`, which may also return whether the source lane was in range.
    Shuffle(Shuffle, bool),
    Vote(Vote),
    MatchAny,
    Reduce(IntOp),
    ReadFirstLane,
    ReadLane,
    WriteLane,
    BackwardPermute,
    Swizzle,
    UpdateDpp,
    MoveDpp,
    MoveDpp8,
    /// `permlane16`, or `permlanex16` if it crosses rows.
    PermuteRows(bool),
    SwapHalves,
    /// A copy from global memory to each lane's slot in shared memory.
    CopyToShared,
}

/// Who takes part in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Members {
    Block,
    /// The lanes in the mask that the first argument gives.
    Masked,
    /// The lanes that control flow has brought there.
    Active,
}

/// The arguments of one thread.
pub(super) struct Offer<'a> {
    pub(super) lane: u32,
    pub(super) operands: &'a [Elements],
}

impl Collective {
    /// The collective that a function stands for, by its whole name.
    pub(super) fn named(name: &str) -> Option<(Self, Members)> {
        if matches!(
            name,
            "_Z7barrierj" | "_Z18work_group_barrierj" | "_Z18work_group_barrierj12memory_scope"
        ) {
            return Some((Self::Synchronise, Members::Block));
        }
        let parts: Vec<&str> = name.strip_prefix("llvm.")?.split('.').collect();
        let reduction = |name: &str| match name {
            "min" | "max" => IntOp::named(&format!("s{name}")),
            "add" | "and" | "or" | "xor" | "umin" | "umax" => IntOp::named(name),
            _ => None,
        };
        Some(match parts[..] {
            [
                "spv",
                "group" | "all" | "device",
                "memory",
                "barrier",
                "with",
                "group",
                "sync",
            ]
            | ["nvvm", "barrier0"]
            | ["nvvm", "bar", "sync"]
            | ["nvvm", "barrier", "sync"] => (Self::Synchronise, Members::Block),
            ["nvvm", "barrier", "cta", "sync", .., "all"] | ["amdgcn", "s", "barrier"] => {
                (Self::Synchronise, Members::Block)
            }
            ["nvvm", "barrier0", vote] | ["nvvm", "barrier", "cta", "red", vote, .., "all"] => {
                (Self::Vote(vote.parse().ok()?), Members::Block)
            }
            ["nvvm", ref rest @ ..] => {
                let collective = match *rest {
                    ["bar", "warp", "sync"] => Self::Synchronise,
                    ["shfl", "sync", mode, ty] => {
                        Self::Shuffle(mode.parse().ok()?, ty.ends_with('p'))
                    }
                    ["vote", vote, "sync"] => Self::Vote(vote.parse().ok()?),
                    ["match", "any", "sync", _] => Self::MatchAny,
                    ["redux", "sync", operation] => Self::Reduce(reduction(operation)?),
                    _ => return None,
                };
                (collective, Members::Masked)
            }
            ["amdgcn", ref rest @ ..] => {
                let collective = match *rest {
                    ["wave", "barrier"] => Self::Synchronise,
                    ["wave", "reduce", operation, ..] => Self::Reduce(reduction(operation)?),
                    ["global", "load", "lds"] | ["load", "to", "lds", "p1"] => Self::CopyToShared,
                    ["ballot", ..] => Self::Vote(Vote::Ballot),
                    ["readfirstlane", ..] => Self::ReadFirstLane,
                    ["readlane", ..] => Self::ReadLane,
                    ["writelane", ..] => Self::WriteLane,
                    ["ds", "bpermute"] => Self::BackwardPermute,
                    ["ds", "swizzle"] => Self::Swizzle,
                    ["update", "dpp", ..] => Self::UpdateDpp,
                    ["mov", "dpp", ..] => Self::MoveDpp,
                    ["mov", "dpp8", ..] => Self::MoveDpp8,
                    ["permlane16"] | ["permlane16", _] => Self::PermuteRows(false),
                    ["permlanex16", ..] => Self::PermuteRows(true),
                    ["permlane64", ..] => Self::SwapHalves,
                    _ => return None,
                };
                (collective, Members::Active)
            }
            _ => return None,
        })
    }

    /// The result of each of `offers`. `bits` is the width of the result's elements, and `count` their number.
    pub(super) fn results(
        self,
        offers: &[Offer<'_>],
        bits: u32,
        count: usize,
    ) -> Result<Vec<Elements>, Stop> {
        let group = Group::new(offers, count);
        let common = match self {
            Self::CopyToShared
                if offers
                    .iter()
                    .any(|offer| offer.operands.get(1) != offers[0].operands.get(1)) =>
            {
                return Err(Stop::Undefined(
                    "a copy to shared memory whose base is not uniform",
                ));
            }
            Self::Synchronise | Self::CopyToShared => Vec::new(),
            Self::Vote(vote) => vec![group.vote(vote, bits)],
            Self::Reduce(operation) => {
                let mut values = offers.iter().map(|offer| &offer.operands[0][0]);
                let first = values.next().cloned().unwrap_or(Element::Any);
                vec![values.try_fold(first, |sum, value| {
                    operation.apply(Flags::empty(), bits, bits, &[&sum, value])
                })?]
            }
            Self::ReadFirstLane => offers[0].operands[0].clone(),
            _ => {
                let own = |offer| {
                    Ok(self
                        .own_result(&group, offer)?
                        .unwrap_or_else(|| group.any()))
                };
                return offers.iter().map(own).collect();
            }
        };
        Ok(vec![common; offers.len()])
    }

    /// `None` where any result is allowed.
    fn own_result(self, group: &Group<'_>, own: &Offer<'_>) -> Result<Option<Elements>, Stop> {
        let number = |position: usize| own.operands.get(position)?.first()?.bits()?.to_u32();
        // An operand that the instruction takes from a scalar register must be the same in every lane.
        let uniform = |position: usize| {
            group
                .is_uniform(position)
                .then(|| number(position))
                .flatten()
        };
        let dpp = |first: usize| {
            Some(Dpp {
                route: Route::of_control(number(first)?)?,
                row_mask: number(first + 1)?,
                bank_mask: number(first + 2)?,
                reads_zero: number(first + 3)? == 1,
            })
        };
        let routed = |dpp: Dpp, source: usize, old: Option<&Elements>| match dpp
            .route(own.lane, group.active)
        {
            // The first rows have no source, and the manuals do not say what they get.
            _ if matches!(dpp.route, Route::Broadcast15 | Route::Broadcast31)
                && dpp.writes(own.lane)
                && dpp.route.source(own.lane).is_none() =>
            {
                None
            }
            Routed::From(lane) => group.operand(lane, source),
            Routed::Zero => Some(vec![Element::exact(0_u8); group.count]),
            Routed::Unwritten => old.cloned(),
        };
        Ok(match self {
            Self::Shuffle(mode, has_predicate) => (|| {
                let source = mode.source(own.lane, number(1)?, number(2)?);
                let value = group
                    .operand(source.unwrap_or(own.lane), 0)
                    .unwrap_or_else(|| vec![Element::Any]);
                Some(
                    value
                        .into_iter()
                        .chain(has_predicate.then(|| Element::exact(source.is_some())))
                        .collect(),
                )
            })(),
            Self::MatchAny => {
                let value = own.operands[0][0].bits();
                group
                    .mask(|offer| Some(offer.operands[0][0].bits()? == value?))
                    .map(|mask| vec![Element::exact(mask)])
            }
            Self::ReadLane => uniform(1).and_then(|lane| group.operand(lane, 0)),
            Self::WriteLane => uniform(1)
                .filter(|lane| group.is_uniform(0) && group.operand(*lane, 0).is_some())
                .map(|lane| own.operands[if lane == own.lane { 0 } else { 2 }].clone()),
            Self::BackwardPermute => number(0).and_then(|address| group.operand(address / 4, 1)),
            Self::Swizzle => match number(1).and_then(|pattern| swizzled(own.lane, pattern)) {
                Some(lane) => group.operand(lane, 0),
                None => return not_modelled("this mode of `llvm.amdgcn.ds.swizzle`"),
            },
            Self::UpdateDpp => dpp(2).and_then(|dpp| routed(dpp, 1, Some(&own.operands[0]))),
            Self::MoveDpp => dpp(1).and_then(|dpp| routed(dpp, 0, None)),
            Self::MoveDpp8 => number(1)
                .and_then(|selectors| group.operand(Route::Eight(selectors).source(own.lane)?, 0)),
            Self::PermuteRows(crosses) => uniform(2).zip(uniform(3)).and_then(|(low, high)| {
                group.operand(
                    permuted_in_rows(own.lane, u64::from(high) << 32 | u64::from(low), crosses),
                    1,
                )
            }),
            Self::SwapHalves => group.operand(own.lane ^ 32, 0),
            Self::Synchronise
            | Self::CopyToShared
            | Self::Vote(_)
            | Self::Reduce(_)
            | Self::ReadFirstLane => None,
        })
    }
}

/// The threads that take part.
struct Group<'a> {
    offers: &'a [Offer<'a>],
    active: u64,
    /// How many elements a result has.
    count: usize,
}

impl<'a> Group<'a> {
    fn new(offers: &'a [Offer<'a>], count: usize) -> Self {
        let active = offers.iter().fold(0, |mask, offer| mask | 1 << offer.lane);
        Self {
            offers,
            active,
            count,
        }
    }

    fn any(&self) -> Elements {
        vec![Element::Any; self.count]
    }

    /// An operand of a lane, if that lane takes part.
    fn operand(&self, lane: u32, position: usize) -> Option<Elements> {
        let index = self
            .offers
            .binary_search_by_key(&lane, |offer| offer.lane)
            .ok()?;
        self.offers[index].operands.get(position).cloned()
    }

    fn is_uniform(&self, position: usize) -> bool {
        let first = &self.offers[0].operands[position];
        first.iter().all(|element| element.bits().is_some())
            && self
                .offers
                .iter()
                .all(|offer| offer.operands[position] == *first)
    }

    fn mask(&self, holds: impl Fn(&Offer<'_>) -> Option<bool>) -> Option<u64> {
        self.offers.iter().try_fold(0, |mask, offer| {
            Some(mask | u64::from(holds(offer)?) << offer.lane)
        })
    }

    fn vote(&self, vote: Vote, bits: u32) -> Element {
        let holds = |offer: &Offer<'_>| Some(offer.operands.last()?.first()?.bits()?.bits() > 0);
        let Some(count) = self
            .offers
            .iter()
            .map(|offer| holds(offer).map(usize::from))
            .sum::<Option<usize>>()
        else {
            return Element::Any;
        };
        match vote {
            Vote::All => Element::exact(count == self.offers.len()),
            Vote::Any => Element::exact(count > 0),
            Vote::Uni => Element::exact(count == 0 || count == self.offers.len()),
            Vote::Popc => Element::exact(count),
            Vote::Ballot => self.mask(holds).map_or(Element::Any, |mask| {
                Element::Exact(ones(bits) & num_bigint::BigUint::from(mask))
            }),
        }
    }
}
