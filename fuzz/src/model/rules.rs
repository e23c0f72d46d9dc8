//! The model as rules that people can read and the next run can start from, and the heat map.
//!
//! A rule names the flags that it was learned under, those of the user included, and holds only for commands
//! that have them all. So a run with `--llc-arg` teaches other runs nothing that is untrue for them.

use std::collections::BTreeMap;

use warpsmith_corpus::{Finding, Learned, Rule, Tried};
use warpsmith_driver::{Identity, Machine, Signature, Verdict, backend};
use warpsmith_ir::{Construct, Shape};

use super::features::{Combination, Features};
use super::rates::Feature;
use super::{FailureModel, Scope};
use crate::target::{EXECUTED, TargetConfig, VERIFY_EACH};

/// What a reduced reproducer counts for, in failures.
const REPRODUCER_WEIGHT: f32 = 3.0;
/// The same for one that corrupts memory. It mostly seems to compile, and then strikes an innocent function.
const CORRUPTION_WEIGHT: f32 = 1000.0;
/// How many rules are kept for the user and for the next run.
const MOST_RULES: usize = 6000;

/// The other instruction selector has other gaps, so no rule carries over to it or from it.
const GLOBAL_ISEL: &str = "-global-isel";
const SHAPES: [Shape; 7] = [
    Shape::Scalar,
    Shape::Vector,
    Shape::Vector3,
    Shape::Aggregate,
    Shape::Vector1,
    Shape::OddVector,
    Shape::LongVector,
];

/// What may be worth storing. Each key starts with the number of a target config.
#[derive(Default)]
pub(super) struct Notebook {
    /// Each rule is under the feature that says whether it still holds.
    rules: BTreeMap<(usize, Feature), Rule>,
    coverage: BTreeMap<(usize, Construct), Tried>,
}

impl FailureModel<'_> {
    /// Starts from what earlier runs have learned about a build.
    pub(crate) fn load(&self, learned: &Learned) {
        for rule in &learned.rules {
            self.apply(&learned.toolchain, rule);
        }
    }

    /// Brings what is stored about a build up to date.
    pub(crate) fn store(&self, learned: &mut Learned) {
        let build = learned.toolchain.clone();
        let is_of_build = |config: &TargetConfig| config.toolchain.identity == build;
        // This run has the last word on a rule only if it tried that rule under the same flags of the user's.
        learned.rules.retain(|rule| {
            let was_retried = |config: &TargetConfig| {
                let is_ours = config
                    .user_flags
                    .iter()
                    .all(|flag| rule.flags.contains(flag));
                is_of_build(config) && is_ours && conditions(config, rule).is_some()
            };
            !self.configs.iter().any(was_retried)
        });
        let notebook = self.notebook.lock();
        for (&(config, feature), rule) in &notebook.rules {
            if is_of_build(&self.configs[config]) && self.is_avoided(feature) {
                learned.rules.insert(rule.clone());
            }
        }
        for ((config, construct), &result) in &notebook.coverage {
            let config = &self.configs[*config];
            if is_of_build(config) {
                let operation = construct.operation.to_string();
                learned.note(config.target, operation, column_of(construct), result);
            }
        }
    }

    /// Puts the result of a single operation on the heat map, which shows only what a plain command gets.
    pub(crate) fn note_coverage(&self, scope: &Scope, construct: &Construct, result: Tried) {
        let mut flags = self.configs[scope.config].fixed_flags();
        flags.extend(scope.flags.iter().cloned());
        if flags.iter().all(|flag| flag.starts_with("-mcpu")) {
            let coverage = &mut self.notebook.lock().coverage;
            let worst = coverage
                .entry((scope.config, construct.clone()))
                .or_insert(result);
            *worst = result.max(*worst);
        }
    }

    /// Avoids what a finding's reproducer has, on the build that it fails on.
    pub(crate) fn learn_from(&self, build: &Identity, finding: &Finding) {
        let Some(rule) = rule_of(finding) else { return };
        self.apply(build, &rule);
        if !Finding::is_from_initialiser(&finding.signature, &finding.constructs) {
            return;
        }
        for (number, config) in self.configs.iter().enumerate() {
            if config.target == finding.target && config.toolchain.identity == *build {
                for construct in &finding.constructs {
                    let feature = Features::of(number, construct).in_any_shape();
                    self.rates.add_failures(feature, CORRUPTION_WEIGHT);
                }
            }
        }
    }

    pub(super) fn note_if_avoided(&self, number: usize, construct: &Construct, verdict: &Verdict) {
        let (config, feature) = (
            &self.configs[number],
            Features::of(number, construct).exact(),
        );
        if self.is_avoided(feature) {
            let reason = verdict.signature().map(Signature::to_string);
            let rule = Rule {
                target: config.target,
                language: config.lang.language(),
                flags: config.fixed_flags(),
                constructs: vec![construct.clone()],
                reason: reason.unwrap_or_else(|| verdict.to_string()),
            };
            self.note(number, feature, rule);
        }
    }

    /// Avoids what a rule says in each target config that it holds for.
    fn apply(&self, build: &Identity, rule: &Rule) {
        let configs = self.configs.iter().enumerate();
        for (number, config) in configs.filter(|(_, config)| config.toolchain.identity == *build) {
            let Some(flags) = conditions(config, rule) else {
                continue;
            };
            let feature = match (&rule.constructs[..], &flags[..]) {
                ([only], []) => {
                    for other in in_other_shapes(only) {
                        self.rates
                            .add_failures(Features::of(number, &other).exact(), REPRODUCER_WEIGHT);
                    }
                    Features::of(number, only).exact()
                }
                ([only], [flag]) => Features::of(number, only).under(flag),
                _ => self.add(
                    number,
                    Combination::new(number, rule.constructs.clone(), flags),
                ),
            };
            self.rates.add_failures(feature, REPRODUCER_WEIGHT);
            self.note(number, feature, rule.clone());
        }
    }

    fn add(&self, config: usize, combination: Combination) -> Feature {
        let (mut known, feature) = (self.combinations[config].write(), combination.feature);
        if known.iter().all(|other| other.feature != feature) {
            known.push(combination);
        }
        feature
    }

    fn note(&self, config: usize, feature: Feature, rule: Rule) {
        let rules = &mut self.notebook.lock().rules;
        if rules.len() < MOST_RULES {
            rules.entry((config, feature)).or_insert(rule);
        }
    }
}

