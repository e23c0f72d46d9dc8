//! Aliases, constructors, and other ways to name a function or a variable.

use warpsmith_ir::{
    Construct, Entity, Function, Global, Inst, Operand, Param, Target, Type, Value,
};

use super::super::builder::Builder;
use super::super::config::Config;
use super::super::operation::Domain::{Any, Fixed};
use super::calls::{define, identity};
use super::globals::variable;
use super::row::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row(14, Fixed, used, "used"),
    row(14, Fixed, function_table, "global.function"),
];
pub(super) const ALIASES: &[Row] = &[
    row(14, Any, of_function, "alias"),
    row(14, Fixed, of_kernel, "alias.kernel"),
];
pub(super) const VARIABLE_ALIASES: &[Row] = &[row(14, Any, of_variable, "alias.variable")];
pub(super) const CONSTRUCTORS: &[Row] = &[row(14, Fixed, constructor, "constructor destructor")];

/// PTX has had aliases since 6.3, which is sure to be there only from sm_75 on.
pub(super) fn has_aliases(config: &Config) -> bool {
    match config.target {
        Target::Nvptx => config.version >= 17 && config.generation >= 75,
        _ => !config.memory.is_shader(),
    }
}

/// PTX has aliases only of functions.
pub(super) fn has_variable_aliases(config: &Config) -> bool {
    config.target == Target::Amdgcn
}

/// A list of constructors holds addresses of functions, which SPIR-V does not have.
pub(super) fn has_constructors(config: &Config) -> bool {
    match config.target {
        Target::Amdgcn => !config.is_graphics,
        Target::Nvptx => config.version >= 21,
        Target::Spirv => false,
    }
}

/// Defines an alias of `aliasee`, whose value has the type `content`.
fn alias(b: &mut Builder<'_, '_>, content: &str, aliasee: &Operand) -> Option<Value> {
    let name = b.global_name("a");
    let entity = Entity {
        text: format!("@{name} = alias {content}, {aliasee}").into(),
        defines: Some(('@', name.clone())),
    };
    b.allow(&b.module.alias_construct(&entity)?)?;
    b.module.entities.push(entity);
    Some(Value::Global(name))
}

/// The address of a new function that stores to a variable, as a constructor does.
fn procedure(b: &mut Builder<'_, '_>, convention: Option<&str>) -> Option<Operand> {
    let address = b.variable(b.config.memory.global, &Type::I32, Value::zero(&Type::I32))?;
    let mut function = Function::new(b.global_name("h"), Type::Void);
    function.flags.extend(convention.map(Into::into));
    let body = vec![Inst::store(Operand::int(32, 1), address), Inst::ret(None)];
    Some(Operand::new(Type::Ptr(0), define(b, function, body)?))
}

fn of_function(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    b.allow(&Construct::new("alias of function", &Type::Void))?;
    let convention = b.callee_convention();
    let (mut function, body) = identity(b, vec![Param::new(ty.clone(), "p".into())]);
    function.flags.extend(convention.clone());
    let aliasee = Operand::new(Type::Ptr(0), define(b, function, body)?);
    let callee = alias(b, &format!("{ty} ({ty})"), &aliasee)?;
    let mut call = Inst::call(ty.clone(), callee, [b.value(ty)]);
    call.flags.extend(convention);
    b.emit(call).map(drop)
}

fn of_kernel(b: &mut Builder<'_, '_>, _: &'static str, _: &Type) -> Option<()> {
    b.allow(&Construct::new("alias of kernel", &Type::Void))?;
    let kernel = procedure(b, Some(b.config.target.kernel_convention()))?;
    alias(b, "void ()", &kernel).map(drop)
}

fn of_variable(b: &mut Builder<'_, '_>, _: &'static str, ty: &Type) -> Option<()> {
    let global = Global {
        flags: Vec::new(),
        ..variable(b, ty)?
    };
    let aliasee = b.define(global)?;
    let address = alias(b, &ty.to_string(), &aliasee)?;
    b.load(ty, Operand::new(aliasee.ty, address)).map(drop)
}

/// Adds an entry to one of the arrays that LLVM gives a meaning.
fn append(b: &mut Builder<'_, '_>, array: &str, entry: Operand) -> Option<()> {
    let is_used_list = array.ends_with("used");
    let global = Global {
        name: array.into(),
        flags: vec!["appending".into()],
        space: 0,
        constant: false,
        ty: Type::Array(1, entry.ty.clone().into()),
        value: Some(Value::Members(vec![entry])),
        options: Vec::from_iter(is_used_list.then(|| "section \"llvm.metadata\"".into())),
    };
    b.allow(&global.construct())?;
    if b.module.append_to_array(&global).is_none() {
        b.module.globals.push(global);
    }
    Some(())
}

fn constructor(b: &mut Builder<'_, '_>, name: &'static str, _: &Type) -> Option<()> {
    b.allow(&Construct::new(name, &Type::Void))?;
    let priority = Operand::int(32, b.dice.one_of(&[65535, 101, 1]));
    let members = vec![priority, procedure(b, None)?, Operand::zero(Type::Ptr(0))];
    let ty = Type::structure(members.iter().map(|member| member.ty.clone()));
    let array = match name {
        "constructor" => "llvm.global_ctors",
        _ => "llvm.global_dtors",
    };
    append(b, array, Operand::new(ty, Value::Members(members)))
}

fn used(b: &mut Builder<'_, '_>, _: &'static str, _: &Type) -> Option<()> {
    b.allow(&Construct::new("used list", &Type::Void))?;
    let entry = if b.dice.chance(50) {
        let content = b.any_type(1);
        let address = variable(b, &content).and_then(|global| b.define(global))?;
        let cast = Value::literal(format!("addrspacecast ({address} to ptr)"));
        Operand::new(Type::Ptr(0), cast)
    } else {
        procedure(b, None)?
    };
    let array = b.dice.one_of(&["llvm.used", "llvm.compiler.used"]);
    append(b, array, entry)
}

/// A table of functions, as for a class with virtual ones.
fn function_table(b: &mut Builder<'_, '_>, _: &'static str, _: &Type) -> Option<()> {
    let entries = vec![Operand::zero(Type::Ptr(0)), procedure(b, None)?];
    let ty = Type::Array(2, Type::Ptr(0).into());
    b.variable(b.config.memory.global, &ty, Value::Members(entries))
        .map(drop)
}
