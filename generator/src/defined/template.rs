//! The notation of idioms: IR with blanks in it.
//!
//! An idiom's result is `%r`. What comes before a line `---` belongs outside the function, and `@own` is a new name.
//!
//! | Blank | Stands for |
//! |---|---|
//! | `?(a\|b)` | One of these. Choices that have the same digit, as in `?1(a\|b)`, are made alike. They may nest. |
//! | `%x`, `%y`, `%z`, `%w` | Any value of the type that is written before it. |
//! | `%v`, `%c`, `%d` | A value or a constant; a constant; a constant divisor. |
//! | `%p`, `%q` | New pointer parameters. |
//! | `%b` | A new `byval` parameter of the result's type. |
//! | `$T`, `$E`, `$B` | The result's type; its element; `i1` in as many lanes. |
//! | `$I`, `$F`, `$N`, `$W` | In as many lanes: any integer; any float; a narrower and a wider type of its kind. |
//! | `$S`, `$D`, `$H`, `$J` | In as many lanes: the integer of the same, double and half its width; `i32`. |
//! | `$V`, `$C`, `$U` | A vector of its element; another type of its size; any type. |
//! | `#T` | A type as the name of an intrinsic has it. |
//! | `$bits`, `$k`, ... | A number: see [`Blanks::number`]. It is a splat where a vector is wanted. |

use itertools::Itertools;
use warpsmith_ir::{Target, Type};

use super::constants::{amount, integer};
use super::types::{Domain, Palette, alignment, width};
use crate::module::dice::{Dice, Percent};

/// A lane of a shuffle is poison.
const POISON_LANE: Percent = 8;

/// A few instructions that give one value.
#[derive(Debug)]
pub(super) struct Idiom {
    pub(super) domain: Domain,
    pub(super) text: &'static str,
    /// The first LLVM that has all its instructions.
    since: u32,
    /// The only target that has them.
    target: Option<Target>,
    /// Whether it gives no vectors, whatever its domain says.
    is_scalar: bool,
}

pub(super) const fn idiom(domain: Domain, text: &'static str) -> Idiom {
    Idiom {
        domain,
        text,
        since: 0,
        target: None,
        is_scalar: false,
    }
}

impl Idiom {
    pub(super) const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    pub(super) const fn on(self, target: Target) -> Self {
        Self {
            target: Some(target),
            ..self
        }
    }

    pub(super) const fn scalar(self) -> Self {
        Self {
            is_scalar: true,
            ..self
        }
    }

    /// The idioms of a family that LLVM `version` has on `target`.
    pub(super) fn available(family: &[Self], target: Target, version: u32) -> Vec<&Self> {
        let suits = |idiom: &&Self| {
            // A callee's `byval` parameter is written with the address space 0.
            let suits_stack = target.stack_space() == 0 || !idiom.text.contains("ptr byval");
            idiom.since <= version && suits_stack && idiom.target.is_none_or(|own| own == target)
        };
        family.iter().filter(suits).collect()
    }

    pub(super) fn gives(&self, ty: &Type) -> bool {
        self.domain.accepts(ty) && !(self.is_scalar && ty.lanes().is_some())
    }

    /// Whether it can have the opcode or the intrinsic of this name.
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .any(|word| word == name)
    }
}

/// What has been put in the blanks of one idiom.
pub(super) struct Blanks<'a> {
    palette: &'a Palette,
    result: &'a Type,
    types: Vec<(char, Type)>,
    /// The amounts `$k` and `$j`.
    amounts: [u32; 2],
}

impl<'a> Blanks<'a> {
    /// The text of an idiom that gives a `result`, unless it needs a type that does not exist.
    pub(super) fn fill(
        template: &str,
        result: &'a Type,
        palette: &'a Palette,
        dice: &mut Dice<'_, '_>,
    ) -> Option<String> {
        let amounts = [(); 2].map(|()| amount(width(result).min(128), dice));
        let mut blanks = Self {
            palette,
            result,
            types: Vec::new(),
            amounts,
        };
        let chosen = choose(template, dice)?;
        let (mut text, mut rest) = (String::new(), chosen.as_str());
        while let Some(at) = rest.find(['$', '#']) {
            let (sigil, after) = rest[at..].split_at(1);
            let (name, tail) = after.split_at(
                after
                    .find(|c: char| !c.is_ascii_alphabetic())
                    .unwrap_or(after.len()),
            );
            text += &rest[..at];
            text += &match (sigil, name.chars().next()?) {
                ("#", letter) => blanks.ty(letter, dice)?.mangled(),
                (_, letter) if letter.is_ascii_uppercase() => blanks.ty(letter, dice)?.to_string(),
                _ => blanks.number(name, dice)?,
            };
            rest = tail;
        }
        Some(text + rest)
    }

