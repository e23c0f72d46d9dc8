//! Takes a finding's cause out of the input, so that the next bug can show.

use std::sync::Arc;

use warpsmith_ir::{Construct, Function, Inst, Module, Op, Type};

const GLOBAL_MEMORY: u32 = 1;

/// `module` without what `cause` stands for in the function that crashed, or anywhere if none is named.
/// With `whole`, or if there is no such thing, without that function. `None` if nothing can go.
pub(crate) fn without(
    module: &Module,
    cause: Option<&Construct>,
    function: Option<&str>,
    whole: bool,
) -> Option<Module> {
    let mut result = module.clone();
    result.name_numbered_locals();
    let before = result.clone();
    let is_culprit =
        |candidate: &Function| function.is_none_or(|name| candidate.name.trim_matches('"') == name);
    if let Some(cause) = cause.filter(|_| !whole) {
        // The reducer may have made the types plainer, so they are the second thing to go by.
        let is_exact = |construct: &Construct| cause.covers(construct);
        let any_exact = module.constructs().iter().any(is_exact);
        let is_cause = |construct: Construct| {
            if any_exact {
                is_exact(&construct)
            } else {
                construct.operation == cause.operation
            }
        };
        result
            .definitions_mut()
            .filter(|candidate| is_culprit(candidate))
            .for_each(|culprit| remove(culprit, &is_cause));
        for global in result
            .globals
            .iter_mut()
            .filter(|global| is_cause(global.construct()))
        {
            (global.value, global.flags) = (None, vec!["external".into()]);
        }
    }
    if result == before {
        let has_cause = |candidate: &Function| {
            let alone = Module {
                functions: vec![candidate.clone().into()],
                ..Module::default()
            };
            function.is_some()
                || alone.constructs().iter().any(|construct| {
                    Some(&construct.operation) == cause.map(|cause| &cause.operation)
                })
        };
        let at = result.functions.iter().position(|candidate| {
            candidate.is_defined() && is_culprit(candidate) && has_cause(candidate)
        })?;
        let culprit = &result.functions[at];
        let declaration = Function {
            params: culprit.params.clone(),
            variadic: culprit.variadic,
            ..Function::new(culprit.name.clone(), culprit.ret.clone())
        };
        result.functions[at] = Arc::new(declaration);
    }
    result.repair_calls();
    result.prune();
    Some(result)
}

/// Removes instructions, and stores what they used: a bug in computing that must not die with them.
fn remove(function: &mut Function, is_cause: &dyn Fn(Construct) -> bool) {
    let is_doomed = |inst: &Inst| !inst.is_terminator() && is_cause(inst.construct());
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
            let inputs = survivors.iter().filter(|result| {
                result.ty.is_passable()
                    && inst
                        .operands
                        .iter()
                        .any(|operand| operand.value == result.value)
            });
            for input in inputs.filter(|_| !matches!(inst.op, Op::Phi | Op::Store(_))) {
                block.insts.push(Inst::store(
                    input.clone(),
                    function.add_param(Type::Ptr(GLOBAL_MEMORY)),
                ));
            }
        }
    }
    function.blocks = blocks;
    function.supply(results);
}
