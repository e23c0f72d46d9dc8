//! Taking vectors apart and putting them together.

use warpsmith_ir::{Operand, Type, Value};

use super::super::builder::Builder;
use super::super::config::POISON;
use super::super::dice::Percent;
use super::super::operation::Domain::{ScalarOf, VectorOf};
use super::super::operation::Elements::All;
use super::row::{Row, row};

const DYNAMIC_INDEX: Percent = 35;

pub(super) const ROWS: &[Row] = &[
    row(14, VectorOf(All), extract, "+extractelement"),
    row(14, VectorOf(All), insert, "+insertelement"),
    row(14, VectorOf(All), shuffle, "+shufflevector"),
    row(14, ScalarOf(All), splat, "+splat"),
];

fn index(b: &mut Builder<'_, '_>, vector: &Type) -> Option<Operand> {
    let bits = b.dice.one_of(&[32, 32, 64, 8]);
    let lane = b.dice.within(0..=vector.lanes()?.min(i8::MAX as u32) - 1);
    Some(if b.dice.chance(DYNAMIC_INDEX) {
        b.unknown(&Type::Int(bits))
    } else {
        Operand::int(bits, lane.into())
    })
}

fn extract(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let operands = [b.value(ty), index(b, ty)?];
    b.simple(name, ty.scalar(), &operands).map(drop)
}

fn insert(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let operands = [b.value(ty), b.value(ty.scalar()), index(b, ty)?];
    b.simple(name, ty, &operands).map(drop)
}

fn shuffle(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let inputs = ty.lanes()?;
    let lanes = if b.dice.chance(50) {
        inputs
    } else {
        b.lanes().max(1)
    };
    let lane = |_| match b.dice.within(0..=2 * inputs - 1) {
        _ if b.dice.chance(POISON) => Operand::new(Type::I32, Value::literal("poison")),
        from => Operand::int(32, from.into()),
    };
    let mask = Operand::new(
        Type::I32.vector(lanes),
        Value::Members((0..lanes).map(lane).collect()),
    );
    let operands = [b.value(ty), b.value(ty), mask];
    b.simple(name, &ty.scalar().vector(lanes), &operands)
        .map(drop)
}

fn splat(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let lanes = b.lanes().max(2);
    let poison = Operand::new(ty.vector(lanes), Value::literal("poison"));
    let operands = [poison.clone(), b.value(ty), Operand::int(32, 0)];
    let first = b.simple("insertelement", &poison.ty, &operands)?;
    let operands = [
        first,
        poison.clone(),
        Operand::zero(Type::I32.vector(lanes)),
    ];
    b.simple("shufflevector", &poison.ty, &operands).map(drop)
}
