//! What to leave out of programs because it is known to fail. All of it is learned: from reproducers, and
//! from the [`Ledger`].
//!
//! Nothing is excluded for good. Each batch draws how daring it is, and what is unwelcome gets into the
//! daring ones, so a wrong guess is corrected.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use parking_lot::{Mutex, RwLock};
use warpsmith_corpus::{Finding, Rule};
use warpsmith_driver::{Signature, Toolchain, Verdict, backend};
use warpsmith_ir::{Construct, Shape};

use crate::lane::Lane;
use crate::ledger::{Feature, Ledger, Symptom};

/// What a reduced reproducer counts for, in failures.
const PROOF: f32 = 3.0;
/// The same for what may corrupt memory. That mostly seems to compile, and then strikes an innocent function.
const PROOF_OF_CORRUPTION: f32 = 1000.0;
/// Below this welcome, something is reported as being avoided.
const AVOIDED: f32 = 0.02;
/// How many rules are kept for showing to the user and for the next run.
const MOST_RULES: usize = 6000;
const SHAPES: [Shape; 7] = [
    Shape::Scalar,
    Shape::Vector,
    Shape::Vector3,
    Shape::Aggregate,
    Shape::Vector1,
    Shape::OddVector,
    Shape::LongVector,
];

/// Where a program runs: its lane, and the flags that its batch adds.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) lane: usize,
    pub(crate) flags: Vec<String>,
}

fn exact(lane: usize, construct: &Construct) -> Feature {
    Feature::new(
        (lane, construct),
        if construct.is_plumbing() { 10 } else { 100 },
    )
    .incidental_if(construct.is_plumbing())
}

fn on_element(lane: usize, construct: &Construct) -> Feature {
    Feature::new(
        (lane, 6, &construct.operation, construct.rarest_element()),
        if construct.is_plumbing() { 5 } else { 30 },
    )
    .incidental_if(construct.is_plumbing())
}

fn with_flag(lane: usize, flag: &str, construct: &Construct) -> Feature {
    Feature::new((lane, flag, &construct.operation, &construct.element), 10)
        .incidental_if(construct.is_plumbing())
}

impl Scope {
    /// A construct may fail as such, or for its operation, element or shape, for two of them, or only under one flag.
    fn features<'a>(&'a self, construct: &'a Construct) -> impl Iterator<Item = Feature> + 'a {
        let (lane, operation) = (self.lane, &construct.operation);
        let (element, shape) = (construct.rarest_element(), construct.shape);
        let general = [
            exact(lane, construct),
            Feature::new((lane, 1, operation), 30).incidental_if(construct.is_plumbing()),
            Feature::new((lane, 2, element), 30).incidental_if(true),
            Feature::new((lane, 3, shape), 30).incidental_if(true),
            Feature::new((lane, 4, element, shape), 30).incidental_if(true),
            Feature::new((lane, 5, operation, shape), 30).incidental_if(construct.is_plumbing()),
            on_element(lane, construct),
        ];
        general.into_iter().chain(
            self.flags
                .iter()
                .map(move |flag| with_flag(lane, flag, construct)),
        )
    }
}

/// Constructs that fail only together.
struct Combination {
    constructs: Vec<Construct>,
    flags: Vec<String>,
    feature: Feature,
}

pub(crate) struct Exclusions {
    ledger: Ledger,
    /// By lane.
    combinations: Vec<RwLock<Vec<Combination>>>,
    /// What may be worth showing, by lane, with the feature that says whether it still holds.
    rules: Mutex<BTreeMap<(usize, Feature), Rule>>,
}

impl Exclusions {
    pub(crate) fn new(lanes: usize) -> Self {
        Self {
            ledger: Ledger::new(),
            combinations: (0..lanes).map(|_| RwLock::default()).collect(),
            rules: Mutex::default(),
        }
    }

