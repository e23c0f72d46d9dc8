//! Evaluates one function on one launch.

use std::rc::Rc;

use itertools::Itertools;

use super::aliasing::History;
use super::allocation::Allocation;
use super::constants::Constants;
use super::memory::{Allocations, Memory};
use super::program::Program;
use super::thread::{Shared, Thread};
use crate::budget::Budget;
use crate::interface::Interface;
use crate::launch::{Inputs, Launch, Position, Recipe};
use crate::layout::{Scalar, Space};
use crate::schedule;
use crate::stop::{NotModelled, Stop};
use crate::value::{Element, Elements};

/// A launch on which the function is defined, with what the function may return and leave in memory.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub(crate) launch: Launch,
    pub(crate) result: Elements,
    pub(crate) buffers: Vec<Rc<Allocation>>,
    /// Each global comes first, at its position in the module.
    allocations: Allocations,
    /// Whether the run has written any global, be it exported or not.
    pub(crate) stores_to_globals: bool,
    /// Roughly how many instructions a back end needs for the run.
    pub(crate) work: u64,
    /// Each value that the run computed, with the type of its elements, if that was asked for.
    pub(crate) computed: Vec<(Scalar, Elements)>,
}

impl Expected {
    /// The allocation at an index, which for a global is the global's position.
    pub(crate) fn allocation(&self, index: usize) -> Option<&Allocation> {
        self.allocations[index].as_deref().ok()
    }
}

/// Evaluates one function of a program.
pub(crate) struct Evaluator<'a, 'm> {
    program: &'a Program<'m>,
    interface: &'a Interface<'a>,
    inputs: Inputs<'a>,
    /// Its position in the module.
    function: usize,
}

impl<'a, 'm> Evaluator<'a, 'm> {
    pub(crate) fn new(
        program: &'a Program<'m>,
        interface: &'a Interface<'a>,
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
        })
    }

    /// Also returns which blocks of the function were entered, however the run ended.
    pub(crate) fn evaluate(
        &self,
        recipe: &Recipe,
        budget: &mut Budget<'_>,
        keeps_values: bool,
    ) -> (Result<Expected, Stop>, Vec<bool>) {
        let Program {
            layout, globals, ..
        } = self.program;
        let mut entered = vec![false; self.interface.function.blocks.len()];
        entered[0] = true;
        let mut memory = match Memory::new(layout, globals.clone(), &self.inputs, recipe) {
            Ok(memory) => memory,
            Err(reason) => return (Err(reason.into()), entered),
        };
        memory.history = self.program.has_alias_metadata.then(History::default);
        let grid = memory.launch.grid;
        let mut shared = Shared {
            memory,
            work: 0,
            computed: keeps_values.then(Vec::new),
            entered,
        };
        let threads = schedule::run(
            grid,
            &mut shared,
            budget,
            |shared: &mut Shared<'_>, position| self.start(&mut shared.memory, position),
        );
        let Shared {
            memory,
            work,
            computed,
            entered,
        } = shared;
        let expected = threads.and_then(|mut threads| {
            let buffers = memory
                .buffers
                .iter()
                .map(|index| memory.allocations[*index].clone());
            let mut variables = memory.allocations.iter().take(globals.len()).flatten();
            Ok(Expected {
                stores_to_globals: variables
                    .any(|variable| variable.stored.written().next().is_some()),
                result: threads.swap_remove(0).result,
                buffers: buffers.collect::<Result<_, _>>()?,
                launch: memory.launch,
                allocations: memory.allocations,
                work,
                computed: computed.unwrap_or_default(),
            })
        });
        (expected, entered)
    }

    fn start(&self, memory: &mut Memory<'_>, position: Position) -> Result<Thread<'a, 'm>, Stop> {
        let layout = &self.program.layout;
        let mut arguments = Vec::new();
        for (index, parameter) in self.interface.parameters.iter().enumerate() {
            let inputs = memory.launch.arguments[index].iter();
            let elements: Elements = inputs.map(|input| memory.element(input)).collect();
            if !parameter.is_by_value {
                arguments.push(elements);
                continue;
            }
            let size = layout.size(&parameter.ty)?;
            let mut original = Allocation::new(size, 1, Space::Local);
            original.store(0, size, &layout.fields(&parameter.ty)?, &elements);
            arguments.push(vec![Element::Pointer(memory.add(original))]);
        }
        Thread::new(self.program, position, self.function, arguments, memory)
    }
}
