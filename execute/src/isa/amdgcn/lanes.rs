//! The instructions that move words between lanes.

use super::counters::Delivery;
use super::operand::{Location, Operand, Words, number};
use super::wave::{Lanes, Wave, lanes_in};
use crate::isa::device::Record;
use crate::schedule::lanes::{permuted_in_rows, swizzled};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    ReadLane,
    ReadFirstLane,
    WriteLane,
    /// Whether it crosses rows, reads inactive lanes, and writes zero for an inactive source.
    PermuteRows {
        crosses: bool,
        reads_inactive: bool,
        reads_zero: bool,
    },
    SwapHalves,
    /// `ds_bpermute`, with its offset.
    Pull(u32),
    Swizzle(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Exchange {
    kind: Kind,
    operands: Vec<Operand>,
}

impl Exchange {
    pub(super) fn decode(words: &Words<'_>, operands: &[Operand]) -> Option<Self> {
        let rows = |crosses| {
            let flags = words.packed("op_sel", 1).unwrap_or(0);
            Kind::PermuteRows {
                crosses,
                reads_inactive: flags & 1 != 0,
                reads_zero: flags & 2 != 0,
            }
        };
        let (kind, count) = match words
            .mnemonic
            .trim_end_matches("_e32")
            .trim_end_matches("_e64")
        {
            "v_readlane_b32" => (Kind::ReadLane, 3),
            "v_readfirstlane_b32" => (Kind::ReadFirstLane, 2),
            "v_writelane_b32" => (Kind::WriteLane, 3),
            "v_permlane16_b32" => (rows(false), 4),
            "v_permlanex16_b32" => (rows(true), 4),
            "v_permlane64_b32" => (Kind::SwapHalves, 2),
            "ds_bpermute_b32" => (Kind::Pull(words.number("offset").unwrap_or(0) as u32), 3),
            "ds_swizzle_b32" => (
                Kind::Swizzle(swizzle_pattern(words.value("offset").unwrap_or("0"))?),
                2,
            ),
            _ => return None,
        };
        (operands.len() == count).then(|| Self {
            kind,
            operands: operands.to_vec(),
        })
    }

    /// Whether it goes through the LDS hardware, and so has to be waited for.
    pub(super) fn is_counted(&self) -> bool {
        matches!(self.kind, Kind::Pull(_) | Kind::Swizzle(_))
    }

    /// The words that it delivers. `None` for operands that have no model.
    pub(super) fn run(
        &self,
        wave: &Wave,
        focus: Option<u32>,
        record: &mut Record,
    ) -> Option<Vec<Delivery>> {
        let lanes = |position: usize| -> Option<Lanes> {
            let operand = self.operands[position];
            Some(match operand.location {
                Location::Vector(register) => *wave.vector(register),
                Location::Scalar(register) => [wave.scalar(register); 64],
                _ => [operand.constant_bits(32, None)? as u32; 64],
            })
        };
        let (exec, size, data) = (wave.exec(), wave.size(), lanes(1)?);
        let if_active =
            |data: &Lanes, lane: u32| (exec >> lane & 1 == 1).then(|| data[lane as usize]);
        let mut define = |word: u32, is_shown: bool| {
            if is_shown {
                record.define(word.into(), 32) as u32
            } else {
                word
            }
        };
        let words: Vec<(u32, u32)> = match self.kind {
            Kind::ReadLane | Kind::ReadFirstLane => {
                let lane = if self.kind == Kind::ReadLane {
                    lanes(2)?[0]
                } else {
                    exec.trailing_zeros()
                };
                let word = define(data[(lane % size) as usize], focus.is_some());
                return Some(vec![Delivery::Scalar {
                    register: self.operands[0].scalar()?,
                    word,
                }]);
            }
            Kind::WriteLane => vec![(lanes(2)?[0] % size, data[0])],
            Kind::PermuteRows {
                crosses,
                reads_inactive,
                reads_zero,
            } => {
                let selectors = u64::from(lanes(3)?[0]) << 32 | u64::from(lanes(2)?[0]);
                let word = |lane| match permuted_in_rows(lane, selectors, crosses) {
                    source if reads_inactive => Some(data[source as usize]),
                    source => if_active(&data, source).or(reads_zero.then_some(0)),
                };
                lanes_in(exec)
                    .filter_map(|lane| Some((lane, word(lane)?)))
                    .collect()
            }
            Kind::SwapHalves if size == 32 => Vec::new(),
            Kind::SwapHalves => lanes_in(exec)
                .map(|lane| (lane, data[lane as usize ^ 32]))
                .collect(),
            Kind::Pull(offset) => {
                let values = lanes(2)?;
                let word = |lane: u32| {
                    if_active(&values, data[lane as usize].wrapping_add(offset) / 4 % size)
                        .unwrap_or(0)
                };
                lanes_in(exec).map(|lane| (lane, word(lane))).collect()
            }
            Kind::Swizzle(pattern) => {
                let word = |lane| {
                    Some((
                        lane,
                        if_active(&data, swizzled(lane, pattern)?).unwrap_or(0),
                    ))
                };
                lanes_in(exec).map(word).collect::<Option<_>>()?
            }
        };
        let register = self.operands[0].vector()?;
        let deliver = |(lane, word)| Delivery::Vector {
            register,
            lane,
            word: define(word, focus == Some(lane)),
            mask: u32::MAX,
        };
        Some(words.into_iter().map(deliver).collect())
    }
}

/// The number that the assembler makes of a pattern such as `swizzle(SWAP,4)`.
fn swizzle_pattern(text: &str) -> Option<u32> {
    let Some(inner) = text.strip_prefix("swizzle(") else {
        return number(text).map(|pattern| pattern as u32);
    };
    let (mode, rest) = inner.strip_suffix(')')?.split_once(',')?;
    let numbers: Vec<u32> = rest
        .split(',')
        .filter_map(|item| item.trim().parse().ok())
        .collect();
    let masks = |and: u32, or: u32, xor: u32| Some(and & 31 | (or & 31) << 5 | (xor & 31) << 10);
    match (mode, &numbers[..]) {
        ("QUAD_PERM", _) => Some(
            numbers
                .iter()
                .rev()
                .fold(0, |high, low| high << 2 | low & 3)
                | 0x8000,
        ),
        ("SWAP", &[size]) => masks(31, 0, size),
        ("REVERSE", &[size @ 1..=32]) => masks(31, 0, size - 1),
        ("BROADCAST", &[size @ 1..=32, lane]) => masks(!(size - 1), lane, 0),
        ("BITMASK_PERM", _) => {
            // Each bit of the lane's number is set to 0 or 1, preserved or inverted.
            let bits_of = |letters: &str| {
                rest.trim_matches(['"', ' '])
                    .chars()
                    .fold(0, |high, letter| {
                        high << 1 | u32::from(letters.contains(letter))
                    })
            };
            masks(bits_of("pi"), bits_of("1"), bits_of("i"))
        }
        _ => None,
    }
}
