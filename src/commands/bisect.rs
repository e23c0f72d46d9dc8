//! `warpsmith bisect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::json;
use warpsmith_corpus::{Contents, Finding, Folder, Input};
use warpsmith_triage::{Commits, History, Triager};

use crate::output::{self, Exit};
use crate::session::{self, DEFAULT_FOLDER, Shared};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("history").required(true))]
pub(crate) struct Args {
    /// A finding's folder, or the start of its ID
    finding: PathBuf,
    /// A git repository of LLVM. Its checkout is left alone
    #[arg(long, value_name = "DIR", group = "history", requires_all = ["good", "bad", "build"])]
    repo: Option<PathBuf>,
    /// A commit without the failure
    #[arg(long, value_name = "REV", conflicts_with = "builds")]
    good: Option<String>,
    /// A commit with the failure. If it is the older of the two, the search is for the fix
    #[arg(long, value_name = "REV", conflicts_with = "builds")]
    bad: Option<String>,
    /// A shell command that builds the worktree that it is run in
    #[arg(long, value_name = "COMMAND", conflicts_with = "builds")]
    build: Option<String>,
    /// Where the build leaves its compiler, from the top of the worktree [default: it is looked for]
    #[arg(long, value_name = "PATH", conflicts_with = "builds")]
    toolchain: Option<PathBuf>,
    /// Keep the worktree, the logs and the results so far under this folder [default: bisect, in the findings folder]
    #[arg(long, value_name = "DIR", conflicts_with = "builds")]
    work: Option<PathBuf>,
    /// Search ready-made builds instead, one in each entry of this folder
    #[arg(long, value_name = "DIR", group = "history")]
    builds: Option<PathBuf>,
    /// The reproducer to run [default: the source, if there is one and the builds have clang]
    #[arg(long, value_enum)]
    input: Option<Reproducer>,
    /// The findings folder in which to look for an ID
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    out: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Reproducer {
    Ir,
    Source,
}

impl Args {
    /// The finding, and the findings folder that holds it.
    fn finding(&self) -> Result<(Finding, PathBuf)> {
        let name = self.finding.to_string_lossy();
        if self.finding.is_dir() {
            let place = self.finding.canonicalize()?;
            let root = place.parent().filter(|parent| parent.ends_with("findings"));
            let Some(root) = root.and_then(Path::parent) else {
                bail!(
                    "{name} is no finding in a findings folder; give one such as {DEFAULT_FOLDER}/findings/ID"
                );
            };
            let mut contents = Contents::read(&place)?;
            contents.damaged.pop().map_or(Ok(()), Err)?;
            let finding = contents.findings.pop().context("it holds no finding")?;
            return Ok((finding, root.to_owned()));
        }
        let stored = Contents::read(&self.out).map(|contents| contents.findings);
        let matching = stored.into_iter().flatten();
        let matching = matching.filter(|finding| finding.id.starts_with(&*name));
        match matching.at_most_one() {
            Ok(Some(finding)) => Ok((finding, self.out.clone())),
            Ok(None) => bail!(
                "there is no finding {name} in {}; give a finding's folder, or name the findings folder with --out",
                self.out.display()
            ),
            Err(_) => bail!("several findings start with {name}; give more of the ID"),
        }
    }

    fn history(&self, finding: &Finding, root: &Path) -> History {
        if let Some(folder) = &self.builds {
            return History::Builds(folder.clone());
        }
        let work = self.work.clone().unwrap_or_else(|| root.join("bisect"));
        // clap has seen to it that none of the four is missing.
        History::Commits(Commits {
            repository: self.repo.clone().unwrap_or_default(),
            good: self.good.clone().unwrap_or_default(),
            bad: self.bad.clone().unwrap_or_default(),
            build: self.build.clone().unwrap_or_default(),
            compiler: self.toolchain.clone(),
            work: work.join(&finding.id),
        })
    }
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let mut triager = *triager;
    let (finding, root) = args.finding()?;
    let input = args.input.map(|reproducer| match reproducer {
        Reproducer::Ir => Input::Ir,
        Reproducer::Source => Input::Source,
    });
    triager.progress = &|message| output::aside(message);
    let found = triager.bisect(&finding, &args.history(&finding, &root), input)?;
    if shared.json {
        output::json(&json!({
            "format": warpsmith_corpus::FORMAT, "id": finding.id, "boundaries": found.boundaries, "steps": found.steps,
        }));
    } else {
        output::heading(&finding.title);
        found.boundaries.iter().for_each(output::say);
    }

    // A search may take hours, so the folder is locked only now, and a night may have changed the finding since.
    let archive = shared.archive(Folder::open(&root)?)?;
    let mut stored = archive.findings().into_iter();
    let mut finding = stored.find(|now| now.id == finding.id).unwrap_or(finding);
    finding.add_boundaries(&found.boundaries);
    let place = root.join("findings").join(&finding.id);
    archive.update(finding)?;
    session::write_reports(&archive)?;
    if !shared.json {
        let steps = output::count(found.steps, "build");
        output::say(format!(
            "That took {steps}. It is noted in {}",
            place.display()
        ));
    }
    Ok(Exit::Done)
}
