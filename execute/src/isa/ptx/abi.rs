//! How arguments and results lie in PTX's parameter space.

use num_bigint::BigUint;
use warpsmith_ir::Type;

use super::function::{Declaration, Function};
use crate::interface::Interface;
use crate::launch::Input;
use crate::layout::{Layout, Scalar};
use crate::stop::{NotModelled, not_modelled};
use crate::value::{Signedness, ones, to_bytes, wrap};

/// One argument, or the result.
#[derive(Clone, Debug)]
struct Slot {
    size: usize,
    scalars: Vec<(usize, Scalar)>,
}

impl Slot {
    fn new(ty: &Type, declaration: &Declaration, layout: &Layout) -> Result<Self, NotModelled> {
        let (size, scalars) = (declaration.size(), layout.placed_scalars(ty)?);
        // The ABI knows no other vectors, and LLVM's caller and callee may agree on any layout for them.
        let has_odd_elements = layout
            .fields(ty)?
            .iter()
            .any(|field| field.elements > 1 && !field.scalar.bits().is_power_of_two());
        if has_odd_elements
            || scalars
                .iter()
                .any(|(offset, scalar)| offset + scalar.size() > size)
        {
            return not_modelled(format!("passing {ty} in PTX"));
        }
        Ok(Self { size, scalars })
    }
}

/// How to call one function.
#[derive(Clone, Debug)]
pub(super) struct Abi {
    parameters: Vec<(Slot, Signedness)>,
    result: Option<Slot>,
}

impl Abi {
    pub(super) fn new(interface: &Interface<'_>, function: &Function) -> Result<Self, NotModelled> {
        if function.parameters != interface.parameters.len()
            || (function.results == 0) != interface.result.is_empty()
        {
            return not_modelled("a function whose parameters the compiler has changed");
        }
        let slot =
            |ty, position: usize| Slot::new(ty, &function.variables[position], interface.layout);
        let parameters =
            interface
                .parameters
                .iter()
                .zip(function.results..)
                .map(|(parameter, position)| {
                    let extension = if parameter.is_sign_extended {
                        Signedness::Signed
                    } else {
                        Signedness::Unsigned
                    };
                    Ok((slot(&parameter.ty, position)?, extension))
                });
        Ok(Self {
            parameters: parameters.collect::<Result<_, NotModelled>>()?,
            result: (function.results > 0)
                .then(|| slot(&interface.function.ret, 0))
                .transpose()?,
        })
    }

    /// The bytes of each argument, given the addresses of the launch's buffers.
    pub(super) fn arguments(&self, arguments: &[Vec<Input>], addresses: &[u64]) -> Vec<Vec<u8>> {
        let encode = |((slot, extension), values): (&(Slot, Signedness), &Vec<Input>)| {
            let mut bytes = vec![0; slot.size];
            for (&(offset, scalar), value) in slot.scalars.iter().zip(values) {
                let value = value.bits(addresses);
                let (size, value) = match scalar {
                    Scalar::Int(bits) if *extension == Signedness::Signed => (
                        slot.size,
                        wrap(extension.read(&value, bits), slot.size as u32 * 8),
                    ),
                    _ => (scalar.size(), value),
                };
                bytes[offset..offset + size].copy_from_slice(&to_bytes(&value, size));
            }
            bytes
        };
        self.parameters.iter().zip(arguments).map(encode).collect()
    }

    /// The scalars of a result. The bits above a narrow integer are left out.
    pub(super) fn result(&self, bytes: &[u8]) -> Vec<BigUint> {
        let scalars = self.result.iter().flat_map(|slot| &slot.scalars);
        scalars
            .map(|&(offset, scalar)| {
                BigUint::from_bytes_le(&bytes[offset..offset + scalar.size()]) & ones(scalar.bits())
            })
            .collect()
    }
}
