//! The values of constants.

use itertools::Itertools;
use num_bigint::{BigInt, BigUint};
use warpsmith_ir::{Global, Module, Op, Operand, Type, Value};

use super::addresses::advance;
use super::literals::{float, integer, unescape};
use crate::layout::{DYNAMIC_SHARED_BYTES, Layout, Scalar, Space};
use crate::stop::{NotModelled, not_modelled};
use crate::value::{Element, Elements, Pointer, Signedness, wrap};

/// Reads the constants of one module. The allocation of a global has the global's position.
#[derive(Clone, Copy)]
pub(super) struct Constants<'l, 'm> {
    pub(super) module: &'m Module,
    pub(super) layout: &'l Layout,
}

impl<'l, 'm> Constants<'l, 'm> {
    pub(super) fn new(module: &'m Module, layout: &'l Layout) -> Self {
        Self { module, layout }
    }

    /// The numbers in an operand, if it is a constant.
    pub(super) fn numbers(&self, operand: &Operand) -> Vec<(Scalar, BigUint)> {
        let scalar = match (&operand.value, self.layout.scalar(&operand.ty)) {
            (
                Value::Literal(_) | Value::Members(_),
                Ok(scalar @ (Scalar::Int(2..) | Scalar::Float(_))),
            ) => scalar,
            _ => return Vec::new(),
        };
        let elements = self.value(&operand.ty, &operand.value).unwrap_or_default();
        let numbers = elements.iter().filter_map(Element::bits);
        numbers.map(|bits| (scalar, bits.clone())).collect()
    }

    /// Whether a global stands for the shared memory whose size the launch gives.
    fn is_dynamic(&self, global: &Global) -> bool {
        global.value.is_none() && self.layout.space(global.space) == Ok(Space::Shared)
    }

    pub(super) fn size_of(&self, global: &Global) -> Result<usize, NotModelled> {
        if self.is_dynamic(global) {
            return Ok(DYNAMIC_SHARED_BYTES);
        }
        self.layout.size(&global.ty)
    }

    fn address_of(&self, name: &str) -> Result<Pointer, NotModelled> {
        let globals = &self.module.globals;
        let Some(own) = globals.iter().position(|global| global.name == name) else {
            return not_modelled("the address of a function or an alias");
        };
        // All names for dynamic shared memory have one address.
        let first_dynamic = globals.iter().position(|global| self.is_dynamic(global));
        Ok(Pointer::to(match first_dynamic {
            Some(first) if self.is_dynamic(&globals[own]) => first,
            _ => own,
        }))
    }

    pub(super) fn value(&self, ty: &Type, value: &Value) -> Result<Elements, NotModelled> {
        let elements = match value {
            Value::Local(_) => return not_modelled("a value that is never defined"),
            Value::Global(name) => vec![Element::Pointer(self.address_of(name)?)],
            Value::Members(members) => {
                let values = members
                    .iter()
                    .map(|member| self.value(&member.ty, &member.value));
                values.collect::<Result<Vec<_>, _>>()?.concat()
            }
            Value::Literal(text) => self.literal(ty, text)?,
        };
        if elements.len() != self.layout.count(ty)? {
            return not_modelled("a constant that does not fit its type");
        }
        Ok(elements)
    }

    fn literal(&self, ty: &Type, text: &str) -> Result<Elements, NotModelled> {
        let count = self.layout.count(ty)?;
        let unknown = || {
            NotModelled::new(format!(
                "the constant `{}`",
                text.split(' ').next().unwrap_or(text)
            ))
        };
        if let Some(string) = text
            .strip_prefix("c\"")
            .and_then(|rest| rest.strip_suffix('"'))
        {
            return Ok(unescape(string)
                .ok_or_else(unknown)?
                .into_iter()
                .map(Element::exact)
                .collect());
        }
        if text.ends_with(')') && !text.starts_with(['+', '-']) {
            return self.expression(ty, text)?.ok_or_else(unknown);
        }
        let element = match text {
            "poison" | "undef" => Element::Any,
            "zeroinitializer" | "null" | "false" => Element::exact(0_u8),
            "true" => Element::exact(1_u8),
            _ => match self.layout.scalar(ty)? {
                Scalar::Float(format) => float(format, text).ok_or_else(unknown)?,
                scalar => Element::Exact(wrap(integer(text).ok_or_else(unknown)?, scalar.bits())),
            },
        };
        Ok(vec![element; count])
    }

    /// A splat, or an address that is computed from a global's.
    fn expression(&self, ty: &Type, text: &str) -> Result<Option<Elements>, NotModelled> {
        let Some((head, inner)) = text.strip_suffix(')').and_then(|text| text.split_once('('))
        else {
            return Ok(None);
        };
        // Without its parentheses an expression reads like an instruction.
        let keyword = if head.trim() == "splat" {
            "freeze"
        } else {
            head
        };
        let types = self
            .module
            .types
            .iter()
            .map(|(name, body)| format!("%{name} = type {body}\n"))
            .join("");
        let Ok(holder) = Module::parse(&format!(
            "{types}define void @f() {{\n%value = {keyword} {inner}\n}}"
        )) else {
            return Ok(None);
        };
        let Some(inst) = holder.insts().next() else {
            return Ok(None);
        };
        let operands = inst
            .operands
            .iter()
            .map(|operand| self.value(&operand.ty, &operand.value));
        let operands = operands.collect::<Result<Vec<_>, _>>()?.concat();
        Ok(match (&inst.op, &operands[..]) {
            (Op::Plain(_), [element]) => Some(vec![element.clone(); self.layout.count(ty)?]),
            (Op::Cast(_), [pointer @ Element::Pointer(_)]) if ty.address_space().is_some() => {
                Some(vec![pointer.clone()])
            }
            (Op::Gep(content), [Element::Pointer(base), indices @ ..]) => {
                let widths = inst.operands[1..]
                    .iter()
                    .map(|index| index.ty.bits().unwrap_or(64) as u32);
                let indices = indices
                    .iter()
                    .zip(widths)
                    .map(|(index, width)| Some(Signedness::Signed.read(index.bits()?, width)));
                let Some(indices) = indices.collect::<Option<Vec<BigInt>>>() else {
                    return Ok(None);
                };
                let size = self.size_of(&self.module.globals[base.allocation])?;
                Some(vec![advance(
                    self.layout,
                    *base,
                    0..size as i64,
                    content,
                    &indices,
                )?])
            }
            _ => None,
        })
    }
}
