//! From a crash on source to a finding: which stage is to blame, the hand-off to IR, and both reproducers.

use warpsmith_corpus::{Finding, Source};
use warpsmith_driver::{Command, Job, Kind, Options, Verdict, digest};
use warpsmith_ir::{Construct, Language};

use crate::assemble::argv;
use crate::{Case, Crash, Lab, Reduced};

const EMITS_INVALID_IR: &str = " emits invalid IR: ";

/// If clang made invalid IR for a finding: its title, up to the types or values that the verifier quotes.
pub(crate) fn invalid_ir(finding: &Finding) -> Option<&str> {
    let start = finding
        .title
        .split(['\'', '%'])
        .next()
        .filter(|start| start.contains(EMITS_INVALID_IR))?;
    Some(start.trim_end().trim_end_matches(" for cast from"))
}

/// Where in a compiler's pipeline a failure is.
pub(crate) struct Blame {
    /// `device cc1, back end`.
    stage: String,
    /// The failing job alone, if it compiles the source and there are others.
    alone: Option<Command>,
    /// The same failure on IR, from llc or opt.
    pub(crate) on_ir: Option<Crash>,
    /// What the verifier says about IR that clang made.
    invalid_ir: Option<String>,
}

impl Lab<'_> {
    pub(crate) fn blame(&self, crash: &Crash) -> Blame {
        let Case { command, text, .. } = &crash.case;
        let (mut jobs, _) = self.runner.jobs(command, text);
        let (job, alone) = match jobs.len() {
            0 | 1 => (jobs.pop(), None),
            _ => self
                .runner
                .failing_job(command, text)
                .map_or((None, None), |(job, alone)| (Some(job), alone)),
        };
        let stage = job
            .as_ref()
            .map_or("compiler driver", Job::stage)
            .to_owned();
        let mut blame = Blame {
            stage,
            alone,
            on_ir: None,
            invalid_ir: None,
        };
        let llc_args = job
            .filter(|job| job.stage() == "device cc1")
            .and_then(|job| job.llc_args());
        if let Some(llc_args) = llc_args {
            let compiler = blame.alone.clone().unwrap_or_else(|| command.clone());
            let part = self.hand_off(crash, &compiler, llc_args, &mut blame);
            blame.stage = format!("{}, {part}", blame.stage);
        }
        blame
    }

    /// Gives the IR to the tool that does the failing part alone, and names that part.
    fn hand_off(
        &self,
        crash: &Crash,
        compiler: &Command,
        llc_args: Vec<String>,
        blame: &mut Blame,
    ) -> &'static str {
        let Case {
            toolchain, text, ..
        } = &crash.case;
        let emit = |command: Command| {
            let run = self.runner.run(&command, &**text, Options::default());
            (run.verdict == Verdict::Ok).then(|| run.output_text().into_owned())
        };
        let mut attempt = |command: Command, ir: &str| {
            let run = self.runner.run(
                &command,
                ir,
                Options::default().seeing(crash.signature.kind),
            );
            let case = Case {
                command,
                text: ir.into(),
                ..crash.case.clone()
            };
            blame.on_ir =
                Crash::of(case, &run).filter(|on_ir| on_ir.signature.matches(&crash.signature));
            if let Verdict::Invalid(diagnostic) = run.verdict {
                Some(diagnostic.message)
            } else {
                None
            }
        };
        let unoptimised = || emit(compiler.without_optimiser().emitting_ir());
        let Some(ir) = emit(compiler.emitting_ir()) else {
            let Some(ir) = unoptimised() else {
                return "front end";
            };
            let level = llc_args
                .iter()
                .find_map(|arg| arg.strip_prefix("-O"))
                .unwrap_or("2");
            let machine = llc_args.iter().filter(|arg| arg.starts_with("-m")).cloned();
            toolchain
                .opt(
                    machine
                        .chain([format!("-passes=default<O{level}>")])
                        .collect(),
                )
                .and_then(|opt| attempt(opt, &ir));
            return "optimiser";
        };
        if crash.signature.kind == Kind::NewlyRejected {
            return "back end";
        }
        let llc = |ir: &str| toolchain.llc_for(llc_args.clone(), ir);
        let Some(complaint) =
            attempt(llc(&ir), &ir).filter(|complaint| !complaint.contains("command line"))
        else {
            return "back end";
        };
        // clang does not verify its IR, so what looks like the back end's crash may be garbage in.
        let is_born_invalid = unoptimised().is_none_or(|ir| attempt(llc(&ir), &ir).is_some());
        (blame.on_ir, blame.invalid_ir) = (None, Some(complaint));
        if is_born_invalid {
            "front end"
        } else {
            "optimiser"
        }
    }

    /// `wanted` is asked, once the IR is reduced, whether the source is worth its time too.
    pub(crate) fn explain_source(
        &self,
        crash: &Crash,
        blame: &Blame,
        wanted: &dyn Fn(&Finding) -> bool,
    ) -> Option<Finding> {
        let on_ir = blame
            .on_ir
            .as_ref()
            .and_then(|on_ir| self.explain_ir(on_ir).0);
        if let Some(finding) = &on_ir {
            (self.progress)(&format!(
                "reduced the IR to {} lines",
                finding.texts.reproducer.lines().count()
            ));
            if !wanted(finding) {
                return on_ir;
            }
        }
        (self.progress)(&format!("reducing source: {}", crash.signature));
        let Some((command, reduced)) = self.reduce_source(crash, blame, on_ir.as_ref()) else {
            return on_ir;
        };
        let text = reduced.text.clone();
        let mut finding = on_ir.or_else(|| self.assemble(crash, &command, reduced))?;
        let file = format!("reduced.{}", command.extension);
        finding.source = Some(Source {
            language: Language::of_extension(&command.extension)?,
            command: argv(&crash.case.toolchain, &command, &file),
            file,
            args: command.args,
            stage: blame.stage.clone(),
        });
        finding.texts.source = Some(text);
        finding.texts.original = Some((command.extension, crash.case.text.clone()));
        if let Some(complaint) = &blame.invalid_ir {
            let part = blame.stage.rsplit(", ").next().unwrap_or_default();
            let complaint = complaint.trim_start_matches("the IR verifier says: ");
            finding.title = format!("The {part}{EMITS_INVALID_IR}{complaint}");
            // What the back end makes of invalid IR is chance, so that is only a face.
            let id = digest([&finding.target.to_string(), invalid_ir(&finding)?]);
            finding
                .aliases
                .insert(std::mem::replace(&mut finding.id, id));
        }
        Some(finding)
    }

    /// Reduces to one self-contained file, for the plainest command that fails in the same way.
    fn reduce_source(
        &self,
        crash: &Crash,
        blame: &Blame,
        on_ir: Option<&Finding>,
    ) -> Option<(Command, Reduced)> {
        let Case {
            toolchain,
            command,
            target,
            text,
        } = &crash.case;
        let own = blame.alone.as_ref().unwrap_or(command);
        let language = Language::of_extension(&command.extension)?;
        let is_one_process = blame.stage.contains("cc1");
        let preprocessed = (text.contains('#') && is_one_process).then(|| {
            self.runner
                .run(&own.preprocessing(), &**text, Options::PLAIN)
        });
        let preprocessed = preprocessed
            .filter(|run| run.verdict == Verdict::Ok)
            .map(|run| run.output_text().into_owned());
        let portable = toolchain
            .clang_for(language, *target)
            .filter(|_| is_one_process && crash.accepted_by.is_none());

        let texts = preprocessed.iter().map(String::as_str).chain([&**text]);
        let mut starts = texts.flat_map(|text| {
            portable
                .iter()
                .chain([own])
                .map(move |command| (command, text))
        });
        let is_given = |start: &(&Command, &str)| *start == (command, &**text);
        let (start, text) = starts
            .find(|start| is_given(start) || self.reducing(crash, start.0).holds(start.0, start.1))
            .unwrap_or((command, text));

        let mut reducing = self.reducing(crash, start);
        reducing.limit_to(self.source_time);
        // Many operations share a message, and the source must stay with the one in the IR.
        let cause = on_ir
            .filter(|finding| !finding.signature.is_specific())
            .and_then(|finding| Construct::principal(&finding.constructs));
        reducing.emits = cause
            .filter(|cause| !cause.is_plumbing())
            .and_then(|cause| cause.operation.split(' ').next())
            .filter(|operation| {
                blame
                    .on_ir
                    .as_ref()
                    .is_some_and(|on_ir| on_ir.case.text.contains(operation))
            });
        let reduced = reducing.reduce(text, None)?;
        if portable.as_ref() == Some(start) {
            return Some((start.clone(), reduced));
        }
        // Include paths are the user's own, and mean nothing once the file includes nothing.
        let shorter = match crash.accepted_by {
            Some(_) => start.with_args(crate::input::without_include_paths(&start.args)),
            None => reducing.fewest_flags(start, &reduced.text),
        };
        let elsewhere = Command {
            folder: None,
            ..shorter.clone()
        };
        let confirmed = [elsewhere, shorter]
            .into_iter()
            .find_map(|command| Some((reducing.confirm(&command, &reduced.text)?, command)));
        Some(
            confirmed.map_or((start.clone(), reduced), |(reduced, command)| {
                (command, reduced)
            }),
        )
    }
}
