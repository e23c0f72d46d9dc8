//! One thread of IR: its control flow, its calls, and where it waits for other threads.

use num_traits::{ToPrimitive, Zero};
use warpsmith_ir::Target;

use super::allocation::Allocation;
use super::assembly::Arrival;
use super::code::Step;
use super::collectives::{Collective, Members, Offer};
use super::frame::{Frame, Log};
use super::memory::{Access, Memory};
use super::operation::Operation;
use super::program::Program;
use super::races::Place;
use super::target::copy_to_shared;
use crate::budget::Budget;
use crate::interface::by_value_type;
use crate::layout::{Scalar, Space};
use crate::position::Position;
use crate::schedule::{Gathering, Machine, Meeting, PendingCopies, Yield};
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{Element, Elements};

/// A thread that nests more calls, or takes a larger variable, may overflow a GPU's stack.
const DEEPEST_CALL: usize = 24;
const LARGEST_VARIABLE: usize = 1 << 16;

/// What all threads of a launch share.
pub(super) struct Shared<'a> {
    pub(super) memory: Memory<'a>,
    /// Roughly how many instructions a back end needs for what has run.
    pub(super) work: u64,
    /// The block and the thread whose values go into `computed`.
    pub(super) watched: Option<(u32, u32)>,
    pub(super) computed: Vec<(Scalar, Elements)>,
    /// Which blocks of the launched function have been entered.
    pub(super) entered: Vec<bool>,
    /// The threads that have stopped, if each has arguments of its own and so the others can go on.
    pub(super) left_out: Option<Vec<(u32, Stop)>>,
    /// The instruction at which the first thread has stopped.
    pub(super) stopped_at: Option<Place>,
    /// The most steps of one thread.
    pub(super) thread_steps: u64,
    /// Whether the lanes of a wave keep together, since control flow decides who takes part in a collective.
    pub(super) reconverges: bool,
}

impl<'a> Shared<'a> {
    /// Ends just this thread if that is possible, and otherwise the launch.
    pub(super) fn leave_out(&mut self, position: Position, stop: Stop) -> Result<(), Stop> {
        match &mut self.left_out {
            Some(threads) if stop.is_the_programs() => threads.push((position.thread, stop)),
            _ => return Err(stop),
        }
        Ok(())
    }

    fn parts(&mut self, position: Position) -> (&mut Memory<'a>, Log<'_>) {
        let is_watched = self.watched == Some((position.block, position.thread));
        (&mut self.memory, is_watched.then_some(&mut self.computed))
    }
}

