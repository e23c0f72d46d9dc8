//! What makes a candidate valid again after an edit, and what makes it read well.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ir::{Function, Inst, Module, Name, Op, Type};

/// Completes a candidate.
pub(super) fn finish(mut module: Module, sweeps: bool, renames: bool) -> Module {
    module.definitions_mut().for_each(drop_orphans);
    module.repair_calls();
    if sweeps {
        sweep(&mut module);
    }
    if renames {
        rename_locals(&mut module);
    }
    module.prune();
    module
}

/// Drops what is valid only beside something that an edit has removed.
fn drop_orphans(function: &mut Function) {
    let allocas = function
        .insts()
        .filter(|inst| matches!(inst.op, Op::Alloca(_)));
    let allocas: FxHashSet<Name> = allocas.filter_map(|inst| inst.name.clone()).collect();
    let marks_other_memory = |inst: &Inst| {
        let pointer = inst
            .arguments()
            .last()
            .and_then(|pointer| pointer.value.local());
        inst.calls("llvm.lifetime.") && !pointer.is_some_and(|name| allocas.contains(name))
    };
    function.remove_insts(marks_other_memory);
}

/// The names of the functions and variables that something in the module refers to.
pub(super) fn referenced(module: &Module) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    let mut note = |sigil, name: &Name| names.extend((sigil == '@').then(|| name.clone()));
    module.insts().for_each(|inst| inst.mentions(&mut note));
    module
        .globals
        .iter()
        .flat_map(|global| &global.value)
        .for_each(|value| value.mentions(&mut note));
    let aliases = module
        .entities
        .iter()
        .filter(|entity| matches!(entity.defines, Some(('@', _))));
    aliases
        .flat_map(|alias| alias.text.symbols())
        .for_each(|(sigil, name)| note(sigil, &name));
    names
}

fn has_no_effect(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(None) => inst.flags.is_empty(),
        Op::Call(_) => {
            inst.ty != Type::Void
                && inst
                    .intrinsic()
                    .is_some_and(|name| !name.contains("atomic"))
        }
        Op::Plain(_) => inst.name.is_some(),
        Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Gep(_) | Op::Alloca(_) | Op::Phi => true,
        op => matches!(op, Op::ExtractValue(_) | Op::InsertValue(_)),
    }
}

/// Removes dead instructions, and the unused parameters of functions that nothing refers to.
pub(super) fn sweep(module: &mut Module) {
    let referenced = referenced(module);
    for function in module.definitions_mut() {
        let definitions: FxHashMap<&Name, &Inst> = function
            .insts()
            .filter_map(|inst| Some((inst.name.as_ref()?, inst)))
            .collect();
        let mut pending: Vec<&Inst> = function
            .insts()
            .filter(|inst| !has_no_effect(inst))
            .collect();
        let mut live = FxHashSet::default();
        while let Some(inst) = pending.pop() {
            inst.mentions(&mut |sigil, name| {
                if sigil == '%' && live.insert(name.clone()) {
                    pending.extend(definitions.get(name));
                }
            });
        }
        function.remove_insts(|inst| {
            has_no_effect(inst) && !inst.name.as_ref().is_some_and(|name| live.contains(name))
        });
        if !referenced.contains(&function.name) {
            function.params.retain(|param| live.contains(&param.name));
        }
    }
}

/// The letters, then the letters with a number.
pub(super) fn names(letters: &'static str) -> impl Iterator<Item = Name> {
    let suffixes =
        std::iter::once(String::new()).chain((1..).map(|number: u32| number.to_string()));
    suffixes.flat_map(move |suffix| {
        letters
            .chars()
            .map(move |letter| format!("{letter}{suffix}").into())
    })
}

/// Names values and blocks as a person writing a test would, by their position alone.
pub(super) fn rename_locals(module: &mut Module) {
    for function in module.definitions_mut() {
        let (pointers, others): (Vec<_>, Vec<_>) = function
            .params
            .iter()
            .partition(|param| param.ty.address_space().is_some());
        let mut new: FxHashMap<Name, Name> = pointers
            .iter()
            .map(|param| param.name.clone())
            .zip(names("pq"))
            .collect();
        new.extend(
            others
                .iter()
                .map(|param| param.name.clone())
                .zip(names("abcde")),
        );

        let mut results: Vec<Name> = function
            .insts()
            .filter_map(|inst| inst.name.clone())
            .collect();
        new.extend(results.pop().map(|last| (last, "r".into())));
        new.extend(results.into_iter().zip(names("xyzwuv")));

        let entry = if function.blocks.len() == 1 {
            ""
        } else {
            "entry"
        };
        let labels = std::iter::once(entry.into())
            .chain((1..).map(|number: u32| format!("bb{number}").into()));
        new.extend(
            function
                .blocks
                .iter()
                .map(|block| block.label.clone())
                .zip(labels),
        );
        function.rename_locals(&new);
    }
    module
        .functions
        .sort_by_key(|function| function.is_defined());
    // LLVM knows the attributes of its intrinsics.
    let intrinsics = module
        .functions
        .iter_mut()
        .filter(|f| f.name.starts_with("llvm."));
    for function in intrinsics.map(Arc::make_mut) {
        function.flags.clear();
        function.attributes.clear();
        for param in &mut function.params {
            param.attributes.clear();
        }
    }
}
