//! Rewrites a module for another LLVM version or another target.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Inst, Module, Name, Op, Operand, Target, Text, Type, Value};

/// Flags and attributes that only promise something, with the first version that reads them everywhere.
#[rustfmt::skip]
const HINTS: &[(&str, u32)] = &[
    ("nocallback", 15), ("memory(", 16), ("nofpclass(", 17), ("disjoint", 18), ("nneg", 19), ("writable", 18),
    ("dead_on_unwind", 18), ("nusw", 19), ("range(", 19), ("initializes(", 19), ("samesign", 20),
    ("captures(", 21), ("dead_on_return", 21), ("nocreateundeforpoison", 22),
];

/// Intrinsics that have left `llvm.experimental`, with the version in which they did.
#[rustfmt::skip]
const PROMOTED: &[(&str, u32)] = &[
    ("llvm.vector.insert", 15), ("llvm.vector.extract", 15), ("llvm.vector.reverse", 19), ("llvm.vector.splice", 19),
    ("llvm.vector.interleave2", 19), ("llvm.vector.deinterleave2", 19),
];

impl Module {
    /// Respells the module so that LLVM `version` can read it, as far as that keeps its meaning.
    ///
    /// LLVM upgrades older IR by itself, so this only ever goes back in time.
    pub fn adapt_to(&mut self, version: u32) {
        let is_readable = |text: &Text| {
            !HINTS
                .iter()
                .any(|(hint, since)| version < *since && text.starts_with(hint))
        };
        for function in self.functions.iter_mut().map(Arc::make_mut) {
            function.flags.retain(is_readable);
            function.attributes.retain(is_readable);
            function
                .params
                .iter_mut()
                .for_each(|param| param.attributes.retain(is_readable));
            for inst in function.insts_mut() {
                inst.flags.retain(is_readable);
                inst.operands
                    .iter_mut()
                    .for_each(|operand| operand.attributes.retain(is_readable));
                if let Op::Call(call) = &mut inst.op {
                    call.attributes.retain(is_readable);
                }
                inst.adapt_to(version);
            }
        }
        self.rename_globals(&self.experimental_names(version));
        self.functions
            .retain(|function| function.is_defined() || !function.name.starts_with("llvm.masked."));
        self.declare_callees();
    }

    fn experimental_names(&self, version: u32) -> FxHashMap<Name, Name> {
        let old_name = |inst: &Inst| {
            let (intrinsic, name) = (inst.intrinsic()?, inst.callee()?);
            PROMOTED
                .iter()
                .find(|(promoted, since)| *promoted == intrinsic && version < *since)?;
            let old = name.replacen("llvm.", "llvm.experimental.", 1);
            Some((name.clone(), old.into()))
        };
        self.insts().filter_map(old_name).collect()
    }

    /// The same program for another target, or `None` if it calls one target's own intrinsics, has inline
    /// assembly or needs a stack in an address space that the other does not have.
    pub fn retargeted(&self, target: Target) -> Option<Self> {
        let is_portable = |inst: &Inst| match inst.op {
            _ if inst.is_inline_asm() => false,
            Op::Alloca(_) => inst.ty.address_space() == Some(target.stack_space()),
            _ => inst
                .callee()
                .and_then(|name| Target::of_intrinsic(name))
                .is_none_or(|owner| owner == target),
        };
        let is_of_spirv =
            |ty: &Type| matches!(ty, Type::Other(text) if text.starts_with("target(\"spirv."));
        let has_foreign_type = target != Target::Spirv && self.types_used().iter().any(is_of_spirv);
        if has_foreign_type || !self.insts().all(is_portable) {
            return None;
        }
        let convert = |flags: &mut Vec<Text>| {
            flags.retain(|flag| Target::of_convention(flag).is_none() || flag.ends_with("_kernel"));
            let kernels = flags.iter_mut().filter(|flag| flag.ends_with("_kernel"));
            kernels.for_each(|flag| *flag = target.kernel_convention().into());
        };
        let mut module = Self {
            triple: None,
            header: Vec::new(),
            ..self.clone()
        };
        for function in module.functions.iter_mut().map(Arc::make_mut) {
            convert(&mut function.flags);
            function
                .insts_mut()
                .for_each(|inst| convert(&mut inst.flags));
        }
        Some(module)
    }

    /// The functions that IR defines and that a back end must emit, since other modules can call them.
    pub fn exported_functions(text: &str) -> impl Iterator<Item = &str> {
        text.lines().filter_map(|line| {
            let (head, rest) = line.strip_prefix("define ")?.split_once('@')?;
            let may_vanish = |word| matches!(word, "internal" | "private" | "available_externally");
            (!head.split(' ').any(may_vanish)).then_some(rest.split_once('(')?.0)
        })
    }

    /// Whether any type is an opaque `ptr`, which LLVM 14 reads only when told to.
    pub fn uses_opaque_pointers(text: &str) -> bool {
        crate::lex::tokens(text).any(|token| token.text == "ptr")
    }
}

impl Inst {
    fn adapt_to(&mut self, version: u32) {
        if matches!(self.op, Op::Cast(_) | Op::Gep(_)) && version < 20 {
            self.flags.retain(|flag| flag == "inbounds");
        }
        if version < 18 {
            self.operands.iter_mut().for_each(spell_out_splat);
        }
        // Up to LLVM 21, masked accesses take their alignment as an argument after the pointer.
        let pointer_at = match (self.intrinsic(), self.arguments().len()) {
            (Some("llvm.masked.load" | "llvm.masked.gather"), 3) if version < 22 => 0,
            (Some("llvm.masked.store" | "llvm.masked.scatter"), 3) if version < 22 => 1,
            _ => return,
        };
        let attributes = std::mem::take(&mut self.operands[pointer_at].attributes);
        let alignment = attributes
            .iter()
            .find_map(|attribute| attribute.strip_prefix("align ")?.parse().ok());
        self.operands
            .insert(pointer_at + 1, Operand::int(32, alignment.unwrap_or(1)));
    }
}

fn spell_out_splat(operand: &mut Operand) {
    // A longer splat stays as it is, and the older version says that it cannot read it.
    const MOST_ELEMENTS: u32 = 4096;
    if let (Type::Vector(lanes, element), Value::Literal(text)) = (&operand.ty, &operand.value)
        && *lanes <= MOST_ELEMENTS
        && let Some((_, lane)) = text
            .strip_prefix("splat (")
            .and_then(|rest| rest.strip_suffix(')')?.rsplit_once(' '))
    {
        let lane = Operand::new(Type::clone(element), Value::literal(lane));
        operand.value = Value::Members(vec![lane; *lanes as usize]);
    }
}