/// One thread on its way through a module.
pub(super) struct Thread<'a, 'm> {
    program: &'a Program<'m>,
    pub(super) position: Position,
    /// The innermost call comes last.
    frames: Vec<Frame<'a, 'm>>,
    steps: u64,
    /// The collective at which it waits, with its arguments.
    waiting: Option<(Collective, Vec<Elements>)>,
    copies: PendingCopies<Arrival>,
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
            steps: 0,
            waiting: None,
            copies: PendingCopies::default(),
            result: Vec::new(),
        };
        memory.enter(position, [function as u32, 0, 0]);
        thread.call(function, arguments, memory)?;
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
        let mut frame = Frame::new(code, function);
        for (slot, (mut argument, param)) in
            arguments.into_iter().zip(&code.function.params).enumerate()
        {
            let attributes = &code.parameter_attributes[slot];
            if let (Some(content), [original]) = (by_value_type(&param.attributes)?, &argument[..])
            {
                let is_on_stack = param.ty.address_space() == Some(layout.target.stack_space());
                if !is_on_stack && !attributes.is_by_reference && layout.target == Target::Amdgcn {
                    return not_modelled("`byval` outside the stack's address space");
                }
                let access = Access::plain(layout.size(&content)?);
                let alignment = attributes
                    .alignment
                    .map_or_else(|| layout.alignment(&content), Ok)?;
                let mut copy = variable(Some(access.size), alignment)?;
                // A kernel of AMDGCN finds its arguments in constant memory.
                if attributes.is_by_reference {
                    if depth > 0 {
                        return not_modelled("`byref` in a function that is no kernel");
                    }
                    copy.space = Space::Global;
                }
                let copy = frame.allocate(copy, memory);
                memory.copy((&copy, &access), (original, &access))?;
                // The copy is made before the function starts, so it breaks no promise about constant memory.
                if let (Some(history), Element::Pointer(copy)) = (&mut memory.history, &copy) {
                    history.forget(copy.allocation);
                }
                argument = vec![copy];
            }
            attributes.enforce(&mut argument, layout.scalar(&param.ty).ok(), memory)?;
            if let [Element::Pointer(pointer)] = &mut argument[..] {
                memory
                    .watches()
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
        let (memory, log) = shared.parts(self.position);
        variables
            .into_iter()
            .for_each(|variable| memory.free(variable));
        memory.watches().end(self.frames.len());
        let scalar = self.program.layout.scalar(&code.function.ret).ok();
        code.result_attributes
            .enforce(&mut result, scalar, memory)?;
        match self.frames.last_mut() {
            Some(caller) => caller.finish(caller.step()?.passed_on(result), memory, log),
            None => {
                self.result = result;
                Ok(())
            }
        }
    }

    /// Where it is, in an order in which no thread can get to a lower place but through a loop's back edge.
    fn place(&self) -> Result<Vec<u32>, NotModelled> {
        let mut place = Vec::new();
        for frame in &self.frames {
            place.extend(frame.code.place(frame.block)?);
            place.push(frame.next as u32);
        }
        Ok(place)
    }

    fn branch(&mut self, block: usize, shared: &mut Shared<'_>) -> Result<Option<Yield>, Stop> {
        if self.frames.len() == 1 {
            shared.entered[block] = true;
        }
        let (reconverges, Some(frame)) = (shared.reconverges, self.frames.last_mut()) else {
            return Ok(None);
        };
        let is_back_edge =
            reconverges && frame.code.place(block)? <= frame.code.place(frame.block)?;
        let (memory, log) = shared.parts(self.position);
        frame.jump(block, memory, log)?;
        if !is_back_edge {
            return Ok(None);
        }
        // The next round starts once the other lanes have finished this round, so it waits at the loop's end.
        let mut place = self.place()?;
        place.splice(place.len() - 2.., [u32::MAX]);
        Ok(Some(Yield::Collective(Meeting::Place(place))))
    }

    fn wait(
        &mut self,
        collective: Collective,
        members: Members,
        mut arguments: Vec<Elements>,
    ) -> Result<Yield, Stop> {
        let reason = match members {
            Members::Block => Yield::Barrier,
            Members::Active => Yield::Collective(Meeting::Place(self.place()?)),
            Members::Masked => {
                // `redux.sync` alone has its mask last.
                let mask =
                    arguments.remove(usize::from(matches!(collective, Collective::Reduce(_))));
                match mask.first().and_then(|mask| mask.bits()?.to_u64()) {
                    Some(mask) if mask >> self.position.lane() & 1 == 1 => {
                        Yield::Collective(Meeting::Mask(mask))
                    }
                    _ => {
                        return Err(Stop::Undefined(
                            "a collective whose mask lacks its own lane",
                        ));
                    }
                }
            }
        };
        self.waiting = Some((collective, arguments));
        Ok(reason)
    }

    fn run_instruction(
        &mut self,
        shared: &mut Shared<'_>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Yield>, Stop> {
        let (depth, position) = (self.frames.len(), self.position);
        let Some(frame) = self.frames.last_mut() else {
            return Ok(Some(Yield::Done));
        };
        let step = frame.step()?;
        shared.memory.enter(position, frame.site());
        let operands = step.operands.iter().map(|source| frame.get(source));
        let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
        let (steps, work) = step.cost(&operands);
        self.steps += steps;
        if self.steps > shared.thread_steps {
            return Err(Stop::OutOfSteps);
        }
        budget.spend(steps)?;
        shared.work += work;
        let mut arguments = Vec::new();
        if step.is_call() {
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
                return self.branch(block, shared);
            }
            Operation::Call(function) => {
                shared.memory.watches().watch_call(depth, &step.metadata);
                return self
                    .call(function, arguments, &mut shared.memory)
                    .map(|()| None);
            }
            Operation::Collective(collective, members) => {
                return self.wait(collective, members, arguments).map(Some);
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
            Operation::Position(query) => {
                let dimension = query
                    .dimension
                    .or_else(|| operands.first()?.first()?.bits()?.to_usize());
                let read = |dimension| Element::exact(position.read(query.coordinate, dimension));
                vec![dimension.map_or(Element::Any, read)]
            }
            Operation::Target(ref intrinsic) => {
                intrinsic.apply(step, &operands, position, &mut shared.memory)?
            }
            Operation::Assembly(ref assembly) => assembly.run(
                step,
                &operands,
                position,
                &mut shared.memory,
                &mut self.copies,
            )?,
            _ => step.execute(&operands, &mut shared.memory)?,
        };
        let (memory, log) = shared.parts(position);
        frame.finish(value, memory, log).map(|()| None)
    }

    fn current_step(&self) -> Result<&'a Step<'m>, NotModelled> {
        self.frames
            .last()
            .map_or_else(|| not_modelled("a thread that has ended"), Frame::step)
    }
}

