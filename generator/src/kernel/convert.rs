//! Conversions, which keep a value, and punning, which keeps its bits.

use arbitrary::Result;
use itertools::Itertools;
use smol_str::format_smolstr;
use warpsmith_ir::Construct;

use super::Scalar;
use super::builder::{Builder, Rate, require};
use super::expression::shuffle_mask;
use super::operation::Form::{Either, Vector};
use super::operation::{Operation, custom};
use super::types::{Number, Value};

/// The other side of a conversion is any type that the compiler has, not one that the config dwells on.
const ANY_PARTNER: Rate = (1, 2);
const MAX_PUNNED_LANES: u32 = 32;

pub(super) const CONVERSIONS: &[Operation] = &[
    custom("convert", Either, convert_from),
    custom("convert", Either, convert_to),
    custom("shufflevector", Vector, resize),
];

pub(super) const PUNS: &[Operation] = &[
    custom("bitcast", Either, bit_cast),
    custom("bitcast union", Either, through_union),
    custom("bitcast pointer", Either, through_pointer),
    custom("bitcast memcpy", Either, through_memcpy),
];

/// A type other than `number` that `make` makes of some scalar.
fn partner(
    b: &mut Builder,
    number: Number,
    make: impl Fn(Scalar) -> Option<Number>,
) -> Result<Number> {
    let palette = b.palette;
    let scalars = if b.chance(ANY_PARTNER)? {
        &palette.accepted
    } else {
        &palette.scalars
    };
    b.pick(
        &scalars
            .iter()
            .filter_map(|scalar| make(*scalar))
            .filter(|other| *other != number)
            .collect_vec(),
    )
}

fn record(b: &mut Builder, operation: &str, from: Number, to: Number) -> Result<()> {
    let (from, to) = (
        b.construct(operation, &from.into()),
        b.construct(operation, &to.into()),
    );
    let element = format_smolstr!("{} to {}", from.element, to.element);
    b.record_construct(Construct {
        element,
        shape: from.shape.max(to.shape),
        ..from
    })
}

fn with_same_lanes(b: &mut Builder, number: Number) -> Result<Number> {
    let language = b.palette.language;
    partner(b, number, |scalar| {
        (number.lanes.is_none() || scalar.is_dense(language)).then(|| number.with(scalar))
    })
}

fn convert_from(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = with_same_lanes(b, subject.number()?)?;
    convert(b, subject, to).map(drop)
}

/// Converts another value to the subject's type, and adds the two.
fn convert_to(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = subject.number()?;
    let from = with_same_lanes(b, to)?;
    let source = b.variable(&from.into(), &[])?;
    let converted = convert(b, &source, to)?;
    b.mark_used(&converted);
    b.record(
        if to.scalar.is_float() { "fadd" } else { "add" },
        &subject.ty,
    )?;
    b.define(&subject.ty, format_args!("{subject} + {converted}"))
        .map(drop)
}

fn convert(b: &mut Builder, value: &Value, to: Number) -> Result<Value> {
    let from = value.number()?;
    record(b, instruction(from.scalar, to.scalar), from, to)?;
    let spelling = b.spell(&to.into());
    match to.lanes {
        // C++ has no conversion between half and bfloat16, since neither is the wider.
        None if [from, to]
            .iter()
            .all(|side| side.scalar.is_float() && side.scalar.bits() == 16) =>
        {
            b.define(&to.into(), format_args!("({spelling})(float){value}"))
        }
        Some(_) => b.define(
            &to.into(),
            format_args!("__builtin_convertvector({value}, {spelling})"),
        ),
        None => b.define(&to.into(), format_args!("({spelling}){value}")),
    }
}

fn instruction(from: Scalar, to: Scalar) -> &'static str {
    let widens = from.bits() < to.bits();
    match (from.is_float(), to.is_float()) {
        (true, true) if widens => "fpext",
        (true, true) => "fptrunc",
        (true, false) if to.is_signed() => "fptosi",
        (true, false) => "fptoui",
        (false, true) if from.is_signed() => "sitofp",
        (false, true) => "uitofp",
        (false, false) if !widens => "trunc",
        (false, false) if from.is_signed() => "sext",
        (false, false) => "zext",
    }
}

/// Shuffles two vectors into one of another length.
fn resize(b: &mut Builder, subject: &Value) -> Result<()> {
    let from = subject.number()?;
    let length = b.pick(&b.palette.lanes)?;
    let to = Number {
        lanes: Some(length),
        ..from
    }
    .into();
    b.record("shufflevector", &subject.ty)?;
    b.record("shufflevector", &to)?;
    let other = b.operand(&subject.ty, &[&subject.text])?;
    let mask = shuffle_mask(b, from.lane_count(), length)?;
    b.define(
        &to,
        format_args!("__builtin_shufflevector({subject}, {other}, {mask})"),
    )
    .map(drop)
}

/// Another type of the subject's size. Neither has padding, whose bits would be undefined.
fn pun(b: &mut Builder, subject: &Value) -> Result<Number> {
    let (from, language) = (subject.number()?, b.palette.language);
    require(from.scalar.is_dense(language) && from.lane_count().is_power_of_two())?;
    let to = partner(b, from, |scalar| {
        let lanes = from.scalar.bits() * from.lane_count() / scalar.bits();
        let fits = scalar.is_dense(language) && (1..=MAX_PUNNED_LANES).contains(&lanes);
        fits.then_some(Number {
            scalar,
            lanes: (lanes > 1).then_some(lanes),
        })
    })?;
    record(b, "bitcast", from, to)?;
    Ok(to)
}

fn bit_cast(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = pun(b, subject)?.into();
    let cast = (b.dialect().bit_cast)(&b.spell(&to), &subject.text);
    b.define(&to, cast).map(drop)
}

fn through_union(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = pun(b, subject)?.into();
    let (first, second, name) = (b.spell(&subject.ty), b.spell(&to), b.name("pun"));
    b.line(format_args!(
        "union {{ {first} from; {second} to; }} {name} = {{{subject}}};"
    ));
    b.define(&to, format_args!("{name}.to")).map(drop)
}

fn through_pointer(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = pun(b, subject)?.into();
    let (spelling, alias) = (b.spell(&to), b.name("alias"));
    b.line(format_args!(
        "typedef {spelling} __attribute__((may_alias, aligned(1))) {alias};"
    ));
    b.define(&to, format_args!("*({alias} *)&{subject}"))
        .map(drop)
}

fn through_memcpy(b: &mut Builder, subject: &Value) -> Result<()> {
    let to = pun(b, subject)?.into();
    let result = b.declare(&to)?;
    b.line(format_args!(
        "__builtin_memcpy(&{result}, &{subject}, sizeof {result});"
    ));
    Ok(())
}
