//! Mutants of the user's modules.

use warpsmith_ir::Module;

use super::{Batch, Context, Draw, ProgramSource};
use crate::Lang;
use crate::program::Code;
use crate::target::Unavailable;

/// Mutating a vector means writing out its lanes.
const MOST_LANES: u32 = 4096;

struct Corpus {
    /// The modules that suit the target, made ready for it.
    seeds: Vec<Module>,
}

pub(super) fn create(context: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    if context.config.lang != Lang::Ir {
        return None;
    }
    let (target, mut seeds) = (context.config.target, Vec::new());
    for module in &context.settings.corpus {
        if has_unusable_vector(module) {
            context.stats.note(format!(
                "left out of the corpus: modules with a vector of no lanes or of more than {MOST_LANES}"
            ));
        } else if module.target().is_none_or(|own| own == target) {
            seeds.extend(module.retargeted(target));
        }
    }
    (!seeds.is_empty()).then(|| Box::new(Corpus { seeds }) as _)
}

fn has_unusable_vector(module: &Module) -> bool {
    let mut types = module.insts().flat_map(|inst| {
        let of_operands = inst.operands.iter().map(|operand| &operand.ty);
        of_operands.chain([&inst.ty])
    });
    types.any(|ty| {
        ty.lanes()
            .is_some_and(|lanes| lanes == 0 || lanes > MOST_LANES)
    })
}

impl ProgramSource for Corpus {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let cpu = draw.any_cpu()?;
        let mut batch = draw.llc_batch(cpu);
        batch.is_foreign = true;
        Ok(
            draw.fill(batch, draw.tuning.mutant_batch, |_, bytes, avoid| {
                let mutant = cpu
                    .generator
                    .mutate(bytes.choose(&self.seeds).ok()?, bytes, avoid);
                // The user's names hold no ID, so two mutants cannot share a file.
                Some(Code::File(mutant.to_string(), mutant.constructs()))
            }),
        )
    }
}
