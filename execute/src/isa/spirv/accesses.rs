//! Variables, addresses, loads, stores and atomics.

use rspirv::spirv::{Op, StorageClass};
use warpsmith_ir::Type;

use super::values::Value;
use crate::layout::{Layout, Scalar, Space};
use crate::memory::{Address, Memory, Pages};
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{UNKNOWN, signed};

pub(super) fn pointee(pointer: &Type) -> Result<&Type, NotModelled> {
    match pointer {
        Type::TypedPtr(pointee, _) => Ok(pointee),
        _ => not_modelled("SPIR-V whose types do not match"),
    }
}

/// Where the memory of a storage class lies.
pub(super) fn space_of(class: u32) -> Result<Space, NotModelled> {
    use StorageClass::*;
    Ok(match StorageClass::from_u32(class) {
        Some(Generic) => Space::Generic,
        Some(CrossWorkgroup | StorageBuffer) => Space::Global,
        Some(Workgroup) => Space::Shared,
        Some(UniformConstant) => Space::Constant,
        Some(Function | Private | Input) => Space::Local,
        _ => return not_modelled("this storage class"),
    })
}

/// The space that a type of pointer points into.
pub(super) fn space(pointer: &Type) -> Result<Space, NotModelled> {
    pointer
        .address_space()
        .map_or_else(|| not_modelled("SPIR-V whose types do not match"), space_of)
}

/// The place that a pointer points to.
pub(super) fn target(pointer: &Value) -> Result<Address, NotModelled> {
    Ok(Address::new(space(&pointer.ty)?, pointer.scalar()?))
}

fn placed_scalars(ty: &Type, layout: &Layout) -> Result<Vec<(usize, Scalar)>, NotModelled> {
    let scalars = layout.placed_scalars(ty)?;
    if scalars.iter().any(|(_, scalar)| *scalar == Scalar::Int(1)) {
        return not_modelled("a Boolean in memory, whose size SPIR-V leaves open,");
    }
    Ok(scalars)
}

/// Makes a variable of the module, and returns the pointer to it.
pub(super) fn variable(
    pointer: &Type,
    first: Option<&Value>,
    memory: &mut Memory,
    layout: &Layout,
) -> Result<Value, NotModelled> {
    let size = layout.size(pointee(pointer)?)?;
    let address = memory.allocate(space(pointer)?, size)?;
    if let Some(value) = first {
        memory.initialise(address, bytes_of(value, pointer, layout)?);
    }
    Value::new(pointer.clone(), vec![address.bits.into()], layout)
}

/// Makes a variable of the current work-item, and returns the pointer to it.
pub(super) fn on_stack(
    pointer: &Type,
    first: Option<&Value>,
    memory: &mut Memory,
    layout: &Layout,
) -> Result<Value, NotModelled> {
    let address = memory.push(layout.size(pointee(pointer)?)?)?;
    if let Some(value) = first {
        memory.initialise(address, bytes_of(value, pointer, layout)?);
    }
    let address = match space(pointer)? {
        space @ (Space::Local | Space::Generic) => address.converted(space, layout.pointer_bits),
        _ => return not_modelled("a work-item's own variable in this storage class"),
    };
    Value::new(pointer.clone(), vec![address.bits.into()], layout)
}

/// A value as it lies behind a type of pointer.
fn bytes_of(value: &Value, pointer: &Type, layout: &Layout) -> Result<Pages<u8>, NotModelled> {
    if *pointee(pointer)? != value.ty {
        return not_modelled("SPIR-V whose types do not match");
    }
    let mut bytes = Pages::filled(UNKNOWN as u8);
    for ((offset, scalar), word) in placed_scalars(&value.ty, layout)?
        .into_iter()
        .zip(&value.words)
    {
        bytes.write(
            offset as i64,
            word.to_le_bytes().into_iter().take(scalar.size()),
        );
    }
    Ok(bytes)
}

pub(super) fn load(pointer: &Value, memory: &Memory, layout: &Layout) -> Result<Value, Stop> {
    let (ty, address) = (pointee(&pointer.ty)?, target(pointer)?);
    let words = placed_scalars(ty, layout)?
        .into_iter()
        .map(|(offset, scalar)| memory.read(address.plus(offset), scalar.size()));
    Ok(Value::new(
        ty.clone(),
        words.collect::<Result<_, _>>()?,
        layout,
    )?)
}

pub(super) fn store(
    pointer: &Value,
    value: &Value,
    memory: &mut Memory,
    layout: &Layout,
) -> Result<(), Stop> {
    if *pointee(&pointer.ty)? != value.ty {
        return not_modelled("SPIR-V whose types do not match");
    }
    for ((offset, scalar), word) in placed_scalars(&value.ty, layout)?
        .into_iter()
        .zip(&value.words)
    {
        memory.write(target(pointer)?.plus(offset), scalar.size(), *word)?;
    }
    Ok(())
}

/// The pointer to the vector that `vloadn` and `vstoren` mean. Their vectors follow each other without padding.
pub(super) fn vector_at(
    ty: &Type,
    elements: &Value,
    index: &Value,
    layout: &Layout,
) -> Result<Value, NotModelled> {
    let Type::TypedPtr(_, class) = elements.ty else {
        return not_modelled("SPIR-V whose types do not match");
    };
    let size = layout.scalar(ty)?.size() * layout.count(ty)?;
    let address = elements.scalar()? + index.scalar()? * size as u128;
    Value::new(
        Type::TypedPtr(ty.clone().into(), class),
        vec![address],
        layout,
    )
}

/// An access chain, unless it does not lead to the type that `result` points to.
pub(super) fn address(
    base: &Value,
    element: Option<&Value>,
    indices: &[&Value],
    result: &Type,
    layout: &Layout,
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
        Op::AtomicIIncrement => word + 1,
        Op::AtomicIDecrement => word.wrapping_sub(1),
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
