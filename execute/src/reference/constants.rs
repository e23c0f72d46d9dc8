//! The values of constants.

use itertools::Itertools;
use num_bigint::{BigInt, BigUint};
use warpsmith_ir::{Float, Global, Module, Op, Operand, Type, Value};

use super::addresses::advance;
use crate::allowed::{Lane, Lanes, Pointer};
use crate::float::{NEAREST, Number};
use crate::integer::{Signedness, wrap};
use crate::layout::{Layout, Scalar};
use crate::stop::{NotModelled, not_modelled};

/// Reads the constants of one module. The memory object of a global has the global's position.
#[derive(Clone, Copy)]
pub(super) struct Constants<'m> {
    pub(super) layout: Layout<'m>,
    pub(super) globals: &'m [Global],
}

/// The numbers in an operand, if it is a constant.
pub(crate) fn scalar_constants(layout: Layout<'_>, operand: &Operand) -> Vec<(Scalar, BigUint)> {
    let constants = Constants {
        layout,
        globals: &[],
    };
    if operand.value.local().is_some() {
        return Vec::new();
    }
    let (Ok(scalar @ (Scalar::Int(2..) | Scalar::Float(_))), Ok(lanes)) = (
        layout.scalar(&operand.ty),
        constants.value(&operand.ty, &operand.value),
    ) else {
        return Vec::new();
    };
    lanes
        .iter()
        .filter_map(|lane| Some((scalar, lane.bits()?.clone())))
        .collect()
}

impl Constants<'_> {
    pub(super) fn value(&self, ty: &Type, value: &Value) -> Result<Lanes, NotModelled> {
        let lanes = match value {
            Value::Local(_) => return not_modelled("a value that is never defined"),
            Value::Global(name) => {
                match self.globals.iter().position(|global| global.name == *name) {
                    Some(object) => vec![Lane::Pointer(Pointer { object, offset: 0 })],
                    None => return not_modelled("the address of a function or an alias"),
                }
            }
            Value::Members(members) => {
                let values = members
                    .iter()
                    .map(|member| self.value(&member.ty, &member.value));
                values.collect::<Result<Vec<_>, _>>()?.concat()
            }
            Value::Literal(text) => self.literal(ty, text)?,
        };
        if lanes.len() != self.layout.count(ty)? {
            return not_modelled("a constant that does not fit its type");
        }
        Ok(lanes)
    }

    fn literal(&self, ty: &Type, text: &str) -> Result<Lanes, NotModelled> {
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
                .map(Lane::exact)
                .collect());
        }
        if text.ends_with(')') {
            return self.expression(ty, text)?.ok_or_else(unknown);
        }
        let lane = match text {
            "poison" | "undef" => Lane::Any,
            "zeroinitializer" | "null" | "false" => Lane::exact(0_u8),
            "true" => Lane::exact(1_u8),
            _ => match self.layout.scalar(ty)? {
                Scalar::Float(format) => float(format, text).ok_or_else(unknown)?,
                scalar => Lane::Exact(wrap(text.parse().map_err(|_| unknown())?, scalar.bits())),
            },
        };
        Ok(vec![lane; count])
    }

    /// A splat, or an address that is computed from a global's.
    fn expression(&self, ty: &Type, text: &str) -> Result<Option<Lanes>, NotModelled> {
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
            .layout
            .named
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
            (Op::Plain(_), [lane]) => Some(vec![lane.clone(); self.layout.count(ty)?]),
            (Op::Cast(_), [pointer @ Lane::Pointer(_)]) if ty.address_space().is_some() => {
                Some(vec![pointer.clone()])
            }
            (Op::Gep(content), [Lane::Pointer(base), indices @ ..]) => {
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
                let size = self.layout.size(&self.globals[base.object].ty)?;
                Some(vec![advance(self.layout, *base, size, content, &indices)?])
            }
            _ => None,
        })
    }
}

fn float(format: Float, text: &str) -> Option<Lane> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let double = match text
        .strip_prefix("0x")
        .map(|digits| digits.split_at_checked(1))
    {
        Some(Some(("H" | "R", digits))) => return Some(Lane::exact(hex(digits)?)),
        // An fp128 is written with its low half first.
        Some(Some(("L", digits))) => return Some(Lane::exact(hex(digits)?.rotate_left(64))),
        Some(_) => hex(&text[2..])?,
        None if text.starts_with("f0x") => return Some(Lane::exact(hex(&text[3..])?)),
        None => text.parse::<f64>().ok()?.to_bits().into(),
    };
    let double = Number::new(Float::Double, double);
    if format == Float::Double {
        return Some(Lane::exact(double.bits));
    }
    let narrowed = double.convert(format, NEAREST);
    Some(match narrowed.value {
        // Converting makes it quiet, which LLVM's parser undoes.
        _ if double.is_signaling() => Lane::Nan,
        value if narrowed.is_exact || value.is_nan() => Lane::exact(value.bits),
        _ => return None,
    })
}

/// The bytes of a string constant, in which a backslash comes before two hex digits or another backslash.
fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (byte, length) = if escaped.starts_with('\\') {
            (b'\\', 1)
        } else {
            (u8::from_str_radix(escaped.get(..2)?, 16).ok()?, 2)
        };
        bytes.push(byte);
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
