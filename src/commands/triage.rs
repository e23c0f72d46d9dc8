//! `warpsmith triage`.

mod cause;
mod launch;
mod results;
mod show;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::Folder;
use warpsmith_ir::Target;
use warpsmith_triage::{
    Content, FileList, ProjectFile, Request, Submission, Triager, user_command,
};

pub(super) use self::results::{Results, nothing_checked};
use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::session::{self, DEFAULT_FOLDER, Shared};
use crate::values;
use crate::values::Find;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// IR, bitcode, MIR, source, a lit test, an issue in Markdown, a crash log or script, a folder of them, a compile_commands.json, a Triton cache or .llir, or - for standard input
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

/// What there is to triage.
enum Inputs {
    One(Box<Submission>),
    Many(Vec<ProjectFile>),
}

impl Args {
    fn inputs(&self) -> Result<Inputs> {
        let file = |path| ProjectFile::new(path, self.compile_commands.as_deref());
        if self.file.is_dir() {
            let paths = session::files_under(&self.file)?.into_iter();
            return Ok(Inputs::Many(
                paths.filter(|path| is_input(path)).map(file).collect(),
            ));
        }
        let files = if session::is_database(&self.file) {
            ProjectFile::of_database(&self.file)?
        } else {
            vec![file(self.file.clone())]
        };
        Ok(match &files[..] {
            [only] => Inputs::One(only.read_alone()?.into()),
            _ => Inputs::Many(files),
        })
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
            is_upgrade: false,
        })
    }
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let mut triager = *triager;
    triager.finds_wrong_code = args.find.contains(&Find::WrongCode);
    if shared.gpu && !triager.finds_wrong_code {
        bail!("--gpu only helps to find wrong code; add --find wrong-code");
    }
    let (request, inputs) = (args.request(&triager)?, args.inputs()?);
    if let Inputs::One(submission) = &inputs
        && let Content::Log(log) = &submission.content
    {
        return show::log(log, &args.out, shared);
    }
    let archive = shared.archive(Folder::create(&args.out)?)?;
    let mut results = Results::new(&archive, args.include_original);
    let list = match inputs {
        Inputs::Many(files) => Some(results.sweep(&triager, &files, &request)?),
        Inputs::One(submission) => {
            let (name, progress) = (submission.name.clone(), Progress::new(None));
            let talkative = Triager {
                progress: &|message| progress.show(message),
                ..triager
            };
            let result = talkative.triage(*submission, &request)?;
            drop(progress);
            result.notes.iter().unique().for_each(output::warn);
            results.keep(name, result)?;
            None
        }
    };
    results.save_unfinished()?;
    if !triager.runner.is_stopped() {
        require_answer(args, &results, list.as_ref(), &triager, shared)?;
    }
    let overview = match &list {
        _ if results.kept.is_empty() => None,
        Some(list) => Some(results.report(list)?),
        None => Some(session::write_reports(&archive)?),
    };
    let Results { all, kept, .. } = results;
    match (&list, overview) {
        _ if shared.json => show::json(&all, &kept, list.as_ref(), &args.out),
        (Some(list), Some(overview)) => {
            session::show_files(list, &overview);
            output::say("");
            session::show(&overview, &args.out, shared);
        }
        (Some(list), None) => {
            session::show_files(list, &Default::default());
            if !triager.runner.is_stopped() {
                output::say(show::no_failure_among(list, &all));
            }
        }
        (None, _) => show::single(&all, &kept, &args.out),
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

/// Fails if there is neither a failure nor a pass, having said what kept each of many files from being checked.
fn require_answer(
    args: &Args,
    results: &Results<'_>,
    list: Option<&FileList>,
    triager: &Triager<'_>,
    shared: &Shared,
) -> Result<()> {
    let has_verdict = results.require_verdict(&args.file);
    let why = results.why_unchecked(triager.finds_wrong_code);
    if has_verdict.is_ok() && why.is_none() {
        return Ok(());
    }
    let first = list.and_then(|list| list.files.first());
    if shared.json && (first.is_some() || has_verdict.is_ok()) {
        show::json(&results.all, &[], list, &args.out);
    }
    if let Some((list, first)) = list.zip(first) {
        if !shared.json {
            session::show_files(list, &Default::default());
        }
        return Err(nothing_checked(first));
    }
    has_verdict?;
    bail!(why.unwrap_or_default())
}

/// Whether a file in a folder is worth a try. People rename IR to `.txt`, and save issues as Markdown.
fn is_input(path: &Path) -> bool {
    let is_text = |extension: &str| {
        path.extension()
            .is_some_and(|own| own.eq_ignore_ascii_case(extension))
    };
    session::is_program(path)
        || ((is_text("txt") || is_text("md")) && !path.ends_with("CMakeLists.txt"))
}
