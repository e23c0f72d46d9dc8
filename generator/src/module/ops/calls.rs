//! Calls, and the ways to pass arguments and results.

use std::sync::Arc;

use warpsmith_ir::{
    Block, Call, Construct, Function, Inst, Name, Op, Operand, Param, Target, Type, Value,
};

use super::super::builder::Builder;
use super::super::types::Domain::{Any, Of};
use super::super::types::Elements::All;
use super::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row(14, Any, pass_through, "argument"),
    row(14, Any, pass_through, "argument.kernel"),
    row(14, Any, helper, "call"),
];
pub(super) const EXTERNAL: &[Row] = &[
    row(14, Any, external, "call.external call.result call.indirect"),
    row(14, Any, in_memory, "call.byval call.sret"),
    row(14, Any, take_in_memory, "byval"),
    row(14, Any, variadic, "call.varargs"),
    row(19, Of(All), read_varargs, "varargs"),
];

const EXTRA_ARGUMENTS: std::ops::RangeInclusive<u32> = 0..=3;

fn pass_through(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    if name == "argument.kernel" && b.plain {
        b.make_kernel();
    }
    let value = b.param(ty)?;
    b.scope.push(value.clone());
    b.unused.push(value);
    Some(())
}

fn arguments(b: &mut Builder<'_, '_>, first: &Type) -> Vec<Operand> {
    let extra = if b.plain {
        0
    } else {
        b.dice.size(&EXTRA_ARGUMENTS)
    };
    let types: Vec<_> = std::iter::once(first.clone())
        .chain((0..extra).map(|_| b.any_type(0)))
        .collect();
    types.iter().map(|ty| b.value(ty)).collect()
}

/// Defines a function of the module's own that does `insts`.
fn define(b: &mut Builder<'_, '_>, mut function: Function, insts: Vec<Inst>) -> Option<Value> {
    insts
        .iter()
        .map(Inst::construct)
        .chain(
            function
                .params
                .iter()
                .map(|param| function.param_construct(param)),
        )
        .try_for_each(|construct| b.allow(&construct))?;
    function.flags.extend(if b.config.memory.is_shader() {
        Some("internal".into())
    } else {
        b.decoration(&["internal", "weak"])
    });
    function.attributes.push("noinline".into());
    function.blocks.push(Block {
        label: Name::default(),
        insts,
    });
    Some(Value::Global(
        b.module.functions.push_mut(Arc::new(function)).name.clone(),
    ))
}

fn helper(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let arguments = arguments(b, ty);
    let params: Vec<_> = arguments
        .iter()
        .map(|argument| Param::new(argument.ty.clone(), b.local_name("p")))
        .collect();
    let body = vec![Inst::ret(params.first().map(Param::operand))];
    let function = Function {
        params,
        ..Function::new(b.global_name("h"), ty.clone())
    };
    let callee = define(b, function, body)?;
    b.emit(Inst::call(ty.clone(), callee, arguments)).map(drop)
}

fn external(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let (result, arguments) = match name {
        "call.result" => (ty.clone(), Vec::new()),
        _ => (
            if b.dice.chance(50) {
                ty.clone()
            } else {
                Type::Void
            },
            arguments(b, ty),
        ),
    };
    let callee = if name == "call.indirect" {
        b.param(&Type::Ptr(0))?.value
    } else {
        Value::Global(b.global_name("x"))
    };
    let mut inst = Inst::call(result, callee, arguments);
    inst.op = Op::Call(Box::new(Call {
        tail: b.decoration(&["tail"]),
        ..Call::default()
    }));
    b.emit(inst).map(drop)
}

fn in_memory(b: &mut Builder<'_, '_>, name: &'static str, ty: &Type) -> Option<()> {
    let attribute = name.strip_prefix("call.")?;
    b.allow(&Construct::new(attribute, ty))?;
    let mut slot = b.alloca(ty, None)?;
    b.store(ty, slot.clone())?;
    slot.attributes.push(format!("{attribute}({ty})").into());
    let attributes = slot.attributes.clone();
    let call = Inst::call(Type::Void, Value::Global(b.global_name("x")), [slot]);
    let mut declaration = Function::declaration_for(&call)?;
    declaration.params.first_mut()?.attributes = attributes;
    b.emit(call)?;
    b.module.functions.push(Arc::new(declaration));
    Some(())
}

/// Takes a parameter by value in memory, as C++ front ends pass structs.
fn take_in_memory(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    const AMDGCN_CONSTANT: u32 = 4;
    if b.plain && b.dice.chance(50) {
        b.make_kernel();
    }
    let (attribute, space) = match b.config.target {
        Target::Amdgcn if b.function.is_kernel() => ("byref", AMDGCN_CONSTANT),
        target => ("byval", target.stack_space()),
    };
    b.allow(&Construct::new(attribute, ty))?;
    let mut param = Param::new(Type::Ptr(space), b.local_name("a"));
    param.attributes.push(format!("{attribute}({ty})").into());
    let pointer = b.function.params.push_mut(param).operand();
    if attribute == "byval" && b.dice.chance(25) {
        b.store(ty, pointer.clone())?;
    }
    b.load(ty, pointer).map(drop)
}

fn call_variadic(b: &mut Builder<'_, '_>, result: Type, callee: Value, ty: &Type) -> Option<()> {
    let mut inst = Inst::call(
        result,
        callee,
        std::iter::once(Operand::int(32, 1)).chain(arguments(b, ty)),
    );
    inst.op = Op::Call(Box::new(Call {
        signature: Some("(i32, ...)".into()),
        ..Call::default()
    }));
    b.emit(inst).map(drop)
}

fn variadic_function(b: &mut Builder<'_, '_>, result: Type) -> Function {
    Function {
        params: vec![Param::new(Type::I32, "n".into())],
        variadic: true,
        ..Function::new(b.global_name("h"), result)
    }
}

fn variadic(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let function = variadic_function(b, Type::Void);
    call_variadic(b, Type::Void, Value::Global(function.name.clone()), ty)?;
    b.module.functions.push(Arc::new(function));
    Some(())
}

fn read_varargs(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let space = b.config.target.stack_space();
    let named = |name: &str, inst: Inst| Inst {
        name: Some(name.into()),
        ..inst
    };
    let mut list = named(
        "list",
        Inst::new(Op::Alloca(Type::Ptr(0)), Type::Ptr(space), []),
    );
    list.options
        .extend((space != 0).then(|| format!("addrspace({space})").into()));
    let [start, end] = ["start", "end"].map(|end| {
        Inst::call(
            Type::Void,
            Value::Global(format!("llvm.va_{end}.p{space}").into()),
            list.result(),
        )
    });
    let next = named("next", Inst::new(Op::VaArg, ty.clone(), list.result()));
    let ret = Inst::ret(next.result());
    let function = variadic_function(b, ty.clone());
    let callee = define(b, function, vec![list, start, next, end, ret])?;
    call_variadic(b, ty.clone(), callee, ty)
}
