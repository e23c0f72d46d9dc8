//! Ends a function early, keeping one value alive: deleting what uses it would let the back end drop it.

use std::sync::Arc;

use warpsmith_ir::{Function, Inst, Module, Op};

use super::super::tidy;
use super::signatures::set_result_type;

/// How many places to try in one function. A long one is sampled evenly.
const PLACES: usize = 12;

pub(super) fn finish_early(module: &Module) -> Box<dyn Iterator<Item = Module> + '_> {
    const MOST_FUNCTIONS: usize = 3;
    let referenced = tidy::referenced(module);
    let is_few = module.definitions().count() <= MOST_FUNCTIONS;
    let free = (0..module.functions.len())
        .filter(move |&at| is_few && !referenced.contains(&module.functions[at].name));
    Box::new(free.flat_map(move |at| {
        let function = &module.functions[at];
        let blocks = function.blocks.iter().enumerate();
        let places =
            blocks.flat_map(|(block, body)| (0..body.insts.len()).map(move |inst| (block, inst)));
        let shorter = places
            .filter(|&(block, inst)| can_end_after(function, block, inst))
            .collect::<Vec<_>>();
        let stride = shorter.len().div_ceil(PLACES).max(1);
        // Ending one arm of a branch saves next to nothing, and each success starts the sampling again.
        let longest = function.insts().count().saturating_sub(stride.div_ceil(2));
        shorter
            .into_iter()
            .step_by(stride)
            .filter_map(move |(block, inst)| {
                let ended = end_after(function, block, inst)
                    .filter(|ended| ended.insts().count() <= longest)?;
                let mut candidate = module.clone();
                candidate.functions[at] = Arc::new(ended);
                Some(candidate)
            })
    }))
}

fn can_end_after(function: &Function, block: usize, at: usize) -> bool {
    let inst = &function.blocks[block].insts[at];
    inst.ty.is_passable() && !inst.is_terminator() && !matches!(inst.op, Op::Gep(_) | Op::Alloca(_))
}

fn end_after(function: &Function, block: usize, at: usize) -> Option<Function> {
    let mut function = function.clone();
    let value = function.blocks[block].insts[at].result()?;
    let phis = function.blocks[block]
        .insts
        .iter()
        .take_while(|inst| inst.op == Op::Phi)
        .count();
    let dropped = function.blocks[block]
        .insts
        .drain((at + 1).max(phis)..)
        .filter_map(|inst| inst.result())
        .collect();
    let ending = if function.is_kernel() {
        vec![function.store_to_new_param(value), Inst::ret(None)]
    } else {
        set_result_type(&mut function, &value.ty);
        vec![Inst::ret(Some(value))]
    };
    function.blocks[block].insts.extend(ending);
    function.repair_control_flow();
    function.supply(dropped);
    Some(function)
}
