//! Reduces one file for one command or script, and makes no finding.

use std::time::Instant;

use warpsmith_driver::{Format, Invocation, Kind, Options, Runner, Signature, Tool};
use warpsmith_ir::Module;
use warpsmith_reducer::{Hints, Oracle, Outcome, reduce_ir, reduce_source};

use super::reduction::Reduction;
use super::{flags, mir};
use crate::text::as_text;
use crate::{Checks, Compilation, Judgement, Reason, Verdict, control};

/// What makes a candidate interesting.
#[derive(Clone, Debug)]
pub enum Test {
    /// This compiler fails on it as it does on the input.
    Fails(Invocation),
    /// This script exits 0 for it, as llvm-reduce's interestingness scripts do.
    Script(Invocation),
}

/// How a reduction ended.
#[derive(Clone, Debug)]
pub enum Shrunk {
    /// The input is not interesting. This is what the compiler or the script made of it.
    Not(Verdict),
    /// It was reduced. Each better text has gone to the caller, the result last.
    Done {
        /// The failure, unless a script judged.
        signature: Option<Signature>,
        /// Whether the symptom varies, or does not always show.
        flaky: bool,
        /// The compiler's command without the flags that do not matter.
        command: Option<Box<Invocation>>,
    },
}

/// One file to reduce.
pub(crate) struct Standalone<'a> {
    pub(crate) runner: &'a Runner,
    /// The compiler or the script, on the file's text.
    pub(crate) start: Compilation,
    /// That text, if it is IR.
    pub(crate) module: Option<Module>,
    /// What tells whether the compiler fails.
    pub(crate) checks: Checks,
    pub(crate) jobs: usize,
    pub(crate) deadline: Option<Instant>,
    pub(crate) improved: &'a (dyn Fn(&str) + Sync),
}

impl Standalone<'_> {
    /// Reduces it while the script exits 0.
    pub(crate) fn by_script(&self) -> Shrunk {
        let run = self.start.run(self.runner, Options::PLAIN);
        if run.status != Some(0) {
            return self.not_reduced((&run).into());
        }
        let text = self.start.text();
        (self.improved)(&text);
        match &self.module {
            Some(module) => drop(reduce_ir(module.clone(), &Hints::default(), self)),
            None if self.start.invocation.input == Format::Mir => {
                let holds = |text: &str| !self.should_stop() && self.test(text).interesting;
                (self.improved)(&mir::by_parts(text.into_owned(), &holds));
            }
            None => drop(reduce_source(&text, &Hints::default(), self)),
        }
        Shrunk::Done {
            signature: None,
            flaky: false,
            command: None,
        }
    }

    /// Reduces it while the compiler fails in the same way.
    pub(crate) fn by_failure(&self) -> Shrunk {
        let (first, flaky) = self.first_failure();
        let Some(failure) = first.failure() else {
            return self.not_reduced(match first.verdict {
                // The input may be for any target, and only our own are known to have been compiled.
                Verdict::Unchecked(Reason::NotCompiled(_)) if !self.checks.executes() => {
                    (&first.run).into()
                }
                verdict => verdict,
            });
        };
        (self.improved)(&self.start.text());
        let mut reduction = Reduction::new(self.runner, &failure, self.jobs);
        (reduction.deadline, reduction.flaky, reduction.improved) =
            (self.deadline, flaky, self.improved);

        let start = self
            .preprocessed()
            .filter(|preprocessed| reduction.holds(preprocessed));
        let reduced = if self.start.invocation.input == Format::Mir {
            reduction.confirm(&mir::reduce(self.runner, &reduction, &failure))
        } else {
            reduction.reduce(start.as_ref().unwrap_or(&self.start), self.module.as_ref())
        };
        let mut command = None;
        if let Some(reduced) = &reduced {
            (self.improved)(&reduced.compilation.text());
            if self.start.invocation.tool != Tool::Other {
                command = Some(
                    flags::fewest(&reduction, &reduced.compilation)
                        .invocation
                        .into(),
                );
            }
        }
        let flaky = reduced.map_or(!self.runner.is_stopped(), |reduced| reduced.flaky);
        Shrunk::Done {
            command,
            flaky,
            signature: Some(failure.signature.clone()),
        }
    }

    /// If the first run was cut short, the input is the best so far.
    fn not_reduced(&self, verdict: Verdict) -> Shrunk {
        if matches!(verdict, Verdict::Unchecked(Reason::NoAnswer(_))) && self.runner.is_stopped() {
            (self.improved)(&self.start.text());
        }
        Shrunk::Not(verdict)
    }

    fn preprocessed(&self) -> Option<Compilation> {
        let invocation = &self.start.invocation;
        let includes =
            matches!(invocation.input, Format::Source(_)) && self.start.text().contains("#include");
        (includes && invocation.tool.is_clang()).then(|| {
            let run = self
                .start
                .with(Invocation::preprocessing(invocation))
                .run(self.runner, Options::PLAIN);
            self.start
                .with_input(&*as_text(&run.output, invocation.input))
        })
    }

    /// The first judgement that is a failure, and whether another run did not fail like it.
    fn first_failure(&self) -> (Judgement, bool) {
        const MORE_TRIES: usize = 3;
        const MOST_BYTES_FOR_TWO_RUNS: usize = 16 << 10;
        let judge = |checks: Checks| checks.judge(self.runner, &self.start);
        let kind = |judgement: &Judgement| {
            judgement
                .verdict
                .signature()
                .map(|signature| signature.kind)
        };
        // A small input is worth a second opinion, which also starts the other thread's fork server. A large one is
        // compiled once, and plainly, since a fork server's first verdict is checked by a plain run.
        let is_small = self.start.input.len() <= MOST_BYTES_FOR_TWO_RUNS;
        // It may only be slow, so the run that decides gets more than the usual time.
        let patient = self
            .checks
            .within(Some(control::raised_limit(self.runner, &self.start)));
        let (first, second) = rayon::join(
            || judge(if is_small { patient } else { patient.plain() }),
            || is_small.then(|| judge(self.checks)),
        );
        let hangs = |judgement: &Judgement| kind(judgement) == Some(Kind::Hang);
        if hangs(&first) || second.as_ref().is_some_and(hangs) || self.runner.is_stopped() {
            return (first, false);
        }
        if kind(&first).is_some() && self.start.invocation.input == Format::Mir {
            // Only this tells a typing error from a bug.
            return (patient.judge_fully(self.runner, &self.start), false);
        }
        if kind(&first).is_some() {
            let is_flaky = second.is_some_and(|second| first.run.verdict != second.run.verdict);
            return (first, is_flaky);
        }
        let tries = if first.run.has_passed() {
            MORE_TRIES
        } else {
            0
        };
        let more = std::iter::repeat_with(|| judge(Checks::OUTPUT.plain())).take(tries);
        match second
            .into_iter()
            .chain(more)
            .find(|judgement| kind(judgement).is_some())
        {
            Some(later) => {
                let is_flaky = kind(&later).is_some_and(|kind| !kind.is_bad_output());
                (later, is_flaky)
            }
            None => (first, false),
        }
    }
}

impl Oracle for Standalone<'_> {
    fn test(&self, text: &str) -> Outcome {
        let run = self.start.with_input(text).run(self.runner, Options::PLAIN);
        Outcome {
            interesting: run.status == Some(0),
            function: None,
        }
    }

    fn improved(&self, text: &str) {
        (self.improved)(text);
    }

    fn should_stop(&self) -> bool {
        self.runner.is_stopped()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn jobs(&self) -> usize {
        self.jobs
    }
}
