//! Conversions, reinterpretations and address arithmetic.

use itertools::Itertools;
use warpsmith_ir::{Inst, Op, Operand, Type, Value};

use super::super::builder::Builder;
use super::super::operation::Domain::{Any, Fixed, Of};
use super::super::operation::Elements::{Floats, Ints, Numbers, Pointers};
use super::row::{Row, row};

/// The longest vector that a bitcast makes.
const MAX_LANES: u64 = 64;

pub(super) const INTEGERS: &[Row] = &[row(14, Of(Ints), convert, "trunc zext sext")];
pub(super) const BITCASTS: &[Row] = &[row(14, Of(Numbers), bitcast, "+bitcast")];
pub(super) const FLOATS: &[Row] = &[
    row(14, Of(Floats), convert, "fptrunc fpext fptosi fptoui"),
    row(14, Of(Ints), convert, "sitofp uitofp"),
];
pub(super) const POINTERS: &[Row] = &[
    row(14, Of(Ints), through_integer, "ptrtoint inttoptr"),
    row(14, Of(Pointers), to_address, "ptrtoint.address"),
    row(22, Of(Pointers), to_address, "ptrtoaddr"),
    row(18, Of(Pointers), mask, "ptrmask"),
    row(14, Fixed, change_space, "addrspacecast"),
    row(14, Any, address, "getelementptr"),
];

fn cast(b: &mut Builder<'_, '_>, name: &str, from: Operand, to: Type) -> Option<()> {
    b.emit_with_flags(Inst::new(Op::Cast(name.into()), to, [from]))
        .map(drop)
}

/// A number that often comes out of arithmetic. A cast of a parameter or a load mostly becomes another load.
fn computed(b: &mut Builder<'_, '_>, ty: &Type) -> Operand {
    let value = b.value(ty);
    if b.plain || b.strict || !b.dice.chance(50) {
        return value;
    }
    let is_float = matches!(ty.scalar(), Type::Float(_));
    let addition = if is_float { "fadd" } else { "add" };
    b.binary(addition, [value.clone(), value.clone()])
        .unwrap_or(value)
}

fn convert(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let width = ty.scalar().bits();
    let element = match name {
        "trunc" => b.other_scalar(Ints, |to| to.bits() < width),
        "zext" | "sext" => b.other_scalar(Ints, |to| to.bits() > width),
        "fptrunc" => b.other_scalar(Floats, |to| to.bits() < width),
        "fpext" => b.other_scalar(Floats, |to| to.bits() > width),
        "fptosi" | "fptoui" => b.other_scalar(Ints, |_| true),
        _ => b.other_scalar(Floats, |_| true),
    }?;
    let from = computed(b, ty);
    cast(b, name, from, ty.with_scalar(element))
}

fn bitcast(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let bits = ty.bits()?;
    let lanes = |element: &Type| {
        element
            .bits()
            .filter(|width| bits.is_multiple_of(*width))
            .map(|width| bits / width)
    };
    let element = b.other_scalar(Numbers, |element| {
        element != ty.scalar() && lanes(element).is_some_and(|n| n <= MAX_LANES)
    });
    let to = match element
        .as_ref()
        .and_then(|element| Some((element, lanes(element)?)))
    {
        Some((element, 1)) => element.clone(),
        Some((element, lanes)) => element.vector(lanes.try_into().ok()?),
        None => Type::Int(bits.try_into().ok()?),
    };
    let from = computed(b, ty);
    cast(b, name, from, to)
}

fn through_integer(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let pointer = ty.with_scalar(Type::Ptr(*b.dice.pick(&b.config.pointer_spaces())?));
    let (from, to) = if name == "ptrtoint" {
        (pointer, ty.clone())
    } else {
        (ty.clone(), pointer)
    };
    let from = b.value(&from);
    cast(b, name, from, to)
}

/// The integers that hold the offsets of these pointers.
fn index_type(b: &Builder<'_, '_>, pointers: &Type) -> Option<Type> {
    let bits = b.config.index_bits(pointers.scalar().address_space()?)?;
    Some(pointers.with_scalar(Type::Int(bits)))
}

fn to_address(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let (to, from) = (index_type(b, ty)?, b.value(ty));
    cast(b, name.trim_end_matches(".address"), from, to)
}

fn mask(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let mask = index_type(b, ty)?;
    let name = format!("llvm.ptrmask.{}.{}", ty.mangled(), mask.mangled());
    let operands = [b.value(ty), b.value(&mask)];
    b.emit(Inst::call(ty.clone(), Value::Global(name.into()), operands))
        .map(drop)
}

fn change_space(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let (memory, known) = (b.config.memory, b.config.pointer_spaces());
    let generic = memory.generic?;
    let castable = memory.castable.iter();
    let direct = memory.direct_casts.iter().copied();
    let casts = castable
        .flat_map(|&space| [[generic, space], [space, generic]])
        .chain(direct.filter(|ends| ends.iter().all(|space| known.contains(space))))
        .collect_vec();
    let ends = b.dice.pick(&casts)?;
    let [from, to] = ends.map(|space| ty.with_scalar(Type::Ptr(space)));
    let from = b.value(&from);
    cast(b, name, from, to)
}

/// The address of an element or a member. The next access may well use it.
fn address(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let space = *b.dice.pick(b.config.memory.writable)?;
    let index = b.other_scalar(Ints, |index| index.bits() > Some(1))?;
    let index = if b.dice.chance(10) {
        ty.with_scalar(index)
    } else {
        index
    };
    let mut operands = vec![b.pointer(space, ty)?, b.value(&index)];
    operands.extend(
        b.member_path(ty)
            .0
            .into_iter()
            .map(|at| Operand::int(32, at.cast_signed()))
            .collect_vec(),
    );
    let address = index.with_scalar(Type::Ptr(space));
    b.emit_with_flags(Inst::new(Op::Gep(ty.clone()), address, operands))
        .map(drop)
}
