//! PTX instructions as data.

use std::ops::Range;

use smol_str::SmolStr;
use strum::{Display, EnumString};
use warpsmith_ir::Float;

use crate::layout::Space;
use crate::memory::Address;
use crate::position::Coordinate;
use crate::stop::NotModelled;
use crate::value::{NEAREST, Number, Round};
use crate::value::{signed, truncate};

/// The opcodes that have a model, with the arithmetic first.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Opcode {
    Add, Addc, Sub, Subc, Mul, Mad, Fma, Div, Rem, Rcp, Sqrt, Abs, Neg, Min, Max, Copysign,
    Mul24, Rsqrt, Ex2, Lg2, Sin, Cos, Tanh,
    And, Or, Xor, Not, Shl, Shr, Shf, Bfe, Bfi, Prmt, Popc, Clz, Brev, Szext, Lop3,
    Setp, Testp, Selp, Mov, Cvt, Cvta,
    Ld, Ldu, St, Atom, Red, Cp,
    Shfl, Vote, Match, Redux,
    Bra, Brx, Call, Ret, Exit, Trap, Bar, Barrier, Membar, Fence,
}

impl Opcode {
    /// Whether a thread needs nothing but its registers for it.
    pub(super) fn is_arithmetic(self) -> bool {
        self < Self::Cvta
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
    /// The width of one element.
    pub(super) bits: u32,
    pub(super) elements: u32,
}

impl Type {
    pub(super) const PREDICATE: Self = Self::unsigned(1);
    pub(super) const U32: Self = Self::unsigned(32);

    pub(super) const fn unsigned(bits: u32) -> Self {
        Self {
            class: Class::Unsigned,
            bits,
            elements: 1,
        }
    }

    pub(super) fn parse(suffix: &str) -> Option<Self> {
        let (element, elements) = suffix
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
        (bits.is_power_of_two() && (8..=128).contains(&(bits * elements))).then_some(Self {
            class,
            bits,
            elements,
        })
    }

    pub(super) fn width(self) -> u32 {
        self.bits * self.elements
    }

    pub(super) fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// The number that one element stands for.
    pub(super) fn integer(self, word: u128) -> i128 {
        if self.class == Class::Signed {
            signed(word, self.bits)
        } else {
            truncate(word, self.bits) as i128
        }
    }

    /// A value as it arrives in a wider register.
    pub(super) fn extend(self, word: u128) -> u128 {
        if self.elements == 1 {
            self.integer(word) as u128
        } else {
            truncate(word, self.width())
        }
    }

    pub(super) fn element(self, word: u128, element: u32) -> u128 {
        truncate(word >> (element * self.bits), self.bits)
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
    /// The address of a shared variable that a function declares.
    Shared(Address),
    /// A special register, such as `%tid.x`.
    Position(Coordinate, usize),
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
    pub(super) modifiers: Vec<SmolStr>,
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
    /// The state space that it names. Parameters lie in local memory.
    pub(super) fn space(&self) -> Space {
        let named = self
            .modifiers
            .iter()
            .find_map(|modifier| space_named(modifier));
        named.unwrap_or(Space::Generic)
    }

    /// The results, the callee and the arguments of a `call`.
    pub(super) fn call_parts(&self) -> Option<(&[Operand], &str, &[Operand])> {
        match &self.operands[..] {
            [
                Operand::List(results),
                Operand::Name(name),
                Operand::List(arguments),
            ] => Some((results, name, arguments)),
            [Operand::Name(name), Operand::List(arguments)] => Some((&[], name, arguments)),
            _ => None,
        }
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    /// Whether a GPU may miss the nearest result, which the interpreter gives.
    pub(super) fn is_approximate(&self) -> bool {
        self.has("approx") || self.has("full")
    }

    /// The rounding mode, whether to a float or to an integer.
    pub(super) fn rounding(&self) -> Round {
        let mode = self
            .modifiers
            .iter()
            .find_map(|modifier| match &**modifier {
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

pub(super) fn space_named(name: &str) -> Option<Space> {
    Some(match name {
        "global" => Space::Global,
        "shared" => Space::Shared,
        "const" => Space::Constant,
        "local" | "param" => Space::Local,
        _ => return None,
    })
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
            (Self::Float(number), _) if (number.format.bits(), 1) == (ty.bits, ty.elements) => {
                Ok(number.bits)
            }
            _ => Err(NotModelled::new("a PTX literal of another type")),
        }
    }
}