    /// Whether a batch that admits what is at least this `welcome` leaves the construct out.
    pub(crate) fn avoids(&self, scope: &Scope, construct: &Construct, welcome: f32) -> bool {
        scope
            .features(construct)
            .any(|feature| self.ledger.welcome(feature) < welcome)
    }

    /// Like [`Exclusions::avoids`], but without generalising from other operations or types.
    pub(crate) fn has_seen_fail(&self, scope: &Scope, construct: &Construct) -> bool {
        self.ledger.welcome(exact(scope.lane, construct)) < AVOIDED
    }

    /// Whether a construct has been seen to compile.
    pub(crate) fn is_proven(&self, scope: &Scope, construct: &Construct) -> bool {
        self.ledger.has_passed(exact(scope.lane, construct))
    }

    fn combinations(&self, scope: &Scope, constructs: &[Construct]) -> Vec<Feature> {
        let holds = |combination: &&Combination| {
            let has = |wanted: &Construct| {
                let first =
                    constructs.partition_point(|construct| construct.operation < wanted.operation);
                constructs[first..]
                    .iter()
                    .take_while(|c| c.operation == wanted.operation)
                    .any(|construct| wanted.covers(construct))
            };
            combination.constructs.iter().all(has)
                && combination
                    .flags
                    .iter()
                    .all(|flag| scope.flags.contains(flag))
        };
        self.combinations[scope.lane]
            .read()
            .iter()
            .filter(holds)
            .map(|combination| combination.feature)
            .collect()
    }

    /// Whether a whole program has constructs that are known to fail together.
    pub(crate) fn avoids_together(
        &self,
        scope: &Scope,
        constructs: &[Construct],
        welcome: f32,
    ) -> bool {
        self.combinations(scope, constructs)
            .into_iter()
            .any(|feature| self.ledger.welcome(feature) < welcome)
    }

    fn all_features(&self, scope: &Scope, constructs: &[Construct]) -> Vec<Feature> {
        let single = constructs
            .iter()
            .flat_map(|construct| scope.features(construct));
        single
            .chain(self.combinations(scope, constructs))
            .sorted_unstable()
            .dedup()
            .collect()
    }

    pub(crate) fn pass(&self, scope: &Scope, constructs: &[Construct]) {
        self.ledger.pass(&self.all_features(scope, constructs));
    }

    /// How likely a program is to be behind a symptom, against others.
    pub(crate) fn suspicion(
        &self,
        scope: &Scope,
        constructs: &[Construct],
        symptom: Symptom,
    ) -> f32 {
        self.all_features(scope, constructs)
            .into_iter()
            .map(|feature| self.ledger.suspicion(feature, symptom))
            .sum()
    }

    /// Learns from a program that failed or was refused. Returns whether that came as a surprise.
    pub(crate) fn blame(
        &self,
        scope: &Scope,
        lane: &Lane,
        constructs: &[Construct],
        verdict: &Verdict,
    ) -> bool {
        const SURPRISING: f32 = 0.1;
        let explained = self
            .ledger
            .blame(&self.all_features(scope, constructs), Symptom::of(verdict));
        for construct in constructs
            .iter()
            .filter(|construct| self.has_seen_fail(scope, construct))
        {
            let flags = lane.flags.iter().map(|&flag| flag.to_owned()).collect();
            let rule = Rule {
                target: lane.target,
                language: lane.lang.language(),
                flags,
                constructs: vec![construct.clone()],
                reason: verdict
                    .signature()
                    .map_or_else(|| verdict.to_string(), Signature::to_string),
            };
            self.note(scope.lane, exact(scope.lane, construct), rule);
        }
        explained < SURPRISING
    }

    fn note(&self, lane: usize, feature: Feature, rule: Rule) {
        let mut rules = self.rules.lock();
        if rules.len() < MOST_RULES {
            rules.entry((lane, feature)).or_insert(rule);
        }
    }

