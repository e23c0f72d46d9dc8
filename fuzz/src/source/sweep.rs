//! Every operation once on each type that matters, on the default CPU.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warpsmith_generator::Probe;

use super::{Batch, Context, Draw, ProgramSource};
use crate::model::Admission;
use crate::oracle::UnresolvedSymbols;
use crate::program::Code;
use crate::setup::VERIFIER;
use crate::target::Unavailable;

struct Sweep {
    /// This shard's part of the sweep.
    probes: Vec<Probe>,
    next: AtomicUsize,
}

pub(super) fn create(
    Context {
        config, settings, ..
    }: &Context<'_>,
) -> Option<Box<dyn ProgramSource>> {
    let mut probes = config.cpus.first()?.generator.sweep();
    // A target's variants share most of their gaps, so only the default one starts with the commonest types.
    if !config.variant.is_empty() {
        let salt: u64 = config.variant.concat().bytes().map(u64::from).sum();
        fastrand::Rng::with_seed(settings.seed ^ salt).shuffle(&mut probes);
    }
    let ours = (0..)
        .zip(probes)
        .filter(|(number, _)| settings.shard.owns(*number));
    Some(Box::new(Sweep {
        probes: ours.map(|(_, probe)| probe).collect(),
        next: AtomicUsize::new(0),
    }))
}

impl ProgramSource for Sweep {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let (cpu, count) = (draw.default_cpu()?, draw.tuning.sweep_batch);
        let start = self.next.fetch_add(count, Relaxed);
        if start >= self.probes.len() {
            return Err(Unavailable::Exhausted);
        }
        let mut batch = draw.batch_judged_by(&cpu.command, vec![&UnresolvedSymbols]);
        (batch.is_single_operations, batch.is_exhaustive) = (true, true);
        // The default variant's sweep shows what users get. The others might as well check more.
        if draw.config.variant.is_empty() {
            batch.admission = Admission::EveryScalar(draw.tuning.sweep_threshold);
        } else {
            batch.admission = Admission::AtLeast(draw.tuning.sweep_threshold);
            batch.setup.add_flag(VERIFIER);
        }
        let mut probes = self.probes[start..].iter();
        Ok(draw.fill(batch, count, |id, bytes, avoid| {
            cpu.generator
                .probe(probes.next()?, bytes, id, avoid)
                .map(Code::Ir)
        }))
    }
}
