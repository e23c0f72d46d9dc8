//! The scheduler. The machines know nothing of each other, and the scheduler knows no instruction.

use crate::budget::Budget;
use crate::launch::Order;
use crate::position::{Grid, Position};
use crate::stop::Stop;

/// Who takes part in a collective operation of a wave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// The lanes in this mask, less those that have ended.
    Mask(u64),
    /// The lanes that control flow brings to this place. A thread at a lower place may still come to a higher one, so
    /// the lowest place goes first.
    Place(Vec<u32>),
}

/// Why a machine hands control back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Yield {
    Done,
    /// It goes on when every other thread of its block has ended or is at a barrier too.
    Barrier,
    Collective(Meeting),
}

/// What a group of machines has waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gathering {
    Barrier,
    Collective,
}

/// One thread of IR, PTX or SPIR-V, or one wave of AMDGCN. It keeps its own stack, so that it can stop and go on.
pub(crate) trait Machine: Sized {
    /// What all machines of a launch share.
    type Shared;

    /// Makes the memory that belongs to a block new.
    fn start_block(shared: &mut Self::Shared);

    /// Runs one instruction. `None` if the machine can go on.
    fn step(
        &mut self,
        shared: &mut Self::Shared,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Yield>, Stop>;

    /// Finishes the instruction at which all of `group` wait. They come in the order of their threads.
    fn meet(
        _group: &mut [&mut Self],
        _shared: &mut Self::Shared,
        _gathering: Gathering,
    ) -> Result<(), Stop> {
        Ok(())
    }
}

struct Slot<M> {
    machine: M,
    position: Position,
    /// `None` while it can run.
    state: Option<Yield>,
}

/// Runs the blocks of `grid` one after another, and returns the finished machines of the last block.
///
/// `start` gives no machine for a thread that takes no part, or that another machine stands for.
pub(crate) fn run<M: Machine>(
    grid: Grid,
    order: Order,
    shared: &mut M::Shared,
    budget: &mut Budget<'_>,
    mut start: impl FnMut(&mut M::Shared, Position) -> Result<Option<M>, Stop>,
) -> Result<Vec<M>, Stop> {
    let mut slots = Vec::new();
    for count in 0..grid.block_count() {
        if count > 0 {
            M::start_block(shared);
        }
        let block = if order == Order::Descending {
            grid.block_count() - 1 - count
        } else {
            count
        };
        slots.clear();
        for position in grid.positions(block) {
            let machine = start(shared, position)?;
            slots.extend(machine.map(|machine| Slot {
                machine,
                position,
                state: None,
            }));
        }
        loop {
            advance(&mut slots, order, shared, budget)?;
            if !release(&mut slots, shared)? {
                break;
            }
        }
    }
    Ok(slots.into_iter().map(|slot| slot.machine).collect())
}

/// Runs each machine until it waits or ends.
fn advance<M: Machine>(
    slots: &mut [Slot<M>],
    order: Order,
    shared: &mut M::Shared,
    budget: &mut Budget<'_>,
) -> Result<(), Stop> {
    let mut ready: Vec<&mut Slot<M>> = slots
        .iter_mut()
        .filter(|slot| slot.state.is_none())
        .collect();
    if order == Order::Descending {
        ready.reverse();
    }
    while !ready.is_empty() {
        for slot in &mut ready {
            slot.state = slot.machine.step(shared, budget)?;
            while slot.state.is_none() && order != Order::InStep {
                slot.state = slot.machine.step(shared, budget)?;
            }
        }
        ready.retain(|slot| slot.state.is_none());
    }
    Ok(())
}

/// Lets a collective of each wave take place, or else the block's barrier. Returns whether any machine can go on.
fn release<M: Machine>(slots: &mut [Slot<M>], shared: &mut M::Shared) -> Result<bool, Stop> {
    let mut has_released = false;
    for wave in slots.chunk_by_mut(|a, b| a.position.wave() == b.position.wave()) {
        if let Some(meeting) = complete_meeting(wave) {
            gather(
                wave,
                &Yield::Collective(meeting),
                shared,
                Gathering::Collective,
            )?;
            has_released = true;
        }
    }
    if has_released {
        return Ok(true);
    }
    if slots
        .iter()
        .any(|slot| matches!(slot.state, Some(Yield::Collective(_))))
    {
        return Err(Stop::Deadlock);
    }
    let is_waiting = slots.iter().any(|slot| slot.state == Some(Yield::Barrier));
    if is_waiting {
        gather(slots, &Yield::Barrier, shared, Gathering::Barrier)?;
    }
    Ok(is_waiting)
}

/// A collective for which no lane of a wave is missing.
fn complete_meeting<M>(wave: &[Slot<M>]) -> Option<Meeting> {
    let meetings = wave.iter().filter_map(|slot| match &slot.state {
        Some(Yield::Collective(meeting)) => Some(meeting),
        _ => None,
    });
    let is_complete = |meeting: &&Meeting| {
        let Meeting::Mask(mask) = meeting else {
            return false;
        };
        let mut members = wave
            .iter()
            .filter(|slot| mask >> slot.position.lane() & 1 == 1);
        members.all(|slot| match &slot.state {
            Some(Yield::Collective(own)) => own == *meeting,
            state => *state == Some(Yield::Done),
        })
    };
    let places = meetings.clone().filter_map(|meeting| match meeting {
        Meeting::Place(place) => Some(place),
        Meeting::Mask(_) => None,
    });
    let by_mask = meetings.clone().find(is_complete).cloned();
    by_mask.or_else(|| places.min().cloned().map(Meeting::Place))
}

fn gather<M: Machine>(
    slots: &mut [Slot<M>],
    state: &Yield,
    shared: &mut M::Shared,
    gathering: Gathering,
) -> Result<(), Stop> {
    let mut group = Vec::new();
    for slot in slots
        .iter_mut()
        .filter(|slot| slot.state.as_ref() == Some(state))
    {
        slot.state = None;
        group.push(&mut slot.machine);
    }
    M::meet(&mut group, shared, gathering)
}
