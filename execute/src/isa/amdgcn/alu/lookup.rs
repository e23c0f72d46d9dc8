//! Finds the row of a mnemonic.

use std::sync::LazyLock;

use itertools::iproduct;
use rustc_hash::FxHashMap;
use warpsmith_ir::Float;

use super::row::{In, Row, Type, Value};
use super::{floats, integers, scalars};
use crate::value::{Number, signed, truncate};

/// The relations of comparisons, each with a bit for less, equal, greater and unordered.
#[rustfmt::skip]
const RELATIONS: &[(&str, u32)] = &[
    ("f", 0), ("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("lg", 5), ("ne", 5), ("ge", 6), ("o", 7), ("t", 7), ("u", 8),
    ("nge", 9), ("nlg", 10), ("ngt", 11), ("nle", 12), ("neq", 13), ("nlt", 14), ("tru", 15),
];

/// A row, as one mnemonic uses it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode {
    pub(super) row: &'static Row,
    /// The first and the last type in the mnemonic.
    pub(super) first: Type,
    pub(super) last: Type,
    pub(super) immediate: u32,
}

static OPCODES: LazyLock<FxHashMap<String, Opcode>> = LazyLock::new(|| {
    let mut opcodes = FxHashMap::default();
    let tables = [
        ("v", integers::ROWS),
        ("v", floats::ROWS),
        ("s", floats::ROWS),
        ("s", scalars::ROWS),
    ];
    for (unit, row) in tables
        .into_iter()
        .flat_map(|(unit, rows)| rows.iter().map(move |row| (unit, row)))
    {
        for (stem, types) in iproduct!(row.stems.split(' '), row.types.split(' ')) {
            // In `iu8`, a modifier gives the sign.
            let mut named = types
                .split('_')
                .filter_map(|name| Type::parse(&name.replace("iu", "u")));
            let first = named.next().expect("each row names a type");
            let opcode = Opcode {
                row,
                first,
                last: named.next_back().unwrap_or(first),
                immediate: 0,
            };
            if matches!(stem, "cmp" | "cmpk") {
                let related = |&(name, immediate)| {
                    (
                        format!("{unit}_{stem}_{name}_{types}"),
                        Opcode {
                            immediate,
                            ..opcode
                        },
                    )
                };
                opcodes.extend(RELATIONS.iter().map(related));
            } else {
                opcodes.insert(format!("{unit}_{stem}_{types}"), opcode);
            }
        }
    }
    opcodes
});

impl Opcode {
    /// `mnemonic` has no suffix for its encoding.
    pub(super) fn named(mnemonic: &str) -> Option<Self> {
        OPCODES.get(mnemonic).copied()
    }

    /// The letters of its results, and of its sources.
    pub(super) fn letters(self) -> (&'static str, &'static str) {
        let signature = self.row.signature.trim_end_matches('!');
        signature
            .split_once('=')
            .expect("each signature has an equals sign")
    }

    pub(super) fn always_flushes(self) -> bool {
        self.row.signature.ends_with('!')
    }

    /// The type that a letter of the signature stands for, unless it stands for a flag.
    pub(super) fn type_of(self, letter: char) -> Option<Type> {
        Some(match (letter, self.last) {
            ('d' | 'D' | 'a', _) => self.first,
            ('t', last) => last,
            ('n', _) => Type::Unsigned(32),
            ('h', _) | ('k', Type::Unsigned(_)) => Type::Unsigned(16),
            ('k', _) | ('e', Type::Float(Float::Half)) => Type::Signed(16),
            ('i' | 'e', _) => Type::Signed(32),
            _ => return None,
        })
    }

    /// The operands of a lane before any is read.
    pub(super) fn blank(self, is_ieee: bool) -> In {
        In {
            a: 0,
            b: 0,
            c: 0,
            x: 0.0,
            y: 0.0,
            z: 0.0,
            condition: false,
            bits: self.last.bits(),
            is_signed: matches!(self.last, Type::Signed(_)),
            format: self.last.format().unwrap_or(Float::Float),
            lane: 0,
            immediate: self.immediate,
            is_ieee,
        }
    }
}

impl In {
    /// Sets the operand at a position from its bits. `flushes` makes zero of a subnormal float.
    pub(super) fn set(&mut self, position: usize, ty: Type, word: u64, flushes: bool) {
        let (integer, real) = match position {
            0 => (&mut self.a, &mut self.x),
            1 => (&mut self.b, &mut self.y),
            _ => (&mut self.c, &mut self.z),
        };
        *integer = match ty {
            Type::Signed(bits) => signed(word.into(), bits),
            _ => truncate(word.into(), ty.bits()) as i128,
        };
        if let Type::Float(format) = ty {
            let number = Number::new(format, *integer as u128);
            *real = if flushes { number.flushed() } else { number }.to_f64();
        }
    }
}

/// What a vector instruction without modifiers gives in a lane, for an intrinsic that stands for that instruction.
/// An integer result saturates if `clamps`. `None` for a mnemonic without a row.
pub(crate) fn evaluate(mnemonic: &str, operands: &[u64], lane: u32, clamps: bool) -> Option<u64> {
    let opcode = Opcode::named(mnemonic)?;
    let (results, sources) = opcode.letters();
    let mut input = In {
        lane,
        ..opcode.blank(true)
    };
    for (position, letter) in sources.chars().enumerate() {
        input.set(
            position,
            opcode.type_of(letter)?,
            *operands.get(position)?,
            false,
        );
    }
    let (value, flag) = (opcode.row.compute)(&input);
    let Some(ty) = opcode.type_of(results.chars().next()?) else {
        return Some(flag.into());
    };
    Some(match value {
        Value::Integer(exact) if clamps => exact.clamp(ty.bounds().0, ty.bounds().1) as u64,
        Value::Integer(exact) => exact as u64,
        Value::Real(real) => Number::from_f64(ty.format()?, real).bits as u64,
    })
}
