//! `warpsmith triage`.

mod cause;
mod launch;
mod show;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::{Finding, Folder, write_atomically};
use warpsmith_driver::{Format, digest};
use warpsmith_ir::Target;
use warpsmith_triage::{
    Archive, Content, Entry, Reason, Request, Submission, Triaged, Triager, Verdict, user_command,
};

use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::session::{self, DEFAULT_FOLDER, NO_VERDICT, NOT_RUN, Shared};
use crate::values;
use crate::values::Find;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// IR, bitcode, MIR, source, a lit test, an issue in Markdown, a crash log or script, a folder of them, a compile_commands.json, or - for standard input
    file: PathBuf,
    /// A version, a program, or an install, build or triton folder [default: from the newest to the oldest, until one fails]
    #[arg(long, value_name = "T")]
    toolchain: Vec<String>,
    /// A build that is known to be good, whatever its version
    #[arg(long, value_name = "T")]
    baseline: Option<String>,
    /// The back ends: nvptx, amdgcn, spirv [default: the one that the input names, or else all]
    #[arg(long, value_delimiter = ',', value_parser = values::target)]
    target: Vec<Target>,
    /// What to look for. A crash is reported either way, since it leaves no code to run
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "KINDS",
        default_value = "crashes"
    )]
    find: Vec<Find>,
    /// The findings folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    out: PathBuf,
    /// Take FILE's command from this compile_commands.json
    #[arg(long, value_name = "JSON", conflicts_with = "command")]
    compile_commands: Option<PathBuf>,
    /// Do not run the result on other toolchains and targets
    #[arg(long)]
    no_compare: bool,
    /// Put the unreduced input into attachment.zip too
    #[arg(long)]
    include_original: bool,
    #[command(flatten)]
    launch: launch::Args,
    /// The command as you ran it. FILE is appended if it is not named
    #[arg(last = true, value_name = "COMPILER ARGS")]
    command: Vec<String>,
}

/// Inputs that are read one at a time.
type Batch<'a> = Box<dyn Iterator<Item = Result<Submission, warpsmith_triage::Error>> + 'a>;

/// What there is to triage.
enum Inputs<'a> {
    One(Submission),
    Many(Batch<'a>),
}

impl Args {
    fn read(&self, path: &Path) -> Result<Submission, warpsmith_triage::Error> {
        match &self.compile_commands {
            Some(database) => Submission::read_with_database(path, database),
            None => Submission::read(path),
        }
    }

    fn inputs(&self) -> Result<Inputs<'_>> {
        if self.file.is_dir() {
            let files = session::files_under(&self.file)?
                .into_iter()
                .filter(|path| is_input(path));
            return Ok(Inputs::Many(Box::new(files.map(|path| self.read(&path)))));
        }
        if self
            .file
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        {
            return Ok(match Submission::read_database(&self.file)?.exactly_one() {
                Ok(only) => Inputs::One(only?),
                Err(entries) => Inputs::Many(Box::new(entries)),
            });
        }
        Ok(Inputs::One(self.read(&self.file)?))
    }

    fn request(&self, triager: &Triager<'_>) -> Result<Request> {
        Ok(Request {
            toolchains: session::resolve(triager, &self.toolchain)?,
            baseline: session::resolve(triager, &self.baseline)?.pop(),
            targets: self.target.clone(),
            command: (!self.command.is_empty())
                .then(|| user_command(&self.command, &self.file))
                .transpose()?,
            skips_comparison: self.no_compare,
            launch: self.launch.given(triager.finds_wrong_code)?,
        })
    }
}

/// What came of each input, by its name, and the findings that are in the folder for it.
#[derive(Default)]
struct Results {
    all: Vec<(String, Triaged)>,
    kept: Vec<(String, Entry)>,
}

impl Results {
    fn keep(&mut self, name: String, mut result: Triaged, archive: &Archive) -> Result<()> {
        // A finding must not be put down to a build that is no longer the one that ran.
        let mut toolchains = result
            .attempts
            .iter()
            .map(|attempt| &attempt.compilation.toolchain);
        if let Some(replaced) = toolchains.find(|toolchain| toolchain.was_replaced()) {
            bail!(
                "{} was replaced in mid-run; run again on the new build",
                replaced.path.display()
            );
        }
        for finding in std::mem::take(&mut result.findings) {
            self.kept.push((name.clone(), archive.keep(finding)?));
        }
        self.all.push((name, result));
        Ok(())
    }

    /// Why there is neither a failure nor a pass, if so. Without wrong code to look for, a diagnostic is an answer too.
    fn why_unchecked(&self, finds_wrong_code: bool) -> Option<String> {
        let mut attempts = self.all.iter().flat_map(|(_, result)| &result.attempts);
        let is_answer = |verdict: &Verdict| match verdict {
            Verdict::Passed(_) | Verdict::Failed(_) => true,
            Verdict::Refused(_) => !finds_wrong_code,
            Verdict::Invalid(_) | Verdict::Unchecked(_) => false,
        };
        if !self.kept.is_empty() || attempts.clone().any(|attempt| is_answer(&attempt.verdict)) {
            return None;
        }
        attempts.find_map(|attempt| {
            let (why, next) = match &attempt.verdict {
                Verdict::Unchecked(Reason::NoAnswer(_)) => return None,
                Verdict::Unchecked(reason @ Reason::NotRun(..)) => (reason.to_string(), NOT_RUN),
                Verdict::Unchecked(reason) => {
                    (reason.to_string(), "try another toolchain or other flags")
                }
                refusal @ Verdict::Refused(_) => {
                    (refusal.to_string(), "correct the input or the command")
                }
                _ => return None,
            };
            let toolchain = attempt.compilation.toolchain.name();
            Some(format!(
                "nothing could be checked with {toolchain} ({why}); {next}"
            ))
        })
    }

