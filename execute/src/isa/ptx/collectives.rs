//! The instructions through which the lanes of a warp, or the threads of a block, exchange values.

use super::frame::Frame;
use super::instruction::{Instruction, Opcode, Operand, Type};
use super::integers;
use crate::schedule::lanes::Shuffle;
use crate::schedule::{Meeting, Yield};
use crate::stop::{NotModelled, Stop};
use crate::value::UNKNOWN;

/// What a thread waits for at an instruction. `None` if it runs that instruction by itself.
pub(super) fn wait(instruction: &Instruction, frame: &Frame<'_>) -> Result<Option<Yield>, Stop> {
    let mask = match (instruction.opcode, instruction.operands.last()) {
        (Opcode::Bar | Opcode::Barrier, _) if !instruction.has("warp") => {
            return Ok(Some(Yield::Barrier));
        }
        (Opcode::Bar | Opcode::Shfl | Opcode::Vote | Opcode::Match | Opcode::Redux, Some(mask)) => {
            frame.read(mask, Type::U32)? as u32
        }
        _ => return Ok(None),
    };
    if mask >> frame.position.lane() & 1 == 0 {
        return Err(Stop::Fault("a mask of lanes that lacks the lane itself"));
    }
    Ok(Some(Yield::Collective(Meeting::Mask(mask.into()))))
}

/// What one thread brings to the others.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    lane: u32,
    value: u128,
}

impl Offer {
    pub(super) fn of(instruction: &Instruction, frame: &Frame<'_>) -> Result<Self, NotModelled> {
        let value = match (instruction.opcode, &instruction.operands[..]) {
            (Opcode::Bar | Opcode::Barrier, [_, _, predicate])
            | (Opcode::Vote, [_, predicate, _]) => frame.read(predicate, Type::PREDICATE)? & 1,
            (Opcode::Shfl | Opcode::Match | Opcode::Redux, [_, value, ..]) => {
                let ty = instruction.types[0];
                ty.element(frame.read(value, ty)?, 0)
            }
            _ => 0,
        };
        Ok(Self {
            lane: frame.position.lane(),
            value,
        })
    }
}

/// The destinations of a thread's instruction, each with its type and its value.
pub(super) fn results<'a>(
    instruction: &'a Instruction,
    frame: &Frame<'_>,
    own: Offer,
    offers: &[Offer],
) -> Result<Vec<(&'a Operand, Type, u128)>, NotModelled> {
    let (Some(&ty), [destination, sources @ ..]) =
        (instruction.types.first(), &instruction.operands[..])
    else {
        return Ok(Vec::new());
    };
    let lanes_with = |value: u128| {
        let alike = offers.iter().filter(|offer| offer.value == value);
        alike.fold(0, |mask, offer| mask | 1 << offer.lane)
    };
    let count = || offers.iter().filter(|offer| offer.value == 1).count();
    let has = |modifier| instruction.has(modifier);
    let (ty, value, predicate) = match (instruction.opcode, sources) {
        (Opcode::Shfl, [_, operand, bounds, _]) => {
            let mode: Shuffle = instruction.modifiers[1]
                .parse()
                .map_err(|_| instruction.other_form())?;
            let number = |operand| frame.read(operand, Type::U32).map(|word| word as u32);
            let source = mode.source(own.lane, number(operand)?, number(bounds)?);
            let lane = source.unwrap_or(own.lane);
            let offer = offers.iter().find(|offer| offer.lane == lane);
            let value = offer.map_or(UNKNOWN, |offer| offer.value);
            (ty, value, source.is_some())
        }
        (Opcode::Match, _) => (Type::U32, lanes_with(own.value), false),
        (Opcode::Redux, _) => {
            let combined = offers[1..].iter().try_fold(offers[0].value, |sum, offer| {
                integers::update(instruction, ty, sum, &[offer.value])
            });
            (ty, combined.ok_or_else(|| instruction.other_form())?, false)
        }
        _ if has("ballot") => (ty, lanes_with(1), false),
        _ if has("popc") => (ty, count() as u128, false),
        _ if has("all") || has("and") => (ty, (count() == offers.len()).into(), false),
        _ if has("uni") => (ty, (count() % offers.len() == 0).into(), false),
        _ => (ty, (count() > 0).into(), false),
    };
    Ok(match destination {
        Operand::List(parts) => vec![
            (&parts[0], ty, value),
            (&parts[1], Type::PREDICATE, predicate.into()),
        ],
        only => vec![(only, ty, value)],
    })
}
