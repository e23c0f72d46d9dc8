//! `warpsmith triage`.

mod show;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::Folder;
use warpsmith_driver::Verdict;
use warpsmith_ir::Target;
use warpsmith_triage::{Content, Lab, Request, Submission, Triaged, user_command};

use super::NO_VERDICT;
use crate::cli::{DEFAULT_FOLDER, Shared};
use crate::progress::Progress;
use crate::{Exit, output, session, values};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// IR, bitcode, source, a lit test, an issue in Markdown, a crash log or script, a folder of them, or - for standard input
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
    /// The command as you ran it. FILE is appended if it is not named
    #[arg(last = true, value_name = "COMPILER ARGS")]
    command: Vec<String>,
}

pub(super) fn run(args: &Args, lab: Lab<'_>, shared: &Shared) -> Result<Exit> {
    let mut request = Request {
        targets: args.target.clone(),
        skips_comparison: args.no_compare,
        ..Request::default()
    };
    request.toolchains = session::resolve(&lab, &args.toolchain)?;
    request.baseline = session::resolve(&lab, &args.baseline)?.pop();
    request.command = (!args.command.is_empty())
        .then(|| user_command(&args.command, &args.file))
        .transpose()?;
    let read = |path: &Path| match &args.compile_commands {
        Some(database) => Submission::read_with_database(path, database),
        None => Submission::read(path),
    };
    let single = (!args.file.is_dir())
        .then(|| read(&args.file))
        .transpose()?;
    match single
        .as_ref()
        .map(|submission| (submission, &submission.content))
    {
        Some((_, Content::Log(log))) => return show::log(log, &args.out, shared),
        Some((submission, Content::Ir(text))) => drop(submission.parse(text)?),
        _ => {}
    }

    let options = warpsmith_reports::Options {
        include_original: args.include_original,
    };
    let archive = shared.archive(Folder::create(&args.out)?, options)?;
    let progress = Progress::new(None);
    let show_progress = |message: &str| progress.show(message);
    let mut talkative = lab;
    talkative.progress = &show_progress;
    let is_batch = single.is_none();
    let mut results: Vec<(String, Triaged)> = Vec::new();
    let mut kept = Vec::new();
    let mut triage = |submission: Submission| -> Result<Result<(), warpsmith_triage::Error>> {
        let name = submission.name.clone();
        let mut result = match talkative.triage(submission, &request) {
            Ok(result) => result,
            Err(error) => return Ok(Err(error)),
        };
        // A finding must not be put down to a build that is no longer the one that ran.
        if let Some(attempt) = result
            .attempts
            .iter()
            .find(|attempt| attempt.case.toolchain.was_replaced())
        {
            bail!(
                "{} was replaced in mid-run; run again on the new build",
                attempt.case.toolchain.path.display()
            );
        }
        for finding in std::mem::take(&mut result.findings) {
            kept.push((name.clone(), archive.keep(finding)?));
        }
        for finding in &mut result.incidental {
            *finding = archive.keep(finding.clone())?.finding;
        }
        results.push((name, result));
        Ok(Ok(()))
    };
    match single {
        Some(submission) => triage(submission)??,
        None => {
            for path in super::files_under(&args.file)?
                .iter()
                .filter(|path| is_input(path))
                .take_while(|_| !lab.runner.is_stopped())
            {
                if let Err(error) = read(path).map_or_else(|error| Ok(Err(error)), &mut triage)? {
                    output::warn(format!("skipped: {error}"));
                }
            }
        }
    }
    drop(progress);

    results
        .iter()
        .flat_map(|(_, result)| &result.notes)
        .unique()
        .for_each(output::warn);
    let attempts = || results.iter().flat_map(|(_, result)| &result.attempts);
    let says_nothing =
        |verdict: &Verdict| matches!(verdict, Verdict::Invalid(_) | Verdict::Inconclusive(_));
    match attempts().next() {
        _ if lab.runner.is_stopped() => {}
        None => bail!(
            "{} holds nothing to triage; give IR, bitcode or GPU source",
            args.file.display()
        ),
        Some(first) if attempts().all(|attempt| says_nothing(&attempt.verdict)) => {
            if let Verdict::Inconclusive(reason) = &first.verdict {
                bail!(
                    "{} gave no verdict on {} ({reason}); {NO_VERDICT}",
                    first.case.toolchain.name(),
                    results[0].0
                );
            }
            let next = first
                .remark
                .clone()
                .unwrap_or_else(|| "correct the input or the command".to_owned());
            bail!(
                "{} cannot compile {} ({}); {next}",
                first.case.toolchain.name(),
                results[0].0,
                first.verdict
            );
        }
        Some(_) => {}
    }
    let overview = (!kept.is_empty())
        .then(|| session::write_reports(&archive))
        .transpose()?;
    match overview {
        _ if shared.json => show::json(&results, &kept, &args.out),
        Some(overview) if is_batch => {
            show::batch(&results, &kept);
            session::show(&overview, &args.out, shared);
        }
        _ => show::single(&results, &kept, &args.out),
    }
    if !shared.json && !args.no_compare {
        session::mention_newer_compiler(kept.iter().map(|(_, entry)| entry), &lab);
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
    matches!(&*extension, "ll" | "bc" | "txt" | "md")
        || warpsmith_ir::Language::of_extension(&extension).is_some()
}
