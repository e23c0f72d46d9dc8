//! One thread of IR: its control flow and its calls.

use num_traits::{ToPrimitive, Zero};

use super::aliasing::Watches;
use super::allocation::Allocation;
use super::code::{Code, Source, Step};
use super::memory::{Access, Memory};
use super::operation::Operation;
use super::program::Program;
use crate::budget::Budget;
use crate::interface::by_value_type;
use crate::launch::Position;
use crate::layout::{Scalar, Space};
use crate::schedule::{Machine, Yield};
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{Element, Elements, Pointer};

/// A thread that nests more calls, or takes a larger variable, may overflow a GPU's stack.
const DEEPEST_CALL: usize = 24;
const LARGEST_VARIABLE: usize = 1 << 16;

/// What all threads of a launch share.
pub(super) struct Shared<'a> {
    pub(super) memory: Memory<'a>,
    /// Roughly how many instructions a back end needs for what has run.
    pub(super) work: u64,
    /// Each value that was computed, with the type of its elements, if a report needs them.
    pub(super) computed: Option<Vec<(Scalar, Elements)>>,
    /// Which blocks of the launched function have been entered.
    pub(super) entered: Vec<bool>,
}

/// One call that has not returned.
struct Frame<'a, 'm> {
    code: &'a Code<'m>,
    /// The instructions of the current block that are still to run. In a caller the first is the call.
    rest: &'a [Result<Step<'m>, NotModelled>],
    block: usize,
    slots: Vec<Option<Elements>>,
    variables: Vec<Pointer>,
}

impl<'a, 'm> Frame<'a, 'm> {
    fn step(&self) -> Result<&'a Step<'m>, NotModelled> {
        match self.rest.first() {
            Some(step) => step.as_ref().map_err(Clone::clone),
            None => not_modelled("a block without a terminator"),
        }
    }

    fn get<'s>(&'s self, source: &'s Source) -> Result<&'s [Element], NotModelled> {
        match source {
            Source::Constant(elements) => Ok(elements),
            Source::Slot(slot) => self.slots[*slot]
                .as_deref()
                .map_or_else(|| not_modelled("a use before its definition"), Ok),
        }
    }

    /// Gives the current instruction its value, and moves on to the next instruction.
    fn finish(&mut self, mut value: Elements, shared: &mut Shared<'_>) -> Result<(), Stop> {
        let step = self.step()?;
        step.attributes
            .enforce(&mut value, step.result_type, &mut shared.memory)?;
        if let (Some(computed), Some(scalar)) = (&mut shared.computed, step.result_type) {
            computed.push((scalar, value.clone()));
        }
        if let Some(slot) = step.slot {
            self.slots[slot] = Some(value);
        }
        self.rest = &self.rest[1..];
        Ok(())
    }

