//! How a campaign ends: what it says about the night, and whether `--fail-on` is met.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::RunRecord;
use warpsmith_triage::{Entry, Origin, Overview, PatchVerdict, Triager};

use crate::output::{self, Exit};
use crate::session::{self, Shared};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Gate {
    /// This build has it, and the one that the run before tested, or else the baseline, does not
    Introduced,
    /// New in this run, or back after a fix
    New,
    /// An earlier build or the baseline compiles it
    Regression,
    /// Anything that fails
    Any,
}

/// A campaign that has ended, and its folder.
pub(crate) struct Night<'a> {
    pub(crate) run: &'a RunRecord,
    pub(crate) overview: &'a Overview,
}

impl Night<'_> {
    /// Prints the result, and applies the gate.
    pub(crate) fn conclude(
        &self,
        gate: Option<Gate>,
        folder: &Path,
        triager: &Triager<'_>,
        shared: &Shared,
    ) -> Result<Exit> {
        if shared.json {
            session::show(self.overview, folder, shared);
        } else {
            self.show(gate, folder, triager, shared);
        }
        let Some(gate) = gate else {
            return Ok(Exit::Done);
        };
        if let (Some(review), Gate::Introduced) = (self.overview.patch(), gate) {
            return match review.verdict {
                PatchVerdict::Breaks => Ok(Exit::No),
                PatchVerdict::Undecided if !warpsmith_driver::is_interrupted() => bail!(
                    "the gate cannot be decided; give a baseline that is built as the toolchain is, and enough --time"
                ),
                _ => Ok(Exit::Done),
            };
        }
        if gate == Gate::Introduced && !self.is_later() && self.run.baseline.is_none() {
            output::warn(
                "this is the folder's first run, so nothing counts as introduced; --baseline names a build to compare with",
            );
        }
        let met = self.meeting(gate);
        if met.is_empty() {
            return Ok(Exit::Done);
        }
        output::aside(format!("--fail-on is met by {}", listed(&met)));
        Ok(Exit::No)
    }

    fn show(&self, gate: Option<Gate>, folder: &Path, triager: &Triager<'_>, shared: &Shared) {
        if let Some((headline, text)) = warpsmith_reports::patch_text(self.overview) {
            output::heading(headline);
            return session::show_text(&text, folder);
        }
        output::heading(self.headline());
        if let Some(baseline) = &self.run.baseline {
            let name = &baseline.name;
            output::heading(match &self.findings(Entry::is_broken_by_upgrade)[..] {
                [] => format!("Nothing that was found is worse than on the baseline, {name}"),
                worse => format!("Worse than on the baseline, {name}: {}", listed(worse)),
            });
        }
        if self.run.queued > 0 {
            output::say(format!(
                "Not yet reduced: {} in {}, for the next run on this folder",
                output::count(self.run.queued, "failure"),
                folder.join("queue").display()
            ));
        }
        output::say("");
        // A job that gates on what is introduced has had the whole list on its first night.
        if gate == Some(Gate::Introduced) && self.is_later() {
            let changes = warpsmith_reports::changes_text(self.overview, session::ROWS);
            return session::show_text(&changes, folder);
        }
        session::show(self.overview, folder, shared);
        session::mention_newer_compiler(self.meeting(Gate::New), triager);
    }

    fn is_later(&self) -> bool {
        self.overview.nights().len() > 1
    }

    fn findings(&self, holds: impl Fn(&Entry) -> bool) -> Vec<&Entry> {
        let entries = self.overview.entries();
        entries.filter(|entry| holds(entry)).collect()
    }

    fn meeting(&self, gate: Gate) -> Vec<&Entry> {
        self.findings(|entry| match gate {
            Gate::Introduced => entry.is_introduced() && entry.is_unreported(),
            Gate::New => entry.is_new() && entry.is_unreported(),
            Gate::Regression => entry.is_regression(),
            Gate::Any => entry.is_open(),
        })
    }

    fn headline(&self) -> String {
        let (run, new) = (self.run, self.meeting(Gate::New).len());
        let changes = if self.is_later() {
            let introduced = self.meeting(Gate::Introduced).len();
            let old = self.findings(|entry| entry.origin() == Some(&Origin::NewlyMet));
            let undated = match new.saturating_sub(introduced + old.len()) {
                0 => String::new(),
                count => format!(", {count} new of unknown age"),
            };
            let old = output::count(old.len(), "old bug");
            format!("{introduced} introduced, {old} newly met{undated}")
        } else {
            format!("{new} new")
        };
        let families = self.overview.families.len();
        format!(
            "{} functions on {} in {:.0} s, seed {}: {changes}, {} fixed, {} failing in {families} {}",
            run.functions,
            run.toolchains.iter().map(|build| &build.name).join(" and "),
            run.seconds,
            run.seed,
            self.findings(Entry::is_newly_fixed).len(),
            run.failing,
            if families == 1 { "family" } else { "families" },
        )
    }
}

/// `2 findings: ID ID`, the most urgent first.
fn listed(entries: &[&Entry]) -> String {
    const SHOWN: usize = 8;
    let ids = entries.iter().map(|entry| entry.finding.id.as_str());
    let more = (entries.len() > SHOWN).then_some("...");
    format!(
        "{}: {}",
        output::count(entries.len(), "finding"),
        ids.take(SHOWN).chain(more).join(" ")
    )
}
