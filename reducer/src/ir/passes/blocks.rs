//! Removes blocks that only lead to another.

use warpsmith_ir::{Function, Inst, Module, Op};

use crate::search::Chooser;

pub(super) fn merge(module: &mut Module, chooser: &mut Chooser) {
    module
        .definitions_mut()
        .for_each(|function| function.merge_blocks(|| chooser.take()));
}

/// Sends the edges into an empty block straight to its successor.
pub(super) fn bypass(module: &mut Module, chooser: &mut Chooser) {
    for function in module.definitions_mut() {
        let bypassed = (1..function.blocks.len())
            .filter_map(|at| bypass_one(function, at, chooser))
            .count();
        if bypassed > 0 {
            function.repair_control_flow();
        }
    }
}

fn bypass_one(function: &mut Function, at: usize, chooser: &mut Chooser) -> Option<()> {
    let empty = function.blocks[at].label.clone();
    let [
        Inst {
            op: Op::Br, labels, ..
        },
    ] = &function.blocks[at].insts[..]
    else {
        return None;
    };
    let [next] = &labels[..] else { return None };
    let (next, target) = (
        next.clone(),
        function
            .blocks
            .iter()
            .position(|block| block.label == *next && *next != empty)?,
    );
    let sources = function
        .blocks
        .iter()
        .filter(|block| block.successors().contains(&empty));
    let has_phis = function.blocks[target].insts.first()?.op == Op::Phi;
    // A phi has one value for each block, so two edges from one block would have to agree.
    let can_redirect = |source: &warpsmith_ir::Block| {
        source
            .insts
            .last()
            .is_some_and(|last| matches!(last.op, Op::Br | Op::Switch))
            && !(has_phis && source.successors().contains(&next))
    };
    (sources.clone().all(can_redirect) && chooser.take()).then_some(())?;

    let mut edges = Vec::new();
    for block in &mut function.blocks {
        for label in block
            .insts
            .last_mut()?
            .labels
            .iter_mut()
            .filter(|label| **label == empty)
        {
            *label = next.clone();
            edges.push(block.label.clone());
        }
    }
    for phi in function.blocks[target].phis_mut() {
        let value = phi
            .operands
            .get(phi.labels.iter().position(|from| *from == empty)?)?
            .clone();
        phi.operands.extend(std::iter::repeat_n(value, edges.len()));
        phi.labels.extend(edges.iter().cloned());
    }
    Some(())
}
