//! One input, from the first compiler run to its compared findings.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Kind, Options, Run, Signature, Toolchain, Verdict, set_option};
use warpsmith_ir::{Construct, Module, Shape, Target};

use crate::plan::{Plan, Subject};
use crate::{Case, Content, Crash, Error, Lab, Request, Submission, compare, unmask};

/// How many times a cause is taken out of one input before we stop looking for more.
const MOST_ROUNDS: usize = 16;
/// How many bugs that are not the input's are worth the user's wait.
const MOST_INCIDENTAL: usize = 3;
const CHECKED: Options = Options {
    plain: true,
    symbols: true,
    validate: true,
    cpu: None,
};

/// One compiler run on the whole input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// What was run.
    pub case: Case,
    /// What came of it.
    pub verdict: Verdict,
    /// What to know besides: why an exit status of 0 is no pass, what is undefined, which flags would work.
    pub remark: Option<String>,
}

/// What a triage found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Triaged {
    /// One for each bug.
    pub findings: Vec<Finding>,
    /// Bugs that the input does not have, but that a candidate ran into while it was reduced.
    pub incidental: Vec<Finding>,
    /// What was tried.
    pub attempts: Vec<Attempt>,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl Lab<'_> {
    /// Finds every bug that an input shows. A log alone shows none: there is nothing to compile.
    pub fn triage(&self, submission: Submission, request: &Request) -> Result<Triaged, Error> {
        let own = request
            .command
            .as_ref()
            .map(|command| command.program.path());
        let Some(subject) = self.subject(
            &submission,
            own.or(request.toolchains.first().map(|toolchain| &*toolchain.path)),
        )?
        else {
            return Ok(Triaged::default());
        };
        let mut result = Triaged::default();
        let plans = self.plans(&subject, request, &mut result.notes)?;
        let parts: Vec<Triaged> = plans
            .par_iter()
            .map(|plan| self.follow(plan, request))
            .collect();
        for mut part in parts {
            result.attempts.append(&mut part.attempts);
            result.notes.append(&mut part.notes);
            result.findings.append(&mut part.findings);
            result.incidental.append(&mut part.incidental);
        }
        result.findings = result
            .findings
            .into_iter()
            .unique_by(|finding| finding.id.clone())
            .collect();
        if !request.skips_comparison && !result.findings.is_empty() {
            let all = self
                .toolchains
                .besides(plans.iter().flatten().map(|case| &case.toolchain));
            result
                .findings
                .iter_mut()
                .for_each(|finding| self.compare(finding, &all, request.baseline.as_ref()));
        }
        Ok(result)
    }

    /// What there is to compile in a submission. `compiler` is what is going to compile it, if that is known.
    pub(crate) fn subject<'s>(
        &self,
        submission: &'s Submission,
        compiler: Option<&Path>,
    ) -> Result<Option<Subject<'s>>, Error> {
        let (text, language): (Arc<str>, _) = match &submission.content {
            Content::Log(_) => return Ok(None),
            Content::Source(text, language) => (text.as_str().into(), Some(*language)),
            Content::Ir(text) => (text.as_str().into(), None),
            Content::Bitcode(bytes) => {
                let own = compiler.and_then(|compiler| self.toolchains.around(compiler).ok());
                (
                    self.disassemble(&submission.name, bytes, own.as_ref())?
                        .into(),
                    None,
                )
            }
        };
        let form = match language {
            Some(language) => Err(language),
            None => Ok(submission.parse(&text)?),
        };
        Ok(Some(Subject {
            submission,
            text,
            form,
        }))
    }

    /// The text of bitcode, by the toolchain that is to compile it, or else by the oldest that can read it.
    fn disassemble(
        &self,
        name: &str,
        bitcode: &[u8],
        own: Option<&Arc<Toolchain>>,
    ) -> Result<String, Error> {
        let mut complaint = None;
        let others = std::iter::once_with(|| self.toolchains.all().iter().rev()).flatten();
        for command in own
            .into_iter()
            .chain(others)
            .filter_map(|toolchain| toolchain.disassembler())
        {
            match self.runner.run(&command, bitcode, Options::PLAIN) {
                run if run.verdict == Verdict::Ok => return Ok(run.output_text().into_owned()),
                run => complaint = Some(run.verdict),
            }
        }
        Err(match complaint {
            Some(verdict) => Error::Unusable(
                name.to_owned(),
                format!(
                    "no toolchain reads this bitcode ({verdict}); give the output of its own llvm-dis"
                ),
            ),
            None => Error::NoCompiler("llvm-dis or clang to read bitcode".to_owned()),
        })
    }

    /// Tries each toolchain of a plan until one fails, and explains that.
    fn follow(&self, plan: &Plan, request: &Request) -> Triaged {
        let mut result = Triaged::default();
        for case in plan {
            (self.progress)(&format!(
                "compiling for {} with {}",
                case.target,
                case.toolchain.name()
            ));
            let (case, run) = self.first_run(case);
            let is_older =
                |other: &&Arc<Toolchain>| other.identity.order() < case.toolchain.identity.order();
            let older = matches!(run.verdict, Verdict::Refused(_))
                .then(|| self.toolchains.all())
                .into_iter()
                .flatten()
                .filter(is_older);
            let rejected = || {
                request
                    .baseline
                    .iter()
                    .chain(older)
                    .find_map(|older| self.newly_rejected(&case, &run, older))
            };
            let crash = Crash::of(case.clone(), &run).or_else(rejected);
            result.attempts.push(Attempt {
                remark: self.remark(&case, &run, plan.len() == 1),
                case,
                verdict: run.verdict,
            });
            if let Some(crash) = crash {
                self.explain_all(crash, &mut result);
                break;
            }
        }
        result
    }

    /// Compiles the input as it is or, where that is needed to see more, respelled or to an object file.
    fn first_run(&self, case: &Case) -> (Case, Run) {
        let run = self.runner.run(&case.command, &*case.text, CHECKED);
        let mut other = case.clone();
        match &run.verdict {
            Verdict::Invalid(_) if case.command.reads_ir() => {
                let Ok(mut module) = Module::parse(&case.text) else {
                    return (other, run);
                };
                module.adapt_to(case.toolchain.ir_version());
                other.text = module.to_string().into();
            }
            // spirv-val reads only binary modules.
            Verdict::Ok if case.target == Target::Spirv && case.command.program.is_back_end() => {
                set_option(&mut other.command.args, "-filetype=obj")
            }
            _ => return (other, run),
        }
        let second = self.runner.run(&other.command, &*other.text, CHECKED);
        let says_more = second.verdict.signature().is_some()
            || (run.verdict != Verdict::Ok && !matches!(second.verdict, Verdict::Invalid(_)));
        if says_more {
            (other, second)
        } else {
            (case.clone(), run)
        }
    }

    fn remark(&self, case: &Case, run: &Run, is_only_toolchain: bool) -> Option<String> {
        match &run.verdict {
            Verdict::Ok => compare::really_compiled(&case.command, &case.text, run)
                .err()
                .map(|reason| format!("not a pass: {reason}"))
                .or_else(|| {
                    const SHOWN: usize = 3;
                    let output = run.output_text();
                    let undefined = warpsmith_driver::undefined_symbols(&output);
                    (!undefined.is_empty()).then(|| {
                        format!(
                            "a device library must provide {}",
                            undefined.iter().take(SHOWN).join(", ")
                        )
                    })
                }),
            Verdict::Invalid(why) | Verdict::Refused(why)
                if is_only_toolchain
                    && ["PTX", "sm_", "processor"]
                        .iter()
                        .any(|word| why.message.contains(word)) =>
            {
                Some(format!(
                    "it compiles with {}",
                    self.nearest_flags(case.target, &case.command, &case.text)?
                ))
            }
            _ => None,
        }
    }

    /// Explains a crash, and each that shows once the causes before it are gone.
    fn explain_all(&self, crash: Crash, result: &mut Triaged) {
        let blame = (!crash.case.command.reads_ir()).then(|| self.blame(&crash));
        let (first, mut met) = match &blame {
            Some(blame) => (self.explain_source(&crash, blame, &|_| true), Vec::new()),
            None => self.explain_ir(&crash),
        };
        let Some(first) = first else {
            result.notes.push(self.unexplained(&crash));
            return;
        };
        result.findings.push(first);
        if let Some(on_ir) = blame.map_or(Some(crash), |blame| blame.on_ir) {
            self.unmask(on_ir, result, &mut met);
        }
        for other in met {
            // The same failure on another type is no news, and nor is a wild pointer that strikes elsewhere.
            let Signature { kind, what, .. } = &other.signature;
            let is_alike = |known: &Finding| {
                known.kind == *kind && (known.signature.what == *what || *kind == Kind::Signal)
            };
            if result.incidental.len() < MOST_INCIDENTAL
                && !result
                    .findings
                    .iter()
                    .chain(&result.incidental)
                    .any(is_alike)
            {
                result.incidental.extend(
                    self.explain_ir(&other)
                        .0
                        .filter(|finding| finding.advice.is_none()),
                );
            }
        }
    }

    fn unexplained(&self, crash: &Crash) -> String {
        let why = if self.runner.is_stopped() {
            "was not explained in time"
        } else {
            "did not happen again in several tries"
        };
        format!(
            "{} on {} {why}",
            crash.signature,
            crash.case.toolchain.name()
        )
    }

    fn unmask(&self, mut crash: Crash, result: &mut Triaged, met: &mut Vec<Crash>) -> Option<()> {
        let mut module = Module::parse(&crash.case.text).ok()?;
        let original = module.constructs();
        let (mut cause, mut is_repeat) = (
            Construct::principal(&result.findings.last()?.constructs).cloned(),
            false,
        );
        for _ in 0..MOST_ROUNDS {
            module = unmask::without(
                &module,
                cause.as_ref(),
                crash.function.as_deref(),
                is_repeat,
            )?;
            let case = Case {
                text: module.to_string().into(),
                ..crash.case
            };
            let run = self.runner.run(&case.command, &*case.text, CHECKED);
            let Some(next) = Crash::of(case, &run) else {
                if let Verdict::Refused(why) = &run.verdict {
                    result.notes.push(format!(
                        "stopped looking for more bugs, since the rest of the input is refused: {}",
                        why.message
                    ));
                }
                return None;
            };
            crash = next;
            let (finding, mut others) = self.explain_ir(&crash);
            let Some(finding) = finding else {
                result.notes.push(self.unexplained(&crash));
                return None;
            };
            met.append(&mut others);
            let next = Construct::principal(&finding.constructs).cloned();
            (is_repeat, cause) = (next == cause, next);
            // Our own edits turn results into parameters, and taking those can fail too.
            let is_ours = finding.constructs.iter().all(Construct::is_plumbing)
                && takes_unusual(&finding.constructs)
                && !takes_unusual(&original);
            if !is_ours && result.findings.iter().all(|known| known.id != finding.id) {
                result.findings.push(finding);
            }
        }
        result.notes.push(format!(
            "stopped looking for more bugs after {MOST_ROUNDS} rounds; the input may hide others"
        ));
        Some(())
    }
}

/// Whether any parameter is of more than a common scalar type.
fn takes_unusual(constructs: &[Construct]) -> bool {
    let mut arguments = constructs
        .iter()
        .filter(|construct| construct.operation.ends_with("argument"));
    arguments.any(|argument| argument.shape != Shape::Scalar || argument.exotic().is_some())
}
