//! Functions and tiled kernels around the toolchain's own target intrinsics.
//!
//! Each batch gives a few more intrinsics a [`Trial`] on one CPU, and uses those and the earlier ones that passed.

use std::sync::Arc;

use arbitrary::Unstructured;
use fastrand::Rng;
use itertools::Itertools;
use parking_lot::Mutex;
use warpsmith_generator::{Form, Intrinsic};

use super::tiled::tiled_batch;
use super::trial::Trial;
use super::{Batch, Context, Draw, ProgramSource, random_bytes};
use crate::focus::{Focus, is_part_of};
use crate::program::{Code, text_of};
use crate::stats::Stats;
use crate::target::{Compiler, IntrinsicCpu, TargetConfig, Unavailable};

/// How many more target intrinsics have their trials before a batch.
const INTRINSIC_TRIALS: usize = 8;
/// The same in a run that is focused on them.
const FOCUSED_INTRINSIC_TRIALS: usize = 32;
/// A batch has at most this many programs for each target intrinsic that it is about.
const PROGRAMS_PER_INTRINSIC: usize = 4;
/// The odds that a batch of target intrinsics without new ones is of tiled kernels.
const TILED_INTRINSIC_ODDS: f32 = 0.5;

/// The legal ways to call one intrinsic. There is at least one.
type Legal = Arc<[Form]>;

/// How far the trials on one CPU have come.
#[derive(Default)]
struct Trials {
    /// Positions in the config's list of intrinsics, the next last.
    untried: Vec<usize>,
    under_way: usize,
    legal: Vec<Legal>,
    /// In a focused run, those of them that no program has called yet.
    unreached: Vec<Legal>,
}

struct Intrinsics {
    /// One for each of the config's CPUs for intrinsics.
    trials: Vec<Mutex<Trials>>,
    /// The words of `--focus` that the user is to hear about.
    words: Vec<String>,
    has_chosen_cpus: bool,
    trials_per_batch: usize,
}

pub(super) fn create(Context { config, settings }: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    if config.intrinsics.is_empty() || config.intrinsic_cpus.is_empty() {
        return None;
    }
    let mut random = Rng::with_seed(settings.seed ^ settings.shard.number(0));
    let trials = config.intrinsic_cpus.iter().map(|_| {
        let untried = trial_order(&config.intrinsics, &mut random);
        Mutex::new(Trials {
            untried,
            ..Trials::default()
        })
    });
    Some(Box::new(Intrinsics {
        trials: trials.collect(),
        trials_per_batch: if settings.focus.is_empty() {
            INTRINSIC_TRIALS
        } else {
            FOCUSED_INTRINSIC_TRIALS
        },
        has_chosen_cpus: !settings.cpus.is_empty(),
        words: if config.variant.is_empty() {
            Focus::new(&settings.focus).intrinsics
        } else {
            Vec::new()
        },
    }))
}

/// A random order, the next last, in which families take turns. Otherwise images and matrices, which have hundreds
/// of members, would crowd out all others.
pub(crate) fn trial_order(intrinsics: &[Intrinsic], random: &mut Rng) -> Vec<usize> {
    let mut order = (0..intrinsics.len()).collect_vec();
    random.shuffle(&mut order);
    let mut taken = rustc_hash::FxHashMap::default();
    let mut turn = |at: usize| {
        let count = taken
            .entry(intrinsics[at].name().split('.').nth(2))
            .or_insert(0);
        *count += 1;
        *count
    };
    let turns = order.into_iter().map(|at| (turn(at), at));
    turns
        .sorted_by_key(|&(turn, _)| turn)
        .rev()
        .map(|(_, at)| at)
        .collect()
}

/// The legal forms of each of these intrinsics that has any on a CPU.
pub(crate) fn legal_forms(
    compiler: &dyn Compiler,
    cpu: &IntrinsicCpu,
    intrinsics: &[&Intrinsic],
    random: &mut Rng,
) -> Result<Vec<Legal>, Unavailable> {
    let generator = &cpu.config.generator;
    let own = cpu.config.invocation.clone();
    let trial = |llc| Trial {
        compiler,
        llc,
        generator,
    };
    // What the baseline compiles is legal, so it is a finding if the build under test cannot.
    let legal = |mut forms: Vec<Form>| {
        let mut passed = trial(&own).legal_at_any_level(forms.clone())?;
        if let Some(baseline) = &cpu.baseline {
            forms.retain(|form| !passed.contains(form));
            passed.extend(trial(baseline).legal_at_any_level(forms)?);
        }
        Ok(passed)
    };
    let proposed = intrinsics
        .iter()
        .map(|intrinsic| generator.forms(intrinsic))
        .collect_vec();
    let cautious = legal(proposed.concat())?;
    let variants = cautious
        .iter()
        .flat_map(|form| form.variants(&mut Unstructured::new(&random_bytes(random))));
    let bold = legal(variants.collect())?;

    let best = |form: &Form| {
        let own = bold
            .iter()
            .filter(|other| other.callee() == form.callee())
            .cloned()
            .collect_vec();
        if own.is_empty() {
            vec![form.clone()]
        } else {
            own
        }
    };
    let of_intrinsic = |forms: &Vec<Form>| {
        forms
            .iter()
            .filter(|form| cautious.contains(form))
            .flat_map(best)
            .collect::<Legal>()
    };
    Ok(proposed
        .iter()
        .map(of_intrinsic)
        .filter(|forms| !forms.is_empty())
        .collect())
}

