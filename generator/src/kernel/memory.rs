//! Moves values through local, private, constant and global memory.

use std::ops::RangeInclusive;

use arbitrary::Result;
use itertools::Itertools;

use super::builder::{Builder, require};
use super::dialect::GROUP_SIZE;
use super::operation::{Form, Operation, custom};
use super::types::{Number, Value};

const TABLE_LENGTH: RangeInclusive<usize> = 2..=5;

pub(super) const OPERATIONS: &[Operation] = &[
    custom("local barrier", Form::Value, exchange),
    custom("alloca", Form::Value, private_table),
    custom("global", Form::Either, constant_table),
    custom("volatile", Form::Either, volatile),
    custom("nontemporal", Form::Either, nontemporal),
];

/// Declares an array in local memory, and returns its name.
pub(super) fn local_array(b: &mut Builder, element: &str) -> String {
    let name = b.name("tile");
    b.draft
        .local_arrays
        .push((b.dialect().local_array)(element, &name));
    name
}

/// Hands the subject to another work-item of the group.
fn exchange(b: &mut Builder, subject: &Value) -> Result<()> {
    // Every work-item has to reach a barrier.
    require(b.draft.function.depth == 0)?;
    b.record("store addrspace(3)", &subject.ty)?;
    b.record("load addrspace(3)", &subject.ty)?;
    let element = b.spell(&subject.ty);
    let (tile, id) = (local_array(b, &element), b.dialect().local_id);
    let distance = b.u.int_in_range(1..=GROUP_SIZE - 1)?;
    b.line(format_args!("{tile}[{id}] = {subject};"));
    b.line(b.dialect().barrier);
    b.define(&subject.ty, format_args!("{tile}[{id} ^ {distance}]"))
        .map(drop)
}

/// Indexes an array at run time, which keeps it on the stack.
fn private_table(b: &mut Builder, subject: &Value) -> Result<()> {
    b.record("alloca", &subject.ty)?;
    let mut items = vec![subject.text.clone()];
    for _ in 1..b.u.int_in_range(TABLE_LENGTH)? {
        items.push(b.operand(&subject.ty, &[&subject.text])?.text);
    }
    let (element, table) = (b.spell(&subject.ty), b.name("table"));
    b.line(format_args!(
        "{element} {table}[] = {{{}}};",
        items.join(", ")
    ));
    let item = look_up(b, &table, items.len())?;
    b.define(&subject.ty, item).map(drop)
}

/// Scales the subject by an item of a table of constants.
fn constant_table(b: &mut Builder, subject: &Value) -> Result<()> {
    let number = subject.number()?;
    b.record("global with value", &subject.ty)?;
    b.record(
        if number.scalar.is_float() {
            "fmul"
        } else {
            "mul"
        },
        &subject.ty,
    )?;
    let items: Vec<_> = (0..b.u.int_in_range(TABLE_LENGTH)?)
        .map(|_| b.constant(number))
        .try_collect()?;
    let (qualifier, element, table) = (
        b.dialect().constant,
        b.spell(&subject.ty),
        b.global_name("table"),
    );
    b.draft.definitions.push(format!(
        "{qualifier}{element} {table}[] = {{{}}};",
        items.iter().format(", ")
    ));
    let item = look_up(b, &table, items.len())?;
    b.define(&subject.ty, format_args!("{subject} * {item}"))
        .map(drop)
}

fn look_up(b: &mut Builder, table: &str, length: usize) -> Result<String> {
    Ok(format!(
        "{table}[(unsigned){} % {length}]",
        b.variable(&Number::INT.into(), &[])?
    ))
}

fn volatile(b: &mut Builder, subject: &Value) -> Result<()> {
    b.record("volatile", &subject.ty)?;
    let element = format!("volatile {}", b.spell(&subject.ty));
    let buffer = b.buffer("port", &element);
    b.line(format_args!("{buffer}[i] = {subject};"));
    b.define(&subject.ty, format_args!("{buffer}[i]")).map(drop)
}

fn nontemporal(b: &mut Builder, subject: &Value) -> Result<()> {
    b.record("nontemporal", &subject.ty)?;
    let element = b.spell(&subject.ty);
    let buffer = b.buffer("stream", &element);
    b.define(
        &subject.ty,
        format_args!("__builtin_nontemporal_load(&{buffer}[i])"),
    )?;
    b.line(format_args!(
        "__builtin_nontemporal_store({subject}, &{buffer}[i]);"
    ));
    Ok(())
}
