//! Describes a program as a set of constructs: operations on classes of types.
//!
//! Constructs are the vocabulary for causes. A reproducer's constructs name its bug, tell a campaign what
//! to avoid, and tell triage what to take out of a file to see the next bug.

mod lesser;
mod spelling;

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};

use crate::{
    Entity, Fact, Function, Global, Inst, Module, Op, Operand, Operation, Param, Type, Value,
};

/// How a type is built from its elements, in the classes that back ends tend to treat alike.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Shape {
    /// One element.
    Scalar,
    /// 2, 4, 8 or 16 lanes.
    Vector,
    /// Three lanes.
    Vector3,
    /// A struct or an array.
    Aggregate,
    /// One lane.
    Vector1,
    /// Any other number of lanes below 16.
    OddVector,
    /// More than 16 lanes.
    LongVector,
}

impl Shape {
    /// The shape of a type.
    fn of(ty: &Type) -> Self {
        match ty.lanes() {
            None if ty.is_aggregate() => Self::Aggregate,
            None => Self::Scalar,
            Some(1) => Self::Vector1,
            Some(3) => Self::Vector3,
            Some(2 | 4 | 8 | 16) => Self::Vector,
            Some(..16) => Self::OddVector,
            Some(_) => Self::LongVector,
        }
    }
}

/// Element classes from the most common to the rarest.
#[rustfmt::skip]
const ELEMENTS: &[&str] = &[
    "", "i32", "float", "ptr", "i64", "double", "i16", "i8", "i1", "half", "bfloat", "empty", "fat-ptr", "i128",
    "odd-int", "wide-int", "fp128",
];
/// From here on, [`ELEMENTS`] are rare in GPU code.
const FIRST_EXOTIC: usize = 11;

const INITIALISER: &str = "global with value";

fn rarity(element: &str) -> usize {
    ELEMENTS
        .iter()
        .position(|known| *known == element)
        .unwrap_or(0)
}

/// The class of the rarest element in a type.
fn element(ty: &Type) -> &'static str {
    match ty {
        Type::Int(1) => "i1",
        Type::Int(8) => "i8",
        Type::Int(16) => "i16",
        Type::Int(32) => "i32",
        Type::Int(64) => "i64",
        Type::Int(128) => "i128",
        Type::Int(..64) => "odd-int",
        Type::Int(_) => "wide-int",
        Type::Float(format) => format.into(),
        Type::Ptr(7..=9) => "fat-ptr",
        Type::Ptr(_) | Type::TypedPtr(..) => "ptr",
        Type::Array(0, _) => "empty",
        Type::Vector(_, inner) | Type::Array(_, inner) => element(inner),
        Type::Struct { fields, .. } => fields
            .iter()
            .map(element)
            .max_by_key(|e| rarity(e))
            .unwrap_or("empty"),
        Type::Void | Type::Named(_) | Type::Other(_) => "",
    }
}

/// One operation on one class of types, such as `llvm.modf` on vectors of `half`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Construct {
    /// An opcode with what qualifies it (`load atomic`), an intrinsic, `argument` or `global`.
    pub operation: SmolStr,
    /// A scalar type or a class of them (`odd-int`). A conversion has two: `half to fp128`.
    pub element: SmolStr,
    /// How the elements are put together.
    pub shape: Shape,
}

impl Construct {
    /// `operation` on the class of `ty`.
    pub fn new(operation: impl Into<SmolStr>, ty: &Type) -> Self {
        Self {
            operation: operation.into(),
            element: SmolStr::new_static(element(ty)),
            shape: Shape::of(ty),
        }
    }

    /// Whether a program with `other` is likely to fail if one with this does: a back end takes what it
    /// cannot handle apart into scalars.
    pub fn covers(&self, other: &Self) -> bool {
        self.operation == other.operation
            && self.element == other.element
            && (self.shape == Shape::Scalar || self.shape == other.shape)
    }

    /// Whether this only carries a value around.
    pub fn is_plumbing(&self) -> bool {
        Operation(&self.operation).plumbing_rank().is_some()
    }

    /// Whether `fact` holds for its operation.
    pub fn is(&self, fact: Fact) -> bool {
        Operation(&self.operation).is(fact)
    }

    /// Whether this is a global's initialiser that holds no address.
    pub fn is_initialiser(&self) -> bool {
        self.operation == INITIALISER
    }

    /// The rarest of its element classes.
    pub fn rarest_element(&self) -> &str {
        self.element
            .split(" to ")
            .max_by_key(|element| rarity(element))
            .unwrap_or_default()
    }

    /// Its element class or its shape, if that is rare in GPU code.
    pub fn exotic(&self) -> Option<String> {
        let element = self.rarest_element();
        (rarity(element) >= FIRST_EXOTIC)
            .then(|| element.to_owned())
            .or_else(|| (self.shape >= Shape::Vector1).then(|| self.shape.to_string()))
    }

