//! Replaces types throughout a module, and repairs what depends on them.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;

use crate::{Fact, Float, Inst, Module, Op, Operand, Operation, Target, Text, Type, Value};

struct Retyping<'a> {
    replace: &'a dyn Fn(&Type) -> Option<Type>,
    /// How each replaced type is spelled, to find it in uninterpreted text.
    spellings: Vec<(String, String)>,
}

impl Module {
    /// Every type that the module's values have, and every type inside those, in order of appearance.
    pub fn types_used(&self) -> Vec<Type> {
        let mut types = Vec::new();
        let signatures = self
            .definitions()
            .flat_map(|f| f.params.iter().map(|param| &param.ty).chain([&f.ret]));
        let of_insts = self.insts().flat_map(|inst| {
            let content = match &inst.op {
                Op::Alloca(ty) | Op::Gep(ty) => Some(ty),
                _ => None,
            };
            inst.types().chain(content)
        });
        let outermost = self
            .globals
            .iter()
            .map(|global| &global.ty)
            .chain(signatures)
            .chain(of_insts);
        outermost
            .unique()
            .for_each(|ty| ty.walk(&mut |part| types.push(part)));
        types.into_iter().unique().cloned().collect()
    }

    /// The module with each type that `replace` has an answer for replaced, unless that would be invalid.
    pub fn retyped(&self, replace: &dyn Fn(&Type) -> Option<Type>) -> Option<Self> {
        let changes = self
            .types_used()
            .into_iter()
            .filter_map(|old| Some((old.to_string(), replace(&old)?.to_string())));
        let retyping = Retyping {
            replace,
            spellings: changes.collect(),
        };
        let mut module = self.clone();
        // A named struct's members are seen only through indices, which we could not check.
        module
            .types
            .iter()
            .all(|(_, body)| body.map(replace) == *body)
            .then_some(())?;
        for global in &mut module.globals {
            (replace(&Type::Ptr(global.space)).is_none()).then_some(())?;
            let old = std::mem::replace(&mut global.ty, Type::Void);
            global.ty = old.map(replace);
            // LLVM prescribes the types of its own variables, such as the list of constructors.
            (global.ty == old || !global.name.starts_with("llvm.")).then_some(())?;
            global
                .value
                .iter_mut()
                .try_for_each(|value| retyping.value(value, &old, &global.ty))?;
        }
        module
            .functions
            .retain(|function| function.is_defined() || !function.name.starts_with("llvm."));
        for function in module.functions.iter_mut().map(Arc::make_mut) {
            function.ret = function.ret.map(replace);
            retyping.texts(&mut function.flags)?;
            for param in &mut function.params {
                param.ty = param.ty.map(replace);
                retyping.texts(&mut param.attributes)?;
            }
            function
                .insts_mut()
                .try_for_each(|inst| retyping.inst(inst))?;
        }
        module.declare_callees();
        Some(module)
    }
}

impl Retyping<'_> {
    fn is_mentioned(&self, text: &str) -> bool {
        self.spellings.iter().any(|(old, _)| text.contains(old))
    }

    fn texts(&self, texts: &mut [Text]) -> Option<()> {
        for text in texts.iter_mut().filter(|text| self.is_mentioned(text)) {
            let (attribute, ty) = text.strip_suffix(')')?.split_once('(')?;
            let (_, new) = self.spellings.iter().find(|(old, _)| old == ty)?;
            *text = format!("{attribute}({new})").into();
        }
        Some(())
    }

    fn value(&self, value: &mut Value, old: &Type, new: &Type) -> Option<()> {
        match value {
            Value::Local(_) => {}
            Value::Global(_) => (old == new).then_some(())?,
            Value::Members(members)
                if std::mem::discriminant(old) == std::mem::discriminant(new) =>
            {
                members.truncate(new.member_count().try_into().ok()?);
                members
                    .iter_mut()
                    .try_for_each(|member| self.operand(member))?;
                let fits = members
                    .iter()
                    .zip(0..)
                    .all(|(member, at)| new.member(at) == Some(&member.ty));
                (fits && members.len() as u64 == new.member_count()).then_some(())?;
            }
            Value::Members(members) => {
                *value = members
                    .iter()
                    .find(|member| member.ty == *new)?
                    .value
                    .clone()
            }
            Value::Literal(text) if text.contains(['(', '"', '%']) => {
                (old == new && !self.is_mentioned(text)).then_some(())?
            }
            Value::Literal(text) if old == new || text == "poison" || text == "undef" => {}
            Value::Literal(text) => {
                let is_small = text.parse::<i8>().is_ok() && matches!(new, Type::Int(8..));
                let is_zero = *value == Value::zero(old);
                match new {
                    _ if is_small => {}
                    Type::Int(_) if !is_zero => *value = Value::literal("1"),
                    Type::Float(format) if !is_zero && *format != Float::Fp128 => {
                        *value = Value::literal("1.0")
                    }
                    _ => *value = Value::zero(new),
                }
            }
        }
        Some(())
    }

    fn operand(&self, operand: &mut Operand) -> Option<()> {
        let new = operand.ty.map(self.replace);
        self.value(&mut operand.value, &operand.ty, &new)?;
        operand.ty = new;
        self.texts(&mut operand.attributes)
    }

    fn inst(&self, inst: &mut Inst) -> Option<()> {
        let old = inst.clone();
        let arguments = inst.arguments().len();
        inst.ty = inst.ty.map(self.replace);
        inst.operands[..arguments]
            .iter_mut()
            .try_for_each(|operand| self.operand(operand))?;
        self.texts(&mut inst.flags)?;
        if let Op::Alloca(content) | Op::Gep(content) = &mut inst.op {
            *content = content.map(self.replace);
        }
        if inst.texts().any(|text| {
            text.contains(['(', '%']) && self.is_mentioned(text) && !inst.flags.contains(text)
        }) {
            return None;
        }
        // What we cannot read, we cannot retype.
        if matches!(inst.op, Op::Opaque(_)) && inst.name.is_some() {
            return None;
        }
        if *inst == old {
            return Some(());
        }
        inst.options.retain(|option| !option.starts_with('!'));
        if inst.intrinsic().is_some() {
            self.remangle(inst, &old)
        } else {
            repair(inst, &old)
        }
    }

    /// Renames an intrinsic for its new types, provided that it is overloaded on all that changed.
    fn remangle(&self, inst: &mut Inst, old: &Inst) -> Option<()> {
        let (name, stem) = (old.callee()?, old.intrinsic()?);
        let types = |inst: &Inst| {
            let results = if inst.ty.is_aggregate() {
                (0..inst.ty.member_count())
                    .filter_map(|at| inst.ty.member(at))
                    .collect()
            } else {
                vec![&inst.ty]
            };
            results
                .into_iter()
                .chain(inst.arguments().iter().map(|operand| &operand.ty))
                .cloned()
                .collect_vec()
        };
        let (before, after) = (types(old), types(inst));
        let suffixes = name[stem.len()..].split('.').skip(1);
        let overloaded: Vec<usize> = suffixes
            .map(|suffix| before.iter().position(|ty| ty.mangled() == suffix))
            .collect::<Option<_>>()?;
        let follows = |(was, is): (&Type, &Type)| {
            let leads = |&at: &usize| {
                was.scalar() == before[at].scalar()
                    || (was.scalar() == is.scalar() && was.lanes() == before[at].lanes())
            };
            was == is || overloaded.iter().any(leads)
        };
        let needs_vectors = ["vector", "masked"].iter().any(|part| stem.contains(part));
        let keeps_shape = |(was, is): (&Type, &Type)| {
            !needs_vectors || was.lanes().is_some() == is.lanes().is_some()
        };
        // A target's intrinsic may have fixed operands of the very type that it is overloaded on.
        let is_ambiguous = Target::of_intrinsic(stem).is_some()
            && before
                .iter()
                .zip(&after)
                .any(|(was, is)| was != is && *was == Type::I32.vector(4));
        let is_sound = old.ty.is_aggregate() == inst.ty.is_aggregate()
            && before.len() == after.len()
            && before
                .iter()
                .zip(&after)
                .all(|pair| follows(pair) && keeps_shape(pair))
            && !Operation(stem).is(Fact::Rigid)
            && !is_ambiguous;
        let renamed = overloaded
            .iter()
            .filter(|_| is_sound)
            .fold(stem.to_owned(), |name, &at| {
                name + "." + &after[at].mangled()
            });
        inst.operands.last_mut()?.value = Value::Global(renamed.into());
        is_sound.then_some(())
    }
}

