//! Writes the model as IR text.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::{Function, Global, Inst, Module, Op, Operand, Text, Type, Value};

/// Writes each text between `before` and `after`.
fn each<'a>(
    f: &mut Formatter<'_>,
    before: &str,
    texts: impl IntoIterator<Item = &'a Text>,
    after: &str,
) -> Result {
    texts.into_iter().try_for_each(|text| {
        [before, text, after]
            .iter()
            .try_for_each(|part| f.write_str(part))
    })
}

fn braced(f: &mut Formatter<'_>, members: &[impl Display], packed: bool) -> Result {
    let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
    if members.is_empty() {
        write!(f, "{open}{close}")
    } else {
        write!(f, "{open} {} {close}", members.iter().format(", "))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(format) => format.fmt(f),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Self::TypedPtr(pointee, 0) => write!(f, "{pointee}*"),
            Self::TypedPtr(pointee, space) => write!(f, "{pointee} addrspace({space})*"),
            Self::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Self::Array(length, element) => write!(f, "[{length} x {element}]"),
            Self::Struct { fields, packed } => braced(f, fields, *packed),
            Self::Named(name) => write!(f, "%{name}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

/// A value without its type. The type still decides the brackets of a constant.
pub(crate) struct Bare<'a>(pub(crate) &'a Type, pub(crate) &'a Value);

impl Display for Bare<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self(_, Value::Local(name)) => write!(f, "%{name}"),
            Self(_, Value::Global(name)) => write!(f, "@{name}"),
            Self(_, Value::Literal(text)) => f.write_str(text),
            Self(Type::Vector(..), Value::Members(members)) => {
                write!(f, "<{}>", members.iter().format(", "))
            }
            Self(Type::Array(..), Value::Members(members)) => {
                write!(f, "[{}]", members.iter().format(", "))
            }
            Self(ty, Value::Members(members)) => {
                braced(f, members, matches!(ty, Type::Struct { packed: true, .. }))
            }
        }
    }
}

fn bare(operand: &Operand) -> Bare<'_> {
    Bare(&operand.ty, &operand.value)
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} ", self.ty)?;
        each(f, "", &self.attributes, " ")?;
        bare(self).fmt(f)
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(name) = &self.name {
            write!(f, "%{name} = ")?;
        }
        match &self.op {
            Op::Opaque(text) => return f.write_str(text),
            Op::Call(call) => each(f, "", &call.tail, " ")?,
            _ => {}
        }
        f.write_str(self.keyword())?;
        if matches!(self.op, Op::Load(Some(_)) | Op::Store(Some(_))) {
            f.write_str(" atomic")?;
        }
        each(f, " ", &self.flags, "")?;
        self.write_operands(f)?;
        each(f, ", ", &self.options, "")
    }
}

