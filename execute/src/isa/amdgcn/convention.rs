//! LLVM's calling convention for AMDGCN functions that are no kernels.

use num_bigint::BigUint;
use warpsmith_ir::{Float, Type};

use super::cpu::Features;
use super::module::Module;
use crate::interface::{Interface, Parameter};
use crate::layout::{Field, Layout, Scalar};
use crate::stop::{NotModelled, not_modelled};
use crate::value::{Signedness, UNKNOWN, low_bits, ones, wrap};

/// `v31` holds the work-item's position, and later arguments go on the stack.
const ARGUMENT_VGPRS: usize = 31;
const RESULT_VGPRS: usize = 32;
const ARGUMENT_SGPRS: usize = 30;
/// The scalar registers that carry a part of the launch, unless the function has the attribute that waives it.
#[rustfmt::skip]
const SPECIAL_SGPRS: [(&str, std::ops::Range<usize>); 8] = [
    ("dispatch-ptr", 4..6), ("queue-ptr", 6..8), ("implicitarg-ptr", 8..10), ("dispatch-id", 10..12),
    ("workgroup-id-x", 12..13), ("workgroup-id-y", 13..14), ("workgroup-id-z", 14..15), ("lds-kernel-id", 15..16),
];

/// Where one word of an argument or a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Vector(usize),
    Scalar(usize),
    /// At this offset from the stack pointer.
    Stack(usize),
}

/// How a value is split into words.
#[derive(Clone, Debug, Default)]
pub(super) struct Split {
    /// For each scalar, the bit at which it starts, and how many bits it has to itself.
    scalars: Vec<(usize, Scalar, u32)>,
    pub(super) slots: Vec<Slot>,
}

impl Split {
    /// Each scalar starts a word, but the halves of a vector share theirs.
    fn in_registers(
        ty: &Type,
        layout: &Layout,
        module: &Module,
    ) -> Result<(Self, usize), NotModelled> {
        let (mut split, mut start) = (Self::default(), 0);
        for Field {
            scalar, elements, ..
        } in layout.fields(ty)?
        {
            let is_odd = elements > 1 && scalar.bits() > 32 && !scalar.bits().is_power_of_two();
            if is_odd
                || (scalar == Scalar::Float(Float::Bfloat) && module.oldest_possible_llvm < 18)
            {
                return not_modelled(format!("passing {ty} on AMDGCN"));
            }
            let room = if elements > 1 && scalar.bits() == 16 {
                16
            } else {
                scalar.bits().next_multiple_of(32)
            };
            split
                .scalars
                .extend((0..elements).map(|index| (start + index * room as usize, scalar, room)));
            start = (start + elements * room as usize).next_multiple_of(32);
        }
        Ok((split, start / 32))
    }

    fn in_memory(ty: &Type, layout: &Layout) -> Result<(Self, usize), NotModelled> {
        let placed = layout.placed_scalars(ty)?.into_iter();
        let scalars = placed.map(|(offset, scalar)| (8 * offset, scalar, 8 * scalar.size() as u32));
        Ok((
            Self {
                scalars: scalars.collect(),
                slots: Vec::new(),
            },
            layout.size(ty)?.div_ceil(4).max(1),
        ))
    }

    /// The words of a value. The bits that nothing defines are unknown.
    pub(super) fn words(
        &self,
        values: impl Iterator<Item = BigUint>,
        extension: Option<Signedness>,
    ) -> Vec<u32> {
        let mut words = vec![UNKNOWN as u32; self.slots.len()];
        for (&(start, scalar, room), value) in self.scalars.iter().zip(values) {
            let (value, bits) = match extension {
                Some(sign) => (wrap(sign.read(&value, scalar.bits()), room), room),
                None => (value, scalar.bits()),
            };
            for done in (0..bits).step_by(8) {
                let (at, mask) = (
                    start + done as usize,
                    u32::from(u8::MAX >> 8_u32.saturating_sub(bits - done)),
                );
                let byte = low_bits(&(&value >> done)) as u32 & mask;
                words[at / 32] = words[at / 32] & !(mask << (at % 32)) | byte << (at % 32);
            }
        }
        words
    }

