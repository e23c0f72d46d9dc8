//! Arithmetic, comparisons and selects.

use warpsmith_ir::{Inst, Op, Type};

use super::super::builder::Builder;
use super::super::operation::Domain::{Any, Of};
use super::super::operation::Elements::{All, Floats, Ints};
use super::row::{Row, row};

const INTEGER_PREDICATES: [&str; 10] = [
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
];
#[rustfmt::skip]
const FLOAT_PREDICATES: [&str; 16] = [
    "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno", "true", "false",
];

#[rustfmt::skip]
pub(super) const INTEGERS: &[Row] = &[
    row(14, Of(Ints), binary, "+add +sub +mul udiv sdiv urem srem +shl +lshr ashr +and +or +xor"),
    row(14, Of(Ints), compare, "+icmp"),
];

pub(super) const FLOATS: &[Row] = &[
    row(14, Of(Floats), binary, "+fadd +fsub +fmul fdiv frem"),
    row(14, Of(Floats), unary, "+fneg"),
    row(14, Of(Floats), compare, "+fcmp"),
];

pub(super) const SELECTS: &[Row] = &[
    row(14, Any, select, "+select"),
    row(14, Of(All), choose_by_comparing, "+select.compare"),
    row(14, Any, unary, "+freeze"),
];

fn binary(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let inst = Inst::new(
        Op::Binary(name.into()),
        ty.clone(),
        [b.value(ty), b.value(ty)],
    );
    b.emit_with_flags(inst).map(drop)
}

fn unary(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let operand = b.value(ty);
    b.simple(name, ty, &[operand]).map(drop)
}

fn comparison(b: &mut Builder<'_, '_>, ty: &Type) -> Inst {
    let is_float = matches!(ty.scalar(), Type::Float(_));
    let predicate = if is_float {
        b.dice.one_of(&FLOAT_PREDICATES)
    } else {
        b.dice.one_of(&INTEGER_PREDICATES)
    };
    Inst::new(
        Op::Compare(predicate.into()),
        ty.with_scalar(Type::BOOL),
        [b.value(ty), b.value(ty)],
    )
}

fn compare(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let inst = comparison(b, ty);
    b.emit_with_flags(inst).map(drop)
}

fn select(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let mask = if b.dice.chance(50) {
        ty.with_scalar(Type::BOOL)
    } else {
        Type::BOOL
    };
    let operands = [b.value(&mask), b.value(ty), b.value(ty)];
    b.emit_with_flags(Inst::new(Op::Plain(name.into()), ty.clone(), operands))
        .map(drop)
}

/// The shape of a minimum or a clamp, which back ends match in many ways.
fn choose_by_comparing(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let inst = comparison(b, ty);
    (!b.strict || inst.keyword() == "icmp").then_some(())?;
    let compared = inst.operands.clone();
    let operands = std::iter::once(b.emit(inst)?).chain(compared);
    b.emit_with_flags(Inst::new(Op::Plain("select".into()), ty.clone(), operands))
        .map(drop)
}
