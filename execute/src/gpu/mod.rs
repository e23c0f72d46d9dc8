//! Runs PTX on a real GPU, to confirm what the interpreter says and to catch NVIDIA's assembler out.

mod connection;
mod cuda;
mod protocol;
#[cfg(test)]
mod tests;

use std::io::{Read, Write};

use warpsmith_ir::Function;

pub use self::connection::{Gpu, GpuError, serve};
use self::protocol::{ARENA_SIZE, Answer, Request};
use crate::compare::{Comparison, Trial};
use crate::executable::Code;
use crate::interface::{BUFFER_SIZE, Interface, Observed};
use crate::mismatch::{Difference, Hardware, Mismatch};
use crate::ptx::Launcher;
use crate::stop::{NotModelled, Stop, not_modelled};

/// What a GPU adds to the interpreter's word on one function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuOutcome {
    /// Both are right on every input.
    Right,
    /// Both are wrong on the same input, so LLVM is at fault.
    Confirmed(Box<Mismatch>),
    /// The GPU is wrong where the interpreter is right, and only when the driver's assembler optimises.
    WrongAssembler(Box<Mismatch>),
    /// They differ in another way, which proves nothing about LLVM or the assembler.
    Disagreement(Box<Mismatch>),
    /// It was not run there.
    Skipped(NotModelled),
}

/// One function's inputs, ready to go to a GPU.
struct Batch<'a> {
    interface: &'a Interface<'a>,
    launcher: Launcher<'a>,
    trials: Vec<Trial>,
}

impl Comparison<'_> {
    /// Runs one of [`Comparison::functions`] on the interpreter and on `gpu`. After an error `gpu` is spent.
    pub fn run_on(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        function: &Function,
    ) -> Result<GpuOutcome, GpuError> {
        let interface = match self.interface(function) {
            Ok(interface) => interface,
            Err(reason) => return Ok(GpuOutcome::Skipped(reason)),
        };
        match self.batch(&interface) {
            Ok(batch) => Ok(self.judge(gpu, &batch)?.unwrap_or_else(GpuOutcome::Skipped)),
            Err(reason) => Ok(GpuOutcome::Skipped(reason)),
        }
    }

    fn batch<'a>(&'a self, interface: &'a Interface<'a>) -> Result<Batch<'a>, NotModelled> {
        let Code::Ptx(module) = &self.executable.0 else {
            return not_modelled("running SPIR-V on a GPU");
        };
        let launcher = Launcher::new(module, interface)?;
        // A fault would cost the worker, and where a device is free to differ it can only confirm.
        let is_worth_launching = |trial: &Trial| {
            trial.observed.is_ok()
                && (!trial.record.may_vary || trial.difference(interface).is_some())
        };
        let mut trials = Vec::new();
        for trial in self.trials(interface)? {
            match trial {
                // What a launch leaves in a variable would reach the launches after it.
                Ok(trial) if trial.record.writes_variables => {
                    return not_modelled("a store to a module's variable on a GPU");
                }
                Ok(trial) if is_worth_launching(&trial) => trials.push(trial),
                Ok(_) | Err(Stop::Undefined(_)) => {}
                Err(Stop::NotModelled(reason)) => return Err(reason),
            }
        }
        let Some(first) = trials.first() else {
            return not_modelled("a function without an input on which a GPU's result is certain");
        };
        trials.truncate(ARENA_SIZE / stride(&launcher, first));
        Ok(Batch {
            interface,
            launcher,
            trials,
        })
    }

    fn judge(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        batch: &Batch<'_>,
    ) -> Result<Result<GpuOutcome, NotModelled>, GpuError> {
        let optimised = match batch.run(gpu, true)? {
            Ok(differences) => differences,
            Err(reason) => return Ok(Err(reason)),
        };
        let device = gpu.device().to_owned();
        let describe = |position: usize, difference: &Difference, hardware: Hardware| {
            let mismatch = self.describe(
                batch.interface,
                &batch.trials[position].input,
                difference.clone(),
            )?;
            Ok(Box::new(Mismatch {
                hardware: Some(hardware),
                ..mismatch
            }))
        };
        let interpreted = batch
            .trials
            .iter()
            .map(|trial| trial.difference(batch.interface));
        let pairs: Vec<_> = interpreted.zip(optimised).enumerate().collect();
        // One input that shows LLVM's fault outweighs any others.
        let shared = pairs
            .iter()
            .find(|(_, (ours, theirs))| ours.is_some() && theirs.is_some());
        Ok(
            match shared.or_else(|| pairs.iter().find(|(_, (ours, theirs))| ours != theirs)) {
                Some((position, (Some(ours), Some(theirs)))) => describe(
                    *position,
                    ours,
                    Hardware::Confirms {
                        device,
                        actual: theirs.actual.clone(),
                    },
                )
                .map(GpuOutcome::Confirmed),
                Some((position, (Some(ours), None))) => {
                    describe(*position, ours, Hardware::IsRight { device })
                        .map(GpuOutcome::Disagreement)
                }
                Some((position, (None, Some(theirs)))) => {
                    if batch
                        .run(gpu, false)?
                        .is_ok_and(|plain| plain[*position].is_none())
                    {
                        describe(*position, theirs, Hardware::IsWrongIfOptimised { device })
                            .map(GpuOutcome::WrongAssembler)
                    } else {
                        describe(*position, theirs, Hardware::IsWrongAlone { device })
                            .map(GpuOutcome::Disagreement)
                    }
                }
                _ => Ok(GpuOutcome::Right),
            },
        )
    }
}

