//! Sends the launches of one function to a GPU, and weighs its results against the interpreter's.

use std::io::{Read, Write};

use warpsmith_ir::Function;

use super::connection::{Gpu, GpuError};
use super::launcher::Launcher;
use super::protocol::{ARENA_SIZE, Answer, Call, Request};
use crate::check::{
    Arena, Comparison, Demonstration, Difference, Hardware, Mismatch, Subject, Trial,
};
use crate::launch::Arguments;
use crate::layout::Space;
use crate::stop::{Stop, not_modelled};

/// The most device memory that one launch gets. A large index spreads a launch over far more.
const LARGEST_LAUNCH: u64 = 1 << 18;
/// What the place for a result is aligned to.
const RESULT_ALIGNMENT: u64 = 256;

/// What a GPU adds to the interpreter's word on one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GpuOutcome {
    /// Both are right on every launch.
    Right,
    /// Both are wrong on the same launch, so LLVM is at fault.
    Confirmed(Box<Mismatch>),
    /// The GPU is wrong where the interpreter is right, and only when the driver's assembler optimises.
    WrongAssembler(Box<Mismatch>),
    /// They differ in another way, which proves nothing about LLVM or the assembler.
    Disagreement(Box<Mismatch>),
    /// It was not run there.
    Skipped(Stop),
}

/// One launch, with the places of its buffers and of its result in the GPU's memory.
struct Placed {
    trial: Trial,
    buffers: Arena,
    result: u64,
}

/// One function's launches, ready to go to a GPU.
struct Batch<'s, 'a, 'm> {
    subject: &'s Subject<'a, 'm>,
    launcher: Launcher<'s>,
    launches: Vec<Placed>,
    /// The addresses that all of them take.
    span: std::ops::Range<u64>,
}

impl Comparison<'_> {
    /// Runs one of [`Comparison::functions`] on the interpreter and on `gpu`. After an error `gpu` is spent.
    pub fn run_on(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        function: &Function,
    ) -> Result<GpuOutcome, GpuError> {
        let outcome = self.with_subject(function, |subject| {
            let start = gpu.greeting.arena;
            let mut batch = Batch {
                subject,
                launcher: Launcher::new(self.executable, subject.interface)?,
                launches: Vec::new(),
                span: start..start,
            };
            for recipe in self.recipes(subject) {
                match subject.trial(recipe) {
                    Ok(trial) => batch.add(trial)?,
                    Err(stop @ (Stop::NotModelled(_) | Stop::Cancelled)) => return Err(stop),
                    Err(_) => {}
                }
            }
            if batch.launches.is_empty() {
                return not_modelled(
                    "a function without a launch on which a GPU's result is certain",
                );
            }
            match batch.judge(gpu, self.explains()) {
                Ok(outcome) => Ok(Ok(outcome)),
                Err(Trouble::Spent(error)) => Ok(Err(error)),
                Err(Trouble::Skipped(stop)) => Err(stop),
            }
        });
        outcome.unwrap_or_else(|stop| Ok(GpuOutcome::Skipped(stop)))
    }
}

