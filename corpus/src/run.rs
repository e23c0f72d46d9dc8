//! What one run did, and what it saw of a finding.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use warpsmith_driver::Identity;

/// What a run had to say about a finding.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// No earlier run had it.
    #[strum(to_string = "new")]
    New,
    /// It had been fixed.
    #[strum(to_string = "back again")]
    BackAgain,
    /// It failed before, too.
    #[strum(to_string = "still failing")]
    StillFailing,
    /// A replay no longer fails.
    #[strum(to_string = "fixed")]
    Fixed,
}

/// A finding as one run saw it on one build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sighting {
    /// When the run started.
    pub time: Timestamp,
    /// What it saw.
    pub status: Status,
    /// The build.
    pub toolchain: Identity,
}

/// What one campaign did: the content of a file in `runs/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    /// See [`FORMAT`](crate::FORMAT).
    pub format: u32,
    /// Tells it from every other run.
    pub id: String,
    /// When it started.
    pub started: Timestamp,
    /// Whether it is still running, or ended before it had reported its findings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// How long it took.
    pub seconds: f64,
    /// Its seed.
    pub seed: u64,
    /// Its shard, as `K/N`.
    pub shard: Option<String>,
    /// The builds that it tested.
    pub toolchains: Vec<Identity>,
    /// The build that the user named as known to be good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Identity>,
    /// The patch that it was aimed at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<crate::PatchRecord>,
    /// The titles of the built-in cases that fail on the baseline and compile on the builds under test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed_cases: Vec<String>,
    /// How many generated functions and kernels got a verdict.
    pub functions: u64,
    /// How many of those were run in the search for wrong code.
    pub executed: u64,
    /// How many that search skipped, because something in them has no model.
    pub not_modelled: u64,
    /// How many a GPU ran as the interpreter did.
    pub gpu_agreements: u64,
    /// How many it ran otherwise, without proving a fault.
    pub gpu_disagreements: u64,
    /// How many times it ran a compiler.
    pub compiler_runs: u64,
    /// How many generated programs were invalid, which is a bug in warpsmith.
    pub invalid: u64,
    /// How many findings were new, fixed since the run before, and failing at its end.
    pub new: usize,
    /// See [`RunRecord::new`].
    pub fixed: usize,
    /// See [`RunRecord::new`].
    pub failing: usize,
    /// How many failures waited in `queue/` at its end, not yet reduced.
    pub queued: usize,
    /// How many failures did not show again when their turn came, and so gave no finding.
    pub unconfirmed: u64,
    /// The share of compiler time in its last minute that went to crashes that were already known.
    pub known_crash_share: f64,
    /// CPU seconds of warpsmith itself, compilers aside.
    pub own_cpu_seconds: f64,
    /// What the user should know: a skipped target, a stalled compiler, an interruption.
    pub notes: Vec<String>,
}

impl RunRecord {
    /// The note of a run that a signal has ended.
    pub const INTERRUPTED: &str = "interrupted before its time was up";

    /// Whether the run has reported its findings. In older records only the note tells.
    pub fn is_finished(&self) -> bool {
        !self.unfinished && self.notes.iter().all(|note| note != Self::INTERRUPTED)
    }
}
