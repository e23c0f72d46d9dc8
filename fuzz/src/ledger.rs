//! Counts how programs with a feature have fared, and shares out the blame for those that fail.
//!
//! The model is a noisy OR: each feature makes a program fail with a rate of its own. A failure is blamed
//! on a program's features in proportion to their rates so far, so one that has often compiled is soon
//! cleared, and one that never has is soon convicted, without any further compiler run. A feature that keeps
//! turning up with the same symptom takes the blame from those that are merely untried.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxBuildHasher;
use warpsmith_driver::Verdict;

/// The table has a fixed size, so memory stays flat. Features that collide share their counts.
const SLOTS: usize = 1 << 21;
/// Counts are in this fraction of a program, since blame is shared.
const UNIT: f32 = 64.0;
/// How strongly a rate of failure keeps a feature out. With this, 1% lets a third through, and 10% almost none.
const AVERSION: f32 = 2000.0;
/// Past this many failures, more of them add no certainty.
const CERTAIN: f32 = 3.0;
/// The same for the times that a feature has been there when one symptom showed.
const HABITUAL: f32 = 12.0;

/// Something about a program that could make it fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Feature {
    slot: u32,
    /// In hundredths, how much of a first failure it is blamed for against other untried features.
    prior: u8,
    /// Whether it says anything that it keeps turning up with one symptom.
    is_telling: bool,
}

impl Feature {
    pub(crate) fn new(key: impl Hash, prior: u8) -> Self {
        Self {
            slot: (FxBuildHasher.hash_one(key) % SLOTS as u64) as u32,
            prior,
            is_telling: true,
        }
    }

    /// The same feature, as one that comes with many causes: a type, or a way to carry a value around.
    pub(crate) fn incidental_if(self, is_incidental: bool) -> Self {
        Self {
            is_telling: !is_incidental,
            ..self
        }
    }
}

/// How a program failed, less what differs from one type to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symptom(u64);

impl Symptom {
    pub(crate) fn of(verdict: &Verdict) -> Self {
        Self(match verdict {
            Verdict::Failed(signature) => FxBuildHasher.hash_one((signature.kind, &signature.what)),
            other => {
                FxBuildHasher.hash_one(other.to_string().replace(|c: char| c.is_ascii_digit(), ""))
            }
        })
    }
}

#[derive(Default)]
struct Counts {
    passed: AtomicU32,
    blamed: AtomicU32,
}

pub(crate) struct Ledger(Box<[Counts]>);

impl Ledger {
    pub(crate) fn new() -> Self {
        Self(
            std::iter::repeat_with(Counts::default)
                .take(SLOTS)
                .collect(),
        )
    }

    fn counts(&self, feature: Feature) -> (f32, f32) {
        let Counts { passed, blamed } = &self.0[feature.slot as usize];
        (
            passed.load(Relaxed) as f32,
            blamed.load(Relaxed) as f32 / UNIT,
        )
    }

    /// How often a program with this feature deserves to be tried, from 0 to 1.
    pub(crate) fn welcome(&self, feature: Feature) -> f32 {
        let (passed, blamed) = self.counts(feature);
        let evidence = blamed / (passed + blamed + 1.0) * blamed.min(CERTAIN);
        1.0 / (1.0 + AVERSION * evidence * evidence)
    }

    pub(crate) fn has_passed(&self, feature: Feature) -> bool {
        self.counts(feature).0 > 0.0
    }

    pub(crate) fn pass(&self, features: &[Feature]) {
        for feature in features {
            let _ = self.0[feature.slot as usize]
                .passed
                .fetch_update(Relaxed, Relaxed, |count| count.checked_add(1));
        }
    }

    pub(crate) fn convict(&self, feature: Feature, failures: f32) {
        let blamed = &self.0[feature.slot as usize].blamed;
        let _ = blamed.fetch_update(Relaxed, Relaxed, |count| {
            count.checked_add((failures * UNIT).round() as u32)
        });
    }

    /// The counts that say, as `blamed`, how often a feature has been there when a symptom showed.
    fn sightings(feature: Feature, symptom: Symptom) -> Feature {
        Feature::new((feature.slot, symptom), 0)
    }

    fn rate(&self, feature: Feature) -> f32 {
        let (passed, blamed) = self.counts(feature);
        (blamed + f32::from(feature.prior) / 100.0) / (passed * passed.min(CERTAIN) + blamed + 1.0)
    }

    /// How likely a feature is to be behind a symptom, against others.
    pub(crate) fn suspicion(&self, feature: Feature, symptom: Symptom) -> f32 {
        let (passed, seen) = (
            self.counts(feature).0,
            self.counts(Self::sightings(feature, symptom)).1,
        );
        let habit = (seen / (passed + seen + 1.0)).powi(2) * seen.min(HABITUAL);
        self.rate(feature) + if feature.is_telling { habit } else { 0.0 }
    }

    /// Shares one failure out. Returns how well the features explain it: near 0 if all of them usually compile.
    pub(crate) fn blame(&self, features: &[Feature], symptom: Symptom) -> f32 {
        let explained = features.iter().map(|&feature| self.rate(feature)).sum();
        let suspicions: Vec<f32> = features
            .iter()
            .map(|&feature| self.suspicion(feature, symptom))
            .collect();
        let total: f32 = suspicions.iter().sum();
        for (&feature, suspicion) in features.iter().zip(suspicions) {
            self.convict(feature, suspicion / total);
            self.convict(Self::sightings(feature, symptom), 1.0);
        }
        explained
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blame_goes_to_what_has_never_compiled_and_passing_clears_it() {
        let ledger = Ledger::new();
        let [add, store, modf] = ["add", "store", "modf"].map(|name| Feature::new(name, 100));
        (0..50).for_each(|_| ledger.pass(&[add, store]));
        ledger.blame(&[add, store, modf], Symptom(0));
        assert!(ledger.welcome(add) > 0.99 && ledger.welcome(modf) < 0.01);

        (0..500).for_each(|_| ledger.pass(&[modf]));
        assert!(ledger.welcome(modf) > 0.95);
    }

    #[test]
    fn what_one_symptom_has_in_common_is_blamed_though_it_sometimes_compiles() {
        let ledger = Ledger::new();
        let alloca = Feature::new("alloca", 30);
        (0..20).for_each(|_| ledger.pass(&[alloca]));
        (0..12).for_each(|untried| {
            _ = ledger.blame(&[alloca, Feature::new(untried, 100)], Symptom(0))
        });
        assert!(ledger.welcome(alloca) < 0.01);
        assert!(
            ledger.welcome(Feature::new(11, 100)) > 10.0 * ledger.welcome(Feature::new(0, 100))
        );
    }
}
