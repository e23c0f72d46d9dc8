//! `warpsmith merge`.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use warpsmith_corpus::{Contents, Folder, QueuedCrash};

use crate::cli::Shared;
use crate::{Exit, output, session};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The findings folders. They are only read
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Where their union goes. What it holds already stays
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn run(args: &Args, shared: &Shared) -> Result<Exit> {
    let archive = shared.archive(Folder::create(&args.out)?, Default::default())?;
    let merged = Contents::merge(&[&args.dirs[..], std::slice::from_ref(&args.out)].concat())?;
    merged
        .damaged
        .iter()
        .map(ToString::to_string)
        .filter(|message| !archive.damaged().contains(message))
        .for_each(output::warn);
    merged
        .findings
        .into_par_iter()
        .try_for_each(|finding| archive.update(finding))?;
    for dir in &args.dirs {
        let (queued, damaged) = QueuedCrash::read_all(dir)?;
        damaged.iter().for_each(output::warn);
        queued
            .iter()
            .try_for_each(|crash| archive.folder().enqueue(crash))?;
    }
    archive.remember(merged.runs, merged.learned)?;
    session::show(&session::write_reports(&archive)?, &args.out, shared);
    Ok(Exit::Done)
}
