//! Functions of several operations, each made from a small random set of features (swarm testing).

use super::{Batch, Context, Draw, ProgramSource};
use crate::Lang;
use crate::model::Admission;
use crate::program::Code;
use crate::target::Unavailable;

/// How many functions share one swarm config.
const SWARM_SIZE: u64 = 12;

enum Functions {
    /// Made of anything that is not known to fail.
    Any,
    /// Made only of what has compiled. These seldom fail, so they go in large packs.
    Proven,
    /// The same on ordinary types alone. Those compile several times as fast, and maintainers fix what fails on them.
    Ordinary,
}

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir).then(|| Box::new(Functions::Any) as _)
}

pub(super) fn create_proven(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir).then(|| Box::new(Functions::Proven) as _)
}

pub(super) fn create_ordinary(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir).then(|| Box::new(Functions::Ordinary) as _)
}

impl ProgramSource for Functions {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let generator = match self {
            Self::Ordinary => &cpu
                .generator
                .with_ordinary_types()
                .ok_or(Unavailable::Exhausted)?,
            Self::Any | Self::Proven => &cpu.generator,
        };
        let mut batch = draw.llc_batch(cpu);
        if !matches!(self, Self::Any) {
            batch.admission = Admission::Proven;
        }
        let mut swarm = None;
        let fewest_instructions = draw.tuning.fewest_instructions;
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            if id.is_multiple_of(SWARM_SIZE) {
                swarm = Some(generator.swarm(bytes));
            }
            let module = swarm.as_ref()?.generate(bytes, id, avoid);
            // Where most operations were avoided, too little may be left to be worth a place in a pack.
            (module.insts().count() >= fewest_instructions).then_some(Code::Ir(module))
        }))
    }
}
