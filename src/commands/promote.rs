//! `warpsmith promote`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use warpsmith_corpus::{Contents, promote};

use crate::output::{self, Exit};
use crate::session::Shared;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The finding's folder: DIR/findings/ID
    finding: PathBuf,
    /// The case's new folder. `warpsmith check` takes the folder above it
    case: PathBuf,
}

pub(crate) fn run(args: &Args, shared: &Shared) -> Result<Exit> {
    let mut contents = Contents::read(&args.finding)?;
    contents.damaged.pop().map_or(Ok(()), Err)?;
    let [finding] = &contents.findings[..] else {
        bail!(
            "{} holds {}; give the folder of one",
            args.finding.display(),
            output::count(contents.findings.len(), "finding")
        );
    };
    let is_other = |old: Contents| old.findings.iter().any(|old| old.id != finding.id);
    if args
        .case
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
        && Contents::read(&args.case).map_or(true, is_other)
    {
        bail!(
            "{} holds something else; name a new folder for the case",
            args.case.display()
        );
    }
    promote(finding, &args.case)?;
    if shared.json {
        output::json(&serde_json::json!({ "id": finding.id, "case": args.case.to_string_lossy() }));
    } else {
        output::say(format!("{}: {}", args.case.display(), finding.title));
    }
    Ok(Exit::Done)
}
