//! Constants at the edges of their types.

use warpsmith_ir::{Operand, Type, Value};

use super::types::width;
use crate::module::dice::{Dice, Percent};

/// A vector has one value in all its lanes; a lane of any other vector is poison.
const SPLAT: Percent = 55;
const POISON_LANE: Percent = 6;

/// Numbers that every format holds exactly.
#[rustfmt::skip]
const FLOATS: [&str; 20] = [
    "1.0", "0.0", "-0.0", "-1.0", "2.0", "0.5", "-2.0", "3.0", "0.75", "-1.5", "10.0", "127.0", "255.0", "-128.0", "32768.0",
    "0.0", "0x3E70000000000000", "0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000",
];

/// An integer as IR spells it in `bits` bits. Beyond 128 bits it goes on with its sign.
pub(super) fn integer(value: i128, bits: u32) -> String {
    let unused = 128_u32.saturating_sub(bits);
    (value << unused >> unused).to_string()
}

/// A shift amount, most often one at an edge or at a byte's boundary.
pub(super) fn amount(bits: u32, dice: &mut Dice<'_, '_>) -> u32 {
    match dice.within(0..=5) {
        0 => bits - 1,
        1 => bits / 2,
        2 => 8 * dice.within(0..=(bits - 1) / 8),
        _ => dice.within(0..=bits - 1),
    }
}

fn scalar(ty: &Type, dice: &mut Dice<'_, '_>) -> Value {
    let Type::Int(bits) = *ty else {
        return Value::literal(dice.one_of(&FLOATS));
    };
    if bits == 1 {
        return Value::literal(dice.one_of(&["true", "false"]));
    }
    let power = 1_i128 << amount(bits.min(128), dice);
    let value = match dice.within(0..=8) {
        0 | 1 => i128::from(dice.within(0..=4)) - 2,
        2 => dice.within(3..=100).into(),
        3 => power,
        4 => power.wrapping_sub(1),
        5 => power.wrapping_neg(),
        6 => 0xff_i128.wrapping_mul(power),
        _ => dice.0.arbitrary().unwrap_or_default(),
    };
    Value::literal(integer(value, bits))
}

/// A constant of any type.
pub(super) fn any(ty: &Type, dice: &mut Dice<'_, '_>) -> Value {
    if ty.lanes().is_some() && dice.chance(SPLAT) {
        return splat(ty, scalar(ty.scalar(), dice));
    }
    if ty.member_count() == 0 {
        return scalar(ty, dice);
    }
    let members = (0..ty.member_count())
        .filter_map(|index| ty.member(index))
        .map(|member| {
            let is_poison = ty.lanes().is_some() && dice.chance(POISON_LANE);
            Operand::new(
                member.clone(),
                if is_poison {
                    Value::literal("poison")
                } else {
                    any(member, dice)
                },
            )
        });
    Value::Members(members.collect())
}

/// A constant that any value can be divided by.
pub(super) fn divisor(ty: &Type, dice: &mut Dice<'_, '_>) -> Value {
    let mut lane = || match scalar(ty.scalar(), dice) {
        Value::Literal(text) if matches!(&*text, "0" | "-1") => {
            Value::literal(integer(7, width(ty)))
        }
        other => other,
    };
    match ty.lanes() {
        Some(lanes) => Value::Members(
            (0..lanes)
                .map(|_| Operand::new(ty.scalar().clone(), lane()))
                .collect(),
        ),
        None => lane(),
    }
}

/// A scalar constant in each lane of `ty`.
pub(super) fn splat(ty: &Type, lane: Value) -> Value {
    match ty.lanes() {
        Some(lanes) => Value::Members(vec![
            Operand::new(ty.scalar().clone(), lane);
            lanes as usize
        ]),
        None => lane,
    }
}
