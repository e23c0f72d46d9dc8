//! Functions that are defined on their inputs, so that what they compute can be checked.

use warpsmith_generator::DefinedConfig;

use super::{Batch, Context, Draw, ProgramSource};
use crate::program::Code;
use crate::target::Unavailable;

struct Defined(DefinedConfig);

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    let config = DefinedConfig::new(context.config.target, context.config.toolchain.ir_version());
    Some(Box::new(Defined(config.focus(&context.settings.focus)?)))
}

impl ProgramSource for Defined {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let mut batch = draw.batch_judged_by(&cpu.invocation, Vec::new());
        batch.setup.vary_flags(draw.tuning, &mut draw.random);
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            Some(Code::Ir(self.0.generate(bytes, id, avoid)))
        }))
    }
}
