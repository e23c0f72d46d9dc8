//! One file for each command.

pub(crate) mod bisect;
pub(crate) mod check;
pub(crate) mod fuzz;
pub(crate) mod generate;
pub(crate) mod gpu_worker;
pub(crate) mod known;
pub(crate) mod llc;
pub(crate) mod merge;
pub(crate) mod promote;
pub(crate) mod reduce;
pub(crate) mod report;
pub(crate) mod toolchains;
pub(crate) mod triage;

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use clap::CommandFactory;

use crate::cli::{Cli, Command};
use crate::{Exit, output};

/// The next step when a run says nothing about its input.
const NO_VERDICT: &str = "see whether the command works by hand, then try again";

pub(crate) fn run(Cli { command, shared }: Cli) -> Result<Exit> {
    output::start_logging(shared.verbose);
    warpsmith_driver::spare_address_space();
    rayon::ThreadPoolBuilder::new()
        .num_threads(shared.jobs.map_or(0, NonZeroUsize::get))
        .build_global()
        .map_err(|error| anyhow!("cannot start threads: {error}; give fewer --jobs, or raise the limits that `ulimit -a` shows"))?;
    match command {
        Command::Fuzz(args) => shared.with_triager(|triager| fuzz::run(args, &triager, &shared)),
        Command::Triage(args) => {
            shared.with_triager(|triager| triage::run(&args, triager, &shared))
        }
        Command::Reduce(args) => {
            shared.with_triager(|triager| reduce::run(&args, &triager, &shared))
        }
        Command::Generate(args) => {
            shared.with_triager(|triager| generate::run(args, &triager, &shared))
        }
        Command::Check(args) => shared.with_triager(|triager| check::run(&args, &triager, &shared)),
        Command::Report(args) => {
            shared.with_triager(|triager| report::run(&args, triager, &shared))
        }
        Command::Bisect(args) => {
            shared.with_triager(|triager| bisect::run(&args, triager, &shared))
        }
        Command::Known(args) => known::run(args, &shared),
        Command::Merge(args) => merge::run(&args, &shared),
        Command::Promote(args) => promote::run(&args, &shared),
        Command::Toolchains(args) => toolchains::run(&args, &shared),
        Command::Llc(args) => llc::run(args, &shared),
        Command::GpuWorker => gpu_worker::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "warpsmith", &mut script);
            output::say(String::from_utf8_lossy(&script));
            Ok(Exit::Done)
        }
    }
}

/// The files in a folder and below it, in order, without hidden ones and without findings folders.
fn files_under(folder: &std::path::Path) -> Result<Vec<std::path::PathBuf>> {
    let is_left_out = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        is_hidden || entry.path().join("findings").is_dir()
    };
    let unreadable = |error: walkdir::Error| {
        let place = error.path().unwrap_or(folder).display().to_string();
        let reason = error
            .into_io_error()
            .map(|error| error.to_string())
            .unwrap_or_default();
        anyhow!("cannot read the folder {place}: {reason}; check the path")
    };
    let walk = walkdir::WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_left_out(entry)) {
        files.push(entry.map_err(unreadable)?.into_path());
    }
    files.retain(|path| path.is_file());
    Ok(files)
}
