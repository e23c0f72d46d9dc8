//! Finds by trial the types and address spaces that a version lacks altogether.

use std::sync::Arc;

use itertools::Itertools;
use warpsmith_ir::Type;

use super::Toolchain;
use crate::{Invocation, Machine, Options, Runner, Verdict};

impl Toolchain {
    /// Those of `types` that the back end fails on even in the plainest use, and that none of the `earlier` builds had.
    /// To lose a type is a regression, and no limit.
    pub fn lacking_types(
        &self,
        runner: &Runner,
        machine: &Machine,
        types: &[Type],
        earlier: impl Fn() -> Vec<Arc<Self>>,
    ) -> Vec<Type> {
        let fails =
            |types: &[Type]| matches!(self.copy(runner, machine, types), Some(Verdict::Failed(_)));
        if types.is_empty() || !fails(types) || !self.has_type(runner, machine, &Type::I32) {
            return Vec::new();
        }
        let is_lacking = |ty: &&Type| {
            fails(std::slice::from_ref(ty))
                && !earlier()
                    .iter()
                    .any(|old| old.has_type(runner, machine, ty))
        };
        types.iter().filter(is_lacking).cloned().collect()
    }

    /// Whether the back end compiles the plainest use of a type.
    pub fn has_type(&self, runner: &Runner, machine: &Machine, ty: &Type) -> bool {
        self.copy(runner, machine, std::slice::from_ref(ty)) == Some(Verdict::Ok)
    }

    /// Compiles a copy of a value of each type. A pointer type stands for its address space, and is read through.
    fn copy(&self, runner: &Runner, machine: &Machine, types: &[Type]) -> Option<Verdict> {
        let function = |(at, ty): (usize, &Type)| {
            let (value, from) = match ty {
                Type::Ptr(_) => (&Type::I32, ty),
                _ => (ty, &Type::Ptr(1)),
            };
            format!(
                "define void @f{at}({from} %from, ptr addrspace(1) %to) {{
                   %value = load volatile {value}, {from} %from
                   store volatile {value} %value, ptr addrspace(1) %to
                   ret void
                 }}"
            )
        };
        let text = types.iter().enumerate().map(function).join("\n");
        let llc = self.reading(&self.adopt(&Invocation::llc(machine.clone())).ok()?, &text);
        Some(runner.compile(&llc, text, Options::PLAIN).verdict)
    }
}
