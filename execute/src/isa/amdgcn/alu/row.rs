//! The form of the tables' rows.

use warpsmith_ir::Float;

/// How the bits of an operand or a result count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Float),
}

impl Type {
    /// The type that a part of a mnemonic names, such as `i24`.
    pub(super) fn parse(name: &str) -> Option<Self> {
        Some(match name.split_at_checked(1)? {
            ("b", "f16") => Self::Float(Float::Bfloat),
            ("f", "16") => Self::Float(Float::Half),
            ("f", "32") => Self::Float(Float::Float),
            ("f", "64") => Self::Float(Float::Double),
            ("b" | "u", bits) => Self::Unsigned(bits.parse().ok()?),
            ("i", bits) => Self::Signed(bits.parse().ok()?),
            _ => return None,
        })
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    pub(super) fn format(self) -> Option<Float> {
        if let Self::Float(format) = self {
            Some(format)
        } else {
            None
        }
    }

    /// The least and the greatest integer that it holds.
    pub(super) fn bounds(self) -> (i128, i128) {
        match self {
            Self::Signed(bits) => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            other => (0, (1 << other.bits()) - 1),
        }
    }
}

/// One lane's operands, after their modifiers.
#[derive(Clone, Copy, Debug)]
pub(super) struct In {
    /// The first three as integers, each with the sign of its type. A float is its bits.
    pub(super) a: i128,
    pub(super) b: i128,
    pub(super) c: i128,
    /// The same as numbers, where they are floats. A double holds any narrower float exactly.
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) z: f64,
    /// The lane's bit of a mask operand, or SCC.
    pub(super) condition: bool,
    /// The mnemonic's last type: its width, its sign, and its format if it is a float.
    pub(super) bits: u32,
    pub(super) is_signed: bool,
    pub(super) format: Float,
    pub(super) lane: u32,
    /// What the encoding adds: a comparison's relation, a truth table, or which operands are signed.
    pub(super) immediate: u32,
    pub(super) is_ieee: bool,
}

/// An exact result, before it is clamped, wrapped or rounded to its type.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Integer(i128),
    Real(f64),
}

/// A result, and the flag that goes to a mask or to SCC.
pub(super) type Out = (Value, bool);

pub(super) fn int(value: impl Into<i128>) -> Out {
    (Value::Integer(value.into()), false)
}

pub(super) fn real(value: f64) -> Out {
    (Value::Real(value), false)
}

pub(super) fn flag(holds: bool) -> Out {
    (Value::Integer(0), holds)
}

/// The opcodes that are made of one of `stems` and one of `types`, as `mad` and `i64_i32` make `v_mad_i64_i32`.
///
/// `signature` has a letter for each result, an equals sign, and a letter for each source:
///
/// | Letter | Meaning |
/// |---|---|
/// | `d`, `t` | A value of the first of the mnemonic's types; of the last. |
/// | `D` | A `d` that saturates. |
/// | `n`, `i`, `h` | An unsigned word; a signed word; an unsigned half word. |
/// | `e`, `k` | An exponent; a constant of 16 bits with the sign of `t`. |
/// | `a` | The old value of the destination, which is not written a second time. |
/// | `m` | A lane's bit of a mask, or SCC. |
/// | `c`, `z`, `f` | A flag for a mask or SCC: the result does not fit; it is not zero; the row gives it. |
/// | `!` | At the end: subnormal operands and results count as zero in any mode. |
#[derive(Debug)]
pub(super) struct Row {
    pub(super) stems: &'static str,
    pub(super) types: &'static str,
    pub(super) signature: &'static str,
    /// What it computes, for a report.
    pub(super) rule: &'static str,
    pub(super) compute: fn(&In) -> Out,
}

pub(super) const fn row(
    stems: &'static str,
    types: &'static str,
    signature: &'static str,
    rule: &'static str,
    compute: fn(&In) -> Out,
) -> Row {
    Row {
        stems,
        types,
        signature,
        rule,
        compute,
    }
}
