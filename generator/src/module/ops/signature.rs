//! Calls intrinsics from a short notation of their signatures: `RESULT .SUFFIXES ARGUMENT...`.
//!
//! | Word | Type |
//! |---|---|
//! | `T`, `E` | the type that the operation is tried on, and its element |
//! | `M`, `I`, `J` | `i1`, any integer, and `i32` or `i64`, each in as many lanes as `T` |
//! | `K` | `i32`, in as many lanes as `T` |
//! | `F`, `N`, `W` | any float, a narrower one and a wider one, in as many lanes as `T` |
//! | `D` | `T` with twice the lanes |
//! | `L` | `i32` or `i64` |
//! | `B` | an integer with a bit for each lane of a wave |
//! | `P`, `R`, `V` | a pointer to write through, one to read through, and a vector of `P` |
//! | `i32`, `f16`, `v4i32`, `p8`, `void` | that type |
//! | `{T,M}` | a struct |
//! | `i32=0\|8` | one of these constants |
//! | `!a\|b` | one of these metadata strings; `!round` and `!except` are those of constrained operations |
//!
//! A letter means the same type wherever it stands in one signature. A lone `.` is no suffix.

use std::collections::BTreeMap;

use warpsmith_ir::{Float, Inst, Operand, Type, Value};

use super::super::builder::Builder;
use super::super::operation::Elements;

const ROUNDING: &str = "round.dynamic|round.tonearest|round.upward|round.towardzero";
const EXCEPTIONS: &str = "fpexcept.strict|fpexcept.ignore|fpexcept.maytrap";

struct Signature<'s, 'a, 'data> {
    builder: &'s mut Builder<'a, 'data>,
    subject: &'s Type,
    bound: BTreeMap<&'static str, Type>,
}

pub(super) fn call(
    builder: &mut Builder<'_, '_>,
    name: &str,
    notation: &'static str,
    subject: &Type,
) -> Option<()> {
    let mut signature = Signature {
        builder,
        subject,
        bound: BTreeMap::new(),
    };
    let mut words = notation.split(' ');
    let result = signature.ty(words.next()?)?;
    let mut name = name.to_owned();
    for suffix in words.next()?.split('.').filter(|suffix| !suffix.is_empty()) {
        name = name + "." + &signature.ty(suffix)?.mangled();
    }
    let arguments = words
        .map(|word| signature.argument(word))
        .collect::<Option<Vec<_>>>()?;
    builder
        .emit_with_flags(Inst::call(result, Value::Global(name.into()), arguments))
        .map(drop)
}

impl Signature<'_, '_, '_> {
    fn argument(&mut self, word: &'static str) -> Option<Operand> {
        let mut choose = |choices: &'static str| {
            self.builder
                .dice
                .pick(&choices.split('|').collect::<Vec<_>>())
                .copied()
        };
        if let Some(choices) = word.strip_prefix('!') {
            let choice = choose(match choices {
                "round" => ROUNDING,
                "except" => EXCEPTIONS,
                _ => choices,
            })?;
            return Some(Operand::new(
                Type::Other("metadata".into()),
                Value::literal(format!("!\"{choice}\"")),
            ));
        }
        if let Some((ty, choices)) = word.split_once('=') {
            let choice = choose(choices)?;
            return Some(Operand::new(self.ty(ty)?, Value::literal(choice)));
        }
        match self.ty(word)? {
            Type::Ptr(space) => self.builder.pointer(space, self.subject),
            ty => Some(self.builder.value(&ty)),
        }
    }

    fn ty(&mut self, word: &'static str) -> Option<Type> {
        if let Some(members) = word
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            return members
                .split(',')
                .map(|member| self.ty(member))
                .collect::<Option<Vec<_>>>()
                .map(Type::structure);
        }
        if !self.bound.contains_key(word) {
            let ty = self.choose_type(word)?;
            self.bound.insert(word, ty);
        }
        self.bound.get(word).cloned()
    }

    fn choose_type(&mut self, word: &str) -> Option<Type> {
        let (subject, memory) = (self.subject, self.builder.config.memory);
        let width = subject.scalar().bits();
        let element = match word {
            "T" => return Some(subject.clone()),
            "E" => return Some(subject.scalar().clone()),
            "D" => return Some(subject.scalar().vector(2 * subject.lanes()?)),
            "L" => return Some(Type::Int(self.builder.dice.one_of(&[32, 64]))),
            "B" => return Some(Type::Int(self.builder.config.wave_size)),
            "P" => {
                return self
                    .builder
                    .dice
                    .pick(memory.writable)
                    .map(|&space| Type::Ptr(space));
            }
            "R" => return self.builder.readable_space().map(Type::Ptr),
            "M" => Type::BOOL,
            "K" => Type::I32,
            "J" => self.ty("L")?,
            "V" => self.ty("P")?,
            "I" => self
                .builder
                .other_scalar(Elements::Ints, |ty| ty.bits() > Some(1))?,
            "F" => self.builder.other_scalar(Elements::Floats, |_| true)?,
            "N" => self
                .builder
                .other_scalar(Elements::Floats, |ty| ty.bits() < width)?,
            "W" => self
                .builder
                .other_scalar(Elements::Floats, |ty| ty.bits() > width)?,
            _ => return fixed(word),
        };
        Some(subject.with_scalar(element))
    }
}

fn fixed(word: &str) -> Option<Type> {
    Some(match (word, word.split_at_checked(1)?) {
        ("void", _) => Type::Void,
        ("f16", _) => Type::Float(Float::Half),
        ("bf16", _) => Type::Float(Float::Bfloat),
        ("f32", _) => Type::Float(Float::Float),
        ("f64", _) => Type::Float(Float::Double),
        (_, ("i", bits)) => Type::Int(bits.parse().ok()?),
        (_, ("p", space)) => Type::Ptr(space.parse().ok()?),
        (_, (_, vector)) => {
            let (lanes, element) = vector.split_at(vector.find(char::is_alphabetic)?);
            fixed(element)?.vector(lanes.parse().ok()?)
        }
    })
}
