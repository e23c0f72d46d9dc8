//! Taking structs and arrays apart and putting them together.

use warpsmith_ir::{Inst, Op, Type};

use super::super::builder::Builder;
use super::super::operation::Domain::{Aggregates, Any};
use super::row::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row(14, Aggregates, extract, "extractvalue"),
    row(14, Aggregates, insert, "insertvalue"),
    row(14, Any, wrap, "insertvalue.wrap"),
];

impl Builder<'_, '_> {
    /// The indices and the type of some member of `ty`. The path is empty if there is none.
    pub(super) fn member_path(&mut self, ty: &Type) -> (Vec<u64>, Type) {
        let (mut path, mut ty) = (Vec::new(), ty);
        while ty.is_aggregate()
            && ty.member_count() > 0
            && (path.is_empty() || self.dice.chance(50))
        {
            let index = u64::from(self.dice.within(0..=ty.member_count() as u32 - 1));
            path.push(index);
            ty = ty.member(index).unwrap_or(ty);
        }
        (path, ty.clone())
    }
}

fn extract(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let (path, member) = b.member_path(ty);
    let aggregate = path.first().map(|_| b.value(ty))?;
    b.emit(Inst::new(Op::ExtractValue(path), member, [aggregate]))
        .map(drop)
}

fn insert(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let (path, member) = b.member_path(ty);
    let operands = path.first().map(|_| [b.value(ty), b.value(&member)])?;
    b.emit(Inst::new(Op::InsertValue(path), ty.clone(), operands))
        .map(drop)
}

/// Puts a value into a new aggregate, as front ends do to return several.
fn wrap(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let mut parts = 0;
    ty.walk(&mut |_| parts += 1);
    (parts < 8).then_some(())?;
    let outer = if b.dice.chance(50) {
        Type::Array(b.dice.within(1..=2).into(), ty.clone().into())
    } else {
        Type::structure([ty.clone(), b.any_type(1)])
    };
    let operands = [b.value(&outer), b.value(ty)];
    b.emit(Inst::new(Op::InsertValue(vec![0]), outer, operands))
        .map(drop)
}