/// Makes an instruction fit its new types, if it can.
fn repair(inst: &mut Inst, old: &Inst) -> Option<()> {
    let first = inst
        .operands
        .first()
        .map_or(Type::Void, |operand| operand.ty.clone());
    let member = |path: &[u64]| {
        path.iter().try_fold(&first, |ty, &at| {
            ty.member(at)
                .filter(|_| ty.is_aggregate() && at < ty.member_count())
        })
    };
    let fits = match &inst.op {
        Op::Cast(keyword) => {
            inst.op = Op::Cast(cast(keyword, &first, &inst.ty)?.into());
            inst.flags.clear();
            true
        }
        Op::Plain(keyword) if keyword.ends_with("element") || keyword == "shufflevector" => {
            let lanes = u64::from(first.lanes()?);
            match (
                &mut inst.operands.last_mut()?.value,
                keyword == "shufflevector",
            ) {
                (Value::Members(mask), true) => mask
                    .iter_mut()
                    .for_each(|lane| wrap(&mut lane.value, 2 * lanes)),
                (index, _) => wrap(index, lanes),
            }
            keyword != "shufflevector" || inst.ty.lanes().is_some()
        }
        Op::ExtractValue(path) => member(path) == Some(&inst.ty),
        Op::InsertValue(path) => member(path) == Some(&inst.operands.get(1)?.ty),
        Op::Alloca(_) => inst.ty.address_space() == old.ty.address_space(),
        Op::Gep(_) => inst.operands.len() <= 2 || inst.op == old.op,
        Op::AtomicRmw(..) => inst.ty.lanes().is_none_or(u32::is_power_of_two),
        Op::CmpXchg(_) => {
            inst.ty.member(0) == Some(&inst.operands.get(1)?.ty) && inst.ty.member_count() == 2
        }
        Op::Switch => inst.operands.iter().all_unique(),
        Op::Call(_) => !matches!(inst.operands.last()?.value, Value::Literal(_)),
        _ => true,
    };
    fits.then_some(())
}

fn wrap(index: &mut Value, limit: u64) {
    if let Some(number) = index.index() {
        *index = Value::literal((number % limit).to_string());
    }
}

/// The cast that does between the new types what `keyword` did between the old ones.
fn cast<'a>(keyword: &'a str, from: &Type, to: &Type) -> Option<&'a str> {
    if keyword == "bitcast" {
        return (from.bits() == to.bits() && from.address_space() == to.address_space())
            .then_some(keyword);
    }
    (from.lanes() == to.lanes() && from != to).then_some(())?;
    match (keyword, from.bits().cmp(&to.bits())) {
        ("trunc" | "fptrunc", Ordering::Greater) | ("zext" | "sext" | "fpext", Ordering::Less) => {
            Some(keyword)
        }
        ("trunc" | "fptrunc" | "zext" | "sext" | "fpext", _) => None,
        _ => Some(keyword),
    }
}