    /// Its type as people would say it: `half`, `vector of half`.
    pub fn type_name(&self) -> String {
        match self.shape {
            Shape::Scalar => self.element.to_string(),
            Shape::Aggregate if self.element.is_empty() => self.shape.to_string(),
            shape => format!("{shape} of {}", self.element),
        }
    }

    /// The construct of a reproducer that most likely is its cause.
    pub fn principal(constructs: &[Self]) -> Option<&Self> {
        constructs.iter().max_by_key(|construct| {
            let plumbing = Operation(&construct.operation).plumbing_rank();
            let is_intrinsic = construct.operation.starts_with("llvm.");
            let rarity = rarity(construct.rarest_element());
            (
                plumbing.is_none(),
                construct.exotic().is_some(),
                is_intrinsic,
                construct.shape,
                rarity,
                plumbing,
            )
        })
    }
}

impl fmt::Display for Construct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.type_name() {
            name if name.is_empty() => f.write_str(&self.operation),
            name => write!(f, "{} on {name}", self.operation),
        }
    }
}

impl Inst {
    /// What the instruction does, and to which class of types.
    pub fn construct(&self) -> Construct {
        let operand = |at: usize| {
            self.operands
                .get(at)
                .map_or(&Type::Void, |operand| &operand.ty)
        };
        let keyword = self.keyword();
        // Generic and global memory behave alike; the other address spaces each have their own gaps.
        let access = |name: SmolStr, pointer: usize| match operand(pointer).address_space() {
            Some(space @ 2..) => format_smolstr!("{name} addrspace({space})"),
            _ => name,
        };
        let (operation, ty) = match &self.op {
            Op::Cast(_) if keyword == "addrspacecast" => (access(keyword.into(), 0), &self.ty),
            Op::Cast(_) => return self.conversion(keyword, operand(0)),
            Op::Call(_) => return self.call_construct(),
            Op::Load(None) => (access(keyword.into(), 0), &self.ty),
            Op::Store(None) => (access(keyword.into(), 1), operand(0)),
            Op::Load(Some(_)) => (access("load atomic".into(), 0), &self.ty),
            Op::Store(Some(_)) => (access("store atomic".into(), 1), operand(0)),
            Op::AtomicRmw(name, _) => (access(format_smolstr!("atomicrmw {name}"), 0), &self.ty),
            Op::CmpXchg(_) => (access(keyword.into(), 0), operand(1)),
            Op::Alloca(content)
                if self
                    .operands
                    .iter()
                    .any(|count| count.value.local().is_some()) =>
            {
                ("alloca dynamic".into(), content)
            }
            Op::Alloca(content) => (keyword.into(), content),
            Op::Plain(_) if keyword.ends_with("element") => {
                let is_dynamic = self
                    .operands
                    .last()
                    .is_some_and(|index| index.value.local().is_some());
                (
                    format_smolstr!("{keyword}{}", if is_dynamic { " dynamic" } else { "" }),
                    operand(0),
                )
            }
            Op::Plain(_) if keyword == "shufflevector" => (
                keyword.into(),
                std::cmp::max_by_key(&self.ty, operand(0), |ty| Shape::of(ty)),
            ),
            Op::Compare(_) | Op::ExtractValue(_) | Op::Ret | Op::Switch => {
                (keyword.into(), operand(0))
            }
            _ => (keyword.into(), &self.ty),
        };
        Construct::new(operation, ty)
    }

    fn conversion(&self, operation: &str, from: &Type) -> Construct {
        let element = format_smolstr!("{} to {}", element(from), element(&self.ty));
        Construct {
            operation: operation.into(),
            element,
            shape: Shape::of(from).max(Shape::of(&self.ty)),
        }
    }

    fn call_construct(&self) -> Construct {
        let first = self
            .arguments()
            .first()
            .map_or(&Type::Void, |argument| &argument.ty);
        let is_number = |ty: &Type| ty.bits().is_some();
        let rarest = || {
            self.types().max_by_key(|ty| {
                (
                    rarity(element(ty)).max(FIRST_EXOTIC - 1),
                    Shape::of(ty),
                    rarity(element(ty)),
                )
            })
        };
        match (self.intrinsic(), &self.op) {
            (Some(name), _)
                if is_number(first)
                    && is_number(&self.ty)
                    && first.scalar() != self.ty.scalar() =>
            {
                self.conversion(name, first)
            }
            // The struct that an intrinsic returns only bundles its results.
            (Some(name), _) if is_number(first) && !is_number(&self.ty) => {
                Construct::new(name, first)
            }
            (Some(name), _) if is_number(&self.ty) && self.ty.lanes() >= first.lanes() => {
                Construct::new(name, &self.ty)
            }
            (Some(name), _) => Construct::new(name, first),
            (None, op) => {
                let operation = match op {
                    Op::Call(call)
                        if call.signature.as_ref().is_some_and(|s| s.contains("...")) =>
                    {
                        "call variadic"
                    }
                    _ if self.is_inline_asm() => "inline asm",
                    Op::Call(call) if call.tail.as_deref() == Some("musttail") => "call musttail",
                    _ if self.callee().is_none() => "call indirect",
                    Op::Call(call) if call.tail.as_deref() == Some("tail") => "call tail",
                    _ => "call",
                };
                Construct::new(operation, rarest().unwrap_or(first))
            }
        }
    }
}

