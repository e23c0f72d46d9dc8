//! Fills in the template of an operation.
//!
//! | Placeholder | Stands for |
//! |---|---|
//! | `$a`, `$b`, `$c` | the subject, and further operands of its type |
//! | `$e`, `$i`, `$n` | an operand of its element type; an `int`; an `int` for each of its lanes |
//! | `$x`, `$y`, `$z` | outputs: two of its type, and an `int` for each of its lanes |
//! | `$T`, `$E`, `$s` | its type, its element type, and that type's libm suffix |
//! | `$W`, `$m` | the width of an element, and a mask that makes a shift amount valid |
//! | `$N`, `$k`, `$M` | the number of lanes, one lane, and a shuffle mask |
//! | `$?` | a comparison operator |

use std::collections::BTreeMap;

use arbitrary::{Error, Result};
use itertools::Itertools;

use super::Scalar;
use super::builder::Builder;
use super::operation::Yields;
use super::types::{Number, Value};

pub(super) const COMPARISONS: &[&str] = &["<", ">", "<=", ">=", "==", "!="];

pub(super) fn write(
    b: &mut Builder,
    name: &str,
    yields: Yields,
    template: &str,
    subject: &Value,
) -> Result<()> {
    b.record(name, &subject.ty)?;
    let number = subject.number()?;
    let text = expand(b, template, subject)?;
    let result = match yields {
        Yields::Same => number,
        Yields::Element => number.element(),
        Yields::Int => Number::INT,
        Yields::Long => Number::scalar(Scalar::I64),
        Yields::Nothing => {
            text.split("; ")
                .for_each(|statement| b.line(format_args!("{statement};")));
            return Ok(());
        }
    };
    b.define(&result.into(), text).map(drop)
}

fn expand(b: &mut Builder, template: &str, subject: &Value) -> Result<String> {
    // In alphabetical order the outputs come last, so no operand can be one that is not yet assigned.
    let placeholders = template
        .split('$')
        .skip(1)
        .filter_map(|rest| rest.chars().next())
        .sorted()
        .dedup();
    let mut meanings = BTreeMap::from([('a', subject.text.clone())]);
    for placeholder in placeholders.filter(|placeholder| *placeholder != 'a') {
        let taken = meanings.values().map(String::as_str).collect_vec();
        let meaning = meaning(b, placeholder, subject.number()?, &taken)?;
        meanings.insert(placeholder, meaning);
    }
    Ok(meanings
        .iter()
        .fold(template.to_owned(), |text, (key, meaning)| {
            text.replace(&format!("${key}"), meaning)
        }))
}

fn meaning(b: &mut Builder, placeholder: char, number: Number, taken: &[&str]) -> Result<String> {
    let (bits, lanes) = (number.scalar.bits(), number.lane_count());
    Ok(match placeholder {
        'b' | 'c' => b.operand(&number.into(), taken)?.text,
        'e' => b.operand(&number.element().into(), taken)?.text,
        'i' => b.variable(&Number::INT.into(), taken)?.text,
        'n' => b.variable(&number.with(Scalar::I32).into(), taken)?.text,
        'x' | 'y' => b.declare(&number.into())?.text,
        'z' => b.declare(&number.with(Scalar::I32).into())?.text,
        'T' => b.spell(&number.into()),
        'E' => b.spell(&number.element().into()),
        's' => number.scalar.libm_suffix().to_owned(),
        'W' => bits.to_string(),
        'm' => ((1u32 << bits.ilog2()) - 1).to_string(),
        'N' => lanes.to_string(),
        'k' => b.u.int_in_range(0..=lanes - 1)?.to_string(),
        'M' => shuffle_mask(b, lanes, lanes)?,
        '?' => b.pick(COMPARISONS)?.to_owned(),
        _ => return Err(Error::IncorrectFormat),
    })
}

/// `length` indices into two vectors of `lanes` each.
pub(super) fn shuffle_mask(b: &mut Builder, lanes: u32, length: u32) -> Result<String> {
    (0..length)
        .map(|_| b.u.int_in_range(0..=2 * lanes - 1))
        .process_results(|mut mask| mask.join(", "))
}
