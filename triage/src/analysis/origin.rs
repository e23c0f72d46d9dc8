//! Tells a bug that a build brought in from an old one that a run happened to meet.

use serde::Serialize;
use warpsmith_corpus::{Finding, Outcome, Status};
use warpsmith_driver::{Check, Identity, Kind};

use super::entry::Entry;
use super::gap::Gap;

/// Where a finding that is new to its folder comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "origin", rename_all = "kebab-case")]
pub enum Origin {
    /// The build under test has it, and the one before does not.
    Introduced {
        /// The build that does not have it.
        since: Identity,
    },
    /// It was there before this build was first tested.
    NewlyMet,
    /// No earlier build that could tell is at hand.
    Unknown,
}

/// What a night's builds are measured against.
pub(super) struct Past<'a> {
    /// The builds of the night before.
    pub(super) previous: Vec<&'a Identity>,
    pub(super) baseline: Option<&'a Identity>,
}

impl Past<'_> {
    /// `None` on a first night without a baseline, when there is no past.
    pub(super) fn origin(&self, entry: &Entry) -> Option<Origin> {
        let finding = &entry.finding;
        if self.previous.is_empty() && self.baseline.is_none() {
            return None;
        }
        let build = &finding.history.last()?.toolchain;
        if self.previous.iter().any(|old| old.build == build.build) {
            return Some(Origin::NewlyMet);
        }
        if entry.status == Status::BackAgain {
            let mut sightings = finding.history.iter();
            let fixed = sightings.rfind(|sighting| sighting.status == Status::Fixed)?;
            let since = fixed.toolchain.clone();
            return Some(Origin::Introduced { since });
        }
        let mut named = self.previous.iter().copied().chain(self.baseline);
        let origin = named.find_map(|old| match against(finding, old)? {
            _ if has_other_sort_of_failure(finding, old) => {
                Some(Origin::Introduced { since: old.clone() })
            }
            origin => Some(origin),
        });
        let origin = origin.or_else(|| against_nearest(finding, build));
        Some(origin.unwrap_or(Origin::Unknown))
    }
}

/// Whether `old` makes wrong code where the finding is a crash, or the reverse. That is no regression, but the
/// failure is new, and a gate must not let it pass.
fn has_other_sort_of_failure(finding: &Finding, old: &Identity) -> bool {
    let runs = |kind: Kind| kind.found_by() == Check::Execution;
    let mut column = finding
        .comparison
        .column(finding.primary_input(), finding.target);
    column.any(|cell| {
        let is_other = matches!(cell.outcome, Outcome::Failed { kind, .. } if runs(kind) != runs(finding.kind));
        is_other && cell.toolchain.build == old.build && (old.assertions || !finding.kind.needs_assertions())
    })
}

/// A build that is made in place leaves no earlier one to ask, so the nearest older toolchain stands in.
fn against_nearest(finding: &Finding, build: &Identity) -> Option<Origin> {
    let cells = finding.comparison.cells.iter();
    let (nearest, origin) = cells
        .map(|cell| &cell.toolchain)
        .filter(|other| other.build != build.build && other.order().0 <= build.order().0)
        .filter_map(|other| Some((other, against(finding, other)?)))
        .max_by_key(|(other, origin)| (other.order().0, *origin == Origin::NewlyMet))?;
    // That a much older release compiles it says nothing about last night.
    let is_close = nearest.major() + 1 >= build.major();
    (is_close || origin == Origin::NewlyMet).then_some(origin)
}

/// What one earlier build says, if it has been asked and could have shown the failure.
pub(super) fn against(finding: &Finding, old: &Identity) -> Option<Origin> {
    let cells = finding.comparison.cells.iter();
    let outcomes: Vec<&Outcome> = cells
        .filter(|cell| cell.target == finding.target && cell.toolchain.build == old.build)
        .map(|cell| &cell.outcome)
        .collect();
    let could_show_it = old.assertions || !finding.kind.needs_assertions();
    let was_refused = |outcome: &&Outcome| matches!(outcome, Outcome::Refused { .. });
    let introduced = Origin::Introduced { since: old.clone() };
    if could_show_it && outcomes.contains(&&Outcome::Ok) {
        Some(introduced)
    } else if outcomes.iter().any(|outcome| outcome.is_failure()) {
        Some(Origin::NewlyMet)
    } else if outcomes.iter().any(was_refused) {
        // A crash in the place of a diagnostic is a change for the worse, unless both only say what the target lacks.
        let is_worse = finding.kind != Kind::NewlyRejected && Gap::of(finding).is_none();
        Some(if is_worse {
            introduced
        } else {
            Origin::NewlyMet
        })
    } else {
        None
    }
}
