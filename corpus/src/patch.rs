//! What a run on one patch chose, and what it saw of the patch's effect.

use serde::{Deserialize, Serialize};
use warpsmith_ir::Target;

/// The part of a run's record that `fuzz --diff` adds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PatchRecord {
    /// The patch's file or range of revisions.
    pub name: String,
    /// The back ends that were tested. With none, all were.
    pub targets: Vec<Target>,
    /// The CPUs that got most of the time.
    pub cpus: Vec<String>,
    /// The operations and intrinsics that generated programs kept to.
    pub focus: Vec<String>,
    /// How many tests the patch adds or changes.
    pub tests: usize,
    /// How many of those were run and mutated.
    pub tests_run: usize,
    /// How many programs both builds were given.
    pub compared: u64,
    /// How many of those came out otherwise with the patch.
    pub affected: u64,
    /// How many of the affected programs were run, and gave right results.
    pub affected_run: u64,
    /// How many programs failed on both builds, and so were left alone.
    pub old_failures: u64,
    /// Failures that the baseline does not have and that are not yet reduced, each with its place in `queue/`.
    pub unreduced: Vec<String>,
}
