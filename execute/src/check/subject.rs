//! Runs one function on one launch, first on the reference and then as emitted code.

use std::sync::Arc;

use warpsmith_ir::{Global, Text};

use super::difference::Difference;
use super::observed::{Observed, Region};
use super::optimised;
use crate::budget::Budget;
use crate::interface::Interface;
use crate::isa::{Device, Entry, Executable, Record};
use crate::launch::Recipe;
use crate::layout::Space;
use crate::memory::{Address, Memory};
use crate::reference::{Evaluator, Expected, Program};
use crate::stop::{NotModelled, Stop, not_modelled};

/// Emitted code never ends if it takes this many times the reference's work, and at least so many steps.
const ENDLESS_FACTOR: u64 = 1000;
const LEAST_ENDLESS_STEPS: u64 = 100_000;
/// A run of many threads is given up long before that, and then shows an endless loop only by a lower factor.
const MOST_STEPS: u64 = 20_000_000;
const LEAST_FACTOR: u64 = 100;

/// Whether another module could use a function or a global with these flags. The compiler may change the others.
pub(super) fn is_exported(flags: &[Text]) -> bool {
    let is_hidden = |flag: &Text| {
        matches!(
            &**flag,
            "internal" | "private" | "available_externally" | "appending"
        )
    };
    !flags.iter().any(is_hidden)
}

/// The address of an exported global in the emitted code.
pub(super) fn address_of(global: &Global, executable: &Executable) -> Result<Address, NotModelled> {
    executable.variable(global.name.trim_matches('"'))
}

pub(super) fn region(memory: &Memory, origin: Address) -> Option<Region> {
    Some(Region {
        address: origin.converted(Space::Generic, memory.pointer_bits).bits,
        bytes: Arc::clone(memory.content(origin)?),
    })
}

/// One launch on which the function is defined, with what both sides make of it.
pub(crate) struct Trial {
    pub(crate) expected: Expected,
    /// What the emitted code left, or the fault or endless run that took the place of its return.
    pub(crate) observed: Result<Observed, Stop>,
    pub(crate) record: Record,
}

/// What a compiler has made of a function.
pub(super) enum Compiled<'a, 'm> {
    Emitted(Entry<'a>),
    Optimised(Evaluator<'a, 'm>),
}

/// One function, as IR and as emitted code.
pub(crate) struct Subject<'a, 'm> {
    pub(super) program: &'a Program<'m>,
    pub(crate) interface: &'a Interface<'a>,
    pub(super) evaluator: Evaluator<'a, 'm>,
    executable: &'a Executable,
    compiled: Compiled<'a, 'm>,
    /// The exported globals that a launch can write, each with its position in the module.
    variables: Vec<(usize, Address)>,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a, 'm> Subject<'a, 'm> {
    pub(super) fn new(
        program: &'a Program<'m>,
        interface: &'a Interface<'a>,
        executable: &'a Executable,
        compiled: Compiled<'a, 'm>,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Result<Self, NotModelled> {
        let globals = program.module.globals.iter().enumerate();
        let variables = globals
            .filter(|(_, global)| is_exported(&global.flags))
            .filter_map(|(position, global)| Some((position, address_of(global, executable).ok()?)))
            .filter(|(_, address)| address.space == Space::Global);
        Ok(Self {
            program,
            interface,
            evaluator: Evaluator::new(program, interface, is_cancelled)?,
            executable,
            compiled,
            variables: variables.collect(),
            is_cancelled,
        })
    }

    pub(super) fn is_optimised(&self) -> bool {
        matches!(self.compiled, Compiled::Optimised(_))
    }

    /// The error is why the launch proves nothing.
    pub(crate) fn trial(&self, recipe: Recipe) -> Result<Trial, Stop> {
        self.run(
            self.evaluator.evaluate(recipe, None).expected?,
            Record::default(),
        )
    }

    /// Runs the emitted code on a launch that the reference has ended well.
    pub(super) fn run(&self, mut expected: Expected, record: Record) -> Result<Trial, Stop> {
        let mut device = Device {
            memory: self.executable.memory().clone(),
            record,
        };
        let observed = match &self.compiled {
            Compiled::Emitted(entry) => self.observe(entry, &expected, &mut device),
            Compiled::Optimised(evaluator) => optimised::observe(evaluator, &mut expected),
        };
        match observed {
            Err(stop @ (Stop::NotModelled(_) | Stop::Cancelled)) => Err(stop),
            observed => Ok(Trial {
                expected,
                observed,
                record: device.record,
            }),
        }
    }

    fn observe(
        &self,
        entry: &Entry<'_>,
        expected: &Expected,
        device: &mut Device,
    ) -> Result<Observed, Stop> {
        let (launch, memory) = (&expected.launch, &mut device.memory);
        let origins = launch.buffers.iter().map(|buffer| {
            memory.allocate_buffer(
                buffer.space,
                buffer.reach(memory.pointer_bits),
                buffer.alignment,
            )
        });
        let origins = origins.collect::<Result<Vec<_>, _>>()?;
        let addresses: Vec<u64> = origins.iter().map(|origin| origin.bits).collect();
        for (buffer, origin) in launch.buffers.iter().zip(&origins) {
            memory.initialise(*origin, buffer.bytes(&addresses));
        }
        let steps = expected.work.saturating_mul(ENDLESS_FACTOR).clamp(
            LEAST_ENDLESS_STEPS,
            MOST_STEPS.max(expected.work.saturating_mul(10)),
        );
        let budget = &mut Budget::new(steps, self.is_cancelled);
        let results = match entry.run(launch, &addresses, device, budget) {
            Err(Stop::OutOfSteps) if steps / LEAST_FACTOR < expected.work => {
                return not_modelled("a run this long");
            }
            other => other?,
        };
        let written = |&(global, origin): &(usize, Address)| {
            let region = region(&device.memory, origin)?;
            let is_unchanged =
                Arc::ptr_eq(&region.bytes, self.executable.memory().content(origin)?);
            let is_stored_to = expected
                .allocation(global)?
                .stored
                .written()
                .next()
                .is_some();
            (is_stored_to || !is_unchanged).then_some((global, region))
        };
        Ok(Observed {
            results,
            buffers: origins
                .iter()
                .filter_map(|origin| region(&device.memory, *origin))
                .collect(),
            variables: self.variables.iter().filter_map(written).collect(),
        })
    }

    pub(crate) fn difference(&self, trial: &Trial) -> Option<Difference> {
        let result = &self.interface.result;
        match &trial.observed {
            Ok(observed) => Difference::find(result, &trial.expected, observed),
            Err(stop) => Some(Difference::of_ending(result, &trial.expected, stop)),
        }
    }
}
