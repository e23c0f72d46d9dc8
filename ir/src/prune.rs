//! Finds what a module refers to, and drops what nothing needs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Function, Global, Inst, Module, Name, Op, Operand, Text, Type, Value};

/// Receives each sigil and name that something mentions.
type Visit<'a> = &'a mut dyn FnMut(char, &Name);

fn in_texts<'a>(texts: impl IntoIterator<Item = &'a Text>, visit: Visit<'_>) {
    texts
        .into_iter()
        .flat_map(Text::symbols)
        .for_each(|(sigil, name)| visit(sigil, &name));
}

fn in_type(ty: &Type, visit: Visit<'_>) {
    ty.walk(&mut |part| match part {
        Type::Named(name) => visit('%', name),
        Type::Other(text) => in_texts([text], visit),
        _ => {}
    });
}

fn in_value(value: &Value, visit: Visit<'_>) {
    match value {
        Value::Local(name) => visit('%', name),
        Value::Global(name) => visit('@', name),
        Value::Members(members) => members.iter().for_each(|member| in_operand(member, visit)),
        Value::Literal(text) => in_texts([text], visit),
    }
}

fn in_operand(operand: &Operand, visit: Visit<'_>) {
    in_type(&operand.ty, visit);
    in_texts(&operand.attributes, visit);
    in_value(&operand.value, visit);
}

impl Value {
    /// Calls `visit` with the sigil and name of everything that the value refers to.
    pub fn mentions(&self, visit: Visit<'_>) {
        in_value(self, visit);
    }
}

impl Inst {
    /// Calls `visit` with the sigil and name of every value, type and node that the instruction refers to.
    pub fn mentions(&self, visit: Visit<'_>) {
        in_type(&self.ty, visit);
        if let Op::Alloca(content) | Op::Gep(content) = &self.op {
            in_type(content, visit);
        }
        self.operands
            .iter()
            .for_each(|operand| in_operand(operand, visit));
        in_texts(self.texts(), visit);
    }
}

impl Function {
    fn mentions(&self, visit: Visit<'_>) {
        in_type(&self.ret, visit);
        in_texts(self.flags.iter().chain(&self.attributes), visit);
        for param in &self.params {
            in_type(&param.ty, visit);
            in_texts(&param.attributes, visit);
        }
        if self
            .attributes
            .iter()
            .any(|attribute| attribute == "comdat")
        {
            visit('$', &self.name);
        }
        self.insts().for_each(|inst| inst.mentions(visit));
    }
}

impl Global {
    fn mentions(&self, visit: Visit<'_>) {
        in_type(&self.ty, visit);
        in_texts(&self.options, visit);
        if self.options.iter().any(|option| option == "comdat") {
            visit('$', &self.name);
        }
        self.value.iter().for_each(|value| in_value(value, visit));
    }
}

enum Item<'a> {
    Type(&'a Type),
    Global(&'a Global),
    Function(&'a Function),
    Text(&'a Text),
}

impl Module {
    /// Drops declarations, types, attribute groups, comdats and metadata nodes that nothing refers to.
    pub fn prune(&mut self) {
        self.keep_only(|_| true);
    }

    /// Like [`Module::prune`], and also drops each definition, alias and named metadata that is not
    /// `wanted`, unless a wanted one needs it.
    pub fn keep_only(&mut self, wanted: impl Fn(&Name) -> bool) {
        let live = self.reachable(wanted);
        let is_live = |sigil, name: &Name| live.contains(&(sigil, name.clone()));
        self.types.retain(|(name, _)| is_live('%', name));
        self.globals.retain(|global| is_live('@', &global.name));
        self.functions
            .retain(|function| is_live('@', &function.name));
        self.entities.retain(|entity| {
            entity
                .defines
                .as_ref()
                .is_some_and(|key| live.contains(key))
        });
    }

    fn reachable(&self, wanted: impl Fn(&Name) -> bool) -> FxHashSet<(char, Name)> {
        let mut items = FxHashMap::default();
        let mut pending = Vec::new();
        let mut add = |sigil, name: &Name, item, stands_alone: bool| {
            pending.extend((stands_alone && wanted(name)).then(|| (sigil, name.clone())));
            items.insert((sigil, name.clone()), item);
        };
        self.types
            .iter()
            .for_each(|(name, ty)| add('%', name, Item::Type(ty), false));
        self.globals
            .iter()
            .for_each(|global| add('@', &global.name, Item::Global(global), true));
        self.functions
            .iter()
            .for_each(|f| add('@', &f.name, Item::Function(f), f.is_defined()));
        for entity in &self.entities {
            let Some((sigil, name)) = &entity.defines else {
                continue;
            };
            let stands_alone = *sigil == '@' || (*sigil == '!' && name.parse::<u64>().is_err());
            add(*sigil, name, Item::Text(&entity.text), stands_alone);
        }

        let mut live = FxHashSet::default();
        while let Some(key) = pending.pop() {
            let Some(item) = items.remove(&key) else {
                continue;
            };
            live.insert(key);
            let visit = &mut |sigil, name: &Name| {
                let key = (sigil, name.clone());
                pending.extend(items.contains_key(&key).then_some(key));
            };
            match item {
                Item::Type(ty) => in_type(ty, visit),
                Item::Global(global) => global.mentions(visit),
                Item::Function(function) => function.mentions(visit),
                Item::Text(text) => in_texts([text], visit),
            }
        }
        live
    }
}
