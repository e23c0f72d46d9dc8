//! Control flow and calls.

use num_traits::{ToPrimitive, Zero};
use warpsmith_ir::Target;

use super::code::{Code, Source, Step};
use super::memory::{Access, Memory, Object};
use super::operation::Operation;
use super::program::Program;
use super::promises::Promises;
use crate::allowed::{Lane, Lanes, Pointer};
use crate::interface::by_value_type;
use crate::stop::{Stop, not_modelled};

/// A run that takes more steps, or nests more calls, may never end.
const MOST_STEPS: usize = 4000;
const DEEPEST_CALL: usize = 24;

/// One run of a function on one input.
pub(super) struct Run<'e, 'm> {
    program: &'e Program<'m>,
    pub(super) memory: Memory,
    steps: usize,
}

/// The values and variables of one call.
struct Frame {
    slots: Vec<Option<Lanes>>,
    variables: Vec<Pointer>,
}

impl Frame {
    fn get<'a>(&'a self, source: &'a Source) -> Result<&'a [Lane], Stop> {
        match source {
            Source::Constant(lanes) => Ok(lanes),
            Source::Slot(slot) => self.slots[*slot]
                .as_deref()
                .map_or_else(|| not_modelled("a use before its definition"), Ok),
        }
    }

    fn operands<'a>(&'a self, step: &'a Step<'_>) -> Result<Vec<&'a [Lane]>, Stop> {
        step.operands
            .iter()
            .map(|source| self.get(source))
            .collect()
    }

    fn set(&mut self, step: &Step<'_>, value: Lanes) {
        if let Some(slot) = step.slot {
            self.slots[slot] = Some(value);
        }
    }
}

enum Next {
    Block(usize),
    Return(Lanes),
}

impl<'e, 'm> Run<'e, 'm> {
    pub(super) fn new(program: &'e Program<'m>) -> Self {
        Self {
            program,
            memory: program.globals.clone(),
            steps: 0,
        }
    }

    /// Calls the function at this position in the module.
    pub(super) fn call(
        &mut self,
        function: usize,
        arguments: Vec<Lanes>,
        depth: usize,
    ) -> Result<Lanes, Stop> {
        if depth > DEEPEST_CALL {
            return Err(Stop::Undefined("calls that nest too deep"));
        }
        let (code, layout) = (self.program.code(function)?, self.program.layout);
        let mut frame = Frame {
            slots: vec![None; code.slots],
            variables: Vec::new(),
        };
        for (slot, (mut argument, param)) in
            arguments.into_iter().zip(&code.function.params).enumerate()
        {
            let promises = &code.parameter_promises[slot];
            if let (Some(content), [original]) = (by_value_type(&param.attributes)?, &argument[..])
            {
                let size = layout.size(&content)?;
                let copy = self.allocate(
                    size,
                    promises
                        .alignment
                        .map_or_else(|| layout.alignment(&content), Ok)?,
                    &mut frame,
                )?;
                let access = Access {
                    size,
                    alignment: 1,
                    space: None,
                };
                self.memory.copy((&copy, access), (original, access))?;
                argument = vec![copy];
            }
            promises.enforce(&mut argument, layout.scalar(&param.ty).ok(), &self.memory)?;
            frame.slots[slot] = Some(argument);
        }
        let (mut block, mut previous) = (0, None);
        let mut result = loop {
            match self.block(code, block, previous, &mut frame, depth)? {
                Next::Block(next) => (block, previous) = (next, Some(block)),
                Next::Return(result) => break result,
            }
        };
        frame
            .variables
            .into_iter()
            .for_each(|variable| self.memory.free(variable));
        code.result_promises.enforce(
            &mut result,
            layout.scalar(&code.function.ret).ok(),
            &self.memory,
        )?;
        Ok(result)
    }

