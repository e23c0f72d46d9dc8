//! Functions made of the idioms that back ends match. They are defined on their inputs, so that what they compute can
//! be checked.

use warpsmith_generator::DefinedConfig;

use super::{Batch, Context, Draw, ProgramSource};
use crate::program::Code;
use crate::target::Unavailable;

struct Defined(DefinedConfig);

pub(super) fn create(Context { config, settings }: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    // Idioms are written for compute kernels.
    if !config.cpus.first()?.generator.has_tiled_kernels() {
        return None;
    }
    let idioms = DefinedConfig::new(config.target, config.toolchain.ir_version());
    Some(Box::new(Defined(idioms.focus(&settings.focus)?)))
}

impl ProgramSource for Defined {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let batch = draw.plain_llc_batch(cpu);
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            Some(Code::Ir(self.0.generate(bytes, id, avoid)))
        }))
    }
}
