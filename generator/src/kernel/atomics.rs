//! Atomic operations on global and local memory.

use arbitrary::Result;
use warpsmith_ir::{Construct, Language, Type};

use super::builder::{Builder, Rate, require};
use super::memory::local_array;
use super::operation::Domain::{Floats, Ints, Signed, Unsigned};
use super::operation::{Form, Operation, atomic, custom};
use super::types::{Number, Value};

/// Few GPUs have wider atomics, and asking the others for one is misuse.
const WIDEST: u32 = 64;
const LOCAL: Rate = (1, 3);
const SCOPED: Rate = (1, 3);
/// The first clang with the `__scoped_atomic` builtins.
const SCOPES_SINCE: u32 = 18;
const SCOPES: &[&str] = &["SYSTEM", "DEVICE", "WRKGRP", "WVFRNT", "SINGLE"];

/// The memory orders for an update, and for the load and the store that correspond to each.
const ORDERS: &[[&str; 3]] = &[
    ["RELAXED", "RELAXED", "RELAXED"],
    ["ACQ_REL", "ACQUIRE", "RELEASE"],
    ["SEQ_CST", "SEQ_CST", "SEQ_CST"],
];

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Operation] = &[
    atomic("atomicrmw add",  Ints,     14, "fetch_add"),
    atomic("atomicrmw sub",  Ints,     14, "fetch_sub"),
    atomic("atomicrmw and",  Ints,     14, "fetch_and"),
    atomic("atomicrmw or",   Ints,     14, "fetch_or"),
    atomic("atomicrmw xor",  Ints,     14, "fetch_xor"),
    atomic("atomicrmw nand", Ints,     14, "fetch_nand"),
    atomic("atomicrmw max",  Signed,   14, "fetch_max"),
    atomic("atomicrmw umin", Unsigned, 14, "fetch_min"),
    atomic("atomicrmw xchg", Ints,     14, "exchange_n"),
    atomic("atomicrmw fadd", Floats,   14, "fetch_add"),
    atomic("atomicrmw fsub", Floats,   14, "fetch_sub"),
    atomic("atomicrmw fmax", Floats,   19, "fetch_max"),
    atomic("atomicrmw fmin", Floats,   19, "fetch_min"),
    custom("cmpxchg", Form::Single, compare_exchange),
    custom("load store atomic", Form::Single, load_and_store),
    custom("fence", Form::Single, publish),
];

/// Updates a cell with the subject, and yields what the cell held before.
pub(super) fn fetch(b: &mut Builder, name: &str, builtin: &str, subject: &Value) -> Result<()> {
    let cell = cell(b, &[name], subject)?;
    let [order, ..] = b.pick(ORDERS)?;
    let scalar = subject.number()?.scalar;
    let has_atomic_ref = b.palette.language == Language::Sycl
        && scalar.is_standard()
        && scalar.bits() >= 32
        && !matches!(builtin, "fetch_nand" | "exchange_n");
    let update = if has_atomic_ref {
        let (element, order) = (b.spell(&subject.ty), order.to_lowercase());
        let class = format!(
            "sycl::atomic_ref<{element}, sycl::memory_order::{order}, sycl::memory_scope::system>"
        );
        format!("{class}({cell}).{builtin}({subject})")
    } else {
        call(b, builtin, &format!("&{cell}, {subject}, __ATOMIC_{order}"))?
    };
    b.define(&subject.ty, update).map(drop)
}

fn compare_exchange(b: &mut Builder, subject: &Value) -> Result<()> {
    let cell = generic_pointer(b, &["cmpxchg"], subject)?;
    let [success, failure, _] = b.pick(ORDERS)?;
    let desired = b.variable(&subject.ty, &[&subject.text])?;
    let expected = b.define(&subject.ty, subject)?;
    let is_weak = b.pick(&[false, true])?;
    let arguments = format!(
        "{cell}, &{expected}, &{desired}, {is_weak}, __ATOMIC_{success}, __ATOMIC_{failure}"
    );
    let exchange = call(b, "compare_exchange", &arguments)?;
    b.define(&Number::INT.into(), exchange).map(drop)
}

fn load_and_store(b: &mut Builder, subject: &Value) -> Result<()> {
    let cell = generic_pointer(b, &["load atomic", "store atomic"], subject)?;
    let [_, load_order, store_order] = b.pick(ORDERS)?;
    let old = b.declare(&subject.ty)?;
    let load = call(b, "load", &format!("{cell}, &{old}, __ATOMIC_{load_order}"))?;
    let store = call(
        b,
        "store",
        &format!("{cell}, &{subject}, __ATOMIC_{store_order}"),
    )?;
    b.line(format_args!("{load};"));
    b.line(format_args!("{store};"));
    Ok(())
}

/// Stores the subject, and makes it visible with a fence.
fn publish(b: &mut Builder, subject: &Value) -> Result<()> {
    b.record("store", &subject.ty)?;
    b.record_construct(Construct::new("fence", &Type::Void))?;
    let element = b.spell(&subject.ty);
    let (buffer, order) = (
        b.buffer("out", &element),
        b.pick(&["RELEASE", "ACQ_REL", "SEQ_CST"])?,
    );
    b.line(format_args!("{buffer}[i] = {subject};"));
    b.line(format_args!("__atomic_thread_fence(__ATOMIC_{order});"));
    Ok(())
}

/// A place in memory of the subject's type, for `operations` to work on.
fn cell(b: &mut Builder, operations: &[&str], subject: &Value) -> Result<String> {
    let scalar = subject.number()?.scalar;
    require(scalar.is_dense(b.palette.language) && scalar.bits() <= WIDEST)?;
    // Local memory starts undefined, and the barrier that follows filling it cannot be inside a block.
    let is_local = b.draft.function.depth == 0 && b.chance(LOCAL)?;
    for operation in operations {
        b.record(
            &format!("{operation}{}", if is_local { " addrspace(3)" } else { "" }),
            &subject.ty,
        )?;
    }
    let element = b.spell(&subject.ty);
    if !is_local {
        return Ok(format!("{}[i]", b.buffer("cells", &element)));
    }
    b.record("store addrspace(3)", &subject.ty)?;
    let (tile, id) = (local_array(b, &element), b.dialect().local_id);
    b.line(format_args!("{tile}[{id}] = {subject};"));
    b.line(b.dialect().barrier);
    Ok(format!("{tile}[{id} ^ 1]"))
}

/// The address of a new cell, for builtins that want it in one address space with a private variable.
fn generic_pointer(b: &mut Builder, operations: &[&str], subject: &Value) -> Result<String> {
    let cell = cell(b, operations, subject)?;
    Ok(match b.palette.language {
        Language::OpenCl => format!("({} *)&{cell}", b.spell(&subject.ty)),
        _ => format!("&{cell}"),
    })
}

/// A call to an atomic builtin, with or without a scope.
fn call(b: &mut Builder, builtin: &str, arguments: &str) -> Result<String> {
    Ok(if b.palette.clang >= SCOPES_SINCE && b.chance(SCOPED)? {
        format!(
            "__scoped_atomic_{builtin}({arguments}, __MEMORY_SCOPE_{})",
            b.pick(SCOPES)?
        )
    } else {
        format!("__atomic_{builtin}({arguments})")
    })
}
