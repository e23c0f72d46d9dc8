//! Runs as people count them: the shards of one campaign, and their retries, are one night.

use std::collections::BTreeSet;

use jiff::Timestamp;
use warpsmith_corpus::RunRecord;

/// The runs of one campaign, oldest first. There is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Night<'a>(&'a [RunRecord]);

impl<'a> Night<'a> {
    /// Groups runs into nights. Both are oldest first.
    pub(super) fn all(mut runs: &'a [RunRecord]) -> Vec<Self> {
        let mut nights = Vec::new();
        while !runs.is_empty() {
            let starts_next = |&at: &usize| !Self(&runs[..at]).takes(&runs[at]);
            let end = (1..runs.len()).find(starts_next).unwrap_or(runs.len());
            nights.push(Self(&runs[..end]));
            runs = &runs[end..];
        }
        nights
    }

    /// A shard that has finished and comes round again starts the next night, even with the same seed and builds.
    fn takes(self, next: &RunRecord) -> bool {
        self.runs().all(|run| {
            let is_retry = !run.is_finished() && run.shard == next.shard;
            let is_other_shard = matches!((&run.shard, &next.shard), (Some(a), Some(b)) if a != b);
            builds(run) == builds(next) && (is_retry || (is_other_shard && run.seed == next.seed))
        })
    }

    /// The last try of each shard.
    pub fn runs(self) -> impl Iterator<Item = &'a RunRecord> + Clone {
        let is_retried = move |at: usize| {
            let mut later = self.0[at + 1..].iter();
            !self.0[at].is_finished() && later.any(|run| run.shard == self.0[at].shard)
        };
        (0..self.0.len())
            .filter(move |&at| !is_retried(at))
            .map(move |at| &self.0[at])
    }

    /// When the first run started.
    pub fn started(self) -> Timestamp {
        self.0[0].started
    }

    fn has_finished_run(self) -> bool {
        self.0.iter().any(RunRecord::is_finished)
    }

    /// The night that findings first seen at `time` are measured against: the last one before that which finished,
    /// or failing that the last one.
    pub(super) fn before(nights: &[Self], time: Timestamp) -> Option<Self> {
        let is_earlier = |night: &Self| night.0.iter().all(|run| run.started < time);
        let earlier = nights.iter().copied().filter(is_earlier);
        earlier.max_by_key(|night| night.has_finished_run())
    }

    /// The starts of the runs whose findings fall to the latest night to report, since those runs did not finish.
    pub(super) fn unreported_runs(nights: &[Self]) -> BTreeSet<Timestamp> {
        let Some((tonight, earlier)) = nights.split_last() else {
            return BTreeSet::new();
        };
        let last_report = earlier.iter().rposition(|night| night.has_finished_run());
        let never_reported = earlier[last_report.unwrap_or(0)..]
            .iter()
            .flat_map(|night| {
                let is_reported = |run: &RunRecord| {
                    (night.runs()).any(|last| last.shard == run.shard && last.is_finished())
                };
                night.0.iter().filter(move |run| !is_reported(run))
            });
        let runs = never_reported.chain(tonight.0.iter().filter(|run| !run.is_finished()));
        runs.map(|run| run.started).collect()
    }
}

fn builds(run: &RunRecord) -> BTreeSet<&String> {
    let toolchains = run.toolchains.iter();
    toolchains.map(|toolchain| &toolchain.build).collect()
}
