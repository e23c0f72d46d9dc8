//! Runs what a compiler has emitted, and makes a failure of a wrong result.

use std::fmt::Write as _;

use warpsmith_driver::{Invocation, Kind, Run, Runner, Signature, Verdict, backend};
use warpsmith_execute::{
    Comparison, Executable, Gpu, GpuError, GpuOutcome, Mismatch, Outcome, Settings,
};
use warpsmith_ir::{Function, Module, Target};

/// What Triton's LLVM is told, though no flag says so.
const TRITON_OPTIONS: &[&str] = &["-enable-no-nans-fp-math"];

/// How to run emitted code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    inputs: usize,
    on_gpu: bool,
}

/// What came of running the functions of one module.
#[derive(Clone, Debug, Default)]
pub struct Executed {
    /// How many are right on every input that proves anything.
    pub right: usize,
    /// Those that are wrong.
    pub wrong: Vec<Mismatch>,
    /// Those that no input proves anything about, each with the reason.
    pub undefined: Vec<(String, String)>,
    /// Those that were skipped, each with what has no model.
    pub not_modelled: Vec<(String, String)>,
    /// How many a GPU ran as the interpreter did.
    pub agreements: usize,
    /// Where a GPU differs from the interpreter, without proving a fault.
    pub disagreements: Vec<String>,
}

impl Execution {
    /// For the many functions of a campaign, most of which are right.
    pub const QUICK: Self = Self {
        inputs: 32,
        on_gpu: false,
    };
    /// For one input and its reduction. A smaller program gets other inputs, and must still show its fault.
    pub const THOROUGH: Self = Self {
        inputs: 256,
        on_gpu: false,
    };

    /// The same, and on a GPU as well if `runner` has one.
    #[must_use]
    pub fn with_gpu_of(self, runner: &Runner) -> Self {
        Self {
            on_gpu: runner.has_gpu(),
            ..self
        }
    }

    /// What it takes to see a failure again, if that is wrong code.
    pub(crate) fn seeing(signature: &Signature) -> Option<Self> {
        (signature.kind == Kind::WrongCode).then(|| Self {
            on_gpu: signature.blames_assembler(),
            ..Self::THOROUGH
        })
    }

    /// Whether there is a runner for a target's code.
    pub fn supports(target: Target) -> bool {
        Executable::TARGETS.contains(&target)
    }

    /// What to say of a target that has no runner.
    pub fn no_runner(target: Target) -> String {
        format!(
            "there is no runner for {} code yet, so wrong code is not looked for there",
            backend(target).label
        )
    }

    /// The invocation whose output can be run.
    pub(crate) fn prepare(invocation: &Invocation, target: Target) -> Invocation {
        let object = if target == Target::Spirv {
            invocation.emitting_object()
        } else {
            None
        };
        object.unwrap_or_else(|| invocation.clone())
    }

    /// Runs the output of a `run` that has passed, which `invocation` made from `ir`. If a function is wrong, the
    /// run becomes a failure in that function.
    pub fn judge(
        self,
        runner: &Runner,
        invocation: &Invocation,
        target: Target,
        ir: &str,
        run: &mut Run,
    ) -> Executed {
        let mut executed = Executed::default();
        let executable = if Self::supports(target) {
            Executable::parse(target, &run.output).map_err(|reason| reason.to_string())
        } else {
            Err(Self::no_runner(target))
        };
        match (Module::parse(ir), executable) {
            (Ok(module), Ok(executable)) => {
                let implied = if invocation.is_triton() {
                    TRITON_OPTIONS
                } else {
                    &[]
                };
                let settings = Settings::with_inputs(self.inputs)
                    .allowing(invocation.args())
                    .allowing(implied);
                let on_gpu = self.on_gpu && target == Target::Nvptx;
                executed.run_all(
                    runner,
                    &Comparison::new(&module, &executable, settings),
                    on_gpu,
                );
            }
            (Ok(module), Err(reason)) => {
                let skipped = module
                    .definitions()
                    .map(|function| (function.name.to_string(), reason.clone()));
                executed.not_modelled.extend(skipped);
            }
            (Err(error), _) => executed
                .not_modelled
                .push((String::new(), error.to_string())),
        }
        if let Some(mismatch) = executed.wrong.first() {
            run.verdict = Verdict::Failed(Signature::wrong_code(mismatch.blames_assembler()));
            run.function = Some(mismatch.function.clone());
            _ = write!(run.log, "{mismatch}");
        } else if runner.is_stopped() {
            run.verdict = Verdict::Inconclusive("stopped".to_owned());
        }
        executed
    }

