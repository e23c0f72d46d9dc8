//! Kernels in SYCL, CUDA, HIP, OpenCL and OpenMP, for clang.

use warpsmith_generator::Kernel;

use super::{Batch, Context, Draw, ProgramSource};
use crate::program::Code;
use crate::target::Unavailable;

struct Kernels;

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    context
        .config
        .clang
        .is_some()
        .then(|| Box::new(Kernels) as _)
}

impl ProgramSource for Kernels {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let (invocation, generator) = draw.clang()?;
        let mut batch = draw.batch(invocation);
        batch.setup.vary_clang_s_level(&mut draw.random);
        Ok(draw.fill(batch, draw.usual_size, |id, bytes, avoid| {
            let swarm = generator.swarm(bytes).ok()?;
            Kernel::generate(bytes, &swarm, id, avoid)
                .ok()
                .map(Code::Kernel)
        }))
    }
}
