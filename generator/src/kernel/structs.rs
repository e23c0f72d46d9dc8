//! Defines structs, builds them and takes them apart.

use std::ops::RangeInclusive;
use std::rc::Rc;

use arbitrary::Result;
use itertools::Itertools;

use super::builder::{Builder, Rate};
use super::operation::{Form, Operation, custom};
use super::types::{Field, Number, Struct, Ty, Value};

const FIELDS: RangeInclusive<usize> = 1..=3;
const ARRAY: Rate = (1, 4);
const ARRAY_LENGTH: RangeInclusive<u32> = 1..=5;
const PACKED: Rate = (1, 6);

pub(super) const OPERATIONS: &[Operation] = &[
    custom("insertvalue", Form::Value, insert),
    custom("extractvalue", Form::Value, extract),
];

/// A new struct of numbers and arrays of numbers.
pub(super) fn new_type(b: &mut Builder) -> Result<Ty> {
    let fields = (0..b.u.int_in_range(FIELDS)?).map(|_| {
        let length = b
            .chance(ARRAY)?
            .then(|| b.u.int_in_range(ARRAY_LENGTH))
            .transpose()?;
        Ok(Field {
            ty: b.new_number(|_| true)?.into(),
            length,
        })
    });
    let fields = fields.collect::<Result<_>>()?;
    define(b, fields)
}

fn define(b: &mut Builder, fields: Vec<Field>) -> Result<Ty> {
    let members = fields.iter().enumerate().map(|(at, field)| {
        let bounds = field
            .length
            .map(|length| format!("[{length}]"))
            .unwrap_or_default();
        format!("{} m{at}{bounds};", b.spell(&field.ty))
    });
    let members = members.collect_vec().join(" ");
    let packing = if b.chance(PACKED)? {
        "__attribute__((packed)) "
    } else {
        ""
    };
    let name = b.global_name("record");
    b.draft.definitions.push(format!(
        "typedef struct {packing}{name} {{ {members} }} {name};"
    ));
    Ok(Ty::Struct(Rc::new(Struct { name, fields })))
}

/// A variable of a new struct that holds `values`.
pub(super) fn bundle(b: &mut Builder, values: &[Value]) -> Result<Value> {
    let ty = define(
        b,
        values
            .iter()
            .map(|value| Field {
                ty: value.ty.clone(),
                length: None,
            })
            .collect(),
    )?;
    b.record("insertvalue", &ty)?;
    b.define(&ty, format_args!("{{{}}}", values.iter().format(", ")))
}

/// The type of some member, and the text that selects it.
fn member(b: &mut Builder, definition: &Struct) -> Result<(Ty, String)> {
    let (at, field) = b.pick(&definition.fields.iter().enumerate().collect_vec())?;
    let index = match field.length {
        Some(length) => format!(
            "[(unsigned){} % {length}]",
            b.operand(&Number::INT.into(), &[])?
        ),
        None => String::new(),
    };
    Ok((field.ty.clone(), format!(".m{at}{index}")))
}

/// Changes a member of a struct, or puts a number into a new one.
fn insert(b: &mut Builder, subject: &Value) -> Result<()> {
    let Ty::Struct(definition) = &subject.ty else {
        let ty = b.new_number(|_| true)?.into();
        let other = b.operand(&ty, &[&subject.text])?;
        return bundle(b, &[other, subject.clone()]).map(drop);
    };
    b.record("insertvalue", &subject.ty)?;
    let (ty, selector) = member(b, definition)?;
    let value = b.operand(&ty, &[])?;
    let copy = b.define(&subject.ty, subject)?;
    b.line(format_args!("{copy}{selector} = {value};"));
    Ok(())
}

/// Reads a member of a struct. A number has none, so it goes into one.
fn extract(b: &mut Builder, subject: &Value) -> Result<()> {
    let Ty::Struct(definition) = &subject.ty else {
        return insert(b, subject);
    };
    b.record("extractvalue", &subject.ty)?;
    let (ty, selector) = member(b, definition)?;
    b.define(&ty, format_args!("{subject}{selector}")).map(drop)
}