impl Trials {
    fn is_over(&self) -> bool {
        self.untried.is_empty() && self.under_way == 0
    }
}

impl Intrinsics {
    /// Tries the next intrinsics on a CPU, and returns those that passed.
    fn try_more(&self, at: usize, draw: &mut Draw<'_>) -> Result<Vec<Legal>, Unavailable> {
        let (config, state) = (draw.config, &self.trials[at]);
        let next = {
            let mut trials = state.lock();
            trials.under_way += 1;
            let left = trials.untried.len().saturating_sub(self.trials_per_batch);
            trials.untried.split_off(left)
        };
        let cpu = &config.intrinsic_cpus[at];
        let intrinsics = next.iter().map(|&at| &config.intrinsics[at]).collect_vec();
        let result = legal_forms(draw.compiler, cpu, &intrinsics, &mut draw.random);

        let mut trials = state.lock();
        trials.under_way -= 1;
        match &result {
            Ok(passed) => {
                trials.legal.extend_from_slice(passed);
                if !self.words.is_empty() {
                    trials.unreached.extend_from_slice(passed);
                }
            }
            Err(_) => trials.untried.extend(next),
        }
        result
    }

    /// A batch for one CPU, after more trials.
    fn batch_on<'a>(&self, at: usize, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = &draw.config.intrinsic_cpus[at].config;
        match cpu.checked(draw.compiler) {
            Err(Unavailable::Unsupported(_)) => self.trials[at].lock().untried.clear(),
            other => drop(other?),
        }
        let fresh = self.try_more(at, draw)?;
        let legal = self.trials[at].lock().legal.clone();

        // A validator knows rules for operands that neither the declarations nor the trials tell.
        let mut batch = draw.plain_llc_batch(cpu);
        batch.is_exhaustive = !fresh.is_empty();
        if legal.is_empty() {
            return Ok(batch);
        }
        let unreached = self.trials[at].lock().unreached.clone();
        let (mut random, mut subjects) = (draw.random.fork(), fresh.iter().chain(&unreached));
        let mut forms = || {
            let mut chosen = Vec::from_iter(subjects.next().or_else(|| random.choice(&legal)));
            for _ in 0..random.usize(0..=2) {
                chosen.extend(random.choice(&legal));
            }
            chosen
                .into_iter()
                .filter_map(|forms| random.choice(forms.iter()))
                .collect_vec()
        };
        if fresh.is_empty() && draw.random.f32() < TILED_INTRINSIC_ODDS {
            return Ok(tiled_batch(draw, batch, &cpu.generator, forms));
        }
        // While trials bring new intrinsics, small batches leave time for the next trials.
        let subjects = if fresh.is_empty() { &legal } else { &fresh };
        let count = draw
            .usual_size
            .min(PROGRAMS_PER_INTRINSIC * subjects.len())
            .max(fresh.len());
        Ok(draw.fill(batch, count, |id, bytes, avoid| {
            Some(Code::Ir(cpu.generator.around(&forms(), bytes, id, avoid)))
        }))
    }
}

impl ProgramSource for Intrinsics {
    fn conclude(&self, config: &TargetConfig, stats: &Stats) {
        let toolchain = config.toolchain.name();
        for word in &self.words {
            let count = |intrinsics: &[Legal]| {
                let names = intrinsics.iter().map(|forms| forms[0].callee());
                names.filter(|name| is_part_of(word, name)).count()
            };
            let mut reach = Vec::new();
            for (cpu, trials) in config.intrinsic_cpus.iter().zip(&self.trials) {
                let (cpu, trials) = (cpu.name(), trials.lock());
                let legal = count(&trials.legal);
                if legal > 0 {
                    let reached = legal - count(&trials.unreached);
                    let bound = if trials.is_over() { "" } else { "at least " };
                    reach.push(format!("{reached} of {bound}{legal} on {cpu}"));
                } else if self.has_chosen_cpus && trials.is_over() {
                    stats.note(format!(
                        "{toolchain} compiles no intrinsic with `{word}` in its name for {cpu}"
                    ));
                }
            }
            if !reach.is_empty() {
                let reach = reach.join(", ");
                stats.note(format!("of {toolchain}'s intrinsics with `{word}` in their names, the run reached {reach}"));
            }
        }
    }

    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let is_fruitless = |trials: &Trials| trials.is_over() && trials.legal.is_empty();
        let open = self
            .trials
            .iter()
            .positions(|trials| !is_fruitless(&trials.lock()))
            .collect_vec();
        let at = draw.random.choice(open).ok_or(Unavailable::Exhausted)?;
        let batch = self.batch_on(at, draw)?;
        let unreached = &mut self.trials[at].lock().unreached;
        if !unreached.is_empty() {
            let text: String = batch.programs.chunks(1).map(text_of).collect();
            let is_called = |form: &Form| text.contains(&format!("@{}(", form.callee()));
            unreached.retain(|forms| !forms.iter().any(is_called));
        }
        Ok(batch)
    }
}
