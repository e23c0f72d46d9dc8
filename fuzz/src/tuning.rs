//! The numbers that `--tune` can change, for `scripts/bench throttles` and for tests. Every other number that steers a
//! campaign is a constant in the file that uses it.

use serde::{Deserialize, Serialize};

/// Times are in seconds, and odds and shares run from 0 to 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuning {
    /// After this many functions a run generates no more, so that a test does not depend on the clock.
    pub(crate) most_functions: u64,
    /// A run on a patch ends after this many new findings. One fault in a patch soon gives many.
    pub(crate) most_patch_findings: u64,
    /// The most time that goes to comparing. It is enough for the short list of any folder.
    pub(crate) longest_comparison: f64,
    /// The share of reducing further types and operations for a message that has been seen.
    pub(crate) variant_share: f64,
    /// The share of reducing hangs, and crashes whose first reduction ran out of time.
    pub(crate) slow_share: f64,
    /// How strongly time follows yield: 1 is in proportion, and 0 leaves only the fixed weights.
    pub(crate) yield_exponent: f64,
    /// The odds that a batch is for a random CPU, and not for the default one.
    pub(crate) other_cpu_odds: f32,
    /// The fewest instructions, `ret` included, in a function of several operations.
    pub(crate) fewest_instructions: usize,
    /// How strongly a failure rate keeps a feature out. With 2000, a rate of 1% lets it into a third of
    /// the batches, and one of 10% into almost none. With 0 nothing is avoided.
    pub(crate) aversion: f32,
    /// After each reduction that finds nothing new, a message waits for twice as many crashes. With 0 it never waits.
    pub(crate) backoff: u32,
    /// A message also waits twice as long after this many findings, so that one missing lowering does not fill the folder.
    pub(crate) variants_per_doubling: u32,
    /// How long IR is reduced at first. Only memory corruption and large programs need longer.
    pub(crate) ir_reduction_time: f64,
    /// A slow reduction that would take more of the run than this waits for the next run.
    pub(crate) slow_reduction_share: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Tuning {
    pub(crate) const DEFAULT: Self = Self {
        most_functions: u64::MAX,
        most_patch_findings: 3,
        longest_comparison: 120.0,
        variant_share: 0.25,
        slow_share: 0.06,
        yield_exponent: 1.0,
        other_cpu_odds: 0.75,
        fewest_instructions: 3,
        aversion: 2000.0,
        backoff: 1,
        variants_per_doubling: 6,
        ir_reduction_time: 2.5,
        slow_reduction_share: 0.3,
    };

    /// Changes one number, given as `NAME=VALUE`.
    pub fn set(&mut self, assignment: &str) -> Result<(), String> {
        const LARGEST: f64 = 1e6;
        let (name, value) = assignment.split_once('=').ok_or("write NAME=VALUE")?;
        let value: serde_json::Value = value.parse().map_err(|_| "give a number")?;
        if !value.as_f64().is_some_and(|n| (0.0..=LARGEST).contains(&n)) {
            return Err(format!("give a number from 0 to {LARGEST}"));
        }
        let mut fields = serde_json::to_value(&*self).map_err(|error| error.to_string())?;
        *fields
            .get_mut(name)
            .ok_or("see fuzz/src/tuning.rs for the names")? = value;
        *self = serde_json::from_value(fields).map_err(|error| error.to_string())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Tuning;

    #[test]
    fn a_number_is_set_by_its_name_and_nonsense_is_refused() {
        let mut tuning = Tuning::DEFAULT;
        tuning.set("aversion=0").unwrap();
        assert_eq!(tuning.aversion, 0.0);
        for wrong in ["aversion", "aversoin=1", "aversion=-1", "backoff=0.5"] {
            assert!(tuning.set(wrong).is_err(), "{wrong}");
        }
    }
}
