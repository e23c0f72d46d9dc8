//! Removes debug info. It is valid only as a whole, so it goes as a whole.

use std::sync::Arc;

use warpsmith_ir::{Inst, Module, Text};

use crate::search::Chooser;

pub(super) fn is_debug(text: &Text) -> bool {
    text.starts_with("!dbg ") || text.starts_with("!DIAssignID ")
}

fn describes_variable(inst: &Inst) -> bool {
    inst.is_debug_record() || inst.calls("llvm.dbg.")
}

pub(super) fn remove(module: &mut Module, chooser: &mut Chooser) {
    let is_root = |entity: &warpsmith_ir::Entity| entity.text.starts_with("!llvm.dbg.");
    let in_code = module
        .definitions()
        .flat_map(|function| function.insts())
        .any(|inst| describes_variable(inst) || inst.options.iter().any(is_debug));
    let on_functions = module.functions.iter().any(|function| {
        function
            .attributes
            .iter()
            .chain(&function.flags)
            .any(is_debug)
    });
    if !(in_code || on_functions || module.entities.iter().any(is_root)) || !chooser.take() {
        return;
    }
    module.entities.retain(|entity| !is_root(entity));
    module
        .globals
        .iter_mut()
        .for_each(|global| global.options.retain(|option| !is_debug(option)));
    for function in module.functions.iter_mut().map(Arc::make_mut) {
        function.flags.retain(|flag| !is_debug(flag));
        function.attributes.retain(|attribute| !is_debug(attribute));
        function.remove_insts(describes_variable);
        // A loop's metadata holds its source locations.
        function.insts_mut().for_each(|inst| {
            inst.options
                .retain(|option| !is_debug(option) && !option.starts_with("!llvm.loop"))
        });
    }
}