impl Batch<'_, '_, '_> {
    /// Adds a launch, unless that would tell nothing or does not fit.
    fn add(&mut self, trial: Trial) -> Result<(), Stop> {
        // A fault would cost the worker.
        let Ok(observed) = &trial.observed else {
            return Ok(());
        };
        let launch = &trial.expected.launch;
        let is_own =
            matches!(launch.arguments, Arguments::PerThread(_)) || self.launcher.result_size() > 0;
        if is_own && launch.grid.block_size() > 1 {
            return not_modelled(
                "a launch on a GPU whose threads have their own arguments or results",
            );
        }
        // What a launch leaves in a variable would reach the launches after it.
        if trial.expected.stores_to_globals || !observed.variables.is_empty() {
            return not_modelled("a store to a module's variable on a GPU");
        }
        if trial
            .expected
            .launch
            .buffers
            .iter()
            .any(|buffer| buffer.space != Space::Global)
        {
            return not_modelled("a pointer on a GPU that is not to global memory");
        }
        let buffers = Arena::new(&trial.expected, self.span.end);
        let result = buffers.span.end.next_multiple_of(RESULT_ALIGNMENT);
        let end = result + self.launcher.result_size().max(1) as u64;
        let fits =
            end - self.span.end <= LARGEST_LAUNCH && end - self.span.start <= ARENA_SIZE as u64;
        // Where a GPU is free to differ, it can only confirm.
        if fits && (!trial.record.may_vary || self.subject.difference(&trial).is_some()) {
            self.span.end = end;
            self.launches.push(Placed {
                trial,
                buffers,
                result,
            });
        }
        Ok(())
    }

    fn judge(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        explains: bool,
    ) -> Result<GpuOutcome, Trouble> {
        let optimised = self.run(gpu, true)?;
        let interpreted = self
            .launches
            .iter()
            .map(|placed| self.subject.difference(&placed.trial));
        let pairs: Vec<_> = interpreted.zip(optimised).enumerate().collect();
        // One launch that shows LLVM's fault outweighs any others.
        let shared = pairs
            .iter()
            .find(|(_, (ours, theirs))| ours.is_some() && theirs.is_some());
        let differing = || {
            pairs
                .iter()
                .find(|(_, (ours, theirs))| ours.is_some() != theirs.is_some())
        };
        let Some((position, (ours, theirs))) = shared.or_else(differing).cloned() else {
            return Ok(GpuOutcome::Right);
        };
        let device = gpu.device().to_owned();
        let finds_culprit = explains && ours.is_some();
        let describe = |difference, hardware| {
            let mismatch =
                self.subject
                    .explain(&self.launches[position].trial, difference, finds_culprit)?;
            Ok::<_, Stop>(Box::new(Mismatch {
                hardware: Some(hardware),
                ..mismatch
            }))
        };
        Ok(match (ours, theirs) {
            (Some(ours), Some(Difference { actual, .. })) => {
                GpuOutcome::Confirmed(describe(ours, Hardware::Confirms { device, actual })?)
            }
            (Some(ours), None) => {
                GpuOutcome::Disagreement(describe(ours, Hardware::IsRight { device })?)
            }
            (None, Some(theirs)) if self.run(gpu, false)?[position].is_none() => {
                let mut mismatch = describe(theirs, Hardware::IsWrongIfOptimised { device })?;
                mismatch.demonstration = self.demonstration(&self.launches[position].trial);
                GpuOutcome::WrongAssembler(mismatch)
            }
            (None, Some(theirs)) => {
                GpuOutcome::Disagreement(describe(theirs, Hardware::IsWrongAlone { device })?)
            }
            (None, None) => GpuOutcome::Right,
        })
    }

    /// A launch of PTX by itself, for a program that has to find its pointers and move them to memory of its own.
    fn demonstration(&self, trial: &Trial) -> Option<Demonstration> {
        /// No number in a launch is likely to be near this.
        const BASE: u64 = 0x7e57_da7a_0000_0000;
        let hex = |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let (launch, buffers) = (&trial.expected.launch, Arena::new(&trial.expected, BASE));
        let result = buffers.span.end.next_multiple_of(RESULT_ALIGNMENT);
        let mut memory = buffers.bytes(&trial.expected);
        memory.resize(
            (result - BASE) as usize + self.launcher.result_size().max(1),
            0,
        );
        let given = launch.arguments_of(0).unwrap_or_default();
        let arguments = self.launcher.arguments(given, &buffers.addresses, result);
        let Launcher::Ptx(launcher) = &self.launcher else {
            return None;
        };
        let (ptx, kernel) = launcher.kernel();
        Some(Demonstration {
            ptx,
            kernel,
            blocks: launch.grid.blocks,
            threads: launch.grid.threads,
            dynamic_shared: self.launcher.dynamic_shared(),
            base: BASE,
            memory: hex(memory),
            arguments: arguments.into_iter().map(hex).collect(),
        })
    }

    /// Where the GPU is wrong on each launch.
    fn run(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        optimises: bool,
    ) -> Result<Vec<Option<Difference>>, Trouble> {
        let (code, kernel) = self.launcher.kernel();
        let position = |address: u64| (address - self.span.start) as usize;
        let mut request = Request {
            code,
            kernel,
            optimises,
            memory: Vec::new(),
            launches: Vec::new(),
            dynamic_shared: self.launcher.dynamic_shared(),
        };
        for Placed {
            trial,
            buffers,
            result,
        } in &self.launches
        {
            request.memory.resize(position(buffers.span.start), 0);
            request.memory.extend(buffers.bytes(&trial.expected));
            let launch = &trial.expected.launch;
            let given = launch.arguments_of(0).unwrap_or_default();
            request.launches.push(Call {
                blocks: launch.grid.blocks,
                threads: launch.grid.threads,
                arguments: self.launcher.arguments(given, &buffers.addresses, *result),
            });
        }
        request.memory.resize(position(self.span.end), 0);
        let memory = match gpu.ask(request)? {
            Answer::Memory(memory) if memory.len() == position(self.span.end) => memory,
            Answer::Memory(_) => {
                return Err(GpuError::Fault("its results are cut short".to_owned()).into());
            }
            Answer::Rejected(reason) => {
                return not_modelled::<_, Stop>(format!("code that the driver rejects ({reason})"))
                    .map_err(Trouble::from);
            }
            Answer::Fault(reason) => return Err(GpuError::Fault(reason).into()),
        };
        let difference = |Placed {
                              trial,
                              buffers,
                              result,
                          }: &Placed| {
            let result = self.launcher.result(&memory[position(*result)..]);
            let observed = buffers.observe(result, &memory[position(buffers.span.start)..]);
            Difference::find(&self.subject.interface.result, &trial.expected, &observed)
        };
        Ok(self.launches.iter().map(difference).collect())
    }
}

/// Why a GPU has no word on a function.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Trouble {
    Skipped(#[from] Stop),
    Spent(#[from] GpuError),
}
