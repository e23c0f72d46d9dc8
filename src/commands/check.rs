//! `warpsmith check`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;
use warpsmith_corpus::{Contents, Outcome, built_in_cases};
use warpsmith_triage::{Change, Checked, Triager};

use crate::cli::Shared;
use crate::progress::Progress;
use crate::{Exit, output, session};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A findings folder, a folder of cases, or one finding. It is only read [default: the built-in cases]
    dir: Option<PathBuf>,
    /// A version, a program, or an install, build or triton folder [default: the newest for each finding]
    #[arg(long, value_name = "T")]
    toolchain: Vec<String>,
}

pub(super) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let toolchains = session::resolve(triager, &args.toolchain)?;
    let contents = args.dir.as_deref().map(Contents::read).transpose()?;
    contents
        .iter()
        .flat_map(|contents| &contents.damaged)
        .for_each(output::warn);
    let has_damage = contents
        .as_ref()
        .is_some_and(|contents| !contents.damaged.is_empty());
    let findings = contents.map_or_else(built_in_cases, |contents| Ok(contents.findings))?;
    if let (Some(dir), []) = (&args.dir, &findings[..])
        && has_damage
    {
        bail!("no finding in {} can be read; restore them", dir.display());
    }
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
        bail!("no replay gave a verdict ({reason}); {}", super::NO_VERDICT);
    }
    let counts = results
        .iter()
        .map(|checked| checked.change)
        .sorted()
        .dedup_with_count()
        .collect_vec();
    if shared.json {
        let describe = |checked: &Checked<'_>| {
            let Checked {
                finding,
                toolchain,
                change,
                outcome,
                ..
            } = checked;
            json!({ "id": finding.id, "title": finding.title, "target": finding.target, "toolchain": toolchain, "change": change, "outcome": outcome })
        };
        output::json(
            &json!({ "format": warpsmith_corpus::FORMAT, "results": results.iter().map(describe).collect_vec() }),
        );
    } else {
        let row = |checked: &Checked<'_>| {
            let Checked {
                finding,
                toolchain,
                change,
                outcome,
                ..
            } = checked;
            let is_plain = *change != Change::NotComparable
                && (*outcome == Outcome::Ok
                    || outcome.to_string() == finding.signature.to_string());
            let title = match outcome {
                Outcome::NotComparable { reason } => format!("{} [{reason}]", finding.title),
                _ if is_plain => finding.title.clone(),
                _ => format!("{} [{outcome}]", finding.title),
            };
            vec![
                change.to_string(),
                toolchain.name.clone(),
                finding.id.clone(),
                finding.target.to_string(),
                title,
            ]
        };
        output::say(output::table(
            &results
                .iter()
                .sorted_by_key(|checked| std::cmp::Reverse(checked.change))
                .map(row)
                .collect_vec(),
        ));
        let totals = counts
            .iter()
            .map(|(count, change)| format!("{count} {change}"))
            .join(", ");
        output::heading(format!(
            "\n{}: {}",
            output::count(findings.len(), "finding"),
            if totals.is_empty() {
                "nothing to run"
            } else {
                &totals
            }
        ));
    }
    Ok(
        if counts.iter().any(|(_, change)| *change == Change::Worse) {
            Exit::No
        } else {
            Exit::Done
        },
    )
}
