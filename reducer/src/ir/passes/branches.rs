//! Removes edges from the control-flow graph. That never breaks dominance.

use warpsmith_ir::{Block, Inst, Module, Op, Operand, Type};

use crate::search::Chooser;

fn edit_blocks(module: &mut Module, mut edit: impl FnMut(&mut Block, &Type) -> Option<()>) {
    for function in module.definitions_mut() {
        let edits = function
            .blocks
            .iter_mut()
            .filter_map(|block| edit(block, &function.ret))
            .count();
        if edits > 0 {
            function.repair_control_flow();
        }
    }
}

/// A terminator that can be replaced: one that chooses, and has no result.
fn fork(block: &mut Block) -> Option<&mut Inst> {
    block
        .insts
        .last_mut()
        .filter(|inst| inst.labels.len() > 1 && matches!(inst.op, Op::Br | Op::Switch))
}

pub(super) fn take_first(module: &mut Module, chooser: &mut Chooser) {
    edit_blocks(module, |block, _| {
        if let Some(invoke) = block
            .insts
            .last_mut()
            .filter(|inst| inst.keyword() == "invoke")
        {
            let normal = chooser
                .take()
                .then(|| std::mem::take(&mut invoke.labels).swap_remove(0))?;
            block.insts.push(Inst::jump(normal));
            return Some(());
        }
        let fork = fork(block).filter(|_| chooser.take())?;
        *fork = Inst::jump(fork.labels.swap_remove(0));
        Some(())
    });
}

pub(super) fn take_last(module: &mut Module, chooser: &mut Chooser) {
    edit_blocks(module, |block, _| {
        let fork = fork(block).filter(|_| chooser.take())?;
        *fork = Inst::jump(fork.labels.pop()?);
        Some(())
    });
}

pub(super) fn return_instead(module: &mut Module, chooser: &mut Chooser) {
    edit_blocks(module, |block, result| {
        let last = block
            .insts
            .last_mut()
            .filter(|inst| inst.op != Op::Ret && inst.name.is_none() && chooser.take())?;
        *last = Inst::ret((*result != Type::Void).then(|| Operand::zero(result.clone())));
        Some(())
    });
}

pub(super) fn drop_cases(module: &mut Module, chooser: &mut Chooser) {
    edit_blocks(module, |block, _| {
        let switch = block
            .insts
            .last_mut()
            .filter(|inst| inst.op == Op::Switch)?;
        let pairs = switch
            .operands
            .drain(..)
            .zip(switch.labels.drain(..))
            .enumerate();
        let kept: (Vec<_>, Vec<_>) = pairs
            .filter(|&(at, _)| at == 0 || !chooser.take())
            .map(|(_, pair)| pair)
            .unzip();
        (switch.operands, switch.labels) = kept;
        Some(())
    });
}
