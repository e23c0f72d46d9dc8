//! `warpsmith merge`.

use std::path::PathBuf;

use anyhow::Result;
use warpsmith_corpus::Folder;

use crate::output::{self, Exit};
use crate::session::{self, Shared};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The findings folders. They are only read
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Where their union goes. What it holds already stays
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(crate) fn run(args: &Args, shared: &Shared) -> Result<Exit> {
    warpsmith_driver::catch_interruptions()?;
    let archive = shared.archive(Folder::create(&args.out)?)?;
    archive.merge(&args.dirs)?.iter().for_each(output::warn);
    if warpsmith_driver::is_interrupted() {
        output::warn("interrupted before every finding was merged; merge again for the rest");
    }
    session::show(&session::write_reports(&archive)?, &args.out, shared);
    Ok(Exit::Done)
}
