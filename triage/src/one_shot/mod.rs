//! One input, from the first compiler run to its compared findings.

mod borrowed;
mod first_run;
mod inferred;
mod next_crash;
mod plan;
mod screen;
mod triton;
mod whole_input;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Kind, Meaning, Toolchain};
use warpsmith_execute::GivenLaunch;

use self::first_run::FirstRun;
pub use self::plan::Request;
use self::plan::{Plan, Planner};
use crate::cause::{FailingFunction, Found};
use crate::minimize::minimize;
use crate::nearest::Versions;
use crate::{
    Checks, Compilation, Error, Failure, Guidance, Judgement, Submission, Triager, Verdict, cause,
    compare, control,
};

/// One compiler run on the whole input.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// What was run.
    pub compilation: Compilation,
    /// What came of it.
    pub verdict: Verdict,
    /// What to know besides: what has run, what is undefined, which flags would work.
    pub remark: Option<String>,
}

impl From<FirstRun<'_>> for Attempt {
    fn from(first: FirstRun<'_>) -> Self {
        Self {
            compilation: first.latest.compilation,
            verdict: first.latest.verdict,
            remark: (!first.remarks.is_empty()).then(|| first.remarks.join("; ")),
        }
    }
}

/// What a triage found.
#[derive(Clone, Debug, Default)]
pub struct Triaged {
    /// One for each bug.
    pub findings: Vec<Finding>,
    /// For each finding, its line in the input and the ways round it.
    pub guidance: Vec<Guidance>,
    /// What was tried.
    pub attempts: Vec<Attempt>,
    /// The best text of each reduction that was stopped before it could be confirmed.
    pub unfinished: Vec<(Format, String)>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// What the compilers make of an input, before any failure is explained.
pub(crate) struct Tried {
    name: String,
    pub(crate) plans: Vec<Followed>,
    /// Whether the input is IR that Triton has written.
    pub(crate) is_generated: bool,
    notes: Vec<String>,
}

/// What came of one plan.
pub(crate) struct Followed {
    /// One for each toolchain, up to the first that fails.
    pub(crate) attempts: Vec<Attempt>,
    /// For one of many inputs, the attempt with the baseline, or why there is none.
    pub(crate) baseline: Option<Result<Attempt, String>>,
    /// The files that the input includes in any of these attempts.
    pub(crate) headers: Vec<PathBuf>,
    /// The last attempt's failure, and the user's files that its input includes.
    failure: Option<(Failure, Vec<PathBuf>)>,
    /// Those that could have been tried.
    toolchains: Vec<Arc<Toolchain>>,
}

impl Followed {
    pub(crate) fn last(&self) -> &Attempt {
        &self.attempts[self.attempts.len() - 1]
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }
}

/// One triage.
#[derive(Clone, Copy)]
pub(crate) struct OneShot<'a> {
    pub(crate) triager: Triager<'a>,
    pub(crate) request: &'a Request,
    /// For the first run on the whole input.
    pub(crate) checks: Checks,
    /// For one of many inputs, the steps that earlier inputs have done for a finding, each with that finding's ID.
    pub(crate) explained: Option<&'a Mutex<HashSet<(Step, String)>>>,
}

/// What is done only once for a finding that many inputs share.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Step {
    ReducingSource,
    Comparing,
}

