//! Removes and renames functions, variables, aliases and named metadata.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ir::{Module, Name, Value};

use super::super::tidy;
use crate::search::Chooser;

pub(in super::super) fn remove(module: &mut Module, chooser: &mut Chooser) {
    let others = module
        .entities
        .iter()
        .filter_map(|entity| entity.defines.as_ref());
    let others = others
        .filter(|(sigil, name)| *sigil == '@' || (*sigil == '!' && name.parse::<u64>().is_err()));
    let all: Vec<&Name> = (module.definitions().map(|function| &function.name))
        .chain(module.globals.iter().map(|global| &global.name))
        .chain(others.map(|(_, name)| name))
        .collect();
    // An alias needs a definition, so it has to go first.
    let aliases = module
        .entities
        .iter()
        .filter(|entity| matches!(entity.defines, Some(('@', _))));
    let aliased: FxHashSet<Name> = aliases
        .flat_map(|alias| alias.text.symbols().skip(1))
        .map(|(_, name)| name)
        .collect();
    // An empty module fails only for reasons that no reduction could show.
    let doomed: FxHashSet<Name> = all
        .iter()
        .filter(|name| all.len() > 1 && !aliased.contains(**name) && chooser.take())
        .map(|&name| name.clone())
        .collect();
    if doomed.is_empty() {
        return;
    }
    for function in module
        .functions
        .iter_mut()
        .filter(|function| function.is_defined() && doomed.contains(&function.name))
    {
        *function = Arc::new(function.declaration());
    }
    let variables: FxHashSet<Name> = module
        .globals
        .iter()
        .map(|global| global.name.clone())
        .filter(|name| doomed.contains(name))
        .collect();
    for function in module
        .definitions_mut()
        .take_while(|_| !variables.is_empty())
    {
        super::operands::replace(
            function,
            |_, operand| matches!(&operand.value, Value::Global(name) if variables.contains(name)),
        );
    }
    module.keep_only(|name| !doomed.contains(name));
}

pub(super) fn rename(module: &mut Module, chooser: &mut Chooser) {
    let functions = |is_defined: bool| -> Vec<Name> {
        let chosen = module
            .functions
            .iter()
            .filter(|function| function.is_defined() == is_defined);
        chosen.map(|function| function.name.clone()).collect()
    };
    let globals = module.globals.iter().map(|global| global.name.clone());
    let groups = [
        (functions(true), "f"),
        (globals.collect(), "g"),
        (functions(false), "h"),
    ];
    let taken: FxHashSet<&Name> = groups.iter().flat_map(|(names, _)| names).collect();
    // A bare `comdat` means the one of the symbol's own name.
    let defined = module.entities.iter().flat_map(|entity| &entity.defines);
    let comdats: FxHashSet<&Name> = defined
        .filter(|(sigil, _)| *sigil == '$')
        .map(|(_, name)| name)
        .collect();
    let is_fixed = |name: &Name| name.starts_with("llvm.") || comdats.contains(name);
    let mut new = FxHashMap::default();
    for (old, letter) in &groups {
        let pairs = old
            .iter()
            .filter(|name| !is_fixed(name))
            .zip(tidy::names(letter));
        new.extend(
            pairs
                .filter(|(_, short)| !taken.contains(short) && chooser.take())
                .map(|(old, short)| (old.clone(), short)),
        );
    }
    module.rename_globals(&new);
}
