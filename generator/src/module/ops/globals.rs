//! Global variables, their initialisers, and constant expressions.

use warpsmith_ir::{Global, Operand, Type, Value};

use super::super::builder::Builder;
use super::super::operation::Domain::{Any, Fixed};
use super::row::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row(14, Any, initialised, "global"),
    row(14, Any, shared, "+global.shared"),
];
pub(super) const ADDRESSES: &[Row] = &[
    row(14, Fixed, table, "global.address global.cycle"),
    row(14, Any, offset, "global.offset"),
    row(14, Fixed, as_operand, "constexpr"),
];

const LINKAGES: &[&str] = &[
    "internal",
    "private",
    "weak",
    "linkonce_odr",
    "externally_initialized",
    "weak_odr",
    "private unnamed_addr",
    "protected",
    "hidden",
    "dso_local local_unnamed_addr",
];

pub(super) fn variable(b: &mut Builder<'_, '_>, ty: &Type) -> Option<Global> {
    Some(Global {
        name: b.global_name("g"),
        flags: b.decoration(LINKAGES).into_iter().collect(),
        space: *b.dice.pick(b.config.memory.initialised)?,
        constant: false,
        ty: ty.clone(),
        value: Some(b.constant(ty).value),
        options: b.decoration(&["align 1", "align 16"]).into_iter().collect(),
    })
}

fn initialised(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let address = variable(b, ty).and_then(|global| b.define(global))?;
    if b.dice.chance(50) {
        b.load(ty, address)?;
    }
    Some(())
}

fn shared(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    // Work-group memory belongs to a kernel, so a probe that has not yet decided becomes one.
    if b.plain && b.function.params.is_empty() {
        b.make_kernel();
    }
    (b.function.is_kernel() || b.config.memory.is_shader()).then_some(())?;
    let array = Type::Array(b.dice.within(1..=4).into(), ty.clone().into());
    let content = if b.dice.chance(50) { &array } else { ty };
    let address = b.variable(b.config.memory.shared, content, Value::literal("undef"))?;
    b.store(ty, address.clone())?;
    b.load(ty, address).map(drop)
}

/// A constant expression over the address of a variable in `space`.
fn expression(b: &mut Builder<'_, '_>, address: Operand) -> Option<Operand> {
    let (generic, space) = (b.config.memory.generic?, address.ty.address_space()?);
    let literal = |ty: Type, text: String| Operand::new(ty, Value::literal(text));
    Some(match b.dice.within(0..=8) {
        1 => literal(
            address.ty.clone(),
            format!(
                "getelementptr (i8, {address}, i64 {})",
                b.dice.one_of(&[4, 1, 0])
            ),
        ),
        2 if b.config.memory.castable.contains(&space) => literal(
            Type::Ptr(generic),
            format!("addrspacecast ({address} to {})", Type::Ptr(generic)),
        ),
        3 => literal(Type::Int(64), format!("ptrtoint ({address} to i64)")),
        4 => literal(
            Type::Int(64),
            format!("add (i64 ptrtoint ({address} to i64), i64 8)"),
        ),
        5 => literal(Type::I32, format!("ptrtoint ({address} to i32)")),
        6 => literal(
            Type::I32.vector(2),
            format!("bitcast (i64 ptrtoint ({address} to i64) to <2 x i32>)"),
        ),
        7 => Operand::new(address.ty.vector(2), Value::Members(vec![address; 2])),
        8 => literal(Type::Int(24), format!("ptrtoint ({address} to i24)")),
        _ => address,
    })
}

/// A variable that holds the address of another, or its own.
fn table(b: &mut Builder<'_, '_>, name: &'static str, _: &Type) -> Option<()> {
    let other = b.any_type(1);
    let mut holder = variable(b, &other)?;
    let address = match name {
        "global.cycle" => Operand::new(Type::Ptr(holder.space), Value::Global(holder.name.clone())),
        _ => variable(b, &other).and_then(|target| b.define(target))?,
    };
    let entry = expression(b, address)?;
    (holder.ty, holder.value) = match b.dice.within(0..=2) {
        0 => (entry.ty, Some(entry.value)),
        1 => (
            Type::Array(2, entry.ty.clone().into()),
            Some(Value::Members(vec![entry; 2])),
        ),
        _ => {
            let fields = [other.clone(), entry.ty.clone()].into();
            (
                Type::Struct {
                    fields,
                    packed: b.dice.chance(25),
                },
                Some(Value::Members(vec![b.constant(&other), entry])),
            )
        }
    };
    b.define(holder).map(drop)
}

/// An access through a constant expression.
fn offset(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let address =
        variable(b, &Type::Array(2, ty.clone().into())).and_then(|global| b.define(global))?;
    let second = Value::literal(format!("getelementptr ({ty}, {address}, i64 1)"));
    b.load(ty, Operand::new(address.ty, second)).map(drop)
}

/// A constant expression for later instructions to use. In a kernel it may be over work-group memory, whose
/// addresses are known only late.
fn as_operand(b: &mut Builder<'_, '_>, _: &'static str, _: &Type) -> Option<()> {
    let content = b.any_type(1);
    let address = if b.function.is_kernel() && b.dice.chance(50) {
        b.variable(b.config.memory.shared, &content, Value::literal("undef"))
    } else {
        variable(b, &content).and_then(|global| b.define(global))
    }?;
    let operand = expression(b, address)?;
    operand
        .construct()
        .iter()
        .try_for_each(|construct| b.allow(construct))?;
    b.scope.push(operand.clone());
    b.unused.push(operand);
    Some(())
}
