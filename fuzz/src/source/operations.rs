//! Single operations on random types, under random flags.

use super::{Batch, Context, Draw, ProgramSource};
use crate::Lang;
use crate::program::Code;
use crate::target::Unavailable;

struct Operations;

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    (context.config.lang == Lang::Ir && !context.config.is_optimiser())
        .then(|| Box::new(Operations) as _)
}

impl ProgramSource for Operations {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let mut batch = draw.llc_batch(cpu);
        batch.is_single_operations = true;
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            let probe = cpu.generator.any_probe(bytes)?;
            cpu.generator.probe(&probe, bytes, id, avoid).map(Code::Ir)
        }))
    }
}
