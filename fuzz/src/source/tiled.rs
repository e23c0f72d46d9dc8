//! Tiled kernels with many live values, for the scheduler, the register allocator and spilling.

use arbitrary::Unstructured;
use fastrand::Rng;
use warpsmith_generator::{Config, Form};
use warpsmith_ir::{Construct, Module};

use super::{Batch, Context, Draw, ProgramSource, random_bytes};
use crate::model::{AVOIDED_BELOW, Admission};
use crate::program::Code;
use crate::target::Unavailable;

/// The programs in a batch of tiled kernels, each of which takes a run of its own.
const TILED_BATCH: usize = 4;

/// A kernel takes this many times the bytes of a function.
const BYTES_FACTOR: usize = 4;

struct Tiled;

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    let has_kernels = context.config.cpus.first()?.generator.has_tiled_kernels();
    (has_kernels && !context.config.stops_early()).then(|| Box::new(Tiled) as _)
}

pub(crate) fn tiled_kernel(
    generator: &Config,
    forms: &[&Form],
    random: &mut Rng,
    id: u64,
    avoid: &dyn Fn(&Construct) -> bool,
) -> Option<Module> {
    let bytes: Vec<u8> = (0..BYTES_FACTOR)
        .flat_map(|_| random_bytes(random))
        .collect();
    generator.tiled(forms, &mut Unstructured::new(&bytes), id, avoid)
}

/// Fills a batch with tiled kernels, each of which calls what `forms` gives.
pub(super) fn tiled_batch<'a, 'f>(
    draw: &mut Draw<'a>,
    mut batch: Batch<'a>,
    generator: &Config,
    mut forms: impl FnMut() -> Vec<&'f Form>,
) -> Batch<'a> {
    // A kernel has so many constructs that one of them is always under some suspicion.
    batch.admission = Admission::AnyScalar(AVOIDED_BELOW);
    let mut random = draw.random.fork();
    draw.fill(batch, TILED_BATCH, |id, _, avoid| {
        tiled_kernel(generator, &forms(), &mut random, id, avoid).map(Code::Alone)
    })
}

impl ProgramSource for Tiled {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let batch = draw.llc_batch(cpu);
        Ok(tiled_batch(draw, batch, &cpu.generator, Vec::new))
    }
}
