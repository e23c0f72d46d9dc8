//! Counts how programs with a feature have fared, and shares out the blame for those that fail.
//!
//! The model is a noisy OR: each feature makes a program fail at a rate of its own. A failure is blamed on a
//! program's features in proportion to their rates so far. So a feature that has often compiled is soon cleared,
//! and one that never has is soon excluded, without any further compiler run. A feature that keeps turning up
//! with one symptom takes the blame from those that are merely untried.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxBuildHasher;
use warpsmith_driver::Verdict;

/// Past this many failures or passes, more of them add no certainty.
const CERTAIN_AFTER: f32 = 3.0;
/// The same for the times that a feature has been there when one symptom showed.
const SYMPTOM_CERTAIN_AFTER: f32 = 12.0;

/// The table has a fixed size, so memory stays flat. Features that collide share their counts.
const SLOTS: usize = 1 << 21;
/// Blame is counted in this fraction of a failure, since it is shared.
const PARTS_PER_FAILURE: f32 = 64.0;

/// Something about a program that could make it fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Feature {
    slot: u32,
    /// In hundredths, how much of a first failure it is blamed for against other untried features.
    prior: u8,
    role: Role,
}

/// What it says that a feature keeps turning up with one symptom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// It is likely to be the cause, as an operation is.
    Cause,
    /// It says nothing: a type, or a way to carry a value around, comes with many causes.
    Bystander,
}

impl Feature {
    pub(super) fn new(key: impl Hash, prior: u8, role: Role) -> Self {
        let slot = (FxBuildHasher.hash_one(key) % SLOTS as u64) as u32;
        Self { slot, prior, role }
    }

    /// The slot that counts, as failures, how often the feature has been there when a symptom showed.
    fn with_symptom(self, symptom: Symptom) -> Self {
        Self::new((self.slot, symptom), 0, self.role)
    }
}

/// How a program failed, less what differs from one type to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symptom(u64);

impl Symptom {
    pub(crate) fn of(verdict: &Verdict) -> Self {
        Self(match verdict {
            Verdict::Failed(signature) => FxBuildHasher.hash_one((signature.kind, &signature.what)),
            other => FxBuildHasher.hash_one(other.to_string().replace(char::is_numeric, "")),
        })
    }
}

#[derive(Default)]
struct Counts {
    passes: AtomicU32,
    blame: AtomicU32,
}

pub(super) struct FailureRates {
    /// See [`Tuning`](crate::Tuning).
    aversion: f32,
    slots: Box<[Counts]>,
}

impl FailureRates {
    pub(super) fn new(aversion: f32) -> Self {
        let slots = std::iter::repeat_with(Counts::default)
            .take(SLOTS)
            .collect();
        Self { aversion, slots }
    }

    /// A feature's passes and failures.
    fn counts(&self, feature: Feature) -> (f32, f32) {
        let Counts { passes, blame } = &self.slots[feature.slot as usize];
        let failures = blame.load(Relaxed) as f32 / PARTS_PER_FAILURE;
        (passes.load(Relaxed) as f32, failures)
    }

    /// The share of batches that should admit a feature, from 0 to 1.
    pub(super) fn admission_odds(&self, feature: Feature) -> f32 {
        let (passes, failures) = self.counts(feature);
        let rate = failures / (passes + failures + 1.0);
        let evidence = rate * failures.min(CERTAIN_AFTER);
        1.0 / (1.0 + self.aversion * evidence * evidence)
    }

    pub(super) fn has_passed(&self, feature: Feature) -> bool {
        self.counts(feature).0 > 0.0
    }

    pub(super) fn add_pass(&self, feature: Feature) {
        let passes = &self.slots[feature.slot as usize].passes;
        // Two threads may lose a count between them, which matters less than the cost of preventing it.
        passes.store(passes.load(Relaxed).saturating_add(1), Relaxed);
    }

    pub(super) fn add_failures(&self, feature: Feature, failures: f32) {
        let blame = &self.slots[feature.slot as usize].blame;
        let parts = (failures * PARTS_PER_FAILURE).round() as u32;
        let _ = blame.fetch_update(Relaxed, Relaxed, |count| count.checked_add(parts));
    }

    /// The estimated odds that the feature makes a program fail.
    fn rate(&self, feature: Feature) -> f32 {
        let (passes, failures) = self.counts(feature);
        let weighted_passes = passes * passes.min(CERTAIN_AFTER);
        (failures + f32::from(feature.prior) / 100.0) / (weighted_passes + failures + 1.0)
    }

    /// How likely a feature is to be behind a symptom, against others.
    pub(super) fn suspicion(&self, feature: Feature, symptom: Symptom) -> f32 {
        if feature.role == Role::Bystander {
            return self.rate(feature);
        }
        let (passes, _) = self.counts(feature);
        let (_, sightings) = self.counts(feature.with_symptom(symptom));
        let correlation = (sightings / (passes + sightings + 1.0)).powi(2);
        self.rate(feature) + correlation * sightings.min(SYMPTOM_CERTAIN_AFTER)
    }

    /// Shares out a failure that counts for `weight`.
    pub(super) fn blame(&self, features: &[Feature], symptom: Symptom, weight: f32) {
        let suspicion = |&feature| self.suspicion(feature, symptom);
        let suspicions: Vec<f32> = features.iter().map(suspicion).collect();
        let total: f32 = suspicions.iter().sum();
        for (&feature, suspicion) in features.iter().zip(suspicions) {
            self.add_failures(feature, weight * suspicion / total);
            self.add_failures(feature.with_symptom(symptom), 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tuning;

    fn feature(key: impl Hash) -> Feature {
        Feature::new(key, 100, Role::Cause)
    }

    #[test]
    fn blame_goes_to_what_has_never_compiled_and_passing_clears_it() {
        let rates = FailureRates::new(Tuning::DEFAULT.aversion);
        let [add, modf] = ["add", "modf"].map(feature);
        (0..50).for_each(|_| rates.add_pass(add));
        rates.blame(&[add, modf], Symptom(0), 1.0);
        assert!(rates.admission_odds(add) > 0.99 && rates.admission_odds(modf) < 0.01);

        (0..500).for_each(|_| rates.add_pass(modf));
        assert!(rates.admission_odds(modf) > 0.95);
    }

    #[test]
    fn what_one_symptom_has_in_common_is_blamed_though_it_sometimes_compiles() {
        let rates = FailureRates::new(Tuning::DEFAULT.aversion);
        let alloca = Feature::new("alloca", 30, Role::Cause);
        (0..20).for_each(|_| rates.add_pass(alloca));
        for untried in 0..12 {
            rates.blame(&[alloca, feature(untried)], Symptom(0), 1.0);
        }
        assert!(rates.admission_odds(alloca) < 0.01);
        assert!(rates.admission_odds(feature(11)) > 10.0 * rates.admission_odds(feature(0)));
    }
}
