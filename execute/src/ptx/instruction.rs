//! PTX instructions as data.

use std::ops::Range;

use strum::{Display, EnumString};
use warpsmith_ir::Float;

use crate::float::{NEAREST, Number, Round};
use crate::machine::{signed, truncate};
use crate::stop::NotModelled;

/// The opcodes that have a model.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Opcode {
    Add, Addc, Sub, Subc, Mul, Mad, Fma, Div, Rem, Rcp, Sqrt, Abs, Neg, Min, Max, Copysign,
    And, Or, Xor, Not, Shl, Shr, Shf, Bfe, Bfi, Prmt, Popc, Clz, Brev, Szext,
    Setp, Testp, Selp, Mov, Cvt, Cvta,
    Ld, Ldu, St, Atom, Red,
    Bra, Brx, Call, Ret, Exit, Trap, Bar, Barrier, Membar, Fence,
}

const ACCESS: &str = "param global local shared const volatile nc weak relaxed acquire release acq_rel cta cluster gpu sys";

impl Opcode {
    /// The modifiers that its model takes into account, or that mean nothing to a single thread.
    fn modifiers(self) -> [&'static str; 2] {
        const ROUNDING: &str = "rn rz rm rp ftz sat";
        match self {
            Self::Add | Self::Sub => [ROUNDING, "cc"],
            Self::Addc | Self::Subc => ["cc", ""],
            Self::Mul | Self::Mad => [ROUNDING, "lo hi wide"],
            Self::Fma => [ROUNDING, "relu"],
            Self::Div | Self::Rcp => [ROUNDING, ""],
            Self::Sqrt => ["rn ftz", ""],
            Self::Abs | Self::Neg => ["ftz", ""],
            Self::Min | Self::Max => ["ftz NaN relu", ""],
            Self::Shf => ["l r wrap clamp", ""],
            Self::Szext => ["wrap clamp", ""],
            Self::Setp => [
                "eq ne lt le gt ge lo ls hi hs ftz",
                "equ neu ltu leu gtu geu num nan",
            ],
            Self::Testp => ["finite infinite number notanumber", ""],
            Self::Cvt => [ROUNDING, "rni rzi rmi rpi"],
            Self::Cvta => [ACCESS, "to"],
            Self::Ld | Self::Ldu | Self::St => [ACCESS, "v2 v4 v8"],
            Self::Atom | Self::Red => [ACCESS, "add and or xor min max inc dec exch cas noftz"],
            Self::Bra | Self::Call | Self::Ret | Self::Brx => ["uni idx", ""],
            Self::Bar | Self::Barrier | Self::Membar | Self::Fence => {
                [ACCESS, "sync aligned gl sc"]
            }
            _ => ["", ""],
        }
    }
}

/// How the bits of an operand count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Untyped bits, an unsigned integer or a predicate.
    Unsigned,
    Signed,
    Float(Float),
}

/// A type suffix such as `s32` or `f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) class: Class,
    /// The width of one lane.
    pub(super) bits: u32,
    pub(super) lanes: u32,
}

impl Type {
    pub(super) const PREDICATE: Self = Self::unsigned(1);
    pub(super) const U32: Self = Self::unsigned(32);

    pub(super) const fn unsigned(bits: u32) -> Self {
        Self {
            class: Class::Unsigned,
            bits,
            lanes: 1,
        }
    }

    pub(super) fn parse(suffix: &str) -> Option<Self> {
        let (element, lanes) = suffix
            .strip_suffix("x2")
            .map_or((suffix, 1), |element| (element, 2));
        let float = |format: Float| (Class::Float(format), format.bits());
        let (class, bits) = match (element, element.split_at_checked(1)?) {
            ("pred", _) => return Some(Self::PREDICATE),
            ("f16", _) => float(Float::Half),
            ("bf16", _) => float(Float::Bfloat),
            ("f32", _) => float(Float::Float),
            ("f64", _) => float(Float::Double),
            (_, ("b" | "u", bits)) => (Class::Unsigned, bits.parse().ok()?),
            (_, ("s", bits)) => (Class::Signed, bits.parse().ok()?),
            _ => return None,
        };
        (bits.is_power_of_two() && (8..=128).contains(&(bits * lanes))).then_some(Self {
            class,
            bits,
            lanes,
        })
    }

    pub(super) fn width(self) -> u32 {
        self.bits * self.lanes
    }

    pub(super) fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// The number that one lane stands for.
    pub(super) fn integer(self, word: u128) -> i128 {
        if self.class == Class::Signed {
            signed(word, self.bits)
        } else {
            truncate(word, self.bits) as i128
        }
    }

    /// A value as it arrives in a wider register.
    pub(super) fn extend(self, word: u128) -> u128 {
        if self.lanes == 1 {
            self.integer(word) as u128
        } else {
            truncate(word, self.width())
        }
    }

    pub(super) fn lane(self, word: u128, lane: u32) -> u128 {
        truncate(word >> (lane * self.bits), self.bits)
    }
}

