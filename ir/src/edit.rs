//! Edits that keep a function valid.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::print::Bare;
use crate::{Function, Inst, Module, Name, Op, Operand, Param, Type, Value};

impl Value {
    /// Replaces the local (`%`) or global (`@`) names for which `new` has a value.
    pub(crate) fn substitute(&mut self, sigil: char, new: &dyn Fn(&Name) -> Option<Operand>) {
        match (&mut *self, sigil) {
            (Self::Local(name), '%') | (Self::Global(name), '@') => {
                if let Some(operand) = new(name) {
                    *self = operand.value;
                }
            }
            (Self::Members(members), _) => members
                .iter_mut()
                .for_each(|m| m.value.substitute(sigil, new)),
            (Self::Literal(text), _) => text.substitute(sigil, &|name| new(name).map(spelled)),
            _ => {}
        }
    }
}

fn spelled(operand: Operand) -> String {
    Bare(&operand.ty, &operand.value).to_string()
}

impl Inst {
    pub(crate) fn substitute(&mut self, sigil: char, new: &dyn Fn(&Name) -> Option<Operand>) {
        self.operands
            .iter_mut()
            .for_each(|operand| operand.value.substitute(sigil, new));
        self.texts_mut()
            .iter_mut()
            .for_each(|text| text.substitute(sigil, &|name| new(name).map(spelled)));
    }
}

impl Function {
    /// Replaces each use of a local value by the operand that it maps to. Chains are followed.
    pub fn replace_uses(&mut self, replacements: &FxHashMap<Name, Operand>) {
        if replacements.is_empty() {
            return;
        }
        let mut ends: FxHashMap<&Name, Operand> = FxHashMap::default();
        for (start, first) in replacements {
            let (mut chain, mut last) = (FxHashSet::from_iter([start]), first);
            let end = loop {
                let Some((name, next)) = last
                    .value
                    .local()
                    .and_then(|name| replacements.get_key_value(name))
                else {
                    break last.clone();
                };
                match ends.get(name) {
                    Some(end) => break end.clone(),
                    // Only values that feed each other, in a loop that nothing enters, have no end.
                    None if !chain.insert(name) => break Operand::zero(last.ty.clone()),
                    None => last = next,
                }
            };
            ends.extend(chain.into_iter().map(|name| (name, end.clone())));
        }
        self.insts_mut()
            .for_each(|inst| inst.substitute('%', &|name| ends.get(name).cloned()));
    }

    /// The local values that instructions use.
    pub fn used_names(&self) -> FxHashSet<Name> {
        let mut used = FxHashSet::default();
        let mut note = |sigil, name: &Name| used.extend((sigil == '%').then(|| name.clone()));
        self.insts().for_each(|inst| inst.mentions(&mut note));
        used
    }

    /// Adds a parameter under a new name. [`Module::repair_calls`] brings callers up to date.
    pub fn add_param(&mut self, ty: Type) -> Operand {
        // The latest has the highest number.
        let last = self
            .params
            .iter()
            .rev()
            .find_map(|param| param.name.strip_prefix("new.")?.parse::<u32>().ok());
        let name = format!("new.{}", last.map_or(0, |last| last + 1));
        self.params.push_mut(Param::new(ty, name.into())).operand()
    }

    /// A store of `value` through a new parameter, which keeps the value alive.
    pub fn store_to_new_param(&mut self, value: Operand) -> Inst {
        const GLOBAL_MEMORY: u32 = 1;
        Inst::store(value, self.add_param(Type::Ptr(GLOBAL_MEMORY)))
    }

    /// Removes the instructions that are `doomed`. A result that is still used becomes a parameter.
    pub fn remove_insts(&mut self, mut doomed: impl FnMut(&Inst) -> bool) {
        let mut removed = Vec::new();
        for block in &mut self.blocks {
            removed.extend(
                block
                    .insts
                    .extract_if(.., |inst| doomed(inst))
                    .filter_map(|inst| inst.result()),
            );
        }
        self.supply(removed);
    }

    /// Makes a parameter of each of these former results that is still used.
    pub fn supply(&mut self, results: Vec<Operand>) {
        if results.is_empty() {
            return;
        }
        let used = self.used_names();
        let mut zeros = FxHashMap::default();
        for Operand { ty, value, .. } in results {
            let Some(name) = value.local().filter(|name| used.contains(*name)) else {
                continue;
            };
            let type_at_use = || {
                self.insts()
                    .flat_map(|inst| &inst.operands)
                    .find(|operand| operand.value == value)
            };
            let ty = if ty == Type::unknown() {
                type_at_use().map_or(ty, |operand| operand.ty.clone())
            } else {
                ty
            };
            if ty.is_passable() {
                self.params.push(Param::new(ty, name.clone()));
            } else {
                zeros.insert(name.clone(), Operand::zero(ty));
            }
        }
        self.replace_uses(&zeros);
    }
}

impl Module {
    /// Appends zeros to each direct call that passes fewer arguments than its callee now takes.
    pub fn repair_calls(&mut self) {
        let callees: FxHashMap<Name, Vec<Type>> = self
            .definitions()
            .map(|callee| {
                (
                    callee.name.clone(),
                    callee.params.iter().map(|param| param.ty.clone()).collect(),
                )
            })
            .collect();
        let missing = |call: &Inst| {
            let rest = callees.get(call.callee()?)?.get(call.arguments().len()..)?;
            (!rest.is_empty()).then_some(rest)
        };
        for caller in self
            .functions
            .iter_mut()
            .filter(|f| f.insts().any(|inst| missing(inst).is_some()))
        {
            for inst in Arc::make_mut(caller).insts_mut() {
                let (Some(types), Op::Call(call)) = (missing(inst), &mut inst.op) else {
                    continue;
                };
                call.signature
                    .take_if(|signature| !signature.contains("..."));
                let end = inst.operands.len() - 1;
                inst.operands
                    .splice(end..end, types.iter().cloned().map(Operand::zero));
            }
        }
    }

    /// Declares each function that is called but missing, as LLVM 21 and later do for intrinsics.
    pub fn declare_callees(&mut self) {
        let mut known: FxHashSet<Name> = self
            .functions
            .iter()
            .map(|function| function.name.clone())
            .collect();
        known.extend(self.globals.iter().map(|global| global.name.clone()));
        known.extend(
            self.entities
                .iter()
                .filter_map(|entity| Some(entity.defines.clone()?.1)),
        );
        let calls = self
            .insts()
            .filter(|inst| inst.callee().is_some_and(|name| known.insert(name.clone())));
        let missing: Vec<_> = calls
            .filter_map(Function::declaration_for)
            .map(Arc::new)
            .collect();
        self.functions.extend(missing);
    }
}
