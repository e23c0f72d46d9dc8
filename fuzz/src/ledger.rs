//! Counts how programs with a feature have fared, and shares out the blame for those that fail.
//!
//! The model is a noisy OR: each feature makes a program fail with a rate of its own. A failure is blamed
//! on a program's features in proportion to their rates so far, so one that has often compiled is soon
//! cleared, and one that never has is soon convicted, without any further compiler run.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxBuildHasher;

/// The table has a fixed size, so memory stays flat. Features that collide share their counts.
const SLOTS: usize = 1 << 21;
/// Counts are in this fraction of a program, since blame is shared.
const UNIT: f32 = 64.0;
/// How strongly a rate of failure keeps a feature out. With this, 1% lets a third through, and 10% almost none.
const AVERSION: f32 = 2000.0;
/// Past this many failures, more of them add no certainty.
const CERTAIN: f32 = 3.0;

/// Something about a program that could make it fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Feature {
    slot: u32,
    /// In hundredths, how much of a first failure it is blamed for against other untried features.
    prior: u8,
}

impl Feature {
    pub(crate) fn new(key: impl Hash, prior: u8) -> Self {
        Self { slot: (FxBuildHasher.hash_one(key) % SLOTS as u64) as u32, prior }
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
        Self(std::iter::repeat_with(Counts::default).take(SLOTS).collect())
    }

    fn counts(&self, feature: Feature) -> (f32, f32) {
        let Counts { passed, blamed } = &self.0[feature.slot as usize];
        (passed.load(Relaxed) as f32, blamed.load(Relaxed) as f32 / UNIT)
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
        let _ = blamed
            .fetch_update(Relaxed, Relaxed, |count| count.checked_add((failures * UNIT).round() as u32));
    }

    /// Shares one failure out. Returns how well the features explain it: near 0 if all of them usually compile.
    pub(crate) fn blame(&self, features: &[Feature]) -> f32 {
        let suspicion = |&feature: &Feature| {
            let (passed, blamed) = self.counts(feature);
            (blamed + f32::from(feature.prior) / 100.0) / (passed * passed.min(CERTAIN) + blamed + 1.0)
        };
        let suspicions: Vec<f32> = features.iter().map(suspicion).collect();
        let total: f32 = suspicions.iter().sum();
        features
            .iter()
            .zip(&suspicions)
            .for_each(|(&feature, suspicion)| self.convict(feature, suspicion / total));
        total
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
        ledger.blame(&[add, store, modf]);
        assert!(ledger.welcome(add) > 0.99 && ledger.welcome(modf) < 0.01);

        (0..500).for_each(|_| ledger.pass(&[modf]));
        assert!(ledger.welcome(modf) > 0.95);
    }
}
