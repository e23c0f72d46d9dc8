//! One input, from the first compiler run to its compared findings.

mod borrowed;
mod first_run;
mod inferred;
mod plan;
mod unmask;
mod whole_input;
mod wrong_code;

use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Kind, Meaning, Options, Toolchain, Toolchains, Verdict};

use self::first_run::FirstRun;
pub use self::plan::Request;
use self::plan::{Plan, Planner};
use crate::minimize::{Effort, minimize};
use crate::nearest::Versions;
use crate::{Compilation, Error, Failure, Guidance, Submission, cause, compare, control};

/// One compiler run on the whole input.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// What was run.
    pub compilation: Compilation,
    /// What came of it.
    pub verdict: Verdict,
    /// What to know besides: why an exit status of 0 is no pass, what is undefined, which flags would work.
    pub remark: Option<String>,
    /// How many of its functions were run, and are right.
    pub right_functions: usize,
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
    pub(crate) effort: Effort<'a>,
    pub(crate) toolchains: &'a Toolchains<'a>,
    pub(crate) request: &'a Request,
    pub(crate) finds_wrong_code: bool,
}

impl OneShot<'_> {
    pub(crate) fn triage(&self, submission: &Submission) -> Result<Triaged, Error> {
        let Self {
            effort,
            toolchains,
            request,
            ..
        } = self;
        let mut result = Triaged::default();
        let plans = Planner {
            runner: effort.runner,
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
                (effort.progress)(&format!("comparing: {}", finding.title));
                compare::compare(effort.runner, finding, &all, request.baseline.as_ref());
                let mut inputs = result.attempts.iter().map(|attempt| &attempt.compilation);
                if let Some(input) = inputs.find(|input| {
                    input.target == finding.target && input.toolchain.identity == finding.toolchain
                }) {
                    result.notes.extend(whole_input::check_trend(
                        effort.runner,
                        finding,
                        input,
                        &all,
                    ));
                }
            }
        }
        Ok(result)
    }

    /// Tries each toolchain of a plan until one fails, and explains that.
    fn follow(&self, plan: &Plan, name: &str) -> Triaged {
        let mut result = Triaged::default();
        for planned in &plan.compilations {
            (self.effort.progress)(&format!(
                "compiling for {} with {}",
                planned.target,
                planned.toolchain.name()
            ));
            let mut first = FirstRun::of(self.effort.runner, plan, planned);
            let failure = Failure::of(first.compilation.clone(), &first.run)
                .or_else(|| self.wrong_refusal(&first));
            if failure.is_none() {
                first.doubt_host_reference();
            }
            let FirstRun {
                compilation,
                run,
                remark,
                included,
            } = first;
            let elsewhere = match run.verdict {
                Verdict::Invalid(_) | Verdict::Refused(_)
                    if failure.is_none()
                        && plan.compilations.len() == 1
                        && !self.request.skips_comparison =>
                {
                    self.accepted_elsewhere(&compilation)
                }
                _ => None,
            };
            let remark = remark
                .into_iter()
                .chain(elsewhere)
                .reduce(|first, second| format!("{first}; {second}"));
            let mut attempt = Attempt {
                compilation,
                verdict: run.verdict,
                remark,
                right_functions: 0,
            };
            let failures = match failure {
                None if self.finds_wrong_code && attempt.verdict == Verdict::Ok => {
                    self.wrong_code(plan, &mut attempt)
                }
                failure => Vec::from_iter(failure),
            };
            result.attempts.push(attempt);
            failures
                .iter()
                .for_each(|failure| self.explain(failure, &mut result));
            if let Some(first) = failures.first() {
                self.guide(first, name, &mut result);
                let note = |finding| borrowed::note(finding, &planned.text(), &included);
                result.notes.extend(result.findings.iter().filter_map(note));
                break;
            }
        }
        result
    }

    /// A remark that names the other toolchains on which the same command compiles the same input.
    fn accepted_elsewhere(&self, compilation: &Compilation) -> Option<String> {
        let accepts = |other: &&Arc<Toolchain>| {
            compilation.on(other).is_ok_and(|moved| {
                // The whole command must pass, since it may be the linker that objects.
                let run = moved.run(self.effort.runner, Options::default());
                control::has_compiled(self.effort.runner, &moved, &run)
            })
        };
        let accepting: Vec<_> = self.toolchains.all().par_iter().filter(accepts).collect();
        let names = accepting.iter().map(|other| other.name()).join(", ");
        (!names.is_empty()).then(|| format!("the same command compiles it with {names}"))
    }

    /// Finds the causes of a failure's findings, and what the user can do about them.
    fn guide(&self, failure: &Failure, name: &str, result: &mut Triaged) {
        let own = [Arc::clone(&failure.compilation.toolchain)];
        for finding in &mut result.findings {
            cause::diagnose(&self.effort, finding, &own);
        }
        // Source lines and workarounds are found from a compiler that stops.
        if failure.signature.kind == Kind::WrongCode {
            return;
        }
        let others = if self.request.skips_comparison {
            Vec::new()
        } else {
            self.toolchains.besides(&self.request.baseline)
        };
        result.guidance = cause::guide(&self.effort, failure, name, &result.findings, &others);
    }

    /// Runs the code of an attempt that compiled, and notes there what came of it.
    fn wrong_code(&self, plan: &Plan, attempt: &mut Attempt) -> Vec<Failure> {
        (self.effort.progress)(&format!(
            "running the code for {}",
            attempt.compilation.target
        ));
        let search = wrong_code::Search::of(self.effort.runner, &attempt.compilation, &plan.text);
        attempt.remark = Some(
            attempt
                .remark
                .take()
                .into_iter()
                .chain([search.remark])
                .join("; "),
        );
        attempt.right_functions = search.right;
        if let Some(failure) = search.failures.first() {
            attempt.verdict = Verdict::Failed(failure.signature.clone());
        }
        search.failures
    }

    /// The failure that a diagnostic is, if another toolchain shows that there is nothing wrong with the program.
    fn wrong_refusal(&self, first: &FirstRun) -> Option<Failure> {
        let Verdict::Refused(diagnostic) = &first.run.verdict else {
            return None;
        };
        let (runner, given) = (self.effort.runner, &first.compilation);
        let Versions { older, newer, .. } =
            Versions::around(&given.toolchain, self.toolchains.all());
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
    fn explain(&self, failure: &Failure, result: &mut Triaged) {
        let effort = Effort {
            witnesses: Some(self.toolchains.all()),
            ..self.effort
        };
        (effort.progress)(&format!("it fails: {}", failure.signature));
        let best = Mutex::new(None);
        let improved = &|format, text: &str| *best.lock() = Some((format, text.to_owned()));
        let minimized = minimize(&Effort { improved, ..effort }, failure, &|_| true);
        if effort.runner.is_stopped() {
            let finished = minimized
                .finding
                .as_ref()
                .map(|finding| &finding.texts.reproducer);
            let best = best.into_inner().filter(|(_, text)| Some(text) != finished);
            result.unfinished.extend(best);
        }
        let Some(first) = minimized.finding else {
            result
                .notes
                .push(unmask::unexplained(effort.runner, failure));
            return;
        };
        result.findings.push(first);
        if let Some(on_ir) = minimized.on_ir {
            result
                .notes
                .extend(unmask::unmask(&effort, on_ir, &mut result.findings).err());
        }
    }
}
