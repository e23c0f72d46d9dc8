//! Replays stored findings, and holds each result against what is on record.

use std::sync::Arc;

use serde::Serialize;
use warpsmith_corpus::{Finding, Gaps, Outcome, Status};
use warpsmith_driver::{Identity, Runner, Toolchain};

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
    /// The toolchain cannot tell, or refuses it with a diagnostic.
    #[strum(to_string = "not comparable")]
    NotComparable,
}

/// One finding on one toolchain.
#[derive(Clone, Debug)]
pub struct Replayed<'a> {
    /// What was replayed.
    pub finding: &'a Finding,
    /// On what.
    pub toolchain: Identity,
    /// What came of it.
    pub outcome: Outcome,
    /// What is unknown about a pass.
    pub unchecked: Gaps,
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
        .column(finding.primary_input(), finding.target)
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

/// What an outcome means for a finding.
fn change(finding: &Finding, toolchain: &Identity, outcome: &Outcome) -> Change {
    let last_failing = finding
        .seen()
        .map_or(&finding.toolchain, |(_, last)| &last.toolchain);
    // A build from before the bug has not fixed it.
    let is_older = finding
        .order_of(toolchain, last_failing)
        .is_some_and(|order| order.is_lt());
    match (outcome, expects_failure(finding, toolchain)) {
        // A diagnostic is no fix, and no pass.
        (Outcome::NotComparable { .. } | Outcome::NoTarget | Outcome::Refused { .. }, _) => {
            Change::NotComparable
        }
        // The pass on record may be from before this check of the output was made.
        (Outcome::Failed { same, kind, .. }, Some(false))
            if kind.is_bad_output() && !(*same && *kind == finding.kind) =>
        {
            if *same {
                Change::StillFailing
            } else {
                Change::NotComparable
            }
        }
        (Outcome::Failed { .. }, Some(false)) => Change::Worse,
        (Outcome::Failed { .. }, _) => Change::StillFailing,
        (Outcome::Ok, Some(true)) if !is_older => Change::Fixed,
        (Outcome::Ok, _) => Change::Passing,
    }
}

/// Replays a finding on one toolchain.
pub(crate) fn check<'f>(
    runner: &Runner,
    finding: &'f Finding,
    toolchain: &Arc<Toolchain>,
) -> Replayed<'f> {
    let mut replayed = finding.clone();
    let outcome = super::replay(
        runner,
        &mut replayed,
        finding.primary_input(),
        toolchain,
        false,
    );
    let is_inconclusive = outcome.is_none();
    let outcome = outcome.unwrap_or_else(|| Outcome::NotComparable {
        reason: "the run said nothing".to_owned(),
    });
    let own = (replayed
        .comparison
        .column(finding.primary_input(), finding.target))
    .find(|cell| cell.toolchain == toolchain.identity && outcome == Outcome::Ok);
    let unchecked = own.map(|cell| cell.unchecked.clone()).unwrap_or_default();
    // The record is the one from before the replay, with the new build's date.
    replayed.comparison.clone_from(&finding.comparison);
    let change = change(&replayed, &toolchain.identity, &outcome);
    Replayed {
        finding,
        toolchain: toolchain.identity.clone(),
        outcome,
        unchecked,
        change,
        is_inconclusive,
    }
}
