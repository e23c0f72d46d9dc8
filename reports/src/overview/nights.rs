//! Runs as people count them: the shards of one campaign are one night.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use warpsmith_corpus::{Finding, RunRecord, Sighting, Status};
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
    notes: Vec<&'a String>,
}

/// The last `count` nights, oldest first.
pub(super) fn nights(overview: &Overview, count: usize) -> Vec<Night<'_>> {
    let mut nights: Vec<Vec<&RunRecord>> = Vec::new();
    for run in &overview.runs {
        match nights
            .last_mut()
            .filter(|night| night.iter().all(|other| are_siblings(run, other)))
        {
            Some(night) => night.push(run),
            None => nights.push(vec![run]),
        }
    }
    nights
        .iter()
        .tail(count)
        .filter_map(|shards| Night::of(shards, overview))
        .collect()
}

/// A shard that comes round again with the same seed and builds starts the next night.
fn are_siblings(a: &RunRecord, b: &RunRecord) -> bool {
    a.shard
        .as_ref()
        .zip(b.shard.as_ref())
        .is_some_and(|(a, b)| a != b)
        && a.seed == b.seed
        && builds(a) == builds(b)
}

fn builds(run: &RunRecord) -> BTreeSet<&String> {
    run.toolchains
        .iter()
        .map(|toolchain| &toolchain.build)
        .collect()
}

fn end(run: &RunRecord) -> Timestamp {
    let length = SignedDuration::try_from_secs_f64(run.seconds).unwrap_or_default();
    run.started.checked_add(length).unwrap_or(run.started)
}

/// Whether the last of the sightings that `counts` is a failure.
fn was_failing(finding: &Finding, counts: impl Fn(&Sighting) -> bool) -> bool {
    let history = &finding.history;
    history[..history.partition_point(counts)]
        .last()
        .is_some_and(|last| last.status != Status::Fixed)
}

impl<'a> Night<'a> {
    fn of(shards: &[&'a RunRecord], overview: &Overview) -> Option<Self> {
        let first = shards.first()?;
        let total = |of: fn(&RunRecord) -> u64| {
            shards
                .iter()
                .map(|run| of(run))
                .fold(0, u64::saturating_add)
        };
        let mut night = Self {
            started: first.started,
            seconds: shards.iter().map(|run| run.seconds).fold(0.0, f64::max),
            seed: first.seed,
            shards: shards.len(),
            toolchains: shards.iter().flat_map(|run| &run.toolchains).collect(),
            functions: total(|run| run.functions),
            compiler_runs: total(|run| run.compiler_runs),
            invalid: total(|run| run.invalid),
            new: first.new,
            fixed: first.fixed,
            failing: first.failing,
            notes: shards.iter().flat_map(|run| &run.notes).unique().collect(),
        };
        if shards.len() > 1 {
            night.recount(overview, shards.iter().map(|run| end(run)).max()?);
        }
        Some(night)
    }

    /// Shards find the same bugs, so their own counts cannot be added up.
    fn recount(&mut self, overview: &Overview, ended: Timestamp) {
        (self.new, self.fixed, self.failing) = (0, 0, 0);
        for entry in overview.entries() {
            let before = was_failing(&entry.finding, |sighting| sighting.time < self.started);
            let after = was_failing(&entry.finding, |sighting| sighting.time <= ended);
            self.new += usize::from(after && !before);
            self.fixed += usize::from(before && !after);
            self.failing += usize::from(after);
        }
    }
}
