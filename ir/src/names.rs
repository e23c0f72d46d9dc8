//! Renames values, blocks and globals.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Function, Module, Name, Operand, Type, Value};

impl Function {
    /// Renames parameters, results and blocks all at once. Names that are not in the map stay.
    pub fn rename_locals(&mut self, names: &FxHashMap<Name, Name>) {
        let rename = |name: &mut Name| *name = names.get(name).unwrap_or(name).clone();
        let renamed = |name: &Name| {
            Some(Operand::new(
                Type::Void,
                Value::Local(names.get(name)?.clone()),
            ))
        };
        self.params
            .iter_mut()
            .for_each(|param| rename(&mut param.name));
        for block in &mut self.blocks {
            rename(&mut block.label);
            for inst in &mut block.insts {
                inst.name
                    .iter_mut()
                    .chain(&mut inst.labels)
                    .for_each(rename);
                inst.substitute('%', &renamed);
            }
        }
    }

    fn local_names(&self) -> impl Iterator<Item = &Name> {
        let params = self.params.iter().map(|param| &param.name);
        let labels = self.blocks.iter().map(|block| &block.label);
        params
            .chain(labels)
            .chain(self.insts().filter_map(|inst| inst.name.as_ref()))
    }
}

impl Module {
    /// Gives every numbered local a name. Numbers must be consecutive, so they would not survive edits.
    pub fn name_numbered_locals(&mut self) {
        for function in self.definitions_mut() {
            let taken: FxHashSet<&Name> = function.local_names().collect();
            let free = |number: &Name| {
                let spellings = std::iter::successors(Some(format!("n{number}")), |name| {
                    Some(format!("{name}_"))
                });
                spellings.map(Name::from).find(|name| !taken.contains(name))
            };
            let numbered = function
                .local_names()
                .filter(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit()));
            let names = numbered
                .filter_map(|number| Some((number.clone(), free(number)?)))
                .collect();
            function.rename_locals(&names);
        }
    }

    /// Renames functions and global variables all at once. Names that are not in the map stay.
    pub fn rename_globals(&mut self, names: &FxHashMap<Name, Name>) {
        let rename = |name: &mut Name| *name = names.get(name).unwrap_or(name).clone();
        let renamed = |name: &Name| {
            Some(Operand::new(
                Type::Void,
                Value::Global(names.get(name)?.clone()),
            ))
        };
        let spelled = |name: &Name| Some(format!("@{}", names.get(name)?));
        for global in &mut self.globals {
            rename(&mut global.name);
            global
                .value
                .iter_mut()
                .for_each(|value| value.substitute('@', &renamed));
        }
        for function in self.functions.iter_mut().map(Arc::make_mut) {
            rename(&mut function.name);
            function
                .attributes
                .iter_mut()
                .for_each(|text| text.substitute('@', &spelled));
            function
                .insts_mut()
                .for_each(|inst| inst.substitute('@', &renamed));
        }
        self.entities
            .iter_mut()
            .for_each(|entity| entity.text.substitute('@', &spelled));
    }
}
