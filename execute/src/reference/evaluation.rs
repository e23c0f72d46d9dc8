//! Evaluates one function on one launch.

use std::rc::Rc;

use itertools::Itertools;

use super::aliasing::History;
use super::allocation::Allocation;
use super::constants::Constants;
use super::memory::{Allocations, Memory};
use super::program::Program;
use super::races::{AtomicSites, Detector, Place};
use super::thread::{Shared, Thread};
use crate::budget::Budget;
use crate::interface::Interface;
use crate::launch::{Inputs, Launch, Order, Recipe, Style};
use crate::layout::{Scalar, Space};
use crate::position::Position;
use crate::schedule;
use crate::stop::{NotModelled, Stop};
use crate::value::{Element, Elements};

/// A thread that has arguments of its own is left out after this many steps, and a launch of blocks after this many.
const THREAD_STEPS: u64 = 4000;
const BLOCK_STEPS: u64 = 400_000;
const GIVEN_STEPS: u64 = 100_000_000;

/// A launch on which the function is defined, with what the function may return and leave in memory.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    /// How to make the launch again.
    pub(crate) recipe: Recipe,
    pub(crate) launch: Launch,
    /// For each thread of the last block that takes part, its index and its result.
    pub(crate) results: Vec<(u32, Elements)>,
    pub(crate) buffers: Vec<Rc<Allocation>>,
    /// Each global comes first, at its position in the module.
    allocations: Allocations,
    /// Whether the run has written any global, be it exported or not.
    pub(crate) stores_to_globals: bool,
    /// Roughly how many instructions a back end needs for the run.
    pub(crate) work: u64,
    /// Which blocks of the function were entered.
    pub(crate) entered: Vec<bool>,
    /// Each value that the watched thread computed, with the type of its elements.
    pub(crate) computed: Vec<(Scalar, Elements)>,
}

impl Expected {
    /// The allocation at an index, which for a global is the global's position.
    pub(crate) fn allocation(&self, index: usize) -> Option<&Allocation> {
        self.allocations[index].as_deref().ok()
    }
}

/// A run that ended early, or from which lanes were left out.
pub(crate) struct Skip {
    pub(crate) stop: Stop,
    /// Which blocks of the function the run had entered.
    pub(crate) entered: Vec<bool>,
    pub(crate) place: Option<Place>,
}

/// What became of a launch.
pub(crate) struct Evaluation {
    pub(crate) expected: Result<Expected, Stop>,
    pub(crate) skipped: Vec<Skip>,
    pub(crate) steps: u64,
}

