//! Finds values that differ from lane to lane where AMDGCN needs a scalar register.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Misuse;
use crate::{Function, Inst, Name, Op, Operand, Type, Value};

/// Intrinsics whose arguments from this position on must be the same in every lane.
#[rustfmt::skip]
const SCALAR_ARGUMENTS: &[(&str, usize)] = &[
    ("llvm.amdgcn.s.", 0), ("llvm.amdgcn.inverse.ballot", 0), ("llvm.amdgcn.cs.chain", 0), ("llvm.amdgcn.ds.gws.", 0),
    ("llvm.amdgcn.readlane", 1), ("llvm.amdgcn.permlane16", 2), ("llvm.amdgcn.permlanex16", 2),
];

/// What takes scalar operands in an instruction, and their positions.
fn scalar_operands(function: &Function, inst: &Inst) -> Option<(Name, Vec<usize>)> {
    let all_from = |first: usize| (first..inst.arguments().len()).collect();
    match (&inst.op, &inst.operands.last()?.value) {
        // A shader returns integers in scalar registers.
        (Op::Ret, _)
            if function.is_amd_shader() && matches!(function.ret.scalar(), Type::Int(_)) =>
        {
            Some(("ret".into(), all_from(0)))
        }
        (Op::Call(_), Value::Literal(assembly)) if assembly.starts_with("asm") => {
            let constraints = assembly.rsplit('"').nth(1)?.split(',');
            let inputs = constraints.filter(|constraint| !constraint.starts_with(['=', '~']));
            let scalar = inputs
                .enumerate()
                .filter(|(_, constraint)| *constraint == "s" || constraint.starts_with("{s"));
            Some(("asm".into(), scalar.map(|(at, _)| at).collect()))
        }
        (Op::Call(_), _) if inst.arguments().iter().any(is_inreg) => {
            let positions = inst.arguments().iter().positions(is_inreg);
            Some(("inreg".into(), positions.collect()))
        }
        (Op::Call(_), Value::Global(name)) => {
            let (start, first) = SCALAR_ARGUMENTS
                .iter()
                .find(|(start, _)| name.starts_with(start))?;
            Some(((*start).into(), all_from(*first)))
        }
        _ => None,
    }
}

fn is_inreg(argument: &Operand) -> bool {
    argument.attributes.iter().any(|text| text == "inreg")
}

pub(super) fn check(function: &Function, found: &mut BTreeSet<Misuse>) {
    if function
        .insts()
        .all(|inst| scalar_operands(function, inst).is_none())
    {
        return;
    }
    let in_vector_registers = function.params.iter().filter(|param| {
        !function.is_kernel() && !param.attributes.iter().any(|text| text == "inreg")
    });
    let mut divergent: FxHashSet<&Name> = in_vector_registers.map(|param| &param.name).collect();
    for inst in function.insts() {
        let is_divergent = |at: usize| {
            inst.operands
                .get(at)
                .and_then(|operand| operand.value.local())
                .is_some_and(|name| divergent.contains(name))
        };
        if let Some((user, positions)) = scalar_operands(function, inst)
            && positions.into_iter().any(is_divergent)
        {
            found.insert(Misuse::DivergentOperand(user));
        }
        let calls = |parts: &[&str]| {
            inst.intrinsic()
                .is_some_and(|name| parts.iter().any(|part| name.contains(part)))
        };
        let inherits = (0..inst.operands.len()).any(is_divergent)
            && !calls(&["readfirstlane", "readlane", ".ballot"]);
        if inherits || calls(&["workitem.id", "mbcnt"]) {
            divergent.extend(&inst.name);
        }
    }
}
