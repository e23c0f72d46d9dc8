//! Takes instructions out of a function.

use warpsmith_ir::{Function, Inst, Op};

/// Removes instructions, and stores what they used: a bug in computing that must not die with them.
pub(crate) fn remove_instructions(function: &mut Function, is_cause: &dyn Fn(&Inst) -> bool) {
    let is_doomed = |inst: &Inst| !inst.is_terminator() && is_cause(inst);
    let survivors: Vec<_> = function
        .insts()
        .filter(|inst| !is_doomed(inst) && !inst.construct().is_plumbing())
        .filter_map(Inst::result)
        .collect();
    let mut blocks = std::mem::take(&mut function.blocks);
    let mut results = Vec::new();
    for block in &mut blocks {
        for inst in std::mem::take(&mut block.insts) {
            if !is_doomed(&inst) {
                block.insts.push(inst);
                continue;
            }
            results.extend(inst.result());
            if matches!(inst.op, Op::Phi | Op::Store(_)) {
                continue;
            }
            let inputs = survivors.iter().filter(|result| {
                result.ty.is_passable()
                    && inst
                        .operands
                        .iter()
                        .any(|operand| operand.value == result.value)
            });
            for input in inputs {
                block.insts.push(function.store_to_new_param(input.clone()));
            }
        }
    }
    function.blocks = blocks;
    function.supply(results);
}
