//! Single operations on random types, under random flags: bare, or in random surroundings.

use super::{Batch, Context, Draw, ProgramSource};
use crate::Lang;
use crate::program::Code;
use crate::target::Unavailable;

enum Operations {
    Bare,
    Surrounded,
}

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir && !context.config.is_optimiser())
        .then(|| Box::new(Operations::Bare) as _)
}

pub(super) fn create_surrounded(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir).then(|| Box::new(Operations::Surrounded) as _)
}

impl ProgramSource for Operations {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let mut batch = draw.llc_batch(cpu);
        batch.is_single_operations = matches!(self, Self::Bare);
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            let probe = cpu.generator.any_probe(bytes)?;
            let module = match self {
                Self::Bare => cpu.generator.probe(&probe, bytes, id, avoid)?,
                Self::Surrounded => cpu.generator.surrounded(&probe, bytes, id, avoid),
            };
            Some(Code::Ir(module))
        }))
    }
}
