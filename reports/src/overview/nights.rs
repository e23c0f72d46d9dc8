//! Runs as people count them: the shards of one campaign are one night.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use warpsmith_corpus::{Finding, RunRecord, Status};
use warpsmith_driver::Identity;
use warpsmith_triage::Overview;

#[derive(Serialize)]
pub(super) struct Night<'a> {
    started: Timestamp,
    /// Of the longest shard.
    seconds: f64,
    seed: u64,
    shards: usize,
    toolchains: BTreeSet<&'a Identity>,
    functions: u64,
    compiler_runs: u64,
    invalid: u64,
    new: usize,
    fixed: usize,
    failing: usize,
    queued: u64,
    notes: Vec<&'a String>,
}

/// The last `count` nights, oldest first.
pub(super) fn nights(overview: &Overview, count: usize) -> Vec<Night<'_>> {
    let nights = overview.nights();
    let ends = nights.iter().skip(1).map(|next| next.started());
    let spans = nights.iter().zip(ends.chain([Timestamp::MAX]));
    spans
        .tail(count)
        .filter_map(|(night, end)| {
            Night::of(&night.runs().collect_vec(), night.started()..end, overview)
        })
        .collect()
}

/// Whether the last sighting before `time` is a failure.
fn was_failing(finding: &Finding, time: Timestamp) -> bool {
    let mut sightings = finding.history.iter();
    let last = sightings.rfind(|sighting| sighting.time < time);
    last.is_some_and(|last| last.status != Status::Fixed)
}

impl<'a> Night<'a> {
    /// The night of `shards`. Its `span` lasts until the next night starts.
    fn of(shards: &[&'a RunRecord], span: Range<Timestamp>, overview: &Overview) -> Option<Self> {
        let first = shards.first()?;
        let total =
            |of: fn(&RunRecord) -> u64| shards.iter().copied().map(of).fold(0, u64::saturating_add);
        let mut night = Self {
            started: first.started,
            seconds: shards.iter().map(|run| run.seconds).fold(0.0, f64::max),
            seed: first.seed,
            shards: shards.len(),
            toolchains: shards.iter().flat_map(|run| &run.toolchains).collect(),
            functions: total(|run| run.functions),
            compiler_runs: total(|run| run.compiler_runs),
            invalid: total(|run| run.invalid),
            new: 0,
            fixed: 0,
            failing: 0,
            queued: total(|run| run.queued as u64),
            notes: shards.iter().flat_map(|run| &run.notes).unique().collect(),
        };
        // The runs' own counts will not do: shards find the same bugs, and known lists change.
        for entry in overview.entries() {
            let finding = &entry.finding;
            let (before, after) = (
                was_failing(finding, span.start),
                was_failing(finding, span.end),
            );
            let is_first = (finding.history.first()).is_some_and(|seen| seen.time >= span.start);
            let counts_as_new = entry.known.is_none() && finding.advice.is_none();
            night.new += usize::from(after && is_first && counts_as_new);
            night.fixed += usize::from(before && !after && !entry.is_now_refused());
            night.failing += usize::from(after);
        }
        Some(night)
    }
}
