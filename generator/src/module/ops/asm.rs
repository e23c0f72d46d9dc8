//! Inline assembly, with each constraint of each target. The text is a comment, so any assembler takes it.

use itertools::Itertools;
use warpsmith_ir::{Float, Inst, Op, Operand, Target, Type, Value};

use super::super::builder::Builder;
use super::super::operation::Domain::{Fixed, Of};
use super::super::operation::Elements::All;
use super::row::{Row, row};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(14, Of(All), on_registers, "+asm +asm.tied asm.pair asm.def asm.use"),
    row(14, Fixed, on_constant, "asm.immediate"),
    row(14, Fixed, on_memory, "asm.memory"),
];

/// The constraints that name registers for a type.
fn register_classes(b: &Builder<'_, '_>, ty: &Type) -> Vec<&'static str> {
    let config = b.config;
    match config.target {
        Target::Nvptx => match ty {
            Type::Int(1) => vec!["b"],
            Type::Int(8) => vec!["c"],
            Type::Int(16) | Type::Float(Float::Half) => vec!["h"],
            Type::Float(Float::Bfloat) if config.version >= 17 => vec!["h"],
            Type::Int(32) => vec!["r"],
            Type::Float(Float::Float) => vec!["f", "r"],
            Type::Int(64) => vec!["l"],
            Type::Float(Float::Double) => vec!["d", "l"],
            // 128-bit registers need PTX 8.3, which is sure to be there only from sm_100 on.
            Type::Int(128) if config.generation >= 100 => vec!["q"],
            Type::Vector(2, _) if ty.bits() == Some(32) && config.version >= 18 => vec!["r"],
            _ => Vec::new(),
        },
        Target::Amdgcn => {
            let is_word = matches!(ty.scalar().bits(), Some(16 | 32 | 64));
            let fills_registers = matches!(ty.bits(), Some(16 | 32 | 64 | 96 | 128 | 256 | 512));
            if (is_word && fills_registers && ty.lanes() != Some(1))
                || matches!(ty, Type::Ptr(0..=6))
            {
                let accumulator = (config.has_accumulators && ty.bits() >= Some(32)).then_some("a");
                ["v", "v", "s"].into_iter().chain(accumulator).collect()
            } else {
                Vec::new()
            }
        }
        _ if matches!(
            ty,
            Type::Int(8 | 16 | 32 | 64) | Type::Float(Float::Float | Float::Double)
        ) =>
        {
            vec!["r"]
        }
        Target::Spirv => Vec::new(),
    }
}

/// Emits assembly that mentions each of its outputs and inputs.
fn emit(
    b: &mut Builder<'_, '_>,
    ty: Type,
    constraints: &[&str],
    inputs: Vec<Operand>,
) -> Option<Operand> {
    let (comment, clobbers): (_, &[&str]) = match b.config.target {
        Target::Amdgcn => (
            ";",
            &["~{memory}", "~{vcc}", "~{scc}", "~{v7}", "~{s[8:11]}"],
        ),
        _ => ("//", &["~{memory}"]),
    };
    let text = (0..constraints.len()).map(|at| format!(" ${at}")).join("");
    let clobber = b.decoration(clobbers);
    let constraints = constraints
        .iter()
        .copied()
        .chain(clobber.as_deref())
        .join(",");
    let has_effect = ty == Type::Void || b.dice.chance(50);
    let effect = if has_effect { " sideeffect" } else { "" };
    let callee = Value::literal(format!(
        "asm{effect} \"{comment}{text}\", \"{constraints}\""
    ));
    let mut inst = Inst::call(ty, callee, inputs);
    if let Op::Call(call) = &mut inst.op {
        call.attributes
            .extend(b.decoration(&["convergent", "nounwind"]));
    }
    b.emit(inst)
}

fn on_registers(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let classes = register_classes(b, ty);
    let mut class = (*b.dice.pick(&classes)?).to_owned();
    if class == "v" && ty.bits() == Some(32) && b.dice.chance(25) {
        class = "{v3}".to_owned();
    }
    let output = format!("={class}");
    if name == "asm.def" {
        return emit(b, ty.clone(), &[&output], Vec::new()).map(drop);
    }
    // A scalar register holds one value for all lanes, so it must not be given one that differs between them.
    let input = if class == "s" {
        emit(b, ty.clone(), &[&output], Vec::new())?
    } else {
        b.value(ty)
    };
    match name {
        "asm.use" => emit(b, Type::Void, &[&class], vec![input]),
        "asm.tied" => emit(b, ty.clone(), &[&output, "0"], vec![input]),
        // An instruction in SPIR-V has one result.
        "asm.pair" if !class.starts_with('{') && b.config.target != Target::Spirv => {
            let (early, pair) = (
                format!("=&{class}"),
                Type::structure([ty.clone(), ty.clone()]),
            );
            emit(b, pair, &[&output, &early, &class], vec![input])
        }
        _ => emit(b, ty.clone(), &[&output, &class], vec![input]),
    }
    .map(drop)
}

fn on_memory(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    // SPIR-V has no operands in memory.
    (b.config.target != Target::Spirv).then_some(())?;
    let mut address = b.pointer(b.config.memory.generic?, ty)?;
    address.attributes.push(format!("elementtype({ty})").into());
    let constraint = b.dice.one_of(&["*m", "=*m"]);
    emit(b, Type::Void, &[constraint], vec![address]).map(drop)
}

fn on_constant(b: &mut Builder<'_, '_>, _: &'static str, _: &Type) -> Option<()> {
    let constraint = match b.config.target {
        Target::Amdgcn => b
            .dice
            .one_of(&["n", "i", "I", "J", "A", "B", "C", "DA", "DB"]),
        _ => b.dice.one_of(&["n", "i"]),
    };
    // These fit the narrowest of the constraints, which takes -16 to 64.
    let value = Operand::int(
        b.dice.one_of(&[32, 64, 16]),
        b.dice.one_of(&[1, 0, 64, -16]),
    );
    emit(b, Type::Void, &[constraint], vec![value]).map(drop)
}