impl Inst {
    fn write_operands(&self, f: &mut Formatter<'_>) -> Result {
        let (ty, all) = (&self.ty, self.operands.iter().format(", "));
        match (&self.op, &self.operands[..], &self.labels[..]) {
            (Op::Binary(_), [left, right], _) => write!(f, " {left}, {}", bare(right)),
            (Op::Compare(predicate), [left, right], _) => {
                write!(f, " {predicate} {left}, {}", bare(right))
            }
            (Op::Cast(_), ..) => write!(f, " {all} to {ty}"),
            (Op::ExtractValue(at) | Op::InsertValue(at), ..) => {
                write!(f, " {all}, {}", at.iter().format(", "))
            }
            (Op::Alloca(content), [], _) => write!(f, " {content}"),
            (Op::Alloca(content) | Op::Gep(content), ..) => write!(f, " {content}, {all}"),
            (Op::Load(ordering), ..) => {
                write!(f, " {ty}, {all}").and_then(|()| each(f, " ", ordering, ""))
            }
            (Op::Store(Some(ordering)) | Op::CmpXchg(ordering), ..) => {
                write!(f, " {all} {ordering}")
            }
            (Op::AtomicRmw(operation, ordering), ..) => write!(f, " {operation} {all} {ordering}"),
            (Op::Fence(ordering), ..) => write!(f, " {ordering}"),
            (Op::VaArg, ..) => write!(f, " {all}, {ty}"),
            (Op::Phi, values, labels) => {
                let pairs = values.iter().zip(labels);
                let pairs = pairs.format_with(", ", |(v, label), f| {
                    f(&format_args!("[ {}, %{label} ]", bare(v)))
                });
                write!(f, " {ty} {pairs}")
            }
            (Op::Call(call), [arguments @ .., callee], labels) => {
                write!(f, " {ty} ")?;
                each(f, "", &call.signature, " ")?;
                write!(f, "{}({})", bare(callee), arguments.iter().format(", "))?;
                each(f, " ", &call.attributes, "")?;
                let [normal, unwind] = labels else {
                    return Ok(());
                };
                write!(f, " to label %{normal} unwind label %{unwind}")
            }
            (Op::Ret, [], _) => f.write_str(" void"),
            (Op::Br, [], [label]) => write!(f, " label %{label}"),
            (Op::Br, _, [then, otherwise]) => {
                write!(f, " {all}, label %{then}, label %{otherwise}")
            }
            (Op::Switch, [value, cases @ ..], [default, labels @ ..]) => {
                writeln!(f, " {value}, label %{default} [")?;
                cases
                    .iter()
                    .zip(labels)
                    .try_for_each(|(case, to)| writeln!(f, "    {case}, label %{to}"))?;
                f.write_str("  ]")
            }
            (_, [], _) => Ok(()),
            _ => write!(f, " {all}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(if self.is_defined() {
            "define "
        } else {
            "declare "
        })?;
        each(f, "", &self.flags, " ")?;
        write!(f, "{} @{}(", self.ret, self.name)?;
        for (position, param) in self.params.iter().enumerate() {
            write!(f, "{}{}", if position > 0 { ", " } else { "" }, param.ty)?;
            each(f, " ", &param.attributes, "")?;
            if self.is_defined() {
                write!(f, " %{}", param.name)?;
            }
        }
        f.write_str(match (self.variadic, self.params.is_empty()) {
            (false, _) => ")",
            (true, true) => "...)",
            (true, false) => ", ...)",
        })?;
        each(f, " ", &self.attributes, "")?;
        if !self.is_defined() {
            return writeln!(f);
        }
        writeln!(f, " {{")?;
        for (position, block) in self.blocks.iter().enumerate() {
            if !block.label.is_empty() {
                writeln!(
                    f,
                    "{}{}:",
                    if position > 0 { "\n" } else { "" },
                    block.label
                )?;
            }
            block
                .insts
                .iter()
                .try_for_each(|inst| writeln!(f, "  {inst}"))?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "@{} = ", self.name)?;
        let (late, early): (Vec<_>, Vec<_>) = self
            .flags
            .iter()
            .partition(|flag| *flag == "externally_initialized");
        each(f, "", early, " ")?;
        if self.space != 0 {
            write!(f, "addrspace({}) ", self.space)?;
        }
        each(f, "", late, " ")?;
        write!(
            f,
            "{} {}",
            if self.constant { "constant" } else { "global" },
            self.ty
        )?;
        if let Some(value) = &self.value {
            write!(f, " {}", Bare(&self.ty, value))?;
        }
        self.options.iter().try_for_each(|option| {
            write!(
                f,
                "{} {option}",
                if option.starts_with('#') { "" } else { "," }
            )
        })
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut started = false;
        let mut paragraph = |f: &mut Formatter<'_>, present: bool| {
            if present && std::mem::replace(&mut started, true) {
                writeln!(f)
            } else {
                Ok(())
            }
        };
        paragraph(f, !self.header.is_empty() || self.triple.is_some())?;
        each(f, "", &self.header, "\n")?;
        self.triple
            .iter()
            .try_for_each(|triple| writeln!(f, "target triple = \"{triple}\""))?;
        paragraph(f, !self.types.is_empty())?;
        self.types
            .iter()
            .try_for_each(|(name, ty)| writeln!(f, "%{name} = type {ty}"))?;
        paragraph(f, !self.globals.is_empty())?;
        self.globals
            .iter()
            .try_for_each(|global| writeln!(f, "{global}"))?;
        let mut after_declaration = false;
        for function in &self.functions {
            paragraph(f, function.is_defined() || !after_declaration)?;
            after_declaration = !function.is_defined();
            function.fmt(f)?;
        }
        paragraph(f, !self.entities.is_empty())?;
        each(f, "", self.entities.iter().map(|entity| &entity.text), "\n")
    }
}
