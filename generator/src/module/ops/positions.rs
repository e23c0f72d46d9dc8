//! The places where a value can stand. They are tried on every type, outside the families of operations.

use warpsmith_ir::{Construct, Inst, Type};

use super::super::builder::Builder;
use super::super::operation::Domain::Any;
use super::row::{Row, row};
use super::{calls, globals, memory};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(14, Any, argument, "argument argument.kernel"),
    row(14, Any, result, "result"),
    row(14, Any, calls::helper, "call"),
    row(14, Any, memory::copy, "copy"),
    row(14, Any, phi, "phi"),
    row(14, Any, global, "global global.unread"),
];

/// A parameter that is stored.
fn argument(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    if name == "argument.kernel" {
        b.make_kernel();
    }
    let (value, address) = (b.param(ty)?, b.pointer(b.config.memory.global, ty)?);
    b.access(Inst::store(value, address)).map(drop)
}

/// A loaded value that is returned.
fn result(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    b.allow(&Construct::new("ret", ty))?;
    b.returns = true;
    b.fetch(ty).map(drop)
}

/// A loaded value that is replaced on one way to a join.
fn phi(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    b.allow(&Construct::new("phi", ty))?;
    let old = b.fetch(ty)?;
    let condition = b.unknown(&Type::BOOL);
    b.conditionally(condition, vec![old], |b, _| Some(vec![b.fetch(ty)?]))
        .map(drop)
}

/// A variable with an initialiser. One that is not read gets to the printer even if no load of its type compiles.
fn global(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let global = globals::variable(b, ty)?;
    let address = b.define(global)?;
    if name == "global" {
        b.load(ty, address)?;
    }
    Some(())
}