    /// Avoids what a finding's reproducer has.
    pub(crate) fn learn_from(&self, lanes: &[Lane], toolchain: &Toolchain, finding: &Finding) {
        let Some(rule) = rule_of(finding) else { return };
        self.learn(lanes, toolchain, &rule);
        if Finding::is_from_initialiser(&finding.signature, &finding.constructs) {
            let is_affected = |lane: &Lane| {
                lane.target == finding.target && lane.toolchain.identity == toolchain.identity
            };
            for (lane, construct) in
                iproduct!(lanes.iter().positions(is_affected), &finding.constructs)
            {
                self.ledger
                    .convict(on_element(lane, construct), PROOF_OF_CORRUPTION);
            }
        }
    }

    /// Avoids what `rule` says in each lane of `toolchain` that it holds for.
    pub(crate) fn learn(&self, lanes: &[Lane], toolchain: &Toolchain, rule: &Rule) {
        for (number, lane) in lanes.iter().enumerate() {
            let variants = backend(lane.target)
                .variants
                .iter()
                .flat_map(|variant| variant.flags);
            let (of_lane, flags): (Vec<String>, Vec<String>) = rule
                .flags
                .iter()
                .cloned()
                .partition(|flag| variants.clone().any(|own| own == flag));
            // Another instruction selector has other gaps.
            let is_same_code = lane.flags.contains(&"-global-isel")
                == of_lane.iter().any(|flag| flag == "-global-isel");
            let is_in_scope = (lane.target, lane.lang.language(), &lane.toolchain.identity)
                == (rule.target, rule.language, &toolchain.identity);
            if !(is_in_scope
                && is_same_code
                && of_lane
                    .iter()
                    .all(|flag| lane.flags.contains(&flag.as_str())))
            {
                continue;
            }
            let feature = match (&rule.constructs[..], &flags[..]) {
                ([only], []) => {
                    let covered = SHAPES
                        .map(|shape| Construct {
                            shape,
                            ..only.clone()
                        })
                        .into_iter()
                        .filter(|other| other != only && only.covers(other));
                    covered.for_each(|other| self.ledger.convict(exact(number, &other), PROOF));
                    exact(number, only)
                }
                ([only], [flag]) => with_flag(number, flag, only),
                _ => {
                    let feature = Feature::new((number, &rule.constructs, &flags), 100);
                    let mut combinations = self.combinations[number].write();
                    if combinations.iter().all(|known| known.feature != feature) {
                        combinations.push(Combination {
                            constructs: rule.constructs.clone(),
                            flags,
                            feature,
                        });
                    }
                    feature
                }
            };
            self.ledger.convict(feature, PROOF);
            self.note(number, feature, rule.clone());
        }
    }

    /// The rules that are in force, each with the number of a lane that it holds for.
    pub(crate) fn rules(&self) -> Vec<(usize, Rule)> {
        let rules = self.rules.lock();
        rules
            .iter()
            .filter(|((_, feature), _)| self.ledger.welcome(*feature) < AVOIDED)
            .map(|((lane, _), rule)| (*lane, rule.clone()))
            .collect()
    }
}

/// What a reproducer teaches: its constructs, less the plumbing that any program has, and the flags that it needs.
fn rule_of(finding: &Finding) -> Option<Rule> {
    let principal = Construct::principal(&finding.constructs).filter(|_| finding.is_ir())?;
    let constructs = finding
        .constructs
        .iter()
        .filter(|construct| !construct.is_plumbing() || *construct == principal)
        .cloned()
        .collect();
    let default = backend(finding.target).default_args();
    let is_needed = |flag: &&String| {
        !default.contains(flag) && !flag.starts_with("-mattr") && *flag != "-opaque-pointers"
    };
    let flags = finding.args.iter().filter(is_needed).cloned().collect();
    Some(Rule {
        target: finding.target,
        language: None,
        flags,
        constructs,
        reason: finding.title.clone(),
    })
}
