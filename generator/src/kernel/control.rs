//! Branches and loops. Each carries one variable across its blocks.

use std::ops::RangeInclusive;

use arbitrary::Result;

use super::builder::{Builder, Rate, require};
use super::expression::COMPARISONS;
use super::operation::{Form, Operation, custom};
use super::types::{Number, Value};

const MAX_DEPTH: usize = 2;
const BLOCK_OPERATIONS: RangeInclusive<usize> = 1..=2;
const ELSE: Rate = (1, 2);
const EARLY_EXIT: Rate = (1, 3);
const CASES: RangeInclusive<u32> = 2..=3;

pub(super) const OPERATIONS: &[Operation] = &[
    custom("br", Form::Value, branch),
    custom("loop", Form::Value, repeat),
    custom("switch", Form::Value, switch),
];

fn branch(b: &mut Builder, subject: &Value) -> Result<()> {
    let condition = condition(b)?;
    let carried = carry(b, subject)?;
    b.line(format_args!("if ({condition}) {{"));
    block(b, &carried, |_| Ok(()))?;
    if b.chance(ELSE)? {
        b.line("} else {");
        block(b, &carried, |_| Ok(()))?;
    }
    b.line("}");
    Ok(())
}

fn repeat(b: &mut Builder, subject: &Value) -> Result<()> {
    let count = b.operand(&Number::INT.into(), &[&subject.text])?;
    let (carried, counter) = (carry(b, subject)?, b.name("j"));
    b.record("loop", &subject.ty)?;
    b.line(format_args!(
        "for (int {counter} = 0; {counter} < {count}; ++{counter}) {{"
    ));
    block(b, &carried, |b| {
        if b.chance(EARLY_EXIT)? {
            let condition = condition(b)?;
            b.line(format_args!("if ({condition}) break;"));
        }
        Ok(())
    })?;
    b.line("}");
    Ok(())
}

fn switch(b: &mut Builder, subject: &Value) -> Result<()> {
    let selector = b.new_number(|number| number.lanes.is_none() && !number.scalar.is_float());
    let ty = selector.unwrap_or(Number::INT).into();
    let selector = b.variable(&ty, &[&subject.text])?;
    b.record("switch", &ty)?;
    let carried = carry(b, subject)?;
    b.line(format_args!("switch ({selector}) {{"));
    for case in 0..b.u.int_in_range(CASES)? {
        b.line(format_args!("case {case}: {{"));
        block(b, &carried, |b| {
            b.line("break;");
            Ok(())
        })?;
        b.line("}");
    }
    b.line("}");
    Ok(())
}

fn condition(b: &mut Builder) -> Result<String> {
    let number = b.new_number(|number| number.lanes.is_none())?;
    let ty = number.into();
    b.record(
        if number.scalar.is_float() {
            "fcmp"
        } else {
            "icmp"
        },
        &ty,
    )?;
    let left = b.variable(&ty, &[])?;
    let right = b.operand(&ty, &[&left.text])?;
    Ok(format!("{left} {} {right}", b.pick(COMPARISONS)?))
}

/// A copy of the subject for blocks to assign to.
fn carry(b: &mut Builder, subject: &Value) -> Result<Value> {
    require(b.draft.function.depth < MAX_DEPTH)?;
    b.record("phi", &subject.ty)?;
    b.define(&subject.ty, subject)
}

/// The inside of a block: it computes from `carried`, assigns to it, and ends with what `exit` writes.
fn block(b: &mut Builder, carried: &Value, exit: fn(&mut Builder) -> Result<()>) -> Result<()> {
    let outer = b.draft.function.variables.clone();
    b.draft.function.depth += 1;
    let count = b.u.int_in_range(BLOCK_OPERATIONS)?;
    b.operations(count);
    let older: Vec<_> = outer.iter().map(|variable| &*variable.value.text).collect();
    let next = b.variable(&carried.ty, &older)?;
    b.line(format_args!("{carried} = {next};"));
    b.store_unused(outer.len())?;
    exit(b)?;
    b.draft.function.depth -= 1;
    // The block may not run, so its uses do not keep an outer variable alive.
    b.draft.function.variables = outer;
    Ok(())
}
