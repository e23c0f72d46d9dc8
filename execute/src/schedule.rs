//! Runs a launch to its end. The machines know nothing of each other, and this knows no instruction.

use crate::budget::Budget;
use crate::launch::{Grid, Position};
use crate::stop::Stop;

/// Why a machine hands control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Yield {
    Done,
    /// It goes on when every other thread of its block is done or at a barrier too.
    Barrier,
}

/// One thread of IR, PTX or SPIR-V. It keeps its own stack, so that it can stop and go on.
pub(crate) trait Machine {
    /// What all threads of a launch share.
    type Shared;

    fn resume(&mut self, shared: &mut Self::Shared, budget: &mut Budget<'_>)
    -> Result<Yield, Stop>;
}

/// Runs the blocks of `grid` one after another, and returns the finished machines of the last block.
pub(crate) fn run<M: Machine>(
    grid: Grid,
    shared: &mut M::Shared,
    budget: &mut Budget<'_>,
    mut start: impl FnMut(&mut M::Shared, Position) -> Result<M, Stop>,
) -> Result<Vec<M>, Stop> {
    let mut machines = Vec::new();
    for block in 0..grid.block_count() {
        machines = grid
            .positions(block)
            .map(|position| start(shared, position))
            .collect::<Result<_, _>>()?;
        let mut running: Vec<&mut M> = machines.iter_mut().collect();
        while !running.is_empty() {
            for machine in std::mem::take(&mut running) {
                if machine.resume(shared, budget)? == Yield::Barrier {
                    running.push(machine);
                }
            }
        }
    }
    Ok(machines)
}
