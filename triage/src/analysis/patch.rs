//! The answer to "does my patch break anything?"

use serde::Serialize;
use warpsmith_corpus::{Outcome, PatchRecord};
use warpsmith_driver::{Check, Identity, Kind};

use super::{Entry, Overview};

/// What a run has shown about a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PatchVerdict {
    /// Something fails with the patch, and not on the baseline.
    Breaks,
    /// There is no baseline, it compiled nothing, or it cannot tell whether a failure is the patch's.
    Undecided,
    /// No program came out otherwise, so nothing has checked the patch's code.
    Unaffected,
    /// Some programs came out otherwise, and none of them fails.
    Passes,
}

/// A run on one patch, with all its shards.
#[derive(Clone, Debug)]
pub struct PatchReview<'a> {
    /// What the run has shown.
    pub verdict: PatchVerdict,
    /// What it chose and counted.
    pub record: PatchRecord,
    /// The open findings that the baseline does not have, the most urgent first.
    pub breaks: Vec<&'a Entry>,
    /// The open findings that the run met, and of which the baseline cannot tell.
    pub undecided: Vec<&'a Entry>,
}

/// Whether the patch is to blame for a finding. `None` if `baseline` cannot tell.
fn is_new_since(entry: &Entry, baseline: &Identity) -> Option<bool> {
    let (finding, runs) = (&entry.finding, |kind: Kind| {
        kind.found_by() == Check::Execution
    });
    let mut column = finding
        .comparison
        .column(finding.primary_input(), finding.target);
    let cell = column.find(|cell| cell.toolchain.build == baseline.build)?;
    match cell.outcome {
        _ if entry.is_broken_by_upgrade() => Some(true),
        Outcome::Failed { kind, .. } if runs(kind) == runs(finding.kind) => Some(false),
        _ if finding.kind.needs_assertions() && !baseline.assertions => None,
        Outcome::Refused { .. } => Some(false),
        // A baseline that cannot read the reproducer lacks an intrinsic or a flag that the patch adds.
        _ => Some(entry.gap().is_none()),
    }
}

impl Overview {
    /// What the latest run has shown, if that run was on a patch.
    pub fn patch(&self) -> Option<PatchReview<'_>> {
        let night = self.nights().pop()?;
        let records = night.runs().filter_map(|run| run.patch.clone());
        let record = records.reduce(|mut all, shard| {
            all.tests_run = all.tests_run.max(shard.tests_run);
            all.compared = all.compared.saturating_add(shard.compared);
            all.affected = all.affected.saturating_add(shard.affected);
            all.affected_run = all.affected_run.saturating_add(shard.affected_run);
            all.old_failures = all.old_failures.saturating_add(shard.old_failures);
            all.unreduced.extend(shard.unreduced);
            all
        })?;
        let (mut breaks, mut undecided) = (Vec::new(), Vec::new());
        let is_tried = |entry: &Entry| {
            night
                .runs()
                .any(|run| entry.finding.was_tried_at(run.started))
        };
        // A second run into one folder must fail as the first did, so a finding need not be new to the folder.
        for entry in self
            .entries()
            .filter(|entry| entry.is_open() && is_tried(entry))
        {
            match (self.baseline.as_ref()).and_then(|baseline| is_new_since(entry, baseline)) {
                Some(true) => breaks.push(entry),
                Some(false) => {}
                None => undecided.push(entry),
            }
        }
        let verdict = if !breaks.is_empty() || !record.unreduced.is_empty() {
            PatchVerdict::Breaks
        } else if !undecided.is_empty() || record.compared == 0 {
            PatchVerdict::Undecided
        } else if record.affected == 0 {
            PatchVerdict::Unaffected
        } else {
            PatchVerdict::Passes
        };
        Some(PatchReview {
            verdict,
            record,
            breaks,
            undecided,
        })
    }
}
