//! One call of a function of the IR that has not returned.

use super::allocation::Allocation;
use super::code::{Code, Source, Step};
use super::memory::Memory;
use super::operation::Operation;
use super::races::Site;
use crate::layout::Scalar;
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{Element, Elements, Pointer};

/// Where a thread notes each value that it computes, if a report needs them.
pub(super) type Log<'l> = Option<&'l mut Vec<(Scalar, Elements)>>;

pub(super) struct Frame<'a, 'm> {
    pub(super) code: &'a Code<'m>,
    /// Its function's position in the module.
    pub(super) function: usize,
    pub(super) block: usize,
    /// The position in the block of the instruction that runs next. In a caller that is the call.
    pub(super) next: usize,
    pub(super) slots: Vec<Option<Elements>>,
    pub(super) variables: Vec<Pointer>,
}

impl<'a, 'm> Frame<'a, 'm> {
    pub(super) fn new(code: &'a Code<'m>, function: usize) -> Self {
        Self {
            code,
            function,
            block: 0,
            next: 0,
            slots: vec![None; code.slots],
            variables: Vec::new(),
        }
    }

    pub(super) fn site(&self) -> Site {
        [self.function, self.block, self.next].map(|index| index as u32)
    }

    pub(super) fn step(&self) -> Result<&'a Step<'m>, NotModelled> {
        match self.code.blocks[self.block].get(self.next) {
            Some(step) => step.as_ref().map_err(Clone::clone),
            None => not_modelled("a block without a terminator"),
        }
    }

    pub(super) fn get<'s>(&'s self, source: &'s Source) -> Result<&'s [Element], NotModelled> {
        match source {
            Source::Constant(elements) => Ok(elements),
            Source::Slot(slot) => self.slots[*slot]
                .as_deref()
                .map_or_else(|| not_modelled("a use before its definition"), Ok),
        }
    }

    /// Gives the current instruction its value, and moves on to the next instruction.
    pub(super) fn finish(
        &mut self,
        mut value: Elements,
        memory: &mut Memory<'_>,
        log: Log<'_>,
    ) -> Result<(), Stop> {
        let step = self.step()?;
        step.attributes
            .enforce(&mut value, step.result_type, memory)?;
        if let (Some(log), Some(scalar)) = (log, step.result_type) {
            log.push((scalar, value.clone()));
        }
        if let Some(slot) = step.slot {
            self.slots[slot] = Some(value);
        }
        self.next += 1;
        Ok(())
    }

    pub(super) fn jump(
        &mut self,
        block: usize,
        memory: &mut Memory<'_>,
        mut log: Log<'_>,
    ) -> Result<(), Stop> {
        let steps = self.code.blocks[block].iter();
        let phis = steps.map_while(|step| {
            step.as_ref()
                .ok()
                .filter(|step| matches!(step.operation, Operation::Phi))
        });
        // Phis read the values that the previous block left, so none is set before all are read.
        let incoming =
            phis.map(
                |phi| match phi.blocks.iter().position(|from| *from == self.block) {
                    Some(edge) => Ok(phi.passed_on(self.get(&phi.operands[edge])?.to_vec())),
                    None => not_modelled("a phi without a value for its edge"),
                },
            );
        let incoming = incoming.collect::<Result<Vec<_>, NotModelled>>()?;
        (self.block, self.next) = (block, 0);
        incoming
            .into_iter()
            .try_for_each(|value| self.finish(value, memory, log.as_deref_mut()))
    }

    pub(super) fn allocate(&mut self, variable: Allocation, memory: &mut Memory<'_>) -> Element {
        let pointer = memory.add(variable);
        self.variables.push(pointer);
        Element::Pointer(pointer)
    }
}
