//! The tables of idioms: single operations, and the shapes that back ends match as a whole.
//!
//! [`super::template`] explains the notation. An idiom may give poison on some inputs, but on operands that
//! are not poison it must never be undefined.

mod bits;
mod casts;
mod control;
mod floats;
mod integers;
mod memory;
mod packing;
mod threads;
mod vectors;

pub(super) use self::threads::BLOCKS;
use super::template::Idiom;

/// A function draws on a few families. The plainest are listed twice, since the others need them to meet.
pub(super) const FAMILIES: &[&[Idiom]] = &[
    integers::OPERATIONS,
    integers::OPERATIONS,
    integers::INTRINSICS,
    integers::PATTERNS,
    bits::SHIFTS,
    bits::FIELDS,
    casts::CASTS,
    casts::CASTS,
    casts::PATTERNS,
    floats::OPERATIONS,
    floats::PATTERNS,
    vectors::VECTORS,
    memory::ACCESSES,
    memory::COPIES,
    memory::ATOMICS,
    memory::VARIABLES,
    control::CONTROL,
    control::CALLS,
    packing::NARROW,
    packing::NARROW,
    packing::TREES,
    packing::TREES,
    threads::WAVES,
];