    fn jump(&mut self, block: usize, shared: &mut Shared<'_>) -> Result<(), Stop> {
        self.rest = &self.code.blocks[block];
        let phis = self.rest.iter().map_while(|step| {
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
        for value in incoming.collect::<Result<Vec<_>, NotModelled>>()? {
            shared.work += value.len() as u64;
            self.finish(value, shared)?;
        }
        self.block = block;
        Ok(())
    }

    fn allocate(&mut self, variable: Allocation, memory: &mut Memory<'_>) -> Element {
        let pointer = memory.add(variable);
        self.variables.push(pointer);
        Element::Pointer(pointer)
    }
}

/// One thread on its way through a module.
pub(super) struct Thread<'a, 'm> {
    program: &'a Program<'m>,
    position: Position,
    /// The innermost call comes last.
    frames: Vec<Frame<'a, 'm>>,
    watches: Watches,
    pub(super) result: Elements,
}

impl<'a, 'm> Thread<'a, 'm> {
    /// A thread that is about to run the function at this position in the module.
    pub(super) fn new(
        program: &'a Program<'m>,
        position: Position,
        function: usize,
        arguments: Vec<Elements>,
        memory: &mut Memory<'_>,
    ) -> Result<Self, Stop> {
        let mut thread = Self {
            program,
            position,
            frames: Vec::new(),
            watches: Watches::default(),
            result: Vec::new(),
        };
        thread.call(function, arguments, memory)?;
        thread.watches = std::mem::take(&mut memory.watches);
        Ok(thread)
    }

    fn call(
        &mut self,
        function: usize,
        arguments: Vec<Elements>,
        memory: &mut Memory<'_>,
    ) -> Result<(), Stop> {
        let depth = self.frames.len();
        if depth > DEEPEST_CALL {
            return Err(Stop::Undefined("calls that nest too deep"));
        }
        let (code, layout) = (self.program.code(function)?, &self.program.layout);
        let mut frame = Frame {
            code,
            rest: &code.blocks[0],
            block: 0,
            slots: vec![None; code.slots],
            variables: Vec::new(),
        };
        for (slot, (mut argument, param)) in
            arguments.into_iter().zip(&code.function.params).enumerate()
        {
            let attributes = &code.parameter_attributes[slot];
            if let (Some(content), [original]) = (by_value_type(&param.attributes)?, &argument[..])
            {
                let access = Access::plain(layout.size(&content)?);
                let alignment = attributes
                    .alignment
                    .map_or_else(|| layout.alignment(&content), Ok)?;
                let copy = frame.allocate(variable(Some(access.size), alignment)?, memory);
                memory.copy((&copy, &access), (original, &access))?;
                argument = vec![copy];
            }
            attributes.enforce(&mut argument, layout.scalar(&param.ty).ok(), memory)?;
            if let [Element::Pointer(pointer)] = &mut argument[..] {
                memory
                    .watches
                    .watch_pointer(depth, pointer, attributes.pointer_use);
            }
            frame.slots[slot] = Some(argument);
        }
        self.frames.push(frame);
        Ok(())
    }

    fn leave(&mut self, mut result: Elements, shared: &mut Shared<'_>) -> Result<(), Stop> {
        let Some(Frame {
            code, variables, ..
        }) = self.frames.pop()
        else {
            return Ok(());
        };
        let memory = &mut shared.memory;
        variables
            .into_iter()
            .for_each(|variable| memory.free(variable));
        memory.watches.end(self.frames.len());
        let scalar = self.program.layout.scalar(&code.function.ret).ok();
        code.result_attributes
            .enforce(&mut result, scalar, memory)?;
        match self.frames.last_mut() {
            Some(caller) => caller.finish(caller.step()?.passed_on(result), shared),
            None => {
                self.result = result;
                Ok(())
            }
        }
    }

    /// Runs one instruction. `None` if the thread can go on.
    fn step(
        &mut self,
        shared: &mut Shared<'_>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Yield>, Stop> {
        let depth = self.frames.len();
        let Some(frame) = self.frames.last_mut() else {
            return Ok(Some(Yield::Done));
        };
        let step = frame.step()?;
        let operands = step.operands.iter().map(|source| frame.get(source));
        let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
        let (steps, work) = step.cost(&operands);
        budget.spend(steps)?;
        shared.work += work;
        let mut arguments = Vec::new();
        if step.inst.callee().is_some() {
            arguments = step.checked_arguments(&operands, &mut shared.memory)?;
            operands = arguments.iter().map(Vec::as_slice).collect();
        }
        let value = match step.operation {
            Operation::Return => {
                let result = operands.concat();
                return self.leave(result, shared).map(|()| None);
            }
            Operation::Unreachable => return Err(Stop::Undefined("`unreachable`")),
            Operation::Branch | Operation::Switch => {
                let block = successor(step, &operands)?;
                if depth == 1 {
                    shared.entered[block] = true;
                }
                return frame.jump(block, shared).map(|()| None);
            }
            Operation::Call(function) => {
                shared.memory.watches.watch_call(depth, &step.metadata);
                return self
                    .call(function, arguments, &mut shared.memory)
                    .map(|()| None);
            }
            Operation::Barrier => {
                return frame
                    .finish(Vec::new(), shared)
                    .map(|()| Some(Yield::Barrier));
            }
            Operation::Alloca {
                size,
                alignment,
                is_live,
            } => {
                let count = operands
                    .first()
                    .map_or(Some(1), |count| count.first()?.bits()?.to_usize());
                let variable =
                    variable(count.and_then(|count| count.checked_mul(size)), alignment)?;
                vec![frame.allocate(
                    Allocation {
                        is_live,
                        ..variable
                    },
                    &mut shared.memory,
                )]
            }
            Operation::Position(coordinate, dimension) => {
                let dimension = dimension.or_else(|| operands.first()?.first()?.bits()?.to_usize());
                let read = |dimension| Element::exact(self.position.read(coordinate, dimension));
                vec![dimension.map_or(Element::Any, read)]
            }
            _ => step.execute(&operands, &mut shared.memory)?,
        };
        frame.finish(value, shared).map(|()| None)
    }
}

impl<'a> Machine for Thread<'a, '_> {
    type Shared = Shared<'a>;

    fn resume(&mut self, shared: &mut Shared<'a>, budget: &mut Budget<'_>) -> Result<Yield, Stop> {
        shared.memory.watches = std::mem::take(&mut self.watches);
        loop {
            if let Some(reason) = self.step(shared, budget)? {
                self.watches = std::mem::take(&mut shared.memory.watches);
                return Ok(reason);
            }
        }
    }
}

/// A variable on the stack. Its size is `None` if that is poison or overflows.
fn variable(size: Option<usize>, alignment: usize) -> Result<Allocation, Stop> {
    match size {
        Some(size @ ..LARGEST_VARIABLE) => Ok(Allocation::new(size, alignment, Space::Local)),
        _ => Err(Stop::Undefined("a variable that may overflow the stack")),
    }
}

fn successor(step: &Step<'_>, operands: &[&[Element]]) -> Result<usize, Stop> {
    let edge = match (&step.operation, operands) {
        (_, []) => 0,
        (Operation::Branch, [[Element::Exact(condition)]]) => usize::from(condition.is_zero()),
        (Operation::Switch, [value @ [Element::Exact(_)], cases @ ..]) => cases
            .iter()
            .position(|case| case == value)
            .map_or(0, |case| case + 1),
        _ => {
            return Err(Stop::Undefined(
                "a branch on a value that the IR leaves open",
            ));
        }
    };
    Ok(step.blocks[edge])
}

impl Step<'_> {
    /// The arguments of a call, as the attributes at the call site leave them.
    fn checked_arguments(
        &self,
        operands: &[&[Element]],
        memory: &mut Memory<'_>,
    ) -> Result<Vec<Elements>, Stop> {
        let mut arguments: Vec<Elements> =
            operands.iter().map(|operand| operand.to_vec()).collect();
        for ((argument, attributes), ty) in arguments
            .iter_mut()
            .zip(&self.argument_attributes)
            .zip(&self.types)
        {
            attributes.enforce(argument, *ty, memory)?;
        }
        Ok(arguments)
    }

    /// The steps of the evaluator's budget that it takes, and roughly the instructions that a back end needs for it.
    fn cost(&self, operands: &[&[Element]]) -> (u64, u64) {
        const ELEMENTS_PER_STEP: u64 = 8;
        let elements = match (&self.operation, operands) {
            (Operation::Copy { .. } | Operation::Fill, [_, _, [length], ..]) => length
                .bits()
                .and_then(ToPrimitive::to_u32)
                .map_or(0, u64::from),
            (Operation::Load(place), _) => place.access.size as u64,
            _ => operands.iter().map(|operand| operand.len() as u64).sum(),
        };
        // A wide division is a loop over all bits, and each round works on all words.
        let scalars = self.types.iter().chain([&self.result_type]).flatten();
        let words = scalars
            .map(|scalar| scalar.bits().div_ceil(64))
            .max()
            .unwrap_or(1);
        (
            1 + elements / ELEMENTS_PER_STEP,
            elements.max(1) * u64::from(words).pow(3),
        )
    }
}
