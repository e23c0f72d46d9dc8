//! The one door to all of triage.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use warpsmith_corpus::{Finding, Outcome};
use warpsmith_driver::{Format, Invocation, Kind, Run, Runner, Tool, Toolchain, Toolchains};
use warpsmith_ir::Target;

use crate::minimize::{self, Standalone};
use crate::one_shot::OneShot;
use crate::subject::Subject;
use crate::{
    Change, Checks, Compilation, Error, Execution, Failure, Replayed, Request, Shrunk, Submission,
    Test, Triaged, cause, compare, control,
};

/// The compilers, and how much effort to spend on each failure.
#[derive(Clone, Copy)]
pub struct Triager<'a> {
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
    /// Whether what is still large after [`Triager::ir_time`] gives a finding all the same.
    pub keeps_unfinished: bool,
    /// Whether a finding moves to its target's default CPU if it fails there too. A user's CPU stays.
    pub prefers_default_cpu: bool,
    /// Whether [`Triager::triage`] and [`Triager::reduce`] also run what compiles, to look for wrong code.
    pub finds_wrong_code: bool,
    /// Hears what is being done.
    pub progress: &'a (dyn Fn(&str) + Sync),
    /// Hears of each better text on the way to a reproducer.
    pub improved: &'a (dyn Fn(Format, &str) + Sync),
    /// The toolchains that may show that a reduced case is still the input's bug. A campaign has no time for
    /// those, nor for trying every CPU.
    pub witnesses: Option<&'a [Arc<Toolchain>]>,
}

impl<'a> Triager<'a> {
    /// A triager for one input at a time, which uses every core.
    pub fn new(runner: &'a Runner, toolchains: &'a Toolchains<'a>) -> Self {
        Self {
            runner,
            toolchains,
            jobs: rayon::current_num_threads(),
            source_time: Duration::from_secs(180),
            ir_time: None,
            keeps_unfinished: false,
            prefers_default_cpu: false,
            finds_wrong_code: false,
            progress: &|_| {},
            improved: &|_, _| {},
            witnesses: None,
        }
    }

    /// `usual`, and execution if wrong code is looked for.
    fn checks(&self, usual: Checks) -> Checks {
        if self.finds_wrong_code {
            usual.executing(Execution::THOROUGH.with_gpu(self.runner.has_gpu()))
        } else {
            usual
        }
    }

    /// Finds every bug that an input shows. A log alone shows none: there is nothing to compile.
    pub fn triage(&self, submission: Submission, request: &Request) -> Result<Triaged, Error> {
        let one_shot = self.one_shot(request);
        Ok(one_shot.explain_all(one_shot.try_out(&submission)?))
    }

