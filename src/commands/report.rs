//! `warpsmith report`.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::Folder;
use warpsmith_triage::Triager;

use crate::output::Exit;
use crate::progress::Progress;
use crate::session::{self, DEFAULT_FOLDER, Shared};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The findings folder
    #[arg(id = "out", value_name = "DIR", default_value = DEFAULT_FOLDER)]
    dir: PathBuf,
    /// First run each finding on every toolchain and target that it has not been run on, the best findings first
    #[arg(long)]
    compare: bool,
    /// Compare with this toolchain too
    #[arg(long, value_name = "T", requires = "compare")]
    toolchain: Vec<String>,
    /// A build that is known to be good, whatever its version
    #[arg(long, value_name = "T", requires = "compare")]
    baseline: Option<String>,
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let archive = shared.archive(Folder::open(&args.dir)?)?;
    let mut baseline = None;
    if args.compare {
        let named = session::resolve(triager, &args.toolchain)?;
        baseline = session::resolve(triager, &args.baseline)?.pop();
        let all = triager.toolchains.besides(&named);
        let (overview, progress) = (archive.overview(), Progress::new(None));
        let due = overview
            .entries()
            .map(|entry| &entry.finding)
            .filter(|finding| baseline.is_some() || !finding.is_compared_with(&all))
            .collect_vec();
        let queue = (1..).zip(&due).take_while(|_| !triager.runner.is_stopped());
        queue.par_bridge().try_for_each(|(number, &finding)| {
            let (count, title) = (due.len(), &finding.title);
            progress.show(&format!("comparing {number} of {count}: {title}"));
            let mut finding = finding.clone();
            triager.compare(&mut finding, &all, baseline.as_ref());
            if triager.runner.is_stopped() {
                return Ok(());
            }
            archive.update(finding)
        })?;
    }
    archive.refresh()?;
    let overview = archive.overview_against(baseline.as_ref().map(|build| &build.identity));
    warpsmith_reports::write_overview(archive.folder().path(), &overview)?;
    session::show(&overview, &args.dir, shared);
    Ok(Exit::Done)
}