impl OneShot<'_> {
    /// Compiles an input in each way that is planned for it.
    pub(crate) fn try_out(&self, submission: &Submission) -> Result<Tried, Error> {
        let mut notes = Vec::new();
        let plans = Planner {
            runner: self.triager.runner,
            toolchains: self.triager.toolchains,
            request: self.request,
        }
        .plans(submission, &mut notes)?;
        let followed: Vec<_> = plans
            .par_iter()
            .map(|plan| self.follow(plan, submission))
            .collect();
        if !followed.iter().any(Followed::has_failed)
            && let Some(flag) = plans.iter().find_map(|plan| plan.missing_file.as_ref())
        {
            let reason = format!(
                "cannot tell whether it fails, since `{flag}` needs a file from an earlier RUN line; run those lines yourself, and give the last command after `--`"
            );
            return Err(Error::Unusable(submission.name.clone(), reason));
        }
        let mut remarks = followed
            .iter()
            .filter_map(|followed| followed.last().remark.as_ref());
        if self.request.toolchains.is_empty()
            && remarks.any(|remark| remark.contains(triton::OTHER_ASSEMBLY))
        {
            notes.push(format!(
                "{}: {}; --toolchain chooses a Triton",
                submission.name,
                triton::OTHER_ASSEMBLY
            ));
        }
        Ok(Tried {
            name: submission.name.clone(),
            plans: followed,
            is_generated: submission.triton.is_some(),
            notes,
        })
    }

    /// Reduces, diagnoses and compares the failures of an input.
    pub(crate) fn explain_all(&self, tried: Tried) -> Triaged {
        let (triager, request) = (&self.triager, self.request);
        let mut result = Triaged {
            notes: tried.notes,
            ..Triaged::default()
        };
        let failures = tried
            .plans
            .par_iter()
            .filter_map(|followed| followed.failure.as_ref());
        let explain = |(failure, included): &(Failure, Vec<PathBuf>)| {
            let mut part = Triaged::default();
            let found = self.explain(failure, &mut part);
            self.guide(failure, &tried.name, found, &mut part);
            let note = |finding| borrowed::note(finding, &failure.compilation.text(), included);
            part.notes.extend(part.findings.iter().filter_map(note));
            part
        };
        for mut part in failures.map(explain).collect::<Vec<_>>() {
            result.notes.append(&mut part.notes);
            result.findings.append(&mut part.findings);
            result.guidance.append(&mut part.guidance);
            result.unfinished.append(&mut part.unfinished);
        }
        result.findings = result
            .findings
            .into_iter()
            .unique_by(|finding| finding.id.clone())
            .collect();
        let toolchains = tried
            .plans
            .iter()
            .flat_map(|followed| followed.toolchains.clone())
            .collect_vec();
        result.attempts = tried
            .plans
            .into_iter()
            .flat_map(|followed| followed.attempts)
            .collect();
        for finding in &mut result.findings {
            if request.skips_comparison || !self.is_first(Step::Comparing, finding) {
                continue;
            }
            (triager.progress)(&format!("comparing: {}", finding.title));
            let all = triager.toolchains.besides(&toolchains);
            compare::compare(triager.runner, finding, &all, request.baseline.as_ref());
            let mut inputs = result.attempts.iter().map(|attempt| &attempt.compilation);
            if let Some(input) = inputs.find(|input| {
                input.target == finding.target && input.toolchain.identity == finding.toolchain
            }) {
                result.notes.extend(whole_input::check_trend(
                    triager.runner,
                    finding,
                    input,
                    &all,
                ));
            }
        }
        result
    }

    /// For each way to compile an input, each toolchain's verdict. A compiler runs when its verdict is asked for.
    pub(crate) fn first_runs(
        &self,
        submission: &Submission,
    ) -> impl Iterator<Item = impl Iterator<Item = Judgement>> {
        let (runner, checks) = (self.triager.runner, self.checks);
        let planner = Planner {
            runner,
            toolchains: self.triager.toolchains,
            request: self.request,
        };
        let plans = planner.plans(submission, &mut Vec::new());
        plans.into_iter().flatten().map(move |plan| {
            let planned = plan.compilations.clone().into_iter();
            planned.map(move |one| FirstRun::of(runner, checks, &plan, &one).latest)
        })
    }

    /// Whether no earlier input has done `step` for this finding.
    fn is_first(&self, step: Step, finding: &Finding) -> bool {
        self.explained
            .is_none_or(|done| done.lock().insert((step, finding.id.clone())))
    }

    /// Tries each toolchain of a plan until one fails. One of many inputs is also tried with the baseline.
    fn follow(&self, plan: &Plan, submission: &Submission) -> Followed {
        let (runner, is_one_of_many) = (self.triager.runner, self.explained.is_some());
        let baseline = self.request.baseline.as_ref().filter(|_| is_one_of_many);
        // A version that is older than the baseline must not make a file `breaks`.
        let is_newest_alone = baseline.is_some() && self.request.toolchains.is_empty();
        let mut followed = Followed {
            attempts: Vec::new(),
            baseline: None,
            headers: Vec::new(),
            failure: None,
            toolchains: plan
                .compilations
                .iter()
                .map(|planned| Arc::clone(&planned.toolchain))
                .collect(),
        };
        for planned in plan
            .compilations
            .iter()
            .take(if is_newest_alone { 1 } else { usize::MAX })
        {
            (self.triager.progress)(&format!(
                "compiling for {} with {}",
                planned.target,
                planned.toolchain.name()
            ));
            let planned = planned.launched_by(self.launch(submission));
            let old = baseline.map(|old| {
                planned
                    .on(old)
                    .map_err(|mismatch| format!("{}: {mismatch}", old.name()))
            });
            let both = [&planned]
                .into_iter()
                .chain(old.iter().flatten())
                .cloned()
                .collect_vec();
            let mut runs = if self.request.is_upgrade {
                screen::screen(runner, self.checks, plan, &both)
            } else {
                both.iter()
                    .map(|planned| FirstRun::of(runner, self.checks, plan, planned))
                    .collect()
            };
            followed
                .headers
                .extend(runs.iter_mut().flat_map(|run| run.headers.drain(..)));
            followed.baseline = old.map(|old| old.map(|_| runs.remove(1).into()));
            let mut first = runs.remove(0);
            let failure = first
                .latest
                .failure()
                .or_else(|| self.wrong_refusal(&first.latest));
            if failure.is_none() {
                first.doubt_host_reference();
                let is_rejected = matches!(
                    first.latest.verdict,
                    Verdict::Invalid(_) | Verdict::Refused(_)
                );
                if is_rejected
                    && plan.compilations.len() == 1
                    && !self.request.skips_comparison
                    && !is_one_of_many
                {
                    first
                        .remarks
                        .extend(self.accepted_elsewhere(&first.latest.compilation));
                }
            }
            let of_triton =
                |kernel| triton::remark(kernel, &planned.toolchain, &first.latest.run.output);
            first
                .remarks
                .extend(submission.triton.as_ref().and_then(of_triton));
            followed.failure =
                failure.map(|failure| (failure, std::mem::take(&mut first.included)));
            followed.attempts.push(first.into());
            if followed.has_failed() || runner.is_stopped() {
                break;
            }
        }
        followed
    }

    /// The user's launch, and for what that leaves open, Triton's.
    fn launch(&self, submission: &Submission) -> GivenLaunch {
        let mut launch = self.request.launch.clone();
        if let Some(kernel) = &submission.triton {
            launch.threads = launch.threads.or(kernel.launch.threads);
            launch.shared = launch.shared.or(kernel.launch.shared);
        }
        launch
    }

    /// A remark that names the other toolchains on which the same command compiles the same input.
    fn accepted_elsewhere(&self, compilation: &Compilation) -> Option<String> {
        // The whole command must pass, since it may be the linker that objects.
        let accepts = |other: &&Arc<Toolchain>| {
            let moved = compilation.on(other);
            moved.is_ok_and(|moved| {
                Checks::LOG
                    .judge(self.triager.runner, &moved)
                    .verdict
                    .is_pass()
            })
        };
        let accepting: Vec<_> = self
            .triager
            .toolchains
            .all()
            .par_iter()
            .filter(accepts)
            .collect();
        let names = accepting.iter().map(|other| other.name()).join(", ");
        (!names.is_empty()).then(|| format!("the same command compiles it with {names}"))
    }

    /// Adds a failure's findings to `result`, with their causes and what the user can do about them.
    fn guide(&self, failure: &Failure, name: &str, mut found: Vec<Found>, result: &mut Triaged) {
        let own = [Arc::clone(&failure.compilation.toolchain)];
        for Found { finding, .. } in &mut found {
            cause::diagnose(&self.triager, finding, &own);
        }
        let others = if self.request.skips_comparison {
            Vec::new()
        } else {
            self.triager.toolchains.besides(&self.request.baseline)
        };
        result.guidance = cause::guide(&self.triager, failure, name, &found, &others);
        result
            .findings
            .extend(found.into_iter().map(|found| found.finding));
    }

    /// The failure that a diagnostic is, if another toolchain shows that there is nothing wrong with the program.
    fn wrong_refusal(&self, first: &Judgement) -> Option<Failure> {
        let Verdict::Refused(diagnostic) = &first.verdict else {
            return None;
        };
        let (runner, given) = (self.triager.runner, &first.compilation);
        let Versions { older, newer, .. } =
            Versions::around(&given.toolchain, self.triager.toolchains.all());
        let by =
            |kind, others: &[_]| control::wrongly_refused(runner, given, &first.run, kind, others);
        let past = self
            .request
            .baseline
            .iter()
            .cloned()
            .chain(older)
            .collect_vec();
        // A newer version that supports more shows no bug. But the compiler chooses the operands of inline assembly,
        // and which functions to emit for the device.
        let is_compiler_s_choice =
            diagnostic.says(Meaning::BadOperand) || diagnostic.says(Meaning::HostReference);
        by(Kind::NewlyRejected, &past)
            .or_else(|| is_compiler_s_choice.then(|| by(Kind::FatalError, &newer))?)
    }

    /// Explains a failure, and each that shows once the causes before it are gone.
    fn explain(&self, failure: &Failure, result: &mut Triaged) -> Vec<Found> {
        let triager = Triager {
            witnesses: Some(self.triager.toolchains.all()),
            ..self.triager
        };
        (triager.progress)(&format!("it fails: {}", failure.signature));
        let best = Mutex::new(None);
        let improved = &|format, text: &str| *best.lock() = Some((format, text.to_owned()));
        let minimized = minimize(
            &Triager {
                improved,
                ..triager
            },
            failure,
            &|finding| self.is_first(Step::ReducingSource, finding),
        );
        if triager.runner.is_stopped() {
            let finished = minimized
                .finding
                .as_ref()
                .map(|finding| &finding.texts.reproducer);
            let best = best.into_inner().filter(|(_, text)| Some(text) != finished);
            result.unfinished.extend(best);
        }
        let Some(finding) = minimized.finding else {
            result
                .notes
                .push(next_crash::unexplained(triager.runner, failure));
            return Vec::new();
        };
        let function = minimized.on_ir.as_ref().and_then(FailingFunction::of);
        let mut found = vec![Found { finding, function }];
        if let Some(on_ir) = minimized.on_ir {
            result
                .notes
                .extend(next_crash::find_all(&triager, on_ir, &mut found).err());
        }
        found
    }
}