    pub(crate) fn one_shot(&self, request: &'a Request) -> OneShot<'a> {
        OneShot {
            triager: *self,
            request,
            checks: self.checks(Checks::OUTPUT.plain()),
            explained: None,
        }
    }

    /// Reduces and confirms a failure. Also returns the other failures that were met on the way. There is no finding
    /// if the failure does not come again, if a trivial program has it too, or if time runs out.
    ///
    /// Source takes long to reduce, so once its IR is reduced, `wants_source` is asked whether to go on.
    pub fn minimize(
        &self,
        failure: &Failure,
        wants_source: &dyn Fn(&Finding) -> bool,
    ) -> (Option<Finding>, Vec<Failure>) {
        let minimized = minimize::minimize(self, failure, wants_source);
        (minimized.finding, minimized.others)
    }

    /// The failure that a refusal is, if `older` compiles the same program.
    pub fn new_rejection(
        &self,
        compilation: &Compilation,
        run: &Run,
        older: &Arc<Toolchain>,
    ) -> Option<Failure> {
        control::wrongly_refused(
            self.runner,
            compilation,
            run,
            Kind::NewlyRejected,
            std::slice::from_ref(older),
        )
    }

    /// Runs a finding's reproducer on one toolchain, and adds the result to its comparison. `None` if the run
    /// says nothing. Only our own toolchains run, and only with harmless flags: the finding may be a stranger's.
    pub fn replay(
        &self,
        finding: &mut Finding,
        toolchain: &Toolchain,
        is_baseline: bool,
    ) -> Option<Outcome> {
        let (input, toolchain) = (finding.primary_input(), Arc::new(toolchain.clone()));
        compare::replay(self.runner, finding, input, &toolchain, is_baseline)
    }

    /// Fills in a finding's comparison: every target on each of `toolchains` and on the baseline, and the CPUs
    /// and optimisation levels on its own toolchain, if that is among them. There it also finds the pass to blame.
    pub fn compare(
        &self,
        finding: &mut Finding,
        toolchains: &[Arc<Toolchain>],
        baseline: Option<&Arc<Toolchain>>,
    ) {
        (self.progress)(&format!("comparing: {}", finding.title));
        compare::compare(self.runner, finding, toolchains, baseline);
        cause::complete(self, finding, toolchains);
    }

    /// Replays each finding on each of `toolchains` or, if there are none, on the newest that can run it.
    pub fn check<'f>(
        &self,
        findings: &'f [Finding],
        toolchains: &[Arc<Toolchain>],
    ) -> Vec<Replayed<'f>> {
        let all = if toolchains.is_empty() {
            self.toolchains.all()
        } else {
            toolchains
        };
        let started = AtomicUsize::new(0);
        let each = |finding: &'f Finding| -> Vec<Replayed<'f>> {
            let (number, count) = (started.fetch_add(1, Relaxed) + 1, findings.len());
            (self.progress)(&format!("replaying {number} of {count}: {}", finding.title));
            let mut results = all
                .iter()
                .map(|toolchain| compare::check(self.runner, finding, toolchain))
                .peekable();
            if !toolchains.is_empty() {
                return results.collect();
            }
            let newest = results.peek().cloned();
            let has_run = |checked: &Replayed<'_>| {
                checked.change != Change::NotComparable
                    || matches!(checked.outcome, Outcome::Refused { .. })
            };
            results.find(has_run).or(newest).into_iter().collect()
        };
        findings.par_iter().flat_map_iter(each).collect()
    }

    /// Reduces a submission until nothing more can go, or until `deadline`. `improved` hears of the input
    /// once that is known to be interesting or its run is cut short, and then of each better text.
    pub fn reduce(
        &self,
        submission: &Submission,
        test: Test,
        deadline: Option<Instant>,
        improved: &(dyn Fn(&str) + Sync),
    ) -> Result<Shrunk, Error> {
        let (Test::Fails(invocation) | Test::Script(invocation)) = &test;
        let unusable = |reason: &str| Error::Unusable(submission.name.clone(), reason.to_owned());
        let mut invocation = submission.read_by(invocation).ok_or_else(|| {
            unusable("it is a log, with nothing to reduce; give the file that was compiled")
        })?;
        let program = invocation.program.path().to_owned();
        let needs_llvm = matches!(invocation.input, Format::Bitcode | Format::Mir)
            || invocation.tool.needs_bitcode()
            || self.finds_wrong_code;
        let own = (needs_llvm && invocation.tool != Tool::Other)
            .then(|| self.toolchains.around(&program).ok())
            .flatten();
        let subject = Subject::new(
            self.runner,
            self.toolchains,
            submission,
            invocation.input,
            own.as_ref(),
        )?;
        // Text saves assembling each candidate, but only llc and opt are known to treat it alike.
        invocation.input = match invocation.tool {
            tool if tool.needs_bitcode() => Format::Bitcode,
            Tool::Llc | Tool::Opt if invocation.input != Format::Mir => Format::Ir,
            _ => invocation.input,
        };
        let toolchain = subject
            .reader
            .clone()
            .or(own)
            .unwrap_or_else(|| Arc::new(Toolchain::unknown(&program)));
        let of_jobs = || {
            self.runner
                .stages(&invocation)
                .iter()
                .find_map(Invocation::target)
        };
        let target = (invocation.target())
            .or_else(|| subject.module.as_ref()?.target())
            .or_else(|| self.finds_wrong_code.then(of_jobs)?);
        if self.finds_wrong_code && target.is_none() {
            return Err(unusable(
                "only code for a GPU can be run; name such a triple",
            ));
        }
        // Only running the code needs to know the target.
        let target = target.unwrap_or(Target::ALL[0]);
        let invocation = subject.with_own_headers(invocation);
        let admitted = self
            .runner
            .admit(&invocation, subject.text.as_bytes(), true);
        let admitted = admitted.map_err(|diagnostic| unusable(&diagnostic.message))?;
        let start = Compilation::new(toolchain, admitted.invocation, target, &subject.text);
        let standalone = Standalone {
            runner: self.runner,
            start,
            module: subject.module,
            checks: self.checks(Checks::LOG),
            jobs: self.jobs,
            deadline,
            improved,
        };
        Ok(match test {
            Test::Fails(_) => standalone.by_failure(),
            Test::Script(_) => standalone.by_script(),
        })
    }
}
