//! What the commands that run compilers or write folders all need.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use warpsmith_corpus::{Folder, KnownList};
use warpsmith_driver::{Limits, Runner, Toolchain, Toolchains, catch_interruptions};
use warpsmith_triage::{Archive, Entry, Overview, Triager, find_gpu, newer_compiler_advice};

use crate::cli::Shared;
use crate::output;

/// How many families a table in the terminal shows.
pub(crate) const ROWS: usize = 15;
/// With less address space than this, LLVM's libraries leave no room to compile in.
const LEAST_MEMORY_MIB: u64 = 384;
const DEFAULT_KNOWN_LIST: &str = "warpsmith-known.toml";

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

    pub(crate) fn archive(
        &self,
        folder: Folder,
        options: warpsmith_reports::Options,
    ) -> Result<Archive> {
        let archive = Archive::open(folder, self.known_list()?, move |entry| {
            warpsmith_reports::attachments(entry, options)
        })?;
        archive.damaged().iter().for_each(output::warn);
        Ok(archive)
    }

    /// Runs `work` with compilers at hand.
    pub(crate) fn with_triager<T>(&self, work: impl FnOnce(Triager<'_>) -> Result<T>) -> Result<T> {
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
            runner.set_gpu_worker(vec![program, crate::commands::gpu_worker::NAME.to_owned()]);
            match find_gpu(&runner) {
                Ok(device) => tracing::info!("kernels run on {device}"),
                Err(error) => bail!(
                    "--gpu needs an NVIDIA GPU: {error}; leave it out, and an interpreter runs the code"
                ),
            }
        }
        work(Triager::new(&runner, &Toolchains::new(&runner)))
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

/// Says once, if it is so, that no newer compiler could tell whether these findings are fixed already.
pub(crate) fn mention_newer_compiler<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    triager: &Triager<'_>,
) {
    if let Some(advice) = newer_compiler_advice(entries, triager.toolchains.all()) {
        output::say(format!("Note: {advice}."));
    }
}
