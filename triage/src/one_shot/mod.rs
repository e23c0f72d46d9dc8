//! One input, from the first compiler run to its compared findings.

mod borrowed;
mod first_run;
mod inferred;
mod next_crash;
mod plan;
mod whole_input;

use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Kind, Meaning, Toolchain};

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

/// One triage.
pub(crate) struct OneShot<'a> {
    pub(crate) triager: Triager<'a>,
    pub(crate) request: &'a Request,
    /// For the first run on the whole input.
    pub(crate) checks: Checks,
}

impl OneShot<'_> {
    pub(crate) fn triage(&self, submission: &Submission) -> Result<Triaged, Error> {
        let (triager, toolchains, request) = (&self.triager, self.triager.toolchains, self.request);
        let mut result = Triaged::default();
        let plans = Planner {
            runner: triager.runner,
            toolchains,
            request,
        }
        .plans(submission, &mut result.notes)?;
        for mut part in plans
            .par_iter()
            .map(|plan| self.follow(plan, &submission.name))
            .collect::<Vec<_>>()
        {
            result.attempts.append(&mut part.attempts);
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
        if result.findings.is_empty()
            && let Some(flag) = plans.iter().find_map(|plan| plan.missing_file.as_ref())
        {
            let reason = format!(
                "cannot tell whether it fails, since `{flag}` needs a file from an earlier RUN line; run those lines yourself, and give the last command after `--`"
            );
            return Err(Error::Unusable(submission.name.clone(), reason));
        }
        if !request.skips_comparison && !result.findings.is_empty() {
            let tried = plans
                .iter()
                .flat_map(|plan| &plan.compilations)
                .map(|compilation| &compilation.toolchain);
            let all = toolchains.besides(tried);
            for finding in &mut result.findings {
                (triager.progress)(&format!("comparing: {}", finding.title));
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
        }
        Ok(result)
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

    /// Tries each toolchain of a plan until one fails, and explains that.
    fn follow(&self, plan: &Plan, name: &str) -> Triaged {
        let mut result = Triaged::default();
        for planned in &plan.compilations {
            (self.triager.progress)(&format!(
                "compiling for {} with {}",
                planned.target,
                planned.toolchain.name()
            ));
            let planned = &planned.launched_by(self.request.launch.clone());
            let mut first = FirstRun::of(self.triager.runner, self.checks, plan, planned);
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
                if is_rejected && plan.compilations.len() == 1 && !self.request.skips_comparison {
                    first
                        .remarks
                        .extend(self.accepted_elsewhere(&first.latest.compilation));
                }
            }
            result.attempts.push(Attempt {
                compilation: first.latest.compilation,
                verdict: first.latest.verdict,
                remark: (!first.remarks.is_empty()).then(|| first.remarks.join("; ")),
            });
            if let Some(failure) = failure {
                let found = self.explain(&failure, &mut result);
                self.guide(&failure, name, found, &mut result);
                let note = |finding| borrowed::note(finding, &planned.text(), &first.included);
                result.notes.extend(result.findings.iter().filter_map(note));
                break;
            }
        }
        result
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
            &|_| true,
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