impl Operand {
    /// What evaluating this asks of a back end, if it is a constant expression. An address with an offset
    /// does not count, since that is how any access to a variable's member looks.
    pub fn construct(&self) -> Option<Construct> {
        let is_expression = match &self.value {
            Value::Members(members) => members.iter().any(|member| member.construct().is_some()),
            Value::Literal(text) => {
                text.contains('@') && text.ends_with(')') && !text.starts_with("getelementptr")
            }
            _ => false,
        };
        is_expression.then(|| Construct::new("constant expression", &self.ty))
    }
}

impl Function {
    /// Its calling convention, if that is a shader's or another that back ends treat in a way of its own.
    pub fn convention_construct(&self) -> Option<Construct> {
        let is_special = |flag: &&crate::Text| {
            let is_graphics = flag.starts_with("amdgpu_") && !flag.ends_with("_kernel");
            is_graphics || matches!(&***flag, "fastcc" | "coldcc")
        };
        let convention = self.flags.iter().find(is_special)?;
        Some(Construct::new(&**convention, &Type::Void))
    }

    /// What taking this parameter asks of a back end.
    pub fn param_construct(&self, param: &Param) -> Construct {
        let in_memory = param.attributes.iter().find_map(|a| {
            ["byval", "byref", "sret"]
                .into_iter()
                .find(|k| a.starts_with(k))
        });
        Construct::new(
            in_memory.unwrap_or(if self.is_kernel() {
                "kernel argument"
            } else {
                "argument"
            }),
            &param.ty,
        )
    }
}

impl Global {
    /// What defining this variable asks of a back end.
    pub fn construct(&self) -> Construct {
        let list = match &*self.name {
            "llvm.global_ctors" => Some("constructor"),
            "llvm.global_dtors" => Some("destructor"),
            "llvm.used" | "llvm.compiler.used" => Some("used list"),
            _ => None,
        };
        if let Some(list) = list {
            return Construct::new(list, &Type::Void);
        }
        let mut has_address = false;
        self.value
            .iter()
            .for_each(|value| value.mentions(&mut |sigil, _| has_address |= sigil == '@'));
        let operation = match &self.value {
            _ if has_address => "global with address",
            Some(Value::Literal(text))
                if matches!(&**text, "zeroinitializer" | "undef" | "poison") =>
            {
                "global"
            }
            None => "global",
            Some(_) => INITIALISER,
        };
        Construct::new(operation, &self.ty)
    }
}

impl Module {
    /// The different constructs of the module, in a fixed order.
    pub fn constructs(&self) -> Vec<Construct> {
        let params = self
            .definitions()
            .flat_map(|f| f.params.iter().map(|param| f.param_construct(param)));
        let expressions = self
            .insts()
            .flat_map(Inst::arguments)
            .filter_map(Operand::construct);
        let aliases = self.entities.iter().filter_map(|e| self.alias_construct(e));
        let all = self
            .insts()
            .map(Inst::construct)
            .chain(params)
            .chain(expressions)
            .chain(aliases)
            .chain(
                self.definitions()
                    .filter_map(Function::convention_construct),
            )
            .chain(self.globals.iter().map(Global::construct));
        all.sorted_unstable().dedup().collect()
    }

    /// What a statement of this module asks of a back end, if it defines an alias.
    pub fn alias_construct(&self, entity: &Entity) -> Option<Construct> {
        if !matches!(entity.defines, Some(('@', _))) {
            return None;
        }
        let mut mentioned = entity.text.symbols().skip(1);
        let (_, aliasee) = mentioned.find(|(sigil, _)| *sigil == '@')?;
        let operation = match self.function(&aliasee) {
            Some(function) if function.is_kernel() => "alias of kernel",
            Some(_) => "alias of function",
            None => "alias",
        };
        Some(Construct::new(operation, &Type::Void))
    }

    /// The initialisers of the globals that no instruction uses.
    pub fn unused_initialisers(&self) -> Vec<Construct> {
        let mut unused = self.globals.iter().collect_vec();
        for operand in self.insts().flat_map(|inst| &inst.operands) {
            operand.value.mentions(&mut |sigil, name| {
                unused.retain(|global| sigil != '@' || global.name != *name)
            });
        }
        unused
            .into_iter()
            .map(Global::construct)
            .filter(Construct::is_initialiser)
            .sorted()
            .dedup()
            .collect()
    }
}
