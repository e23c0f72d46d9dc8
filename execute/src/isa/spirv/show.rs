//! Instructions and values as a trace shows them.

use itertools::Itertools;
use rspirv::dr::{Instruction, Operand};
use warpsmith_ir::Type;

use super::scope::Scope;
use super::values::Value;

pub(super) fn words(value: &Value) -> String {
    value
        .words
        .iter()
        .map(|word| format!("{word:#x}"))
        .join(", ")
}

/// An instruction with its type spelled as in IR, and its constants in place of their ids.
pub(super) fn show(instruction: &Instruction, scope: Scope<'_>) -> String {
    let operand = |operand: &Operand| match (
        operand.id_ref_any(),
        scope.definitions.scope().value(operand),
    ) {
        (_, Ok(constant)) if constant.ty.address_space().is_none() && constant.words.len() == 1 => {
            words(constant)
        }
        (_, Ok(constant)) if constant.ty.address_space().is_none() => {
            format!("<{}>", words(constant))
        }
        (Some(id), _) => format!("%{id}"),
        (None, _) => operand.to_string(),
    };
    let (extended, operands) = match scope.extended(instruction) {
        Some((op, operands)) => (Some(format!("{op:?}")), operands),
        None => (None, &instruction.operands[..]),
    };
    let result = instruction.result_id.map(|id| format!("%{id} ="));
    let ty = scope
        .definitions
        .ty(instruction.result_type)
        .ok()
        .map(|ty| match ty {
            // Its storage class would read as an address space of LLVM's.
            Type::TypedPtr(..) => "ptr".to_owned(),
            _ => ty.to_string(),
        });
    let head = [
        result,
        Some(format!("Op{}", instruction.class.opname)),
        ty,
        extended,
    ];
    head.into_iter()
        .flatten()
        .chain(operands.iter().map(operand))
        .join(" ")
}
