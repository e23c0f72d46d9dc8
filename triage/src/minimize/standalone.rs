//! Reduces one file for one command or script, and makes no finding.

use std::time::Instant;

use warpsmith_driver::{Format, Invocation, Kind, Options, Run, Runner, Signature, Tool, Verdict};
use warpsmith_ir::Module;
use warpsmith_reducer::{Hints, Oracle, Outcome, reduce_ir, reduce_source};

use super::flags;
use super::reduction::Reduction;
use crate::text::as_text;
use crate::{Compilation, Failure, control};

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
    pub(crate) jobs: usize,
    pub(crate) deadline: Option<Instant>,
    pub(crate) improved: &'a (dyn Fn(&str) + Sync),
}

impl Standalone<'_> {
    /// Reduces it while the script exits 0.
    pub(crate) fn by_script(&self) -> Shrunk {
        let run = self.start.run(self.runner, Options::PLAIN);
        if run.status != Some(0) {
            return self.not_reduced(run.verdict);
        }
        let text = self.start.text();
        (self.improved)(&text);
        match &self.module {
            Some(module) => drop(reduce_ir(module.clone(), &Hints::default(), self)),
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
        let (run, flaky) = self.first_failure();
        let Some(failure) = Failure::of(self.start.clone(), &run) else {
            return self.not_reduced(run.verdict);
        };
        (self.improved)(&self.start.text());
        let mut reduction = Reduction::new(self.runner, &failure, self.jobs);
        (reduction.deadline, reduction.flaky, reduction.improved) =
            (self.deadline, flaky, self.improved);

        let start = self
            .preprocessed()
            .filter(|preprocessed| reduction.holds(preprocessed));
        let reduced = reduction.reduce(start.as_ref().unwrap_or(&self.start), self.module.as_ref());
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
        if matches!(verdict, Verdict::Inconclusive(_)) && self.runner.is_stopped() {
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

    /// The first run that fails, and whether another did not fail like it.
    fn first_failure(&self) -> (Run, bool) {
        const MORE_TRIES: usize = 3;
        const MOST_BYTES_FOR_TWO_RUNS: usize = 128 << 10;
        let run = |options| self.start.run(self.runner, options);
        // A small input is worth a second opinion, which also starts the other thread's fork server. A large one is
        // compiled once, and plainly, since a fork server's first verdict is checked by a plain run.
        let is_small = self.start.input.len() <= MOST_BYTES_FOR_TWO_RUNS;
        // It may only be slow, so the run that decides gets more than the usual time.
        let patient = Options {
            cpu: Some(control::raised_limit(self.runner, &self.start)),
            plain: !is_small,
            ..Options::default()
        };
        let second_opinion = || is_small.then(|| run(Options::default()));
        let (first, second) = rayon::join(|| run(patient), second_opinion);
        let is_hang = |run: &Run| {
            let signature = run.verdict.signature();
            signature.is_some_and(|signature| signature.kind == Kind::Hang)
        };
        if is_hang(&first) || second.as_ref().is_some_and(is_hang) || self.runner.is_stopped() {
            return (first, false);
        }
        if first.verdict.signature().is_some() {
            let is_flaky = second.is_some_and(|second| first.verdict != second.verdict);
            return (first, is_flaky);
        }
        let tries = if first.verdict == Verdict::Ok {
            MORE_TRIES
        } else {
            0
        };
        let more = std::iter::repeat_with(|| run(control::CHECKED)).take(tries);
        match second
            .into_iter()
            .chain(more)
            .find(|run| run.verdict.signature().is_some())
        {
            Some(run) => {
                let is_flaky = run
                    .verdict
                    .signature()
                    .is_some_and(|signature| !signature.kind.is_bad_output());
                (run, is_flaky)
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
