//! Runs what a compiler has emitted, and makes a failure of a wrong result.

use std::fmt::Write as _;
use std::time::Instant;

use warpsmith_driver::{Invocation, Kind, Run, Runner, Signature, Verdict, backend};
use warpsmith_execute::{
    Comparison, Executable, Gpu, GpuError, GpuOutcome, Mismatch, Outcome, Report, Settings,
};
use warpsmith_ir::{Function, Module, Target};

/// What Triton's LLVM is told, though no flag says so.
const TRITON_OPTIONS: &[&str] = &["-enable-no-nans-fp-math"];

/// How to run emitted code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    launches: usize,
    /// Whether the first content of each global is checked too, and not only what functions load from it.
    checks_initialisers: bool,
    explains: bool,
    on_gpu: bool,
}

/// What came of running one function, or of checking the initialiser of one global.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FunctionRun {
    /// Its name, without the `@`. It is empty if the module could not be read.
    pub function: String,
    /// The most threads in one launch.
    pub threads: u32,
    /// How many launches ran.
    pub launches: usize,
    /// How many results were compared with a value or a bound.
    pub values: usize,
    /// Why it was not checked or, if there are `values`, why a part of it was not.
    pub skipped: Option<String>,
    /// Whether the reason is something that has no model, and not the function's own behaviour.
    #[serde(skip)]
    pub lacks_model: bool,
}

/// What came of running the functions of one module.
#[derive(Clone, Debug, Default)]
pub struct Executed {
    /// Every function that another module could call, be it right, wrong or skipped.
    pub functions: Vec<FunctionRun>,
    /// How each wrong function is wrong.
    pub wrong: Vec<Mismatch>,
    /// How many a GPU ran as the interpreter did.
    pub agreements: usize,
    /// Where a GPU differs from the interpreter, without proving a fault.
    pub disagreements: Vec<String>,
}

impl Execution {
    /// For the many functions of a campaign, most of which are right.
    pub const QUICK: Self = Self {
        launches: 32,
        checks_initialisers: false,
        explains: false,
        on_gpu: false,
    };
    /// For one input and its reduction. A smaller program gets other inputs, and must still show its fault.
    pub const THOROUGH: Self = Self {
        launches: 256,
        checks_initialisers: true,
        ..Self::QUICK
    };
    /// For a final report, which shows the plainest failing launch and the first instruction that goes wrong.
    pub const EXPLAINED: Self = Self {
        explains: true,
        ..Self::THOROUGH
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
                let settings = Settings::with_launches(self.launches)
                    .allowing(invocation.args())
                    .allowing(implied);
                let settings = if self.explains {
                    settings.explaining()
                } else {
                    settings
                };
                let on_gpu = self.on_gpu && target == Target::Nvptx;
                // Each function gets the time that one run of a compiler gets.
                let deadline = std::cell::Cell::new(Instant::now());
                let is_cancelled = || runner.is_stopped() || Instant::now() > deadline.get();
                let restart = || deadline.set(Instant::now() + runner.limits().cpu);
                let comparison =
                    Comparison::new(&module, &executable, settings).cancelled_by(&is_cancelled);
                executed.run_all(runner, &comparison, on_gpu, &restart);
                if self.checks_initialisers && executed.wrong.is_empty() {
                    comparison
                        .initialisers()
                        .for_each(|(global, report)| executed.add(&global.name, report));
                }
            }
            (Ok(module), Err(reason)) => {
                for function in module.definitions() {
                    executed.add_unread(&function.name, reason.clone());
                }
            }
            (Err(error), _) => executed.add_unread("", error.to_string()),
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
        match executed.functions.iter().find(|run| run.lacks_model) {
            Some(run) => run.skipped.clone(),
            None if executed.right() == 0 => Some("no input shows what it should do".to_owned()),
            None if self.on_gpu && executed.agreements == 0 => {
                Some("only a run on a GPU, with --gpu, can show this".to_owned())
            }
            None => None,
        }
    }
}

impl Executed {
    /// How many functions were checked as a whole, and are right.
    pub fn right(&self) -> usize {
        let checked = self.functions.iter().filter(|run| run.skipped.is_none());
        checked.count() - self.wrong.len()
    }

    fn run_all(
        &mut self,
        runner: &Runner,
        comparison: &Comparison<'_>,
        on_gpu: bool,
        restart: &dyn Fn(),
    ) {
        let functions = comparison.functions().take_while(|_| !runner.is_stopped());
        let run = |function| {
            restart();
            (function, comparison.run(function))
        };
        let reports: Vec<_> = functions.map(run).collect();
        // A module with a wrong function is compiled again without it, and the others get their turn on the GPU then.
        let has_wrong = reports
            .iter()
            .any(|(_, report)| matches!(report.outcome, Outcome::Wrong(_)));
        for (function, mut report) in reports {
            let is_decisive = matches!(
                (&report.outcome, has_wrong),
                (Outcome::Wrong(_), _) | (Outcome::Right, false)
            );
            if on_gpu && is_decisive && runner.has_gpu() && !runner.is_stopped() {
                restart();
                report.outcome = self.second_opinion(runner, comparison, function, report.outcome);
            }
            self.add(&function.name, report);
        }
    }

    fn add(&mut self, name: &str, report: Report) {
        self.functions.push(FunctionRun {
            function: name.to_owned(),
            threads: report.threads,
            launches: report.launches,
            values: report.values,
            skipped: report.outcome.gap(),
            lacks_model: report.outcome.lacks_model(),
        });
        if let Outcome::Wrong(mismatch) = report.outcome {
            self.wrong.push(*mismatch);
        }
    }

    /// Adds a function whose IR or emitted code could not be read.
    fn add_unread(&mut self, name: &str, reason: String) {
        self.functions.push(FunctionRun {
            function: name.to_owned(),
            threads: 0,
            launches: 0,
            values: 0,
            skipped: Some(reason),
            lacks_model: true,
        });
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
            (Ok(GpuOutcome::Right), outcome @ Outcome::Right) => {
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
