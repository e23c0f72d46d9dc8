//! Removes a function's calling convention together with that of each call to it.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use warpsmith_ir::{Function, Module, Name, is_convention};

use crate::search::Chooser;

pub(super) fn remove(module: &mut Module, chooser: &mut Chooser) {
    let called: FxHashSet<Name> = module
        .insts()
        .filter_map(|inst| inst.callee().cloned())
        .collect();
    let mut plain = FxHashSet::default();
    for function in &mut module.functions {
        if called.contains(&function.name) && function.convention().is_some() && chooser.take() {
            Arc::make_mut(function)
                .flags
                .retain(|flag| !is_convention(flag));
            plain.insert(function.name.clone());
        }
    }
    if plain.is_empty() {
        return;
    }
    for call in module.definitions_mut().flat_map(Function::insts_mut) {
        if call.callee().is_some_and(|name| plain.contains(name)) {
            call.flags.retain(|flag| !is_convention(flag));
        }
    }
}