/// The bytes of the arena that one launch has: its buffers, then its result.
fn stride(launcher: &Launcher<'_>, trial: &Trial) -> usize {
    (trial.input.buffers.len() * BUFFER_SIZE + launcher.result_size().max(1))
        .next_multiple_of(BUFFER_SIZE)
}

impl Batch<'_> {
    /// Where the GPU is wrong on each input, unless its driver rejects the PTX.
    fn run(
        &self,
        gpu: &mut Gpu<impl Read + Write>,
        optimises: bool,
    ) -> Result<Result<Vec<Option<Difference>>, NotModelled>, GpuError> {
        let (ptx, kernel) = self.launcher.kernel();
        let mut request = Request {
            ptx,
            kernel,
            optimises,
            memory: Vec::new(),
            launches: Vec::new(),
        };
        for trial in &self.trials {
            let start = request.memory.len();
            let address =
                |slot: usize| u128::from(gpu.greeting.arena) + (start + slot * BUFFER_SIZE) as u128;
            let buffers: Vec<u128> = (0..trial.input.buffers.len()).map(address).collect();
            request.launches.push(self.launcher.arguments(
                &trial.input,
                &buffers,
                address(buffers.len()),
            ));
            request.memory.extend(trial.input.buffers.concat());
            request
                .memory
                .resize(start + stride(&self.launcher, trial), 0);
        }
        let size = request.memory.len();
        let memory = match gpu.ask(request)? {
            Answer::Memory(memory) if memory.len() == size => memory,
            Answer::Memory(_) => {
                return Err(GpuError::Fault("its results are cut short".to_owned()));
            }
            Answer::Rejected(reason) => {
                return Ok(not_modelled(format!(
                    "PTX that the driver rejects ({reason})"
                )));
            }
            Answer::Fault(reason) => return Err(GpuError::Fault(reason)),
        };
        let difference = |(trial, own): (&Trial, &[u8])| {
            let (buffers, result) = own.split_at(trial.input.buffers.len() * BUFFER_SIZE);
            let observed = Observed {
                result: self.launcher.result(result),
                buffers: buffers.chunks(BUFFER_SIZE).map(<[u8]>::to_vec).collect(),
            };
            Difference::find(self.interface, &trial.expected, &observed)
        };
        Ok(Ok(self
            .trials
            .iter()
            .zip(memory.chunks(memory.len() / self.trials.len()))
            .map(difference)
            .collect()))
    }
}