    fn ty(&mut self, letter: char, dice: &mut Dice<'_, '_>) -> Option<Type> {
        if let Some((_, ty)) = self.types.iter().find(|(known, _)| *known == letter) {
            return Some(ty.clone());
        }
        let ty = self.palette.related(letter, self.result, dice)?;
        self.types.push((letter, ty.clone()));
        Some(ty)
    }

    /// The number that a name stands for, in the result's width.
    fn number(&mut self, name: &str, dice: &mut Dice<'_, '_>) -> Option<String> {
        let (bits, [k, j]) = (width(self.result), self.amounts);
        let power = |exponent: u32| 1_i128.checked_shl(exponent);
        let value: i128 = match name {
            "bits" => bits.into(),
            "last" => (bits - 1).into(),
            "half" => (bits / 2).into(),
            "k" => k.into(),
            "j" => j.into(),
            // An amount for a type of half the width.
            "halfk" => amount((bits / 2).max(1), dice).into(),
            // What `$k` leaves of the width.
            "rest" => (bits - k.max(1)).into(),
            // A bound near the width, for the guard of a shift.
            "near" => (bits + dice.within(0..=2) - 1).into(),
            "bit" => power(j)?,
            "mask" => power(j)?.wrapping_sub(1),
            "least" => power(j)?.wrapping_neg(),
            "min" => power(bits - 1)?,
            "max" => power(bits - 1)?.wrapping_sub(1),
            // The limits of `$T` as numbers of a wider type.
            "low" => return Some(power(bits - 1)?.checked_neg()?.to_string()),
            "high" => return Some(power(bits - 1)?.checked_sub(1)?.to_string()),
            "top" => return Some(power(bits)?.checked_sub(1)?.to_string()),
            _ => return self.position(name, dice),
        };
        Some(integer(value, bits))
    }

    /// A number that is not of the result's type.
    fn position(&mut self, name: &str, dice: &mut Dice<'_, '_>) -> Option<String> {
        let lanes = self.result.lanes().unwrap_or(1);
        let size = self.result.bits()?.div_ceil(8) as u32;
        Some(match name {
            "lanes" => lanes.to_string(),
            "lane" => dice.within(0..=lanes - 1).to_string(),
            "vlanes" => self.ty('V', dice)?.lanes()?.to_string(),
            "vlane" => {
                let lanes = self.ty('V', dice)?.lanes()?;
                dice.within(0..=lanes - 1).to_string()
            }
            "size" => size.to_string(),
            "align" => (size.next_power_of_two().min(16) >> dice.size(&(0..=3)))
                .max(1)
                .to_string(),
            "natural" => alignment(self.result).to_string(),
            "offset" => dice.within(0..=7).to_string(),
            "class" => dice.within(1..=0x3fe).to_string(),
            // A mask that picks the result's lanes from two of `$V`.
            "shuffle" => {
                let last = 2 * self.ty('V', dice)?.lanes()? - 1;
                let lane = |_| {
                    if dice.chance(POISON_LANE) {
                        "i32 poison".to_owned()
                    } else {
                        format!("i32 {}", dice.within(0..=last))
                    }
                };
                format!("<{}>", (0..lanes).map(lane).join(", "))
            }
            _ => return None,
        })
    }
}

/// Makes each choice of a template.
fn choose(template: &str, dice: &mut Dice<'_, '_>) -> Option<String> {
    let mut text = template.to_owned();
    let mut made: Vec<(String, usize)> = Vec::new();
    while let Some(first) = text.find('?') {
        // The innermost choice comes first.
        let end = first + text[first..].find(')')?;
        let start = text[..end].rfind('?')?;
        let (group, options) = text[start + 1..end].split_once('(')?;
        let options = options.split('|').collect_vec();
        let earlier = made
            .iter()
            .find(|(known, _)| !group.is_empty() && known == group);
        let index = earlier.map_or_else(
            || dice.within(0..=options.len() as u32 - 1) as usize,
            |(_, index)| *index,
        );
        made.push((group.to_owned(), index));
        let chosen = (*options.get(index)?).to_owned();
        text.replace_range(start..=end, &chosen);
    }
    Some(text)
}
