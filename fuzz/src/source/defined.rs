//! Functions made of the idioms that back ends match. They are defined on their inputs, so that what they compute can
//! be checked.

use warpsmith_generator::DefinedConfig;

use super::{Batch, Context, Draw, ProgramSource};
use crate::program::Code;
use crate::target::Unavailable;

/// A kernel whose threads work together takes about as long to run as this many plain functions.
const COST_OF_BLOCKS: usize = 8;

struct Defined {
    config: DefinedConfig,
    /// How many programs of the usual kind one of these stands for.
    cost: usize,
}

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    let config = config_for(context)?;
    Some(Box::new(Defined { config, cost: 1 }))
}

pub(super) fn create_blocks(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    let (config, cost) = (config_for(context)?.in_blocks(), COST_OF_BLOCKS);
    Some(Box::new(Defined { config, cost }))
}

fn config_for(Context { config, settings }: &Context<'_>) -> Option<DefinedConfig> {
    // Idioms are written for compute kernels.
    if !config.cpus.first()?.generator.has_tiled_kernels() {
        return None;
    }
    DefinedConfig::new(config.target, config.toolchain.ir_version()).focus(&settings.focus)
}

impl ProgramSource for Defined {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let batch = draw.plain_llc_batch(cpu);
        Ok(
            draw.fill(batch, draw.usual_size / self.cost, |id, bytes, avoid| {
                Some(Code::Ir(self.config.generate(bytes, id, avoid)))
            }),
        )
    }
}