    fn allocate(&mut self, size: usize, alignment: usize, frame: &mut Frame) -> Result<Lane, Stop> {
        let space = if self.program.layout.target == Target::Nvptx {
            5
        } else {
            0
        };
        let pointer = self.memory.add(Ok(Object::new(size, alignment, space)?));
        frame.variables.push(pointer);
        Ok(Lane::Pointer(pointer))
    }

    fn block(
        &mut self,
        code: &Code<'m>,
        block: usize,
        previous: Option<usize>,
        frame: &mut Frame,
        depth: usize,
    ) -> Result<Next, Stop> {
        // Phis read the values that the previous block left, so none is set before all are read.
        let mut phis = Vec::new();
        for step in &code.blocks[block] {
            let step = step.as_ref().map_err(Clone::clone)?;
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Err(Stop::Undefined("a run that takes too long"));
            }
            if let Operation::Phi = step.operation {
                let Some(edge) = step.blocks.iter().position(|from| Some(*from) == previous) else {
                    return not_modelled("a phi without a value for its edge");
                };
                phis.push((
                    step,
                    step.passed_on(frame.get(&step.operands[edge])?.to_vec()),
                ));
                continue;
            }
            phis.drain(..)
                .for_each(|(phi, value)| frame.set(phi, value));
            let operands = frame.operands(step)?;
            let mut value = match (&step.operation, &operands[..]) {
                (Operation::Return, _) => return Ok(Next::Return(operands.concat())),
                (Operation::Unreachable, _) => return Err(Stop::Undefined("`unreachable`")),
                (Operation::Branch | Operation::Switch, _) => {
                    return successor(step, &operands).map(Next::Block);
                }
                (&Operation::Alloca { size, alignment }, count) => {
                    let count = count
                        .first()
                        .map_or(Some(1), |count| count.first()?.bits()?.to_usize());
                    match count
                        .and_then(|count| count.checked_mul(size))
                        .filter(|size| *size <= u16::MAX.into())
                    {
                        Some(size) => vec![self.allocate(size, alignment, frame)?],
                        None => {
                            return Err(Stop::Undefined("an `alloca` that may overflow the stack"));
                        }
                    }
                }
                _ if step.inst.callee().is_some() => self.call_site(step, &operands, depth)?,
                _ => step.execute(&operands, &mut self.memory, self.program.layout)?,
            };
            step.promises
                .enforce(&mut value, step.result_type, &self.memory)?;
            frame.set(step, value);
        }
        not_modelled("a block without a terminator")
    }

    fn call_site(
        &mut self,
        step: &Step<'_>,
        operands: &[&[Lane]],
        depth: usize,
    ) -> Result<Lanes, Stop> {
        let checked = |((operand, promises), ty): ((&&[Lane], &Promises), _)| {
            let mut argument = operand.to_vec();
            promises
                .enforce(&mut argument, ty, &self.memory)
                .map(|()| argument)
        };
        let arguments = operands
            .iter()
            .zip(&step.argument_promises)
            .zip(step.types.iter().copied());
        let arguments = arguments.map(checked).collect::<Result<Vec<Lanes>, _>>()?;
        if let Operation::Call(function) = step.operation {
            return Ok(step.passed_on(self.call(function, arguments, depth + 1)?));
        }
        let operands: Vec<&[Lane]> = arguments.iter().map(Vec::as_slice).collect();
        step.execute(&operands, &mut self.memory, self.program.layout)
    }
}

fn successor(step: &Step<'_>, operands: &[&[Lane]]) -> Result<usize, Stop> {
    let edge = match (&step.operation, operands) {
        (_, []) => 0,
        (Operation::Branch, [[Lane::Exact(condition)]]) => usize::from(condition.is_zero()),
        (Operation::Switch, [value @ [Lane::Exact(_)], cases @ ..]) => cases
            .iter()
            .position(|case| case == value)
            .map_or(0, |case| case + 1),
        _ => return Err(Stop::Undefined("a branch on poison")),
    };
    Ok(step.blocks[edge])
}
