//! Which constructs fail, on which build, under which flags, so that programs can leave them out.
//!
//! All of it is learned: from each verdict, by [`rates`], and from each reproducer, by [`rules`]. Nothing is
//! excluded for good. Each feature has odds of being admitted to a batch, so a wrong guess is corrected.
//! The model does no I/O.

mod features;
mod rates;
mod rules;
#[cfg(test)]
mod tests;

use parking_lot::{Mutex, RwLock};
use warpsmith_driver::Verdict;
use warpsmith_ir::{Construct, Shape};

use self::features::{Combination, Features};
pub(crate) use self::rates::Symptom;
use self::rates::{FailureRates, Feature};
use self::rules::Notebook;
use crate::stats::Counter;
use crate::target::TargetConfig;
use crate::tuning::Tuning;

/// Nothing is avoided in a target config until this many of its programs have compiled. Before that the blame
/// falls on what all programs have, and avoiding that would leave none to clear it.
const WARM_UP_PASSES: u64 = 30;
/// What a hang counts for, in failures. It costs a hundred times as much as a crash to meet again.
const HANG_WEIGHT: f32 = 4.0;
/// What gets into fewer batches than this is shown and stored as avoided.
pub(crate) const AVOIDED_BELOW: f32 = 0.02;
/// A batch of proven constructs leaves out what gets into fewer batches than this.
const PROVEN_THRESHOLD: f32 = 0.9;

/// Where a program runs: the number of its target config, and the flags that its batch adds.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) config: usize,
    pub(crate) flags: Vec<String>,
}

/// What a batch lets into its programs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Admission {
    /// What has at least these odds of admission. One number holds for a whole batch, so that what is risky
    /// shares a few small packs and the rest can go in large ones.
    AtLeast(f32),
    /// The same, but a scalar is left out only if just that operation has failed on just that type.
    EveryScalar(f32),
    /// The same, but no scalar is left out. It is for programs that cannot do without their loops and calls.
    AnyScalar(f32),
    /// Whatever has not itself failed, however its relatives have fared.
    EveryConstruct,
    /// Only what has been seen to compile. What fails then is an interaction.
    Proven,
}

pub(crate) struct FailureModel<'a> {
    configs: &'a [TargetConfig],
    rates: FailureRates,
    /// By target config.
    combinations: Vec<RwLock<Vec<Combination>>>,
    /// By target config, how many programs have compiled.
    passes: Vec<Counter>,
    notebook: Mutex<Notebook>,
}

impl<'a> FailureModel<'a> {
    pub(crate) fn new(tuning: &Tuning, configs: &'a [TargetConfig]) -> Self {
        Self {
            configs,
            rates: FailureRates::new(tuning.aversion),
            combinations: configs.iter().map(|_| RwLock::default()).collect(),
            passes: configs.iter().map(|_| Counter::default()).collect(),
            notebook: Mutex::default(),
        }
    }

    /// Whether a batch leaves a construct out.
    pub(crate) fn avoids(
        &self,
        scope: &Scope,
        admission: Admission,
        construct: &Construct,
    ) -> bool {
        let features = Features::of(scope.config, construct);
        let is_warm = self.passes[scope.config].get() >= WARM_UP_PASSES;
        match admission {
            Admission::Proven if !self.rates.has_passed(features.exact()) => true,
            _ if !is_warm && admission != Admission::Proven => false,
            Admission::AnyScalar(_) if construct.shape == Shape::Scalar => false,
            Admission::EveryScalar(_) if construct.shape == Shape::Scalar => {
                !construct.is_plumbing() && self.is_avoided(features.exact())
            }
            Admission::EveryConstruct => self.any_is_below(features.specific(&[]), admission),
            _ => self.any_is_below(self.suspects(features, &scope.flags), admission),
        }
    }

    /// Whether a batch takes a whole program, which has more to it than what the generator asked about.
    pub(crate) fn admits(
        &self,
        scope: &Scope,
        admission: Admission,
        program: &[Construct],
    ) -> bool {
        // The generator cannot steer around lesser constructs, so it is enough that those have not failed.
        let admission = match admission {
            Admission::Proven => Admission::AtLeast(PROVEN_THRESHOLD),
            other => other,
        };
        let is_avoided = |construct| self.avoids(scope, admission, construct);
        !program.iter().any(is_avoided)
            && !self.any_is_below(self.combinations_in(scope, program), admission)
    }

    /// Learns from a program that compiled.
    pub(crate) fn passed(&self, scope: &Scope, program: &[Construct]) {
        self.passes[scope.config].add(1);
        let all = |features: Features| features.specific(&scope.flags).chain(features.general());
        for feature in self.features_of(scope, program, all) {
            self.rates.add_pass(feature);
        }
    }

    /// Learns from a program that crashed or was refused.
    pub(crate) fn failed(&self, scope: &Scope, program: &[Construct], verdict: &Verdict) {
        let features = self.suspects_in(scope, program);
        let weight = match verdict.signature() {
            Some(signature) if signature.kind.is_slow() => HANG_WEIGHT,
            _ => 1.0,
        };
        self.rates.blame(&features, Symptom::of(verdict), weight);
        for construct in program {
            self.note_if_avoided(scope.config, construct, verdict);
        }
    }

    /// How likely a program is to be behind a symptom, against others.
    pub(crate) fn suspicion(&self, scope: &Scope, program: &[Construct], symptom: Symptom) -> f32 {
        let features = self.suspects_in(scope, program).into_iter();
        features
            .map(|feature| self.rates.suspicion(feature, symptom))
            .sum()
    }

    fn is_avoided(&self, feature: Feature) -> bool {
        self.rates.admission_odds(feature) < AVOIDED_BELOW
    }

    fn any_is_below(
        &self,
        features: impl IntoIterator<Item = Feature>,
        admission: Admission,
    ) -> bool {
        let threshold = match admission {
            Admission::AtLeast(odds)
            | Admission::EveryScalar(odds)
            | Admission::AnyScalar(odds) => odds,
            Admission::EveryConstruct => AVOIDED_BELOW,
            Admission::Proven => PROVEN_THRESHOLD,
        };
        let mut features = features.into_iter();
        features.any(|feature| self.rates.admission_odds(feature) < threshold)
    }

    fn combinations_in(&self, scope: &Scope, program: &[Construct]) -> Vec<Feature> {
        let known = self.combinations[scope.config].read();
        let present = known
            .iter()
            .filter(|known| known.is_in(program, &scope.flags));
        present.map(|combination| combination.feature).collect()
    }

    /// What may make a construct fail. Once it has been seen to compile, it no longer answers for its relatives:
    /// otherwise calls with odd types would keep every call out.
    fn suspects(&self, features: Features, flags: &[String]) -> impl Iterator<Item = Feature> {
        let general = (!self.rates.has_passed(features.exact())).then(|| features.general());
        features
            .specific(flags)
            .chain(general.into_iter().flatten())
    }

    fn suspects_in(&self, scope: &Scope, program: &[Construct]) -> Vec<Feature> {
        self.features_of(scope, program, |features| {
            self.suspects(features, &scope.flags)
        })
    }

    /// The known combinations in a program, and what `select` takes of each construct.
    fn features_of<I: Iterator<Item = Feature>>(
        &self,
        scope: &Scope,
        program: &[Construct],
        select: impl Fn(Features) -> I,
    ) -> Vec<Feature> {
        let mut features = self.combinations_in(scope, program);
        for construct in program {
            features.extend(select(Features::of(scope.config, construct)));
        }
        features.sort_unstable();
        features.dedup();
        features
    }
}
