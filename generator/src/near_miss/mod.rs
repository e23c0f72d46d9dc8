//! Makes the cases that the author of a test did not write: the same code with the other signedness, a constant that is
//! one off, wider types. A fold that matches too much, or is right for one case only, fails on such a near miss.

mod operations;
#[cfg(test)]
mod tests;
mod types;

use std::ops::RangeInclusive;

use arbitrary::Unstructured;
use itertools::Itertools;
use warpsmith_ir::{Function, Inst, Module, Op, Rules, Target};

use crate::module::dice::Dice;

const CHANGES: RangeInclusive<u32> = 1..=3;
/// How often a change is drawn before it is clear that none fits the module.
const TRIES: usize = 12;

/// Changes a module and keeps it valid. `None` if the change does not fit.
type Change = fn(&mut Module, &mut Dice<'_, '_>) -> Option<()>;

/// Each change, as often as it should be drawn.
#[rustfmt::skip]
const ALL: &[Change] = &[
    operations::sibling, operations::sibling, operations::sibling, operations::other_signedness,
    operations::nearby_constant, operations::nearby_constant, operations::nearby_constant,
    operations::swapped_operands, operations::other_operand, operations::other_flags, second_use, other_access,
    types::other_element, types::other_element, types::other_widths, types::other_lanes, types::other_lanes,
    types::other_address_space,
];

/// `seed` with a few small changes, each of which keeps it valid on `target`.
pub fn near_miss(seed: &Module, target: Target, bytes: &mut Unstructured<'_>) -> Module {
    let (mut module, mut dice, rules) = (seed.clone(), Dice(bytes), Rules::of(seed));
    module.name_numbered_locals();
    let of_target: &[Change] = match target {
        Target::Amdgcn => &[other_uniformity],
        _ => &[],
    };
    let changes = [ALL, of_target].concat();
    for _ in 0..dice.size(&CHANGES) {
        let changed = (0..TRIES).find_map(|_| {
            let mut changed = module.clone();
            dice.pick(&changes)?(&mut changed, &mut dice)?;
            changed.repair_calls();
            (changed != module && rules.admits(&changed)).then_some(changed)
        });
        module = changed.unwrap_or(module);
    }
    module
}

fn insts(module: &mut Module) -> impl Iterator<Item = &mut Inst> {
    module.definitions_mut().flat_map(Function::insts_mut)
}

/// One of the instructions that `suits`, as its function, its block and its position there.
fn site<'m>(
    module: &'m mut Module,
    dice: &mut Dice<'_, '_>,
    suits: impl Fn(&Inst) -> bool,
) -> Option<(&'m mut Function, usize, usize)> {
    let mut sites = Vec::new();
    for (number, function) in module.definitions().enumerate() {
        for (block, insts) in function.blocks.iter().map(|block| &block.insts).enumerate() {
            sites.extend(insts.iter().positions(&suits).map(|at| (number, block, at)));
        }
    }
    let &(number, block, at) = dice.pick(&sites)?;
    Some((module.definitions_mut().nth(number)?, block, at))
}

/// One of the instructions that `suits`.
fn any_inst<'m>(
    module: &'m mut Module,
    dice: &mut Dice<'_, '_>,
    suits: impl Fn(&Inst) -> bool,
) -> Option<&'m mut Inst> {
    let (function, block, at) = site(module, dice, suits)?;
    Some(&mut function.blocks[block].insts[at])
}

/// Stores an intermediate value, which a fold may have taken to have no other use.
fn second_use(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let is_value = |inst: &Inst| operations::computes(inst) || matches!(inst.op, Op::Load(_));
    let (function, block, at) = site(module, dice, is_value)?;
    let store = function.store_to_new_param(function.blocks[block].insts[at].result()?);
    function.blocks[block].insts.insert(at + 1, store);
    Some(())
}

fn other_access(module: &mut Module, dice: &mut Dice<'_, '_>) -> Option<()> {
    let is_access = |inst: &Inst| matches!(inst.op, Op::Load(None) | Op::Store(None));
    let inst = any_inst(module, dice, is_access)?;
    if dice.chance(25) {
        inst.flags = vec!["volatile".into()];
    } else {
        inst.options = vec![format!("align {}", dice.one_of(&[1, 2, 4, 8, 16])).into()];
    }
    Some(())
}

/// Moves the arguments between AMDGCN's scalar and vector registers, which have different instructions.
fn other_uniformity(module: &mut Module, _: &mut Dice<'_, '_>) -> Option<()> {
    let Ok(function) = module.definitions_mut().exactly_one() else {
        return None;
    };
    if function.is_kernel() {
        function.flags.clear();
        return Some(());
    }
    let is_uniform = (function.params.first()?.attributes.iter()).any(|word| word == "inreg");
    for param in &mut function.params {
        param.attributes = Vec::from_iter((!is_uniform).then(|| "inreg".into()));
    }
    Some(())
}