    /// Saves what the reductions that were interrupted had reached.
    fn save_unfinished(&self, folder: &Path) -> Result<()> {
        for (name, result) in &self.all {
            for (format, text) in &result.unfinished {
                // The name comes from the text, so that it never replaces a file that the user goes on with.
                let file = format!("unfinished-{}.{}", digest([text]), format.extension());
                let path = folder.join(file);
                write_atomically(&path, text.as_bytes())?;
                output::warn(format!(
                    "interrupted while reducing {name}; the best so far is {}",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    /// Fails unless some compiler has said something about some input.
    fn require_verdict(&self, file: &Path) -> Result<()> {
        let attempts = || {
            self.all.iter().flat_map(|(name, result)| {
                result.attempts.iter().map(move |attempt| (name, attempt))
            })
        };
        let Some((name, first)) = attempts().next() else {
            bail!(
                "{} holds nothing to triage; give IR, bitcode or GPU source",
                file.display()
            );
        };
        let toolchain = first.compilation.toolchain.name();
        match &first.verdict {
            _ if attempts().any(|(_, attempt)| {
                !matches!(
                    attempt.verdict,
                    Verdict::Invalid(_) | Verdict::Unchecked(Reason::NoAnswer(_))
                )
            }) =>
            {
                Ok(())
            }
            Verdict::Unchecked(Reason::NoAnswer(reason)) => {
                bail!("{toolchain} gave no verdict on {name} ({reason}); {NO_VERDICT}")
            }
            verdict => {
                let next = first
                    .remark
                    .as_deref()
                    .unwrap_or("correct the input or the command");
                bail!("{toolchain} cannot compile {name} ({verdict}); {next}")
            }
        }
    }
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let mut triager = *triager;
    triager.finds_wrong_code = args.find.contains(&Find::WrongCode);
    if shared.gpu && !triager.finds_wrong_code {
        bail!("--gpu only helps to find wrong code; add --find wrong-code");
    }
    let (request, inputs) = (args.request(&triager)?, args.inputs()?);
    if let Inputs::One(Submission {
        content: Content::Log(log),
        ..
    }) = &inputs
    {
        return show::log(log, &args.out, shared);
    }
    let archive = shared.archive(Folder::create(&args.out)?)?;
    let progress = Progress::new(None);
    let show_progress = |message: &str| progress.show(message);
    let mut talkative = triager;
    talkative.progress = &show_progress;
    let triage = |submission: Submission| {
        let name = submission.name.clone();
        let mut result = talkative.triage(submission, &request)?;
        if args.include_original {
            result.findings.iter_mut().for_each(Finding::share_original);
        }
        Ok((name, result))
    };
    let (is_batch, mut results) = (matches!(inputs, Inputs::Many(_)), Results::default());
    match inputs {
        Inputs::One(submission) => {
            let (name, result) = triage(submission)?;
            results.keep(name, result, &archive)?;
        }
        Inputs::Many(submissions) => {
            for submission in submissions.take_while(|_| !triager.runner.is_stopped()) {
                match submission.and_then(triage) {
                    Ok((name, result)) => results.keep(name, result, &archive)?,
                    Err(error) => output::warn(format!("skipped: {error}")),
                }
            }
        }
    }
    drop(progress);

    results
        .all
        .iter()
        .flat_map(|(_, result)| &result.notes)
        .unique()
        .for_each(output::warn);
    results.save_unfinished(&args.out)?;
    if !triager.runner.is_stopped() {
        results.require_verdict(&args.file)?;
        if let Some(why) = results.why_unchecked(triager.finds_wrong_code) {
            if shared.json {
                show::json(&results.all, &[], &args.out);
            }
            bail!(why);
        }
    }
    let Results { all, kept } = results;
    let overview = (!kept.is_empty())
        .then(|| session::write_reports(&archive))
        .transpose()?;
    match overview {
        _ if shared.json => show::json(&all, &kept, &args.out),
        Some(overview) if is_batch => {
            show::batch(&all, &kept);
            session::show(&overview, &args.out, shared);
        }
        None if is_batch => {
            show::batch(&all, &kept);
            if !triager.runner.is_stopped() {
                output::say(show::no_failure(&all));
            }
        }
        _ => show::single(&all, &kept, &args.out),
    }
    if !shared.json && kept.is_empty() && !triager.runner.is_stopped() {
        show::next_steps(&all, &triager);
    }
    if !shared.json && !args.no_compare {
        session::mention_newer_compiler(kept.iter().map(|(_, entry)| entry), &triager);
    }
    Ok(if kept.is_empty() {
        Exit::No
    } else {
        Exit::Done
    })
}

/// Whether a file in a folder is worth a try. Headers, scripts and databases only accompany others.
fn is_input(path: &Path) -> bool {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    matches!(&*extension, "txt" | "md") || Format::of_extension(&extension).is_some()
}