/// A register of the current call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Register {
    pub(super) index: usize,
    pub(super) bits: u32,
}

/// An operand, with its names looked up.
#[derive(Clone, Debug)]
pub(super) enum Operand {
    Register(Register),
    Integer(u128),
    Float(Number),
    /// The address of a parameter or a variable of the current call, by its position.
    Variable(usize),
    /// A global variable, a function or a label.
    Name(String),
    /// `[base+offset]`, or `base+offset` in a move.
    Offset(Box<Operand>, u128),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Operand>),
    /// `_`.
    Sink,
}

/// An instruction that has a model.
#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub(super) opcode: Opcode,
    pub(super) modifiers: Vec<&'static str>,
    pub(super) types: Vec<Type>,
    pub(super) operands: Vec<Operand>,
}

/// One statement of a function's body.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// Where it stands in the text.
    pub(super) span: Range<usize>,
    /// A predicate, and the value that it must have.
    pub(super) guard: Option<(Register, bool)>,
    /// One without a model matters only if a run reaches it.
    pub(super) instruction: Result<Instruction, NotModelled>,
}

impl Instruction {
    /// Decodes a mnemonic such as `cvt.rn.f32.s32`. The operands are yet to be added.
    pub(super) fn decode(mnemonic: &str) -> Result<Self, NotModelled> {
        let unknown = || NotModelled::new(format!("PTX's `{mnemonic}`"));
        let mut parts = mnemonic.split('.');
        let opcode: Opcode = parts
            .next()
            .and_then(|name| name.parse().ok())
            .ok_or_else(unknown)?;
        let (mut modifiers, mut types) = (Vec::new(), Vec::new());
        for part in parts {
            if let Some(ty) = Type::parse(part) {
                types.push(ty);
                continue;
            }
            let name = part.split("::").next().unwrap_or(part);
            let mut known = opcode
                .modifiers()
                .into_iter()
                .flat_map(str::split_ascii_whitespace);
            modifiers.push(known.find(|known| *known == name).ok_or_else(unknown)?);
        }
        // A second type makes another instruction of it, as in `add.f32.f16`, which has operands of both.
        if types.len() > if opcode == Opcode::Cvt { 2 } else { 1 } {
            return Err(unknown());
        }
        Ok(Self {
            opcode,
            modifiers,
            types,
            operands: Vec::new(),
        })
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The rounding mode, whether to a float or to an integer.
    pub(super) fn rounding(&self) -> Round {
        let mode = self.modifiers.iter().find_map(|modifier| match *modifier {
            "rz" | "rzi" => Some(Round::TowardZero),
            "rm" | "rmi" => Some(Round::TowardNegative),
            "rp" | "rpi" => Some(Round::TowardPositive),
            _ => None,
        });
        mode.unwrap_or(NEAREST)
    }

    /// The error for operands or types that the model does not expect.
    pub(super) fn other_form(&self) -> NotModelled {
        NotModelled::new(format!("this form of PTX's `{}`", self.opcode))
    }
}

/// An integer, or the bits of a float as in `0f3F800000`.
pub(super) fn literal(text: &str) -> Option<Operand> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let text = text.strip_suffix('U').unwrap_or(text);
    Some(match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => Operand::Float(Number::new(Float::Float, hex(digits)?)),
        Some(("0d" | "0D", digits)) => Operand::Float(Number::new(Float::Double, hex(digits)?)),
        Some(("0x" | "0X", digits)) => Operand::Integer(hex(digits)?),
        // Any other number with a leading zero is octal.
        Some(_) if text.starts_with('0') => return None,
        _ => Operand::Integer(text.parse().ok()?),
    })
}

impl Operand {
    /// Whether it is the address of a parameter or a local variable, and not one that was computed.
    pub(super) fn names_variable(&self) -> bool {
        match self {
            Self::Offset(base, _) => base.names_variable(),
            other => matches!(other, Self::Variable(_)),
        }
    }

    /// The bits of a literal that is used as a `ty`. PTX converts one of another kind, which has no model here.
    pub(super) fn literal_bits(&self, ty: Type) -> Result<u128, NotModelled> {
        match (self, ty.class) {
            (Self::Integer(word), Class::Signed | Class::Unsigned) => {
                Ok(truncate(*word, ty.width()))
            }
            (Self::Float(number), _) if number.format.bits() == ty.bits => Ok(number.bits),
            _ => Err(NotModelled::new("a PTX literal of another type")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Instruction;

    #[test]
    fn a_mixed_precision_instruction_is_not_taken_for_the_plain_one() {
        assert!(Instruction::decode("add.rn.f32").is_ok());
        assert!(Instruction::decode("cvt.rn.f32.s32").is_ok());
        assert!(Instruction::decode("add.rn.f32.f16").is_err());
        assert!(Instruction::decode("fma.rn.f32.bf16").is_err());
    }
}
