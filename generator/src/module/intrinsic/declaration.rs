//! A target intrinsic as a toolchain declares it, with placeholders for the types that it is overloaded on.

use warpsmith_ir::{Function, Module, Name, Param, Type};

/// The Nth overloaded type is declared with 1000 + 8 N as its lanes or its address space.
const FIRST_WIDTH: u32 = 1000;
const WIDTH_STEP: u32 = 8;

/// Intrinsics that only a back end's own passes may write, or that need a graphics stage or a variable of a
/// special kind. Each entry follows `llvm.`, and also stands for the names that go on after it.
#[rustfmt::skip]
const NOT_FOR_KERNELS: &[&str] = &[
    "amdgcn.if", "amdgcn.else", "amdgcn.loop", "amdgcn.end.cf", "amdgcn.unreachable", "amdgcn.endpgm", "amdgcn.dead",
    "amdgcn.init", "amdgcn.call", "amdgcn.cs.chain", "amdgcn.set.inactive", "amdgcn.addrspacecast", "amdgcn.fdiv.fast",
    "amdgcn.lds", "amdgcn.reloc", "amdgcn.kill", "amdgcn.wqm.demote", "amdgcn.ps", "amdgcn.live", "amdgcn.interp",
    "amdgcn.exp", "amdgcn.pops", "amdgcn.implicit.buffer", "amdgcn.ds.ordered", "amdgcn.ds.add.gs", "amdgcn.ds.sub.gs",
    "amdgcn.s.sendmsg", "amdgcn.s.sendmsghalt", "amdgcn.s.barrier.init", "amdgcn.s.barrier.join",
    "amdgcn.s.barrier.signal.var", "amdgcn.s.get.named", "amdgcn.s.wakeup", "amdgcn.image.bvh", "amdgcn.image.bvh8",
    "nvvm.internal", "nvvm.texsurf", "nvvm.compiler", "nvvm.reflect", "nvvm.move", "nvvm.ptr",
];

/// A target intrinsic that kernels may call.
#[derive(Clone, Debug)]
pub struct Intrinsic {
    /// Without type suffixes.
    pub(super) name: Name,
    pub(super) result: Type,
    pub(super) params: Vec<Param>,
    /// How many types it is overloaded on.
    pub(super) slots: usize,
}

impl Intrinsic {
    /// The intrinsics among these declarations. Where one is overloaded, its Nth type must be written as one of
    /// the placeholders `<W x iW>`, `<W x float>` and `ptr addrspace(W)`, with W = 1000 + 8 N.
    pub fn all_in(declarations: &Module) -> Vec<Self> {
        let functions = declarations.functions.iter();
        functions
            .filter_map(|function| Self::new(function))
            .collect()
    }

    fn new(declaration: &Function) -> Option<Self> {
        let (name, slots) = split_name(&declaration.name);
        let own = name.strip_prefix("llvm.")?;
        let is_listed = |entry: &&str| {
            let rest = own.strip_prefix(entry);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut types = declaration.params.iter().map(|param| &param.ty);
        if declaration.variadic
            || !types.all(Type::is_passable)
            || NOT_FOR_KERNELS.iter().any(is_listed)
        {
            return None;
        }
        Some(Self {
            name: name.into(),
            result: declaration.ret.clone(),
            params: declaration.params.clone(),
            slots,
        })
    }

    /// Its name without type suffixes, such as `llvm.amdgcn.readlane`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A declared name without its placeholders, and how many it has.
fn split_name(name: &str) -> (&str, usize) {
    let first = ['v', 'p']
        .into_iter()
        .filter_map(|kind| name.find(&format!(".{kind}{FIRST_WIDTH}")));
    match first.min() {
        Some(end) => (&name[..end], name[end..].matches('.').count()),
        None => (name, 0),
    }
}

pub(super) fn slot(width: u32) -> Option<usize> {
    Some((width.checked_sub(FIRST_WIDTH)? / WIDTH_STEP) as usize)
}

/// A declared type with `types` in the place of the placeholders, and with opaque pointers.
pub(super) fn substituted(declared: &Type, types: &[Type]) -> Type {
    declared.map(&|part| match part {
        Type::Ptr(space) | Type::TypedPtr(_, space) => {
            slot(*space).map_or(Some(Type::Ptr(*space)), |at| types.get(at).cloned())
        }
        Type::Int(width) => Some(types.get(slot(*width)?)?.scalar().clone()),
        Type::Vector(lanes, element) => {
            let ty = types.get(slot(*lanes)?)?;
            let is_mask = **element == Type::BOOL;
            Some(if is_mask {
                ty.with_scalar(Type::BOOL)
            } else {
                ty.clone()
            })
        }
        _ => None,
    })
}
