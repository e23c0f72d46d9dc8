//! The flags that all commands share, and what those that run compilers or write folders need.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use warpsmith_corpus::{Folder, KnownList};
use warpsmith_driver::{Format, Limits, Runner, Toolchain, Toolchains, catch_interruptions};
use warpsmith_triage::{
    Archive, Entry, FileList, Overview, Triager, find_gpu, newer_compiler_advice,
};

use crate::output;
use crate::values;

/// The findings folder of a command that names none.
pub(crate) const DEFAULT_FOLDER: &str = "warpsmith-out";
/// The next step when a run says nothing about its input.
pub(crate) const NO_VERDICT: &str = "see whether the command works by hand, then try again";
/// The next step when none of an input's code can be run.
pub(crate) const NOT_RUN: &str = "change that or the launch, or leave out --find wrong-code";
/// The hidden command that runs kernels on the GPU.
pub(crate) const GPU_WORKER: &str = "gpu-worker";
/// How many families a table in the terminal shows.
pub(crate) const ROWS: usize = 15;
/// With less address space than this, LLVM's libraries leave no room to compile in.
const LEAST_MEMORY_MIB: u64 = 384;
const DEFAULT_KNOWN_LIST: &str = "warpsmith-known.toml";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Shared {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// How many compilers run at once [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", value_parser = values::jobs)]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Your list of known bugs
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) known: Option<PathBuf>,
    /// Take the flags that are not given from this file [default: warpsmith.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The CPU time after which a compiler run counts as a hang [default: 10s; for upgrade, 2m]
    #[arg(long, global = true, value_name = "TIME", value_parser = values::duration)]
    pub(crate) timeout: Option<Duration>,
    /// The memory of a compiler run in MiB; 0 for no limit, which a sanitizer build needs [default: 4096]
    #[arg(long, global = true, value_name = "MIB")]
    pub(crate) memory: Option<u32>,
    /// Start the compiler afresh for every run, which is several times slower
    #[arg(long, global = true)]
    pub(crate) no_fork_server: bool,
    /// Let compilers read and write whatever you can, for a toolchain that does not work in the sandbox
    #[arg(long, global = true)]
    pub(crate) no_sandbox: bool,
    /// Also run PTX on this machine's NVIDIA GPU when looking for wrong code
    #[arg(long, global = true)]
    pub(crate) gpu: bool,
    /// Show decisions and the compiler runs that confirm them; twice, every compiler run and its verdict
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub(crate) verbose: u8,
}

impl Shared {
    pub(crate) fn known_path(&self) -> PathBuf {
        self.known
            .clone()
            .unwrap_or_else(|| DEFAULT_KNOWN_LIST.into())
    }

    pub(crate) fn known_list(&self) -> Result<KnownList> {
        if let Some(missing) = self.known.as_ref().filter(|path| !path.exists()) {
            bail!(
                "there is no known list {}; check the path, or start one with `warpsmith known add`",
                missing.display()
            );
        }
        Ok(KnownList::load(&self.known_path())?)
    }

    pub(crate) fn archive(&self, folder: Folder) -> Result<Archive> {
        let archive = Archive::open(folder, self.known_list()?, warpsmith_reports::attachments)?;
        archive.damaged().iter().for_each(output::warn);
        Ok(archive)
    }

    /// Runs `work` with compilers at hand.
    pub(crate) fn with_triager<T>(
        &self,
        work: impl FnOnce(&Triager<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut limits = Limits::default();
        limits.cpu = self.timeout.unwrap_or(limits.cpu);
        limits.memory = self.memory.map_or(limits.memory, |mib| {
            (mib > 0).then_some(u64::from(mib) << 20)
        });
        catch_interruptions()?;
        let mut runner = Runner::new(limits)?;
        if let Some(bytes) = runner
            .limits()
            .memory
            .filter(|&bytes| Some(bytes) != limits.memory)
        {
            let mib = bytes >> 20;
            if mib < LEAST_MEMORY_MIB {
                bail!(
                    "the shell's `ulimit -v` leaves {mib} MiB, and compilers need {LEAST_MEMORY_MIB} or more; raise it"
                );
            }
            output::warn(format!(
                "the shell's `ulimit -v` is below --memory, so compilers get {mib} MiB"
            ));
        }
        if self.no_sandbox {
            runner.turn_off_sandbox();
        }
        if self.no_fork_server {
            runner.turn_off_fork_servers();
        }
        if self.gpu {
            let program = std::env::current_exe()?.to_string_lossy().into_owned();
            runner.set_gpu_worker(vec![program, GPU_WORKER.to_owned()]);
            match find_gpu(&runner) {
                Ok(device) => tracing::info!("kernels run on {device}"),
                Err(error) => bail!(
                    "--gpu needs an NVIDIA GPU: {error}; leave it out, and an interpreter runs the code"
                ),
            }
        }
        work(&Triager::new(&runner, &Toolchains::new(&runner)))
    }
}

pub(crate) fn resolve<'a>(
    triager: &Triager<'_>,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<Arc<Toolchain>>> {
    names
        .into_iter()
        .map(|name| Ok(triager.toolchains.resolve(name)?))
        .collect()
}

/// Writes the overview's files, and returns it.
pub(crate) fn write_reports(archive: &Archive) -> Result<Overview> {
    let overview = archive.overview();
    warpsmith_reports::write_overview(archive.folder().path(), &overview)?;
    Ok(overview)
}

/// Prints the ranked table, and where the rest is.
pub(crate) fn show(overview: &Overview, folder: &Path, shared: &Shared) {
    if shared.json {
        return output::json(&warpsmith_reports::summary(overview));
    }
    show_text(&warpsmith_reports::table_text(overview, ROWS), folder);
}

/// Prints a part of the report, and where the rest is.
pub(crate) fn show_text(text: &str, folder: &Path) {
    if !text.is_empty() {
        output::say(text);
        output::say("");
    }
    output::say(format!("Report: {}", folder.join("index.html").display()));
}

/// Prints what came of many files. Paths start from the current folder where they can.
pub(crate) fn show_files(list: &FileList, overview: &Overview) {
    let here = format!(
        " {}/",
        std::env::current_dir().unwrap_or_default().display()
    );
    output::say(warpsmith_reports::files_text(list, overview).replace(&here, " "));
    if list.reused > 0 {
        output::say(format!(
            "{} unchanged since the last run",
            output::count(list.reused, "file")
        ));
    }
}

/// Says once, if it is so, that no newer compiler could tell whether these findings are fixed already.
pub(crate) fn mention_newer_compiler<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    triager: &Triager<'_>,
) {
    if let Some(advice) = newer_compiler_advice(entries, triager.toolchains.all()) {
        output::say(format!("Note: {advice}."));
    }
}

/// Whether a path is taken for a compilation database.
pub(crate) fn is_database(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Whether a file's name says that a compiler reads it. Headers, scripts and databases only accompany such files.
pub(crate) fn is_program(path: &Path) -> bool {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    Format::of_extension(&extension).is_some()
}

/// The files in a folder and below it, in order, without hidden ones and without findings folders.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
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
