//! Removes instructions. The passes differ in what takes the place of the result.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ir::{Function, Inst, Module, Op, Operand};

use crate::search::Chooser;

fn is_removable(inst: &Inst) -> bool {
    !inst.is_terminator() && !inst.keyword().ends_with("pad")
}

/// A new parameter.
pub(super) fn remove(module: &mut Module, chooser: &mut Chooser) {
    module
        .definitions_mut()
        .for_each(|function| function.remove_insts(|inst| is_removable(inst) && chooser.take()));
}

/// One of its own operands, which keeps what computes that operand alive.
pub(super) fn forward(module: &mut Module, chooser: &mut Chooser) {
    for position in 0..2 {
        for function in module.definitions_mut() {
            let results: FxHashSet<_> = function
                .insts()
                .filter_map(|inst| inst.name.clone())
                .collect();
            let is_computed = |operand: &&Operand| {
                operand
                    .value
                    .local()
                    .is_some_and(|name| results.contains(name))
            };
            let operand = |inst: &Inst| {
                let mut candidates = inst
                    .arguments()
                    .iter()
                    .filter(|operand| operand.ty == inst.ty)
                    .filter(is_computed);
                // A phi's operands need not dominate its uses.
                candidates
                    .nth(position)
                    .filter(|_| inst.op != Op::Phi)
                    .cloned()
            };
            replace(function, chooser, operand);
        }
    }
}

/// Zero, for failures that need a constant there.
pub(super) fn to_zero(module: &mut Module, chooser: &mut Chooser) {
    for function in module
        .definitions_mut()
        .filter(|function| function.insts().count() > 2)
    {
        // Reading or writing through null would add undefined behaviour.
        replace(function, chooser, |inst| {
            (inst.ty.is_passable() && inst.ty.address_space().is_none())
                .then(|| Operand::zero(inst.ty.clone()))
        });
    }
}

fn replace(
    function: &mut Function,
    chooser: &mut Chooser,
    replacement: impl Fn(&Inst) -> Option<Operand>,
) {
    let offers = function
        .insts()
        .filter(|inst| is_removable(inst))
        .filter_map(|inst| inst.name.clone().zip(replacement(inst)));
    let replacements: FxHashMap<_, _> = offers.filter(|_| chooser.take()).collect();
    function.replace_uses(&replacements);
    function.remove_insts(|inst| {
        inst.name
            .as_ref()
            .is_some_and(|name| replacements.contains_key(name))
    });
}
