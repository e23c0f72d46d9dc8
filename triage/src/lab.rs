//! What all of triage works with.

use std::sync::Arc;
use std::time::Duration;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Command, Options, Run, Runner, Signature, Toolchain, Toolchains, Verdict};
use warpsmith_ir::Target;

/// A program, and how to compile it.
#[derive(Clone, Debug)]
pub struct Case {
    /// The toolchain that [`Case::command`] belongs to.
    pub toolchain: Arc<Toolchain>,
    /// The compiler and its arguments.
    pub command: Command,
    /// The back end that it runs.
    pub target: Target,
    /// IR or source.
    pub text: Arc<str>,
}

/// A case that has failed.
#[derive(Clone, Debug)]
pub struct Crash {
    /// What was compiled, and how.
    pub case: Case,
    /// How it failed.
    pub signature: Signature,
    /// The function in which it did.
    pub function: Option<String>,
    /// For a new rejection, the toolchain that accepts the program, and its command.
    pub(crate) accepted_by: Option<(Arc<Toolchain>, Command)>,
}

impl Crash {
    /// The crash that a run of `case` shows, if any.
    pub fn of(case: Case, run: &Run) -> Option<Self> {
        Some(Self {
            case,
            signature: run.verdict.signature()?.clone(),
            function: run.function.clone(),
            accepted_by: None,
        })
    }
}

/// The compilers, and how much effort to spend on each crash.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Lab<'a> {
    /// Runs the compilers.
    pub runner: &'a Runner,
    /// What there is to compare with.
    pub toolchains: &'a Toolchains<'a>,
    /// How many candidates one reduction tries at once.
    pub jobs: usize,
    /// How long to reduce source.
    pub source_time: Duration,
    /// How long to reduce IR, unless it hangs. What is still large by then gives no finding.
    pub ir_time: Option<Duration>,
    /// Whether what is still large after [`Lab::ir_time`] gives a finding all the same.
    pub keeps_unfinished: bool,
    /// Whether a finding moves to its target's default CPU if it fails there too. A user's CPU stays.
    pub prefers_default_cpu: bool,
    /// Hears what is being done.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Lab<'a> {
    /// A lab for one-shot triage, which uses every core.
    pub fn new(runner: &'a Runner, toolchains: &'a Toolchains<'a>) -> Self {
        let (jobs, source_time) = (rayon::current_num_threads(), Duration::from_secs(180));
        Self {
            runner,
            toolchains,
            jobs,
            source_time,
            ir_time: None,
            keeps_unfinished: false,
            prefers_default_cpu: false,
            progress: &|_| {},
        }
    }

    /// Reduces and confirms a crash. Also returns the other crashes that were met on the way.
    /// There is no finding if the crash does not come again, or time runs out.
    ///
    /// Source takes long to reduce, so once its IR is reduced, `wants_source` is asked whether to go on.
    pub fn explain(
        &self,
        crash: &Crash,
        wants_source: &dyn Fn(&Finding) -> bool,
    ) -> (Option<Finding>, Vec<Crash>) {
        if crash.case.command.reads_ir() {
            return self.explain_ir(crash);
        }
        (
            self.explain_source(crash, &self.blame(crash), wants_source),
            Vec::new(),
        )
    }

    /// The crash that a refusal is, if `older` accepts the same program.
    pub fn newly_rejected(&self, case: &Case, run: &Run, older: &Arc<Toolchain>) -> Option<Crash> {
        // A compiler that asks for an extension or a newer CPU has become stricter on purpose.
        let Verdict::Refused(diagnostic) = &run.verdict else {
            return None;
        };
        let command = Self::command_on(older, case).filter(|_| !diagnostic.asks_for_a_switch())?;
        let before = self.runner.run(
            &command,
            &*case.text,
            Options {
                symbols: true,
                ..Options::default()
            },
        );
        crate::compare::really_compiled(&command, &case.text, &before)
            .ok()
            .filter(|()| before.verdict == Verdict::Ok)?;
        let signature = Signature::newly_rejected(diagnostic);
        Some(Crash {
            case: case.clone(),
            signature,
            function: run.function.clone(),
            accepted_by: Some((Arc::clone(older), command)),
        })
    }
}
