//! Puts several modules into one.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{Entity, Global, Module, Type, Value};

impl Module {
    /// One module that holds all of `parts`. They may share declarations, identical types and metadata nodes,
    /// named metadata and appending variables such as `llvm.global_ctors`, but no other names.
    pub fn link<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        let (mut declared, mut statements) = (FxHashSet::default(), FxHashSet::default());
        let mut named_types = FxHashSet::default();
        for part in parts {
            whole.triple = whole.triple.or_else(|| part.triple.clone());
            if whole.header.is_empty() {
                whole.header.clone_from(&part.header);
            }
            let types = part.types.iter().filter(|ty| named_types.insert(*ty));
            whole.types.extend(types.cloned());
            for global in &part.globals {
                if whole.append_to_array(global).is_none() {
                    whole.globals.push(global.clone());
                }
            }
            for entity in &part.entities {
                if statements.insert(&entity.text) && whole.append_to_list(entity).is_none() {
                    whole.entities.push(entity.clone());
                }
            }
            let functions = part
                .functions
                .iter()
                .filter(|f| f.is_defined() || declared.insert(&f.name));
            whole.functions.extend(functions.cloned());
        }
        whole
    }

    /// Adds the elements of an appending variable to the one of its name, if there is one yet.
    pub fn append_to_array(&mut self, global: &Global) -> Option<()> {
        let is_appending = global.flags.iter().any(|flag| flag == "appending");
        let (true, Some(Value::Members(more))) = (is_appending, &global.value) else {
            return None;
        };
        let array = self.globals.iter_mut().find(|g| g.name == global.name)?;
        let (Type::Array(length, _), Some(Value::Members(members))) =
            (&mut array.ty, &mut array.value)
        else {
            return None;
        };
        members.extend_from_slice(more);
        *length = members.len() as u64;
        Some(())
    }

    /// Adds the nodes of named metadata to the list of its name, if there is one yet.
    fn append_to_list(&mut self, entity: &Entity) -> Option<()> {
        let (sigil, name) = entity.defines.as_ref()?;
        if *sigil != '!' || name.parse::<u64>().is_ok() {
            return None;
        }
        let list = self
            .entities
            .iter_mut()
            .find(|known| known.defines == entity.defines)?;
        let nodes = [&list.text, &entity.text]
            .into_iter()
            .flat_map(|text| text.symbols().skip(1))
            .filter(|(_, node)| !node.is_empty())
            .unique()
            .map(|(_, node)| format!("!{node}"))
            .join(", ");
        list.text = format!("!{name} = !{{{nodes}}}").into();
        Some(())
    }
}
