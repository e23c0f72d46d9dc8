//! Variables, addresses, loads, stores and atomics.

use rspirv::spirv::Op;
use warpsmith_ir::Type;

use super::values::Value;
use crate::layout::{Layout, Scalar};
use crate::machine::{Memory, signed};
use crate::stop::{NotModelled, not_modelled};

pub(super) fn pointee(pointer: &Type) -> Result<&Type, NotModelled> {
    match pointer {
        Type::TypedPtr(pointee, _) => Ok(pointee),
        _ => not_modelled("SPIR-V whose types do not match"),
    }
}

fn placed_scalars(ty: &Type, layout: Layout<'_>) -> Result<Vec<(usize, Scalar)>, NotModelled> {
    let scalars = layout.placed_scalars(ty)?;
    if scalars.iter().any(|(_, scalar)| *scalar == Scalar::Int(1)) {
        return not_modelled("a Boolean in memory, whose size SPIR-V leaves open,");
    }
    Ok(scalars)
}

/// Makes a variable, and returns the pointer to it.
pub(super) fn variable(
    pointer: &Type,
    first: Option<&Value>,
    memory: &mut Memory,
    layout: Layout<'_>,
) -> Result<Value, NotModelled> {
    let address = memory.allocate(layout.size(pointee(pointer)?)?)?;
    let pointer = Value::new(pointer.clone(), vec![address], layout)?;
    if let Some(value) = first {
        store(&pointer, value, memory, layout)?;
    }
    Ok(pointer)
}

pub(super) fn load(
    pointer: &Value,
    memory: &Memory,
    layout: Layout<'_>,
) -> Result<Value, NotModelled> {
    let (ty, address) = (pointee(&pointer.ty)?, pointer.scalar()?);
    let words = placed_scalars(ty, layout)?
        .into_iter()
        .map(|(offset, scalar)| memory.read(address + offset as u128, scalar.size()));
    Value::new(ty.clone(), words.collect::<Result<_, _>>()?, layout)
}

pub(super) fn store(
    pointer: &Value,
    value: &Value,
    memory: &mut Memory,
    layout: Layout<'_>,
) -> Result<(), NotModelled> {
    if *pointee(&pointer.ty)? != value.ty {
        return not_modelled("SPIR-V whose types do not match");
    }
    for ((offset, scalar), word) in placed_scalars(&value.ty, layout)?
        .into_iter()
        .zip(&value.words)
    {
        memory.write(pointer.scalar()? + offset as u128, scalar.size(), *word)?;
    }
    Ok(())
}

/// An access chain, unless it does not lead to the type that `result` points to.
pub(super) fn address(
    base: &Value,
    element: Option<&Value>,
    indices: &[&Value],
    result: &Type,
    layout: Layout<'_>,
) -> Result<Option<Vec<u128>>, NotModelled> {
    let count = |index: &Value| {
        Ok::<_, NotModelled>(signed(index.scalar()?, layout.scalar(&index.ty)?.bits()))
    };
    let mut ty = pointee(&base.ty)?;
    let mut offset = element.map_or(Ok(0), count)? * layout.size(ty)? as i128;
    for index in indices {
        let index = count(index)?;
        let Some(member) = ty.member(index as u64) else {
            return Ok(None);
        };
        offset += match ty {
            Type::Struct { .. } => layout.offset_of(ty, index as usize)? as i128,
            _ => index * layout.size(member)? as i128,
        };
        ty = member;
    }
    let address = base.scalar()?.wrapping_add_signed(offset);
    Ok((ty == pointee(result)?).then(|| vec![address]))
}

/// What an atomic instruction stores, given the old value and its operands after the scope and the semantics.
pub(super) fn update(op: Op, old: &Value, operands: &[&Value]) -> Option<u128> {
    let (word, bits) = (old.scalar().ok()?, old.ty.bits()? as u32);
    let operand = |position: usize| {
        operands
            .get(position)
            .filter(|value| value.ty == old.ty)?
            .scalar()
            .ok()
    };
    let as_signed = |word: &u128| signed(*word, bits);
    Some(match op {
        Op::AtomicLoad => word,
        Op::AtomicExchange | Op::AtomicStore => operand(0)?,
        // The semantics for the case of failure come first.
        Op::AtomicCompareExchange if word == operand(2)? => operand(1)?,
        Op::AtomicCompareExchange => word,
        Op::AtomicIAdd => word + operand(0)?,
        Op::AtomicISub => word.wrapping_sub(operand(0)?),
        Op::AtomicAnd => word & operand(0)?,
        Op::AtomicOr => word | operand(0)?,
        Op::AtomicXor => word ^ operand(0)?,
        Op::AtomicUMin => word.min(operand(0)?),
        Op::AtomicUMax => word.max(operand(0)?),
        Op::AtomicSMin => std::cmp::min_by_key(word, operand(0)?, as_signed),
        Op::AtomicSMax => std::cmp::max_by_key(word, operand(0)?, as_signed),
        _ => return None,
    })
}
