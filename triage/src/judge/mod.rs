//! The one way to judge a compilation. Triage, reduction, comparison, bisection and the search for causes all ask
//! [`Checks`], and so work for every kind of failure without naming one.

mod execution;
mod verdict;

use std::time::Duration;

use warpsmith_corpus::Gaps;
use warpsmith_driver::{
    Check, Diagnostic, OptLevel, Options, Run, Runner, Signature, Tool, Validator,
};

pub use self::execution::{Executed, Execution, FunctionRun, find_gpu};
pub use self::verdict::{Checked, Evidence, Reason, Verdict};
use crate::{Compilation, Failure, control};

/// How much a pass depends on a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    No,
    /// If the check cannot run, the pass names that gap.
    IfPossible,
    /// If the check cannot run, there is no pass.
    Required,
}

/// What is looked at after the compiler exits, besides its log: symbols, a validator, execution and a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Checks {
    symbols: bool,
    validator: Need,
    execution: Need,
    launches: Execution,
    /// Whether the compiler starts afresh, and not from a fork server.
    is_plain: bool,
    cpu: Option<Duration>,
}

/// A compilation with its verdict.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// What was run. That may be another form of what was asked for, such as the run for an object file.
    pub compilation: Compilation,
    /// The compiler's run. Its log ends with what a failing check has to say.
    pub run: Run,
    /// What the checks say.
    pub verdict: Verdict,
}

impl Checks {
    /// Only the compiler's log.
    pub(crate) const LOG: Self = Self {
        symbols: false,
        validator: Need::No,
        execution: Need::No,
        launches: Execution::THOROUGH,
        is_plain: false,
        cpu: None,
    };
    /// Every check that only reads the output.
    pub(crate) const OUTPUT: Self = Self {
        symbols: true,
        ..Self::LOG.validating()
    };

    /// The least that it takes to see a failure again. A pass under these checks could have shown that failure.
    pub fn seeing(signature: &Signature) -> Self {
        let check = signature.kind.found_by();
        let need = |own| {
            if own == check {
                Need::Required
            } else {
                Need::No
            }
        };
        Self {
            symbols: check == Check::Symbols,
            validator: need(Check::Validator),
            execution: need(Check::Execution),
            launches: Execution::THOROUGH.with_gpu(signature.blames_assembler()),
            ..Self::LOG
        }
    }

    /// The same with a validator, where one is installed.
    pub(crate) const fn validating(mut self) -> Self {
        if matches!(self.validator, Need::No) {
            self.validator = Need::IfPossible;
        }
        self
    }

    /// The same without a look at symbols, and without a validator.
    pub(crate) fn without_reading_output(self) -> Self {
        Self {
            symbols: false,
            validator: Need::No,
            ..self
        }
    }

    /// The same, and the code must run.
    pub(crate) fn executing(self, launches: Execution) -> Self {
        Self {
            execution: Need::Required,
            launches,
            ..self
        }
    }

    /// The same on a plain run, which is what confirms something. Invalid output has no meaning, so code is validated
    /// before it runs.
    pub fn plain(self) -> Self {
        let checks = if self.executes() {
            self.validating()
        } else {
            self
        };
        Self {
            is_plain: true,
            ..checks
        }
    }

    /// The same with every other check that can run: what it takes to call a compilation `ok`.
    pub(crate) fn and_all_others(self) -> Self {
        Self {
            symbols: true,
            execution: self.execution.max(Need::IfPossible),
            launches: if self.executes() {
                self.launches
            } else {
                self.launches.brief()
            },
            ..self.plain().validating()
        }
    }

    /// The same, but the run may come from a fork server unless `is_plain`.
    pub(crate) fn plain_if(self, is_plain: bool) -> Self {
        Self { is_plain, ..self }
    }

    /// The same with only the first launches of whole blocks.
    pub(crate) fn with_grids(mut self, grids: usize) -> Self {
        self.launches.settings.grids = grids;
        self
    }

    /// The same with another limit on the compiler's CPU time.
    pub fn within(self, cpu: Option<Duration>) -> Self {
        Self { cpu, ..self }
    }

    /// Whether a pass needs the code to run.
    pub(crate) fn executes(self) -> bool {
        self.execution == Need::Required
    }

    fn options(self) -> Options {
        Options {
            plain: self.is_plain,
            symbols: self.symbols,
            validate: self.validator != Need::No,
            cpu: self.cpu,
        }
    }

    /// Judges `compilation` just as it is.
    pub fn judge(self, runner: &Runner, compilation: &Compilation) -> Judgement {
        let run = compilation.run(runner, self.options());
        self.conclude(runner, compilation.clone(), run)
    }

    /// Judges with the further runs that a claim about a compiler takes. A clang that stands in for llc gets llc's data
    /// layout, a parser's abort is put down to the input, and spirv-val gets the object file that it needs.
    pub(crate) fn judge_fully(self, runner: &Runner, compilation: &Compilation) -> Judgement {
        let (mut compilation, mut run) =
            control::run_as_llc_would(runner, compilation, self.options());
        if let Some(complaint) = control::reader_s_complaint(runner, &compilation, &run) {
            return Judgement::invalid(compilation, Diagnostic::new(complaint));
        }
        if run.has_passed()
            && self.validator != Need::No
            && Validator::of(compilation.target)
                .find(&compilation.toolchain.path)
                .is_some()
            && let Some(object) = compilation.for_binary_readers()
        {
            let second = object.run(runner, self.options());
            if second.verdict.signature().is_some() {
                (compilation, run) = (object, second);
            } else {
                (run.validator, run.objection) = (second.validator, second.objection);
            }
        }
        self.conclude(runner, compilation, run)
    }