    pub(super) fn values(&self, words: &[u32]) -> Vec<BigUint> {
        let value = |&(start, scalar, room): &(usize, Scalar, u32)| {
            let own = &words[start / 32..(start + room as usize).div_ceil(32)];
            BigUint::from_slice(own) >> (start % 32) & ones(scalar.bits())
        };
        self.scalars.iter().map(value).collect()
    }
}

/// How to call one function.
#[derive(Clone, Debug)]
pub(super) struct Convention {
    pub(super) is_shader: bool,
    /// Whether the stack pointer counts the bytes of one lane, and not those of the wave.
    pub(super) uses_flat_scratch: bool,
    pub(super) parameters: Vec<Split>,
    pub(super) result: Split,
}

impl Convention {
    pub(super) fn new(
        interface: &Interface<'_>,
        module: &Module,
        features: Features,
    ) -> Result<Self, NotModelled> {
        let uses_flat_scratch = module.uses_flat_scratch || features.has_flat_scratch;
        let (function, layout) = (interface.function, interface.layout);
        let is_shader = function
            .flags
            .iter()
            .any(|flag| flag.starts_with("amdgpu_"));
        let has_uniform = interface
            .parameters
            .iter()
            .any(|parameter| parameter.is_uniform);
        if function.flags.iter().any(|flag| flag == "inreg")
            || (has_uniform && !is_shader && module.oldest_possible_llvm < 20)
        {
            return not_modelled("this use of `inreg`");
        }
        let is_free = |register: &usize| {
            let is_taken = |(waiver, registers): &(&str, std::ops::Range<usize>)| {
                registers.contains(register)
                    && !interface.has_attribute(&format!("\"amdgpu-no-{waiver}\""))
            };
            is_shader
                || !(SPECIAL_SGPRS.iter().any(is_taken) || (*register < 4 && !uses_flat_scratch))
        };
        let (mut scalars, mut vectors, mut stack) =
            ((0..ARGUMENT_SGPRS).filter(is_free), 0..ARGUMENT_VGPRS, 0);
        let mut place = |(position, parameter): (usize, &Parameter)| {
            let (mut split, count) = if parameter.is_by_value {
                let stated = function.params[position]
                    .attributes
                    .iter()
                    .find_map(|text| text.strip_prefix("align ")?.parse().ok());
                stack = usize::next_multiple_of(
                    stack,
                    stated.map_or_else(|| layout.alignment(&parameter.ty), Ok)?,
                );
                Split::in_memory(&parameter.ty, layout)?
            } else {
                Split::in_registers(&parameter.ty, layout, module)?
            };
            for _ in 0..count {
                let register = match parameter {
                    Parameter {
                        is_by_value: true, ..
                    } => None,
                    Parameter {
                        is_uniform: true, ..
                    } => {
                        Some(Slot::Scalar(scalars.next().ok_or_else(|| {
                            NotModelled::new("this many `inreg` arguments")
                        })?))
                    }
                    _ => vectors.next().map(Slot::Vector),
                };
                if register.is_none() && is_shader {
                    return not_modelled("this many arguments of a shader");
                }
                split.slots.push(register.unwrap_or(Slot::Stack(stack)));
                stack += if register.is_none() { 4 } else { 0 };
            }
            Ok(split)
        };
        let parameters = interface
            .parameters
            .iter()
            .enumerate()
            .map(&mut place)
            .collect::<Result<_, NotModelled>>()?;
        let (mut result, count) = Split::in_registers(&function.ret, layout, module)?;
        // A shader returns its integers in scalar registers, whatever lane they come from.
        let is_integer =
            |scalar: &Scalar| !matches!(scalar, Scalar::Float(Float::Float | Float::Half));
        if count > RESULT_VGPRS || (is_shader && interface.result.iter().any(is_integer)) {
            return not_modelled(format!("returning {} on AMDGCN", function.ret));
        }
        result.slots = (0..count).map(Slot::Vector).collect();
        Ok(Self {
            is_shader,
            uses_flat_scratch,
            parameters,
            result,
        })
    }
}