    /// Why finding nothing wrong does not show that the code is right, if so.
    pub(crate) fn doubt(self, executed: &Executed) -> Option<String> {
        match executed.not_modelled.first() {
            Some((_, reason)) => Some(reason.clone()),
            None if executed.right == 0 => Some("no input shows what it should do".to_owned()),
            None if self.on_gpu && executed.agreements == 0 => {
                Some("only a run on a GPU, with --gpu, can show this".to_owned())
            }
            None => None,
        }
    }
}

impl Executed {
    fn run_all(&mut self, runner: &Runner, comparison: &Comparison<'_>, on_gpu: bool) {
        let functions = comparison.functions().take_while(|_| !runner.is_stopped());
        let outcomes: Vec<_> = functions
            .map(|function| (function, comparison.run(function)))
            .collect();
        // A module with a wrong function is compiled again without it, and the others get their turn on the GPU then.
        let has_wrong = outcomes
            .iter()
            .any(|(_, outcome)| matches!(outcome, Outcome::Wrong(_)));
        for (function, mut outcome) in outcomes {
            let is_decisive = matches!(
                (&outcome, has_wrong),
                (Outcome::Wrong(_), _) | (Outcome::Right { .. }, false)
            );
            if on_gpu && is_decisive && runner.has_gpu() && !runner.is_stopped() {
                outcome = self.second_opinion(runner, comparison, function, outcome);
            }
            self.add(function, outcome);
        }
    }

    fn add(&mut self, function: &Function, outcome: Outcome) {
        let name = function.name.to_string();
        match outcome {
            Outcome::Wrong(mismatch) => self.wrong.push(*mismatch),
            Outcome::Undefined(reason) => self.undefined.push((name, reason.to_owned())),
            Outcome::NotModelled(reason) => self.not_modelled.push((name, reason.to_string())),
            _ => self.right += 1,
        }
    }

    /// The interpreter's outcome, as a GPU confirms or corrects it.
    fn second_opinion(
        &mut self,
        runner: &Runner,
        comparison: &Comparison<'_>,
        function: &Function,
        outcome: Outcome,
    ) -> Outcome {
        match (
            runner
                .with_gpu_worker(|worker| comparison.run_on(&mut Gpu::connect(worker)?, function)),
            outcome,
        ) {
            (Ok(GpuOutcome::Right), outcome @ Outcome::Right { .. }) => {
                self.agreements += 1;
                outcome
            }
            (Ok(GpuOutcome::Confirmed(mismatch)), _) => {
                self.agreements += 1;
                Outcome::Wrong(mismatch)
            }
            (Ok(GpuOutcome::WrongAssembler(mismatch)), _) => Outcome::Wrong(mismatch),
            (Ok(GpuOutcome::Disagreement(mismatch)), outcome) => {
                tracing::info!("the GPU and the interpreter differ on\n{function}{mismatch}");
                self.disagreements.push(mismatch.to_string());
                if let Outcome::Wrong(_) = outcome {
                    Outcome::Wrong(mismatch)
                } else {
                    outcome
                }
            }
            (Err(error), outcome) => {
                tracing::info!("{error} on\n{function}");
                self.disagreements.push(error.to_string());
                outcome
            }
            (Ok(other), outcome) => {
                tracing::debug!("not on the GPU: {other:?}");
                outcome
            }
        }
    }
}

/// The GPU that `runner`'s workers find, by its name and its driver's version.
pub fn find_gpu(runner: &Runner) -> Result<String, GpuError> {
    runner.with_gpu_worker(|worker| Ok(Gpu::connect(worker)?.device().to_owned()))
}
