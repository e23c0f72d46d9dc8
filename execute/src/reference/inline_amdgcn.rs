//! Inline AMDGCN as headers write it: waits, a barrier, a value hidden from the optimiser, or one vector instruction.

use itertools::Itertools;
use warpsmith_ir::{Float, Inst, Type};

use super::collectives::{Collective, Members};
use super::literals::inline_assembly;
use super::operation::Operation;
use super::target::{Source, TargetIntrinsic};
use crate::isa::amdgcn;

/// Instructions that change no value, by how their mnemonics start.
const NO_EFFECT: &[&str] = &[
    "s_wait",
    "s_nop",
    "s_setprio",
    "s_sleep",
    "s_barrier_signal",
];
/// Parts of the mnemonics of instructions that use a mask or another lane.
const NOT_PLAIN: &[&str] = &[
    "cmp", "_co_", "cndmask", "lane", "div_", "_dpp", "_sdwa", "_pk_", "mix",
];

/// What a call of inline assembly does. `None` if that has no model.
pub(super) fn operation<'m>(inst: &Inst) -> Option<Operation<'m>> {
    let (text, constraints) = inline_assembly(inst)?;
    let lines = text
        .lines()
        .map(|line| line.split(';').next().unwrap_or(line).trim());
    let has_effect =
        |line: &&str| !line.is_empty() && !NO_EFFECT.iter().any(|start| line.starts_with(start));
    let constraints = constraints
        .split(',')
        .filter(|item| !item.is_empty() && !item.starts_with('~'));
    match (
        &lines.filter(has_effect).collect_vec()[..],
        &constraints.collect_vec()[..],
    ) {
        ([], inputs) if !inputs.iter().any(|item| item.starts_with('=')) => {
            Some(Operation::Nothing)
        }
        ([], ["=v", "0"]) if inst.ty == inst.arguments().first()?.ty => Some(Operation::Identity),
        (["s_barrier" | "s_barrier_wait -1"], []) => Some(Operation::Collective(
            Collective::Synchronise,
            Members::Block,
        )),
        // A scalar register would hold the first lane's value of an operand that is not uniform.
        ([line], ["=v" | "=&v", inputs @ ..])
            if inputs.iter().all(|item| matches!(*item, "v" | "0")) =>
        {
            let tied = inputs.iter().position(|item| *item == "0");
            instruction(line, inst, tied).map(Operation::Target)
        }
        _ => None,
    }
}

/// `tied` is the argument that the result's register holds at the start.
fn instruction(line: &str, inst: &Inst, tied: Option<usize>) -> Option<TargetIntrinsic> {
    let (mnemonic, operands) = line.split_once(char::is_whitespace)?;
    let mnemonic = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
    let mut operands = operands.split(',').map(str::trim);
    let source = |operand: &str| match (operand.strip_prefix('$'), operand.strip_prefix("0x")) {
        (Some(number), _) => {
            let position = number.parse::<usize>().ok()?.checked_sub(1).or(tied)?;
            // Nothing says what the rest of a wider register holds.
            let fills_register = inst.arguments().get(position)?.ty.bits()? >= 32;
            fills_register.then_some(Source::Argument(position))
        }
        (_, Some(digits)) => u32::from_str_radix(digits, 16).ok().map(Source::Literal),
        _ => operand.parse().ok().map(Source::Literal),
    };
    let has_result = operands.next() == Some("$0");
    let mut sources: Vec<Source> = operands.map(source).collect::<Option<_>>()?;
    if mnemonic.contains("mac_") {
        sources.push(source("$0")?);
    }
    // The evaluator allows for the float modes only where the IR's types say that a value is a float.
    let mut types = mnemonic.split('_').filter(|part| part.ends_with("32"));
    let is_float = |ty: &Type| *ty == Type::Float(Float::Float);
    let is_float_argument = |source: &Source| matches!(source, Source::Argument(position) if is_float(&inst.operands[*position].ty));
    let has_own_types = (types.clone().next() != Some("f32") || is_float(&inst.ty))
        && (types.next_back() != Some("f32") || sources.iter().all(is_float_argument));
    let takes = |count: usize| amdgcn::evaluate(mnemonic, &vec![0; count], 0, false).is_some();
    // The generations differ on the upper half of a 16-bit result, and a 64-bit operand extends its literal.
    let is_plain = mnemonic.starts_with("v_")
        && !NOT_PLAIN.iter().any(|part| mnemonic.contains(part))
        && !["16", "64"].iter().any(|width| mnemonic.contains(width))
        && inst.ty.bits() == Some(32);
    let is_complete = has_result && takes(sources.len()) && !takes(sources.len().checked_sub(1)?);
    (is_plain && is_complete && has_own_types)
        .then(|| TargetIntrinsic::Amdgcn(mnemonic.into(), sources))
}