/// Evaluates one function of a program.
pub(crate) struct Evaluator<'a, 'm> {
    program: &'a Program<'m>,
    interface: &'a Interface<'a>,
    inputs: Inputs<'a>,
    /// Its position in the module.
    function: usize,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a, 'm> Evaluator<'a, 'm> {
    pub(crate) fn new(
        program: &'a Program<'m>,
        interface: &'a Interface<'a>,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Result<Self, NotModelled> {
        let mut functions = program.module.functions.iter();
        let function = functions.position(|function| function.name == interface.function.name);
        let constants = Constants::new(program.module, &program.layout);
        let operands = interface.function.insts().flat_map(|inst| inst.arguments());
        let mentioned = operands.flat_map(|operand| constants.numbers(operand));
        Ok(Self {
            program,
            interface,
            inputs: Inputs::new(interface, mentioned.unique().collect()),
            function: function.ok_or_else(|| NotModelled::new("a function of another module"))?,
            is_cancelled,
        })
    }

    /// `watched` is the block and the thread whose values a report needs.
    ///
    /// A run is repeated without the lanes on whose arguments the function is undefined, and once more if threads turn
    /// out to contend for an atomic variable.
    pub(crate) fn evaluate(&self, mut recipe: Recipe, watched: Option<(u32, u32)>) -> Evaluation {
        let (mut skipped, mut steps, mut contended) = (Vec::new(), 0, None);
        let expected = loop {
            let limit = match &recipe.style {
                Style::Single => THREAD_STEPS,
                Style::Lanes(lanes) => 2 * THREAD_STEPS * lanes.len() as u64,
                Style::Blocks if self.interface.given == self.interface.given.kernel_alone() => {
                    BLOCK_STEPS
                }
                // The user has asked for this much work, and the time limit ends it.
                Style::Blocks => GIVEN_STEPS,
            };
            let mut shared = match self.prepare(&recipe, watched, contended.clone()) {
                Ok(shared) => shared,
                Err(reason) => {
                    skipped.push(Skip {
                        stop: reason.clone().into(),
                        entered: Vec::new(),
                        place: None,
                    });
                    break Err(reason.into());
                }
            };
            let budget = &mut Budget::new(limit, self.is_cancelled);
            let start = |shared: &mut Shared<'_>, position| self.start(shared, position);
            let threads = schedule::run(recipe.grid, Order::Ascending, &mut shared, budget, start);
            steps += budget.spent();
            let left_out = shared.left_out.take().unwrap_or_default();
            let atomics = shared
                .memory
                .races
                .take()
                .map(|races| races.atomics)
                .unwrap_or_default();
            let is_contended =
                contended.is_none() && atomics.values().any(|updates| updates.is_contended);
            let stop = match (threads, left_out.first()) {
                (Err(stop), _) => stop,
                (Ok(_), Some((_, stop))) => stop.clone(),
                (Ok(_), None) if is_contended => {
                    contended = Some(atomics);
                    continue;
                }
                (Ok(threads), None) => break self.conclude(&recipe, shared, threads),
            };
            skipped.push(Skip {
                stop: stop.clone(),
                entered: shared.entered,
                place: shared.stopped_at,
            });
            match &mut recipe.style {
                Style::Lanes(lanes)
                    if (1..lanes.len()).contains(&left_out.len()) && stop.is_the_programs() =>
                {
                    lanes.retain(|lane| left_out.iter().all(|(other, _)| other != lane));
                    contended = None;
                }
                _ => break Err(stop),
            }
        };
        Evaluation {
            expected,
            skipped,
            steps,
        }
    }

    fn prepare<'r>(
        &'r self,
        recipe: &'r Recipe,
        watched: Option<(u32, u32)>,
        contended: Option<AtomicSites>,
    ) -> Result<Shared<'r>, NotModelled> {
        let Program {
            module,
            layout,
            globals,
            ..
        } = self.program;
        let mut memory = Memory::new(module, layout, globals.clone(), &self.inputs, recipe)?;
        if let Some(bytes) = self.interface.given.shared {
            let variables = module.globals.iter().zip(&mut memory.allocations);
            for (_, variable) in variables.filter(|(global, _)| global.value.is_none()) {
                if let Ok(variable) = variable {
                    Rc::make_mut(variable).bounds.end = bytes.into();
                }
            }
        }
        memory.history = self.program.has_alias_metadata.then(History::default);
        memory.races = (memory.launch.thread_count() > 1).then(Detector::default);
        memory.contended = contended.unwrap_or_default();
        let mut entered = vec![false; self.interface.function.blocks.len()];
        entered[0] = true;
        Ok(Shared {
            memory,
            work: 0,
            watched,
            computed: Vec::new(),
            entered,
            left_out: (matches!(recipe.style, Style::Lanes(_)) && recipe.preset.is_none())
                .then(Vec::new),
            stopped_at: None,
            thread_steps: if recipe.style == Style::Blocks {
                u64::MAX
            } else {
                THREAD_STEPS
            },
            reconverges: self.interface.demands.has_collectives
                && layout.target == warpsmith_ir::Target::Amdgcn,
        })
    }

    fn conclude(
        &self,
        recipe: &Recipe,
        shared: Shared<'_>,
        threads: Vec<Thread<'_, '_>>,
    ) -> Result<Expected, Stop> {
        let Shared {
            memory,
            work,
            computed,
            entered,
            ..
        } = shared;
        let buffers = memory
            .buffers
            .iter()
            .map(|index| memory.allocations[*index].clone());
        let mut variables = memory
            .allocations
            .iter()
            .take(self.program.globals.len())
            .flatten();
        Ok(Expected {
            recipe: recipe.clone(),
            stores_to_globals: variables.any(|variable| variable.stored.written().next().is_some()),
            results: threads
                .into_iter()
                .map(|thread| (thread.position.thread, thread.result))
                .collect(),
            buffers: buffers.collect::<Result<_, _>>()?,
            launch: memory.launch,
            allocations: memory.allocations,
            work,
            entered,
            computed,
        })
    }

    fn start(
        &self,
        shared: &mut Shared<'_>,
        position: Position,
    ) -> Result<Option<Thread<'a, 'm>>, Stop> {
        let (layout, memory) = (&self.program.layout, &mut shared.memory);
        let Some(given) = memory.launch.arguments_of(position.thread) else {
            return Ok(None);
        };
        let elements = |inputs: &Vec<_>| inputs.iter().map(|input| memory.element(input)).collect();
        let mut arguments: Vec<Elements> = given.iter().map(elements).collect();
        for (argument, parameter) in arguments.iter_mut().zip(&self.interface.parameters) {
            if parameter.is_by_value {
                let size = layout.size(&parameter.ty)?;
                let mut original = Allocation::new(size, 1, Space::Local);
                original.store(0, size, &layout.fields(&parameter.ty)?, argument);
                *argument = vec![Element::Pointer(memory.add(original))];
            }
        }
        match Thread::new(self.program, position, self.function, arguments, memory) {
            Ok(thread) => Ok(Some(thread)),
            Err(stop) => shared.leave_out(position, stop).map(|()| None),
        }
    }
}
