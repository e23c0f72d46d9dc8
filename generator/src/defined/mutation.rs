//! Changes one operation of an idiom. A back end that matches too much takes the near miss for the pattern.

use warpsmith_ir::{Inst, Module, Op};

use crate::module::dice::Dice;

/// Opcodes and predicates that can take each other's place, and are defined on all operands.
#[rustfmt::skip]
const NEIGHBOURS: &[&[&str]] = &[
    &["add", "sub", "xor", "or", "and", "mul"],
    &["lshr", "ashr"],
    &["zext", "sext"],
    &["fadd", "fsub"],
    &["slt", "sle", "sgt", "sge", "eq", "ne"],
    &["olt", "ole", "ogt", "oge", "oeq", "one", "ueq", "une"],
];

/// Leaves an idiom alone if it has just one instruction, or if some of its operations keep it defined.
pub(super) fn mutate(idiom: &mut Module, dice: &mut Dice<'_, '_>) {
    let needs_guard = |inst: &Inst| {
        let is_division = ["div", "rem"]
            .iter()
            .any(|name| inst.keyword().ends_with(name));
        is_division
            || !inst.labels.is_empty()
            || inst
                .operands
                .iter()
                .any(|operand| operand.ty.address_space().is_some() && inst.callee().is_none())
    };
    let count = idiom.instruction_count();
    if count < 2 || idiom.insts().any(needs_guard) {
        return;
    }
    let position = dice.within(0..=count as u32 - 1) as usize;
    let Some(inst) = idiom
        .definitions_mut()
        .flat_map(|function| function.insts_mut())
        .nth(position)
    else {
        return;
    };
    if let Op::Binary(word) | Op::Cast(word) | Op::Compare(word) = &mut inst.op
        && let Some(neighbours) = NEIGHBOURS.iter().find(|group| group.contains(&&**word))
        && let Some(neighbour) = dice.pick(neighbours)
    {
        *word = (*neighbour).into();
        inst.flags.clear();
    }
}
