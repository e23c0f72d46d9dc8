//! Attributes and metadata that promise something about a value. Breaking one is poison or undefined.

use itertools::Itertools;
use num_bigint::BigInt;
use warpsmith_ir::Text;

use super::aliasing::PointerUse;
use super::memory::Memory;
use super::metadata::{ALIAS_KINDS, Nodes};
use crate::layout::Scalar;
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::Element;
use crate::value::Number;
use crate::value::{low_bits, wrap};

/// Attributes, linkages and conventions that say nothing about a value, or that the evaluator trusts.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "signext", "zeroext", "inreg", "noext", "immarg", "nocapture", "captures", "nofree", "writable",
    "initializes", "dead_on_unwind", "dead_on_return", "sret", "byval", "returned",
    "private", "internal", "external", "weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally",
    "dso_local", "dso_preemptable", "hidden", "protected", "default",
    "ccc", "fastcc", "coldcc", "ptx_kernel", "ptx_device", "spir_kernel", "spir_func", "addrspace",
    "amdgpu_kernel", "amdgpu_cs", "amdgpu_ps",
];

/// Kinds of metadata that leave a defined program's results alone.
#[rustfmt::skip]
const HARMLESS_METADATA: &[&str] = &[
    "!dbg", "!tbaa.struct", "!llvm.loop", "!llvm.access.group", "!prof",
    "!nontemporal", "!unpredictable", "!annotation", "!srcloc", "!DIAssignID", "!fpmath", "!nosanitize", "!mmra",
    "!amdgpu.no.fine.grained.memory", "!amdgpu.no.remote.memory", "!amdgpu.ignore.denormal.mode", "!noalias.addrspace",
    "!llvm.mem.parallel_loop_access", "!amdgpu.noclobber", "!amdgpu.uniform", "!make.implicit", "!irr_loop",
];

/// The names in `nofpclass`, with their masks as `llvm.is.fpclass` has them.
#[rustfmt::skip]
const CLASSES: &[(&str, u32)] = &[
    ("all", 0x3ff), ("nan", 3), ("snan", 1), ("qnan", 2), ("inf", 0x204), ("ninf", 4), ("pinf", 0x200), ("norm", 0x108),
    ("nnorm", 8), ("pnorm", 0x100), ("sub", 0x90), ("nsub", 0x10), ("psub", 0x80), ("zero", 0x60), ("nzero", 0x20),
    ("pzero", 0x40),
];

/// What is promised about one value.
#[derive(Clone, Debug, Default)]
pub(super) struct ValueAttributes {
    pub(super) is_defined: bool,
    is_not_null: bool,
    /// Each list is one promise: the value lies in one of its half-open, wrapping ranges.
    ranges: Vec<Vec<(BigInt, BigInt)>>,
    excluded_classes: u32,
    pub(super) alignment: Option<usize>,
    dereferenceable: usize,
    pub(super) pointer_use: PointerUse,
    pub(super) is_by_reference: bool,
}

impl ValueAttributes {
    pub(super) fn of<'t>(
        attributes: impl IntoIterator<Item = &'t Text>,
    ) -> Result<Self, NotModelled> {
        let mut all = Self::default();
        for attribute in attributes {
            if all.add(attribute).is_none() {
                return not_modelled(format!("`{attribute}`"));
            }
        }
        Ok(all)
    }

    fn add(&mut self, attribute: &str) -> Option<()> {
        let (name, rest) = attribute.split_once(['(', ' ']).unwrap_or((attribute, ""));
        let argument = rest.trim_end_matches(')');
        match name {
            "noundef" => self.is_defined = true,
            "nonnull" => self.is_not_null = true,
            "noalias" => self.pointer_use.is_unaliased = true,
            "readonly" => self.pointer_use.never_stores = true,
            "writeonly" => self.pointer_use.never_loads = true,
            "readnone" => {
                (self.pointer_use.never_loads, self.pointer_use.never_stores) = (true, true)
            }
            "byref" => self.is_by_reference = true,
            "align" => self.alignment = Some(argument.parse().ok()?),
            "dereferenceable" | "dereferenceable_or_null" => {
                self.dereferenceable = argument.parse().ok()?
            }
            "range" => self.ranges.push(ranges(argument)?),
            "nofpclass" => {
                for class in argument.split(' ') {
                    self.excluded_classes |= CLASSES.iter().find(|(name, _)| *name == class)?.1;
                }
            }
            // String attributes are hints for one target.
            _ => return (HARMLESS.contains(&name) || name.starts_with('"')).then_some(()),
        }
        Some(())
    }

    /// Adds what an attachment such as `!range !7` promises.
    pub(super) fn add_metadata<'m>(
        &mut self,
        attachment: &'m str,
        nodes: &Nodes<'m>,
    ) -> Result<(), NotModelled> {
        let (kind, node) = attachment.split_once(' ').unwrap_or((attachment, ""));
        match kind {
            "!noundef" => self.is_defined = true,
            "!nonnull" => self.is_not_null = true,
            "!range" => {
                let listed = nodes
                    .operands(node)
                    .and_then(|bounds| ranges(&bounds.join(",")));
                self.ranges
                    .push(listed.ok_or_else(|| NotModelled::new("this `!range`"))?);
            }
            _ if HARMLESS_METADATA.contains(&kind) || ALIAS_KINDS.contains(&kind) => {}
            _ => return not_modelled(format!("`{kind}`")),
        }
        Ok(())
    }

    /// Makes poison of each element that may break a promise.
    pub(super) fn enforce(
        &self,
        elements: &mut [Element],
        scalar: Option<Scalar>,
        memory: &mut Memory<'_>,
    ) -> Result<(), Stop> {
        for element in elements {
            if !self.holds_for(element, scalar, memory) {
                *element = Element::Any;
            }
            if self.is_defined && *element == Element::Any {
                return Err(Stop::Undefined(
                    "a value that the IR leaves open where it is `noundef`",
                ));
            }
            let available = if let Element::Pointer(pointer) = element {
                memory.bytes_from(*pointer)
            } else {
                0
            };
            if available < self.dereferenceable {
                return Err(Stop::Undefined("a pointer that is not `dereferenceable`"));
            }
        }
        Ok(())
    }

    fn holds_for(
        &self,
        element: &Element,
        scalar: Option<Scalar>,
        memory: &mut Memory<'_>,
    ) -> bool {
        match (element, scalar) {
            (Element::Pointer(pointer), _) => {
                memory.demand_alignment(*pointer, self.alignment.unwrap_or(1))
            }
            (_, Some(Scalar::Pointer { .. })) => !self.is_not_null,
            (Element::Exact(bits), Some(Scalar::Float(format))) => {
                Number::new(format, low_bits(bits)).class() & self.excluded_classes == 0
            }
            (Element::Exact(bits), Some(Scalar::Int(width))) => {
                let contains = |(low, high): &(BigInt, BigInt)| {
                    wrap(BigInt::from(bits.clone()) - low, width) < wrap(high - low, width)
                };
                self.ranges.iter().all(|ranges| ranges.iter().any(contains))
            }
            _ => self.ranges.is_empty() && self.excluded_classes == 0,
        }
    }
}

/// The pairs in `i32 0, 10` or `i8 0, i8 2, i8 5, i8 7`.
fn ranges(text: &str) -> Option<Vec<(BigInt, BigInt)>> {
    let bounds = text
        .split(',')
        .map(|bound| bound.split_whitespace().last()?.parse().ok());
    Some(
        bounds
            .collect::<Option<Vec<BigInt>>>()?
            .into_iter()
            .tuples()
            .collect(),
    )
}
