//! Each overloaded target intrinsic alone, on types other than those that compile.
//!
//! One overload that compiles shows that the CPU has the intrinsic. A crash on another is then the compiler's fault.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arbitrary::Unstructured;
use fastrand::Rng;
use itertools::Itertools;
use warpsmith_generator::{Form, Intrinsic};

use super::trial::Trial;
use super::{Batch, Context, Draw, ProgramSource, random_bytes};
use crate::program::Code;
use crate::target::Unavailable;

/// The intrinsics in a batch.
const INTRINSICS: usize = 6;
/// How many CPUs a run tries each intrinsic on.
const PASSES: usize = 2;
/// If none of this many of the likeliest overloads compiles, the CPU is taken to lack the intrinsic.
const LIKELIEST: usize = 4;

struct Overloads {
    /// In a random order. Each pass over them is on other CPUs.
    intrinsics: Vec<Intrinsic>,
    batches: AtomicUsize,
}

pub(super) fn create(Context { config, settings }: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    let all = config.intrinsics.iter();
    let overloaded = all.filter(|intrinsic| intrinsic.has_plain_overloads());
    let mut intrinsics = overloaded.cloned().collect_vec();
    Rng::with_seed(settings.seed ^ settings.shard.number(0)).shuffle(&mut intrinsics);
    let batches = AtomicUsize::new(0);
    (config.variant.is_empty() && !intrinsics.is_empty()).then(|| {
        Box::new(Overloads {
            intrinsics,
            batches,
        }) as _
    })
}

/// The likeliest overload of an intrinsic that compiles.
fn legal_form(trial: &Trial<'_>, intrinsic: &Intrinsic) -> Result<Option<Form>, Unavailable> {
    for form in trial.generator.forms(intrinsic).into_iter().take(LIKELIEST) {
        if let Some(legal) = trial.legal(vec![form])?.pop() {
            return Ok(Some(legal));
        }
    }
    Ok(None)
}

impl ProgramSource for Overloads {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let groups = self.intrinsics.chunks(INTRINSICS).collect_vec();
        let (number, cpus) = (
            self.batches.fetch_add(1, Relaxed),
            &draw.config.intrinsic_cpus,
        );
        let (pass, group) = (number / groups.len(), number % groups.len());
        if pass >= PASSES.min(cpus.len()) {
            return Err(Unavailable::Exhausted);
        }
        let cpu = &cpus[(group + pass * cpus.len() / PASSES) % cpus.len()].config;
        let (llc, generator) = (&cpu.invocation, &cpu.generator);
        let trial = Trial {
            compiler: draw.compiler,
            llc,
            generator,
        };
        let mut others = Vec::new();
        for intrinsic in groups[group] {
            if let Some(legal) = legal_form(&trial, intrinsic)? {
                let bytes = random_bytes(&mut draw.random);
                let bytes = &mut Unstructured::new(&bytes);
                others.extend(generator.other_overloads(intrinsic, &legal, bytes));
            }
        }
        let mut batch = draw.plain_batch(llc);
        batch.is_foreign = true;
        Ok(draw.fill(batch, others.len(), |id, _, _| {
            Some(Code::Alone(generator.trial(&others.pop()?, id)))
        }))
    }
}
