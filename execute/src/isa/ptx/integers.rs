//! PTX's integer and bit instructions.

use std::cmp::Ordering;

use super::instruction::{Instruction, Opcode, Type};
use crate::value::{UNKNOWN, truncate};

/// The result for one element. The words of `sources` are as wide as their registers. `None` if it has no model.
pub(super) fn apply(
    instruction: &Instruction,
    ty: Type,
    sources: &[u128],
    carry: &mut bool,
) -> Option<u128> {
    let bits = ty.bits;
    let number = |position: usize| sources.get(position).map(|word| ty.integer(*word));
    let word = |position: usize| sources.get(position).map(|word| truncate(*word, bits));
    let amount = |position: usize| sources.get(position).map(|word| *word as u32);
    let result: i128 = match instruction.opcode {
        Opcode::Add | Opcode::Addc | Opcode::Sub | Opcode::Subc => {
            let carried =
                u128::from(*carry && matches!(instruction.opcode, Opcode::Addc | Opcode::Subc));
            let exact = match instruction.opcode {
                Opcode::Add | Opcode::Addc => word(0)? + word(1)? + carried,
                _ => word(0)?.wrapping_sub(word(1)? + carried),
            };
            if instruction.has("cc") {
                *carry = exact >> bits != 0;
            }
            exact as i128
        }
        Opcode::Mul | Opcode::Mad => {
            let product = number(0)?.wrapping_mul(number(1)?);
            let part = if instruction.has("hi") {
                product >> bits
            } else {
                product
            };
            let addend = if instruction.opcode == Opcode::Mad {
                *sources.get(2)?
            } else {
                0
            };
            part.wrapping_add(addend as i128)
        }
        Opcode::Mul24 => {
            extract_field(ty, number(0)?, 0, 24) * extract_field(ty, number(1)?, 0, 24)
        }
        Opcode::Lop3 => {
            let (inputs, table) = ([word(2)?, word(1)?, word(0)?], word(3)?);
            let row = |bit| {
                (0..3)
                    .map(|input| (inputs[input] >> bit & 1) << input)
                    .sum::<u128>()
            };
            (0..bits)
                .map(|bit| ((table >> row(bit) & 1) << bit) as i128)
                .sum()
        }
        Opcode::Div => number(0)?
            .checked_div(number(1)?)
            .unwrap_or(UNKNOWN as i128),
        Opcode::Rem => number(0)?
            .checked_rem(number(1)?)
            .unwrap_or(UNKNOWN as i128),
        Opcode::Abs => number(0)?.abs(),
        Opcode::Neg => -number(0)?,
        Opcode::Min | Opcode::Max => {
            let (a, b) = (number(0)?, number(1)?);
            let extreme = if instruction.opcode == Opcode::Min {
                a.min(b)
            } else {
                a.max(b)
            };
            if instruction.has("relu") {
                extreme.max(0)
            } else {
                extreme
            }
        }
        Opcode::And => number(0)? & number(1)?,
        Opcode::Or => number(0)? | number(1)?,
        Opcode::Xor => number(0)? ^ number(1)?,
        Opcode::Not => !number(0)?,
        Opcode::Shl => number(0)? << amount(1)?.min(bits),
        Opcode::Shr => number(0)? >> amount(1)?.min(bits),
        Opcode::Shf => {
            let (joined, amount) = (
                word(1)? << bits | word(0)?,
                limited(instruction, amount(2)?),
            );
            (if instruction.has("l") {
                joined << amount >> bits
            } else {
                joined >> amount
            }) as i128
        }
        Opcode::Bfe => extract_field(ty, number(0)?, amount(1)? & 0xff, amount(2)? & 0xff),
        Opcode::Szext => extract_field(ty, number(0)?, 0, limited(instruction, amount(1)?)),
        Opcode::Bfi => {
            let (start, length) = ((amount(2)? & 0xff).min(bits), (amount(3)? & 0xff).min(bits));
            let field = ((1_u128 << length) - 1) << start;
            (word(1)? & !field | word(0)? << start & field) as i128
        }
        Opcode::Prmt => permute(word(1)? << 32 | word(0)?, word(2)?).into(),
        Opcode::Popc => word(0)?.count_ones().into(),
        Opcode::Clz => (word(0)?.leading_zeros() - (128 - bits)).into(),
        Opcode::Brev => (word(0)?.reverse_bits() >> (128 - bits)) as i128,
        _ => return None,
    };
    Some(result as u128)
}

/// A count of bits under `.clamp` or `.wrap`.
fn limited(instruction: &Instruction, count: u32) -> u32 {
    if instruction.has("clamp") {
        count.min(32)
    } else {
        count % 32
    }
}

/// Beyond its top, `value` goes on with its sign or with zeros, as `bfe` wants it.
fn extract_field(ty: Type, value: i128, start: u32, length: u32) -> i128 {
    match length.min(ty.bits) {
        0 => 0,
        bits => Type { bits, ..ty }.integer((value >> start.min(ty.bits)) as u128),
    }
}

/// Each digit of `selector` picks one of eight bytes. Its top bit asks for that byte's sign in all eight bits.
fn permute(bytes: u128, selector: u128) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|position| {
        let digit = (selector >> (4 * position)) as usize;
        let byte = bytes.to_le_bytes()[digit & 7];
        if digit & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        }
    }))
}

/// `setp` on integers.
pub(super) fn compare(relation: &str, ty: Type, a: u128, b: u128) -> Option<bool> {
    holds(relation, ty.integer(a).cmp(&ty.integer(b)))
}

/// Whether a relation holds between two numbers in this order.
pub(super) fn holds(relation: &str, order: Ordering) -> Option<bool> {
    Some(match relation {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" | "lo" => order.is_lt(),
        "le" | "ls" => order.is_le(),
        "gt" | "hi" => order.is_gt(),
        "ge" | "hs" => order.is_ge(),
        _ => return None,
    })
}

/// What `atom` stores on integers, given the old value and its operands.
pub(super) fn update(
    instruction: &Instruction,
    ty: Type,
    old: u128,
    sources: &[u128],
) -> Option<u128> {
    let value = truncate(*sources.first()?, ty.bits);
    instruction.modifiers.iter().find_map(|operation| {
        Some(match &**operation {
            "add" => old.wrapping_add(value),
            "and" => old & value,
            "or" => old | value,
            "xor" => old ^ value,
            "min" => ty.integer(old).min(ty.integer(value)) as u128,
            "max" => ty.integer(old).max(ty.integer(value)) as u128,
            "inc" if old >= value => 0,
            "inc" => old + 1,
            "dec" if old == 0 || old > value => value,
            "dec" => old - 1,
            "exch" => value,
            "cas" if old == value => *sources.get(1)?,
            "cas" => old,
            _ => return None,
        })
    })
}
