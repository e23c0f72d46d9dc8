//! Replays stored findings, and holds each result against what is on record.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use warpsmith_corpus::{Finding, Outcome, Status};
use warpsmith_driver::{Identity, Toolchain};

use crate::Lab;

/// How a replay differs from the record. The most notable come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It fails where it used to pass.
    #[strum(to_string = "WORSE")]
    Worse,
    /// It passes where it used to fail.
    #[strum(to_string = "fixed")]
    Fixed,
    /// It fails, as it did.
    #[strum(to_string = "still failing")]
    StillFailing,
    /// It passes, as it did.
    #[strum(to_string = "passing")]
    Passing,
    /// The toolchain cannot tell.
    #[strum(to_string = "not comparable")]
    NotComparable,
}

/// One finding on one toolchain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked<'a> {
    /// What was replayed.
    pub finding: &'a Finding,
    /// On what.
    pub toolchain: Identity,
    /// What came of it.
    pub outcome: Outcome,
    /// What that means.
    pub change: Change,
    /// Whether the run said nothing, as when the compiler stalls or the disk is full.
    pub is_inconclusive: bool,
}

/// Whether the record says that `toolchain` fails: going by that very build, else by the latest of its name,
/// else by the nearest older version. `None` for a version older than any on record.
fn expects_failure(finding: &Finding, toolchain: &Identity) -> Option<bool> {
    let sightings = finding
        .history
        .iter()
        .map(|sighting| (&sighting.toolchain, sighting.status != Status::Fixed));
    let cells = finding
        .comparison
        .column(finding.own_cell().input, finding.target)
        .filter_map(|cell| match cell.outcome {
            Outcome::Failed { .. } => Some((&cell.toolchain, true)),
            Outcome::Ok | Outcome::Refused { .. } => Some((&cell.toolchain, false)),
            _ => None,
        });
    let known: Vec<_> = cells.chain(sightings).collect();
    let older = known.iter().filter(|(other, _)| {
        other.order().0 <= toolchain.order().0 && (other.assertions || !toolchain.assertions)
    });
    (known
        .iter()
        .rfind(|(other, _)| other.build == toolchain.build))
    .or_else(|| {
        known.iter().rfind(|(other, _)| {
            (&other.name, other.assertions) == (&toolchain.name, toolchain.assertions)
        })
    })
    .or_else(|| {
        older.max_by_key(|(other, _)| (other.assertions == toolchain.assertions, other.order()))
    })
    .map(|(_, fails)| *fails)
}

impl Lab<'_> {
    /// Replays each finding on each of `toolchains` or, if there are none, on the newest that can run it.
    pub fn check<'f>(
        &self,
        findings: &'f [Finding],
        toolchains: &[Arc<Toolchain>],
    ) -> Vec<Checked<'f>> {
        let all = if toolchains.is_empty() {
            self.toolchains.all()
        } else {
            toolchains
        };
        let one = |finding: &'f Finding, toolchain: &Arc<Toolchain>| {
            let nothing = || Outcome::NotComparable {
                reason: "the run said nothing".to_owned(),
            };
            let outcome = self.replay(&mut finding.clone(), toolchain, false);
            let (is_inconclusive, outcome) = (outcome.is_none(), outcome.unwrap_or_else(nothing));
            let change = match (&outcome, expects_failure(finding, &toolchain.identity)) {
                (Outcome::NotComparable { .. } | Outcome::NoTarget, _) => Change::NotComparable,
                (Outcome::Failed { .. }, Some(false)) => Change::Worse,
                (Outcome::Failed { .. }, _) => Change::StillFailing,
                (_, Some(true)) => Change::Fixed,
                _ => Change::Passing,
            };
            Checked {
                finding,
                toolchain: toolchain.identity.clone(),
                outcome,
                change,
                is_inconclusive,
            }
        };
        let each = |finding: &'f Finding| -> Vec<Checked<'f>> {
            let results = all.iter().map(|toolchain| one(finding, toolchain));
            if !toolchains.is_empty() {
                return results.collect();
            }
            let mut results = results.peekable();
            let newest = results.peek().cloned();
            results
                .find(|checked| checked.change != Change::NotComparable)
                .or(newest)
                .into_iter()
                .collect()
        };
        findings.par_iter().flat_map_iter(each).collect()
    }
}
