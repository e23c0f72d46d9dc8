//! The passes. Each proposes edits; [`Search`](crate::search::Search) decides which to keep.

mod attributes;
mod blocks;
mod branches;
mod constants;
mod conventions;
mod debug_info;
mod instructions;
mod operands;
mod phis;
mod results;
mod signatures;
mod symbols;
mod types;

use warpsmith_ir::Module;

pub(super) use self::attributes::is_constrained;
pub(super) use self::symbols::remove as remove_symbols;
use crate::search::{Chooser, Search};

pub(super) enum Pass {
    /// Walks the module and asks, for each thing that it could do, whether to do it.
    Delta(fn(&mut Module, &mut Chooser)),
    /// Offers whole modules of which at most one can be taken, the best first.
    Choice(fn(&Module) -> Box<dyn Iterator<Item = Module> + '_>),
    /// A choice among modules with other types.
    Retyping(fn(&Module) -> Box<dyn Iterator<Item = Module> + '_>),
}

/// Passes that take things away. Those that can take the most come first.
pub(super) const SHRINKING: &[Pass] = &[
    Pass::Delta(symbols::remove),
    Pass::Delta(debug_info::remove),
    Pass::Choice(results::finish_early),
    Pass::Delta(branches::take_first),
    Pass::Delta(branches::take_last),
    Pass::Delta(blocks::merge),
    Pass::Delta(instructions::remove),
    Pass::Delta(blocks::bypass),
    Pass::Delta(branches::return_instead),
    Pass::Delta(instructions::forward),
    Pass::Delta(signatures::drop_parameters),
    Pass::Delta(signatures::drop_results),
    Pass::Delta(conventions::remove),
    Pass::Delta(attributes::remove),
];

/// Passes that make what is left plainer.
pub(super) const SIMPLIFYING: &[Pass] = &[
    Pass::Delta(attributes::ungroup),
    Pass::Delta(branches::drop_cases),
    Pass::Delta(phis::to_selects),
    Pass::Delta(operands::to_parameters),
    Pass::Retyping(types::simplify),
    Pass::Delta(constants::to_zero),
    Pass::Delta(instructions::to_zero),
];

/// Passes that get a second chance without dead code being swept away after them.
pub(super) const UNSWEPT: &[Pass] = &[
    Pass::Delta(instructions::remove),
    Pass::Delta(signatures::drop_parameters),
];

/// Passes that give reproducers of one cause one text.
pub(super) const COSMETIC: &[Pass] = &[
    Pass::Delta(symbols::rename),
    Pass::Delta(signatures::order_parameters),
];

/// Takes as many of the opportunities of `edit` as it can, and returns whether it took any.
pub(super) fn delta(
    search: &mut Search<'_, Module>,
    edit: fn(&mut Module, &mut Chooser),
    finish: impl Fn(Module) -> Module,
) -> bool {
    search.delta(|best, chooser| {
        let mut module = best.clone();
        edit(&mut module, chooser);
        if chooser.took_any() {
            finish(module)
        } else {
            module
        }
    })
}

/// Removes all debug info, attributes and flags.
pub(super) fn strip(module: &mut Module) {
    for pass in [debug_info::remove, attributes::remove] {
        pass(module, &mut Chooser::new(0..usize::MAX));
    }
}

#[cfg(test)]
mod tests;