/// The flags that a batch of this config must add for the rule to hold, or `None` if it never holds there.
fn conditions(config: &TargetConfig, rule: &Rule) -> Option<Vec<String>> {
    let mut fixed = config.fixed_flags();
    // Triton has a level of its own.
    let level = config.cpus.first().and_then(|cpu| cpu.invocation.level);
    fixed.extend(level.map(|level| format!("-{level}")));
    let has_global_isel = |flags: &[String]| flags.iter().any(|flag| flag == GLOBAL_ISEL);
    let is_of_optimiser = |flag: &String| flag == VERIFY_EACH || flag.starts_with("-passes");
    let is_same_compiler = (config.target, config.lang.language()) == (rule.target, rule.language)
        && config.is_optimiser() == rule.flags.iter().any(is_of_optimiser)
        && has_global_isel(&fixed) == has_global_isel(&rule.flags);
    let mut missing = rule.flags.clone();
    missing.retain(|flag| !fixed.contains(flag));
    let mut of_variants = backend(config.target)
        .variants
        .iter()
        .flat_map(|variant| variant.flags);
    let needs_other_variant = of_variants.any(|flag| missing.iter().any(|other| other == flag));
    (is_same_compiler && !needs_other_variant).then_some(missing)
}

/// The same operation and element in the shapes that are likely to fail if this one does.
fn in_other_shapes(construct: &Construct) -> impl Iterator<Item = Construct> {
    let reshaped = SHAPES.into_iter().map(|shape| Construct {
        shape,
        ..construct.clone()
    });
    reshaped.filter(move |other| other != construct && construct.covers(other))
}

/// A construct's column in the heat map.
fn column_of(construct: &Construct) -> String {
    match (construct.shape, construct.rarest_element()) {
        (Shape::Scalar, "") => "none".to_owned(),
        (Shape::Scalar, element) => element.to_owned(),
        (shape, _) => shape.to_string(),
    }
}

/// What a reproducer teaches: its constructs, less the plumbing that any program has, and the flags that it needs.
fn rule_of(finding: &Finding) -> Option<Rule> {
    if !finding.is_ir() {
        return None;
    }
    let principal = Construct::principal(&finding.constructs)?;
    let mut constructs = finding.constructs.clone();
    constructs.retain(|construct| !construct.is_plumbing() || construct == principal);
    let mut needed = finding.invocation().for_any_version();
    let (machine, default) = (&mut needed.machine, Machine::default_of(finding.target));
    if machine.features == Machine::new(finding.target, machine.cpu.as_deref()).features {
        machine.features.clear();
    }
    machine
        .triple
        .take_if(|triple| default.triple.as_ref() == Some(triple));
    machine.cpu.take_if(|cpu| default.cpu.as_ref() == Some(cpu));
    let mut flags = needed.args();
    if finding.miscompile().is_some() {
        flags.push(EXECUTED.to_owned());
    }
    Some(Rule {
        target: finding.target,
        language: None,
        flags,
        constructs,
        reason: finding.title.clone(),
    })
}