impl<'a> Machine for Thread<'a, '_> {
    type Shared = Shared<'a>;

    fn start_block(shared: &mut Shared<'a>) {
        shared.memory.start_block();
    }

    fn step(
        &mut self,
        shared: &mut Shared<'a>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Yield>, Stop> {
        self.run_instruction(shared, budget).or_else(|stop| {
            let place = |frame: &Frame<'_, '_>| Place::new(frame.site(), self.position);
            shared.stopped_at = shared.stopped_at.or(self.frames.last().map(place));
            shared
                .leave_out(self.position, stop)
                .map(|()| Some(Yield::Done))
        })
    }

    fn meet(
        group: &mut [&mut Self],
        shared: &mut Shared<'a>,
        gathering: Gathering,
    ) -> Result<(), Stop> {
        // At a back edge there is nothing to do but go on.
        let Some(waiting) = group
            .iter_mut()
            .map(|thread| thread.waiting.take())
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let (collective, step) = (waiting[0].0, group[0].current_step()?);
        if !group.iter().all(|thread| {
            thread
                .current_step()
                .is_ok_and(|own| std::ptr::eq(own, step))
        }) {
            return Err(Stop::Undefined(
                "threads that wait for each other at different instructions",
            ));
        }
        match (&mut shared.memory.races, gathering) {
            (Some(races), Gathering::Barrier) => races.pass_barrier(),
            (Some(races), _) if collective == Collective::Synchronise => {
                races.pass_wave_barrier(group[0].position.wave())
            }
            _ => {}
        }
        let offers = group
            .iter()
            .zip(&waiting)
            .map(|(thread, (_, operands))| Offer {
                lane: thread.position.lane(),
                operands,
            });
        let bits = step.result_type.map_or(32, Scalar::bits);
        let count = shared.memory.layout.count(&step.inst.ty)?;
        let results = collective.results(&offers.collect::<Vec<_>>(), bits, count)?;
        for ((thread, result), (_, operands)) in group.iter_mut().zip(results).zip(&waiting) {
            let (memory, log) = shared.parts(thread.position);
            if collective == Collective::CopyToShared {
                memory.enter(
                    thread.position,
                    thread.frames.last().map(Frame::site).unwrap_or_default(),
                );
                copy_to_shared(operands, thread.position, memory)?;
            }
            thread
                .frames
                .last_mut()
                .map(|frame| frame.finish(result, memory, log))
                .transpose()?;
        }
        Ok(())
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
    fn is_call(&self) -> bool {
        matches!(self.inst.op, warpsmith_ir::Op::Call(_))
    }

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
        // A wide division is a loop over all bits, and at `-O0` each round takes hundreds of instructions.
        const WIDE_WORK: u64 = 128;
        let scalars = self.types.iter().chain([&self.result_type]).flatten();
        let words = scalars
            .map(|scalar| scalar.bits().div_ceil(64))
            .max()
            .unwrap_or(1);
        (
            1 + elements / ELEMENTS_PER_STEP,
            elements.max(1) * u64::from(words).pow(3) * if words > 1 { WIDE_WORK } else { 1 },
        )
    }
}
