//! Helper functions and calls to them.

use std::mem;
use std::ops::RangeInclusive;

use arbitrary::Result;
use itertools::Itertools;

use super::builder::{Builder, Function, Rate};
use super::operation::{Form, Operation, custom};
use super::print::indented;
use super::structs;
use super::types::Value;

const HELPER_OPERATIONS: RangeInclusive<usize> = 0..=2;
/// Only a call that survives inlining tests the calling convention.
const NOINLINE: Rate = (4, 5);

pub(super) const OPERATIONS: &[Operation] = &[custom("call", Form::Value, call)];

fn call(b: &mut Builder, subject: &Value) -> Result<()> {
    let caller = mem::replace(
        &mut b.draft.function,
        Function {
            params: Some(vec![]),
            ..Function::default()
        },
    );
    let first = Value::new(b.name("p"), &subject.ty);
    let result = body(b, &first)?;
    let helper = mem::replace(&mut b.draft.function, caller);
    let others = helper.params.unwrap_or_default();

    let mut params = Vec::new();
    for param in [&first].into_iter().chain(&others) {
        b.record("call", &param.ty)?;
        params.push(format!("{} {param}", b.spell(&param.ty)));
    }
    b.record("call", &result.ty)?;
    // A function that is visible outside keeps its signature, whatever the optimiser learns of its callers.
    let linkage = if b.chance(NOINLINE)? {
        "__attribute__((noinline))"
    } else {
        "static inline"
    };
    let (returns, name) = (b.spell(&result.ty), b.global_name("helper"));
    let (qualifier, params, lines) = (
        b.dialect().helper,
        params.join(", "),
        indented(1, &helper.lines),
    );
    b.draft.definitions.push(format!(
        "{qualifier}{linkage} {returns} {name}({params}) {{\n{lines}}}"
    ));

    let mut arguments = vec![subject.text.clone()];
    for param in &others {
        let argument = b.operand(
            &param.ty,
            &arguments.iter().map(String::as_str).collect_vec(),
        )?;
        arguments.push(argument.text);
    }
    b.define(&result.ty, format_args!("{name}({})", arguments.join(", ")))
        .map(drop)
}

/// Writes a helper's statements. What it returns holds every result that it does not use itself.
fn body(b: &mut Builder, first: &Value) -> Result<Value> {
    b.record("argument", &first.ty)?;
    b.enter(first.clone(), false);
    let count = b.u.int_in_range(HELPER_OPERATIONS)?;
    b.operations(count);
    let result = match &*b.close_scope(0) {
        [only] => only.clone(),
        several => structs::bundle(b, several)?,
    };
    b.record("ret", &result.ty)?;
    b.line(format_args!("return {result};"));
    Ok(result)
}
