//! Forms that are made from the calls in somebody else's module, and not from a declaration.

use arbitrary::Unstructured;
use itertools::Itertools;
use warpsmith_ir::{Float, Inst, Module, Type, Value};

use super::super::dice::Dice;
use super::super::mutate::has_portable_types;
use super::forms::{Argument, Form, Operands};

/// How many other types one call is proposed on.
const OTHER_TYPES: std::ops::RangeInclusive<u32> = 4..=8;
const LANES: [u32; 5] = [2, 2, 3, 4, 8];

impl Form {
    /// The different ways in which a module calls intrinsics.
    pub fn all_in(module: &Module) -> Vec<Self> {
        module.insts().filter_map(Self::of_call).unique().collect()
    }

    fn of_call(call: &Inst) -> Option<Self> {
        call.intrinsic()?;
        let arguments = call.arguments().iter().map(|operand| {
            let constant = match &operand.value {
                Value::Literal(text) if text == "true" || text == "false" => {
                    Some(i64::from(text == "true"))
                }
                Value::Literal(text) => text.parse().ok(),
                _ => None,
            };
            let ty = operand.ty.clone();
            match constant {
                Some(value) => Argument::Immediate {
                    ty,
                    value,
                    choices: vec![value, 0, 1],
                },
                None => Argument::Value(ty),
            }
        });
        has_portable_types(call).then_some(Self {
            callee: call.callee()?.clone(),
            result: call.ty.clone(),
            arguments: arguments.collect(),
            operands: Operands::Any,
            types: Vec::new(),
        })
    }

    /// The same call with one of the types in its name changed, in several ways. Not all of them are valid.
    pub fn retyped(&self, bytes: &mut Unstructured<'_>) -> Vec<Self> {
        let mut dice = Dice(bytes);
        let types = self
            .arguments
            .iter()
            .map(Argument::ty)
            .chain([self.result.member(0).unwrap_or(&self.result), &self.result]);
        let is_named = |ty: &&Type| self.callee.split('.').contains(&&*ty.mangled());
        let overloaded = types.filter(is_named).unique().collect_vec();
        let Some(&old) = dice.pick(&overloaded) else {
            return Vec::new();
        };
        let others = dice.some_of(&neighbours(old), &OTHER_TYPES);
        let forms = others.iter().flat_map(|new| self.with_type(old, new));
        forms.unique().collect()
    }

    /// Operands may have the old type by chance, as a lane's number has beside an `i32`, so this gives the likely
    /// choices of which to change.
    fn with_type(&self, old: &Type, new: &Type) -> Vec<Self> {
        let (old_suffix, new_suffix) = (old.mangled(), new.mangled());
        let mut parts = self.callee.split('.').collect_vec();
        if let Some(part) = parts.iter_mut().rfind(|part| **part == old_suffix) {
            *part = &new_suffix;
        }
        let renamed = Self {
            callee: parts.join(".").into(),
            result: self.result.map(&|part| (part == old).then(|| new.clone())),
            ..self.clone()
        };
        let all = self
            .arguments
            .iter()
            .positions(|argument| argument.ty() == old)
            .collect_vec();
        let mut choices = vec![all.clone()];
        if *old == Type::I32
            && let (Some(&first), Some(&last)) = (all.first(), all.last())
        {
            choices.extend([
                vec![first],
                all.iter().copied().take(2).collect(),
                vec![first, last],
                Vec::new(),
            ]);
        }
        let changed = |positions: Vec<usize>| {
            let mut form = renamed.clone();
            for at in positions {
                form.arguments[at] = Argument::Value(new.clone());
            }
            form
        };
        choices.into_iter().map(changed).collect()
    }
}

/// Types to try in the place of one: other elements and other widths, or other address spaces.
fn neighbours(ty: &Type) -> Vec<Type> {
    let mut types = Vec::new();
    if ty.address_space().is_some() {
        types.extend([0, 1, 3, 4, 5].map(|space| ty.with_scalar(Type::Ptr(space))));
    } else if ty.bits().is_some() {
        let integers = [8, 16, 32, 64].map(Type::Int);
        let floats = [Float::Half, Float::Bfloat, Float::Float, Float::Double].map(Type::Float);
        let kin = if matches!(ty.scalar(), Type::Int(_)) {
            &integers
        } else {
            &floats
        };
        // Most intrinsics take only integers or only floats, so those of the same kind count twice.
        types.extend(
            kin.iter()
                .chain(&integers)
                .chain(&floats)
                .map(|element| ty.with_scalar(element.clone())),
        );
        types.extend(kin.iter().map(|element| element.vector(2)));
        types.extend(LANES.map(|lanes| ty.scalar().vector(lanes)));
        types.push(ty.scalar().clone());
    }
    types.retain(|other| other != ty);
    types
}