    /// Like [`Checks::judge_fully`], but stops before the linker if the toolchain lacks that.
    pub(crate) fn judge_up_to_linker(
        self,
        runner: &Runner,
        compilation: &Compilation,
    ) -> Judgement {
        let whole = self.judge_fully(runner, compilation);
        match whole.verdict {
            Verdict::Unchecked(Reason::NoAnswer(_))
                if let Some(alone) = control::code_generator(runner, compilation) =>
            {
                self.judge_fully(runner, &alone)
            }
            _ => whole,
        }
    }

    /// Whether `compilation` really compiles its program, and passes.
    pub(crate) fn pass(self, runner: &Runner, compilation: &Compilation) -> bool {
        self.judge_up_to_linker(runner, compilation)
            .verdict
            .is_pass()
    }

    /// Why a pass does not show that a failure in `function`, or in any function, is gone.
    pub(crate) fn doubt(self, checked: &Checked, function: Option<&str>) -> Option<String> {
        self.executes()
            .then(|| self.launches.doubt(&checked.executed, function))?
    }

    fn conclude(self, runner: &Runner, compilation: Compilation, mut run: Run) -> Judgement {
        let verdict = if run.has_passed() {
            (self.check_output(runner, &compilation, &mut run)).unwrap_or_else(Verdict::Unchecked)
        } else {
            Verdict::from(&run)
        };
        Judgement {
            compilation,
            run,
            verdict,
        }
    }

    fn check_output(
        self,
        runner: &Runner,
        compilation: &Compilation,
        run: &mut Run,
    ) -> Result<Verdict, Reason> {
        let Compilation {
            invocation, target, ..
        } = compilation;
        let compiled = runner.confirm_compiled(invocation, *target, &compilation.text(), run);
        let compiled = compiled.map_err(Reason::NotCompiled);
        // Where wrong code is looked for, code that runs is worth a look whatever else is amiss.
        if !self.executes() {
            compiled.clone()?;
        }
        let mut gaps = Gaps::default();
        if self.validator != Need::No && run.validator.is_none() {
            if self.validator == Need::Required {
                return Err(Reason::NotValidated);
            }
            let absent = || format!("no {} has read the output", Validator::of(*target));
            gaps.validator = Some(run.objection.clone().unwrap_or_else(absent));
        }
        if self.execution == Need::No {
            return Ok(Verdict::Passed(Checked {
                gaps,
                ..Checked::default()
            }));
        }
        let executed = self.execute(runner, compilation, run)?;
        gaps.execution = executed.gap();
        match Verdict::from(&*run) {
            Verdict::Failed(evidence) => Ok(Verdict::Failed(Evidence {
                executed,
                ..evidence
            })),
            Verdict::Passed(_) if self.executes() && executed.values() == 0 => {
                compiled?;
                Err(Reason::NotRun(gaps.execution.unwrap_or_default(), executed))
            }
            Verdict::Passed(_) => Ok(Verdict::Passed(Checked { executed, gaps })),
            stopped => Ok(stopped),
        }
    }

    /// Runs what llc makes of the IR that the back end of `compilation` is given, and what an optimiser makes of its
    /// own input. Wrong code makes `run` a failure.
    fn execute(
        self,
        runner: &Runner,
        compilation: &Compilation,
        run: &mut Run,
    ) -> Result<Executed, Reason> {
        let invocation = &compilation.invocation;
        if invocation.tool == Tool::Opt && invocation.emits_ir() {
            let [before, after] =
                [&*compilation.input, &run.output].map(|ir| compilation.ir_text(runner, ir));
            let executed = match before.zip(after) {
                Some((before, after)) => {
                    self.launches
                        .run_optimised(runner, compilation, &before, &after)
                }
                None => Executed::none("its bitcode cannot be turned into text"),
            };
            executed.amend(runner, run);
            return Ok(executed);
        }
        let Some(llc) = compilation.back_end(runner) else {
            return Ok(Executed::none(
                "only the code that llc or opt makes of IR can be run",
            ));
        };
        let llc = llc.for_binary_readers().unwrap_or(llc);
        let options = Options {
            symbols: false,
            ..self.options()
        };
        let again = (llc.invocation != compilation.invocation).then(|| llc.run(runner, options));
        if let Some(again) = again.as_ref().filter(|again| !again.has_passed()) {
            return match control::complaint_about_ir(runner, &llc, &again.into()) {
                Some(complaint) if compilation.invocation.tool.is_clang() => {
                    Err(Reason::InvalidIr(complaint))
                }
                _ => Ok(Executed::none(&format!(
                    "from llc it gets {}",
                    again.verdict
                ))),
            };
        }
        let output = &again.as_ref().unwrap_or(run).output;
        let mut executed = self.launches.run(runner, &llc, &llc.text(), output);
        let optimises = invocation.tool.is_clang() && invocation.level != Some(OptLevel::O0);
        if optimises
            && self.executes()
            && executed.wrong.is_empty()
            && let Some(front_end) = compilation
                .with(invocation.without_optimiser())
                .back_end(runner)
        {
            let optimised =
                self.launches
                    .run_optimised(runner, &llc, &front_end.text(), &llc.text());
            if !optimised.wrong.is_empty() {
                executed = optimised;
            }
        }
        executed.amend(runner, run);
        Ok(executed)
    }
}

impl Judgement {
    /// The judgement on a compilation that is the input's or the command's fault.
    pub(crate) fn invalid(compilation: Compilation, why: Diagnostic) -> Self {
        let run = Run::from(warpsmith_driver::Verdict::Invalid(why));
        let verdict = Verdict::from(&run);
        Self {
            compilation,
            run,
            verdict,
        }
    }

    /// The failure that it shows, if any.
    pub fn failure(&self) -> Option<Failure> {
        Failure::of(self.compilation.clone(), &self.run)
    }
}
