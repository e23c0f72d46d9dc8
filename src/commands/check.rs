//! `warpsmith check`.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;
use warpsmith_corpus::{Contents, Outcome, built_in_cases};
use warpsmith_reports::aligned;
use warpsmith_triage::{Change, Replayed, Triager};

use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::session::{self, NO_VERDICT, Shared};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A findings folder, a folder of cases, or one finding. It is only read [default: the built-in cases]
    dir: Option<PathBuf>,
    /// A version, a program, or an install, build or triton folder [default: the newest for each finding]
    #[arg(long, value_name = "T")]
    toolchain: Vec<String>,
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let toolchains = session::resolve(triager, &args.toolchain)?;
    let findings = match &args.dir {
        Some(dir) => {
            let contents = Contents::read(dir)?;
            contents.damaged.iter().for_each(output::warn);
            if contents.findings.is_empty() && !contents.damaged.is_empty() {
                bail!("no finding in {} can be read; restore them", dir.display());
            }
            contents.findings
        }
        None => built_in_cases()?,
    };
    if toolchains.is_empty() && triager.toolchains.all().is_empty() {
        bail!(warpsmith_triage::Error::NoCompiler(
            "LLVM with a GPU back end".to_owned()
        ));
    }
    let results = {
        let progress = Progress::new(None);
        let progress = &|message: &str| progress.show(message);
        Triager {
            progress,
            ..*triager
        }
        .check(&findings, &toolchains)
    };
    if triager.runner.is_stopped() {
        output::warn("interrupted before every finding was replayed");
        return Ok(Exit::No);
    }
    if let [first, ..] = &results[..]
        && let Outcome::NotComparable { reason } = &first.outcome
        && results.iter().all(|checked| checked.is_inconclusive)
    {
        bail!("no replay gave a verdict ({reason}); {NO_VERDICT}");
    }
    let counts = results
        .iter()
        .map(|checked| checked.change)
        .sorted()
        .dedup_with_count()
        .collect_vec();
    if shared.json {
        let results = results.iter().map(describe).collect_vec();
        output::json(&json!({ "format": warpsmith_corpus::FORMAT, "results": results }));
    } else {
        let sorted = results
            .iter()
            .sorted_by_key(|checked| Reverse(checked.change));
        output::say(aligned(&sorted.map(row).collect_vec()));
        let mut totals = counts
            .iter()
            .map(|(count, change)| format!("{count} {change}"));
        let totals = if counts.is_empty() {
            "nothing to run".to_owned()
        } else {
            totals.join(", ")
        };
        output::heading(format!(
            "\n{}: {totals}",
            output::count(findings.len(), "finding")
        ));
    }
    let is_worse = counts.iter().any(|(_, change)| *change == Change::Worse);
    Ok(if is_worse { Exit::No } else { Exit::Done })
}

fn describe(checked: &Replayed<'_>) -> serde_json::Value {
    let finding = checked.finding;
    json!({
        "id": finding.id, "title": finding.title, "target": finding.target,
        "toolchain": checked.toolchain, "change": checked.change, "outcome": checked.outcome,
        "unchecked": checked.unchecked,
    })
}

fn row(checked: &Replayed<'_>) -> Vec<String> {
    let (finding, outcome) = (checked.finding, &checked.outcome);
    let is_plain = checked.change != Change::NotComparable
        && (*outcome == Outcome::Ok || outcome.to_string() == finding.signature.to_string());
    let title = match outcome {
        Outcome::NotComparable { reason } => format!("{} [{reason}]", finding.title),
        _ if is_plain => finding.title.clone() + checked.unchecked.suffix(),
        _ => format!("{} [{outcome}]", finding.title),
    };
    vec![
        checked.change.to_string(),
        checked.toolchain.name.clone(),
        finding.id.clone(),
        finding.target.to_string(),
        title,
    ]
}
