//! Replaces types by plainer ones: fewer lanes, common elements, smaller aggregates.

use itertools::Itertools;
use warpsmith_ir::{Float, Module, Type};

/// Retyping a larger module rarely works, and costs a run for each type.
const MOST_INSTRUCTIONS: usize = 200;

pub(super) fn simplify(module: &Module) -> Box<dyn Iterator<Item = Module> + '_> {
    let types = if module.instruction_count() <= MOST_INSTRUCTIONS {
        module.types_used()
    } else {
        Vec::new()
    };
    // Vectors of one length go together, as a comparison's operands and result must.
    let lengths = types.iter().filter_map(Type::lanes).unique().collect_vec();
    let shorter = lengths.into_iter().flat_map(|old| {
        // What fails on a usual length is a bug, where the same on an odd one may be expected.
        let odd = if old.is_power_of_two() && old <= 16 {
            0
        } else {
            5
        };
        [0, 2, 3, 4, odd, old / 2]
            .into_iter()
            .filter(move |&new| new < old && new != 1)
            .unique()
            .map(move |new| (old, new))
    });
    let by_lanes = shorter.filter_map(|(old, new)| {
        let element = |ty: &Type| (ty.lanes() == Some(old)).then(|| ty.scalar().clone());
        module.retyped(&|ty| {
            element(ty).map(|element| {
                if new == 0 {
                    element
                } else {
                    element.vector(new)
                }
            })
        })
    });
    let swaps = types.into_iter().flat_map(|old| {
        plainer(module, &old)
            .into_iter()
            .map(move |new| (old.clone(), new))
    });
    let (aggregates, scalars): (Vec<_>, Vec<_>) = swaps.partition(|(old, _)| old.is_aggregate());
    let swapped =
        |(old, new): (Type, Type)| module.retyped(&|ty| (*ty == old).then(|| new.clone()));
    Box::new(
        aggregates
            .into_iter()
            .filter_map(swapped)
            .chain(by_lanes)
            .chain(scalars.into_iter().filter_map(swapped)),
    )
}

/// What a type could become, the plainest first.
fn plainer(module: &Module, ty: &Type) -> Vec<Type> {
    match ty {
        Type::Int(1 | 32) | Type::Float(Float::Float) | Type::Ptr(0) => Vec::new(),
        Type::Int(8 | 16 | 64) => vec![Type::I32],
        // The nearest ordinary width often keeps what made the difference, such as being wider than another type.
        // One odd width is no plainer than another, so the input's own stays.
        Type::Int(bits) => [32, bits.next_power_of_two().clamp(8, 64), 128]
            .into_iter()
            .filter(|plain| plain != bits && (*plain <= 64 || *bits > 64))
            .unique()
            .map(Type::Int)
            .collect(),
        Type::Float(_) => vec![Type::Float(Float::Float)],
        // Not every target lets a kernel take generic pointers.
        Type::Ptr(_) if !module.definitions().any(|function| function.is_kernel()) => {
            vec![Type::Ptr(0)]
        }
        Type::Named(name) => module
            .types
            .iter()
            .filter(|(own, body)| own == name && body.is_aggregate())
            .map(|(_, body)| body.clone())
            .collect(),
        Type::Array(length, element) => {
            let shorter = [1, 2, length / 2]
                .into_iter()
                .filter(|new| (1..*length).contains(new))
                .unique();
            let emptied =
                (*length == 0 && **element != Type::I32).then(|| Type::Array(0, Type::I32.into()));
            [Type::clone(element)]
                .into_iter()
                .chain(shorter.map(|new| Type::Array(new, element.clone())))
                .chain(emptied)
                .collect()
        }
        Type::Struct { fields, packed } => {
            let without = |at: usize| Type::Struct {
                fields: [&fields[..at], &fields[at + 1..]].concat().into(),
                packed: *packed,
            };
            let fewer = (0..fields.len())
                .rev()
                .filter(|_| fields.len() > 1)
                .map(without);
            let unpacked = packed.then(|| Type::structure(fields.iter().cloned()));
            fields
                .iter()
                .cloned()
                .chain(fewer)
                .chain(unpacked)
                .unique()
                .collect()
        }
        _ => Vec::new(),
    }
}
