//! Integers, floats, and the sets of values that are allowed.

mod element;
mod float;
mod integer;
mod interval;
mod math;
mod show;
mod word;

pub(crate) use self::element::{Element, Elements, Pointer};
pub(crate) use self::float::{NEAREST, Number, Round, Rounded};
pub(crate) use self::integer::{Signedness, low_bits, ones, to_bytes, wrap};
pub(crate) use self::interval::Interval;
pub(crate) use self::math::{Approximation, LibraryFunction, math_function, without_precision};
pub(crate) use self::show::show;
pub(crate) use self::word::{UNKNOWN, signed, truncate};
