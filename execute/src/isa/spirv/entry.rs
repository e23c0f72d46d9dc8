//! Launches one function of a module.

use rspirv::dr::Function;
use warpsmith_ir::Type;

use super::accesses;
use super::module::Module;
use super::thread::Thread;
use super::values::{Locals, Value};
use crate::budget::Budget;
use crate::interface::Interface;
use crate::isa::device::{Device, Results};
use crate::launch::{Input, Launch};
use crate::layout::Scalar;
use crate::position::Position;
use crate::schedule;
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{low_bits, truncate};

/// One function of a module, with the way to call it.
///
/// LLVM passes an integer of an odd width in the next wider type. Its callers clear the bits above it, and so do we.
pub(crate) struct Entry<'m> {
    module: &'m Module,
    interface: &'m Interface<'m>,
    function: &'m Function,
    /// The type of each parameter.
    types: Vec<&'m Type>,
}

impl<'m> Entry<'m> {
    pub(crate) fn new(
        module: &'m Module,
        interface: &'m Interface<'m>,
    ) -> Result<Self, NotModelled> {
        let Some(function) = module
            .symbols
            .get(interface.symbol())
            .and_then(|id| module.functions.get(id))
        else {
            return not_modelled("a function that the output does not have under its name");
        };
        let definitions = &module.definitions;
        let types = function
            .parameters
            .iter()
            .map(|parameter| definitions.ty(parameter.result_type))
            .collect::<Result<Vec<_>, _>>()?;
        let holds = |ty: &Type, wanted: &[Scalar]| {
            let scalars = definitions.layout.scalars(ty)?;
            let can_hold = |pair: (&Scalar, &Scalar)| match pair {
                (Scalar::Int(bits), Scalar::Int(wanted)) => bits >= wanted,
                (Scalar::Pointer { space: class, .. }, Scalar::Pointer { space, .. }) => {
                    accesses::space_of(*class) == interface.layout.space(*space)
                }
                (scalar, wanted) => scalar == wanted,
            };
            Ok::<_, NotModelled>(
                scalars.len() == wanted.len() && scalars.iter().zip(wanted).all(can_hold),
            )
        };
        let mut is_same = types.len() + interface.bindings.len() == interface.parameters.len();
        is_same &= types.is_empty() || interface.bindings.is_empty();
        is_same &= holds(
            definitions.ty(function.def.as_ref().and_then(|def| def.result_type))?,
            &interface.result,
        )?;
        for (ty, parameter) in types.iter().zip(&interface.parameters) {
            is_same &= holds(
                if parameter.is_by_value {
                    accesses::pointee(ty)?
                } else {
                    ty
                },
                &parameter.scalars,
            )?;
        }
        if !is_same {
            return not_modelled("a function whose parameters the compiler has changed");
        }
        Ok(Self {
            module,
            interface,
            function,
            types,
        })
    }

    pub(crate) fn run(
        &self,
        launch: &Launch,
        addresses: &[u64],
        device: &mut Device,
        budget: &mut Budget<'_>,
    ) -> Result<Results, Stop> {
        let start = |device: &mut Device, position: Position| {
            let given = launch.arguments_of(position.thread);
            given
                .map(|given| self.start(given, addresses, device, position))
                .transpose()
        };
        let result = |thread: Thread<'_>| {
            let words = thread.result.into_iter().flat_map(|value| value.words);
            let scalars = words.zip(&self.interface.result);
            scalars
                .map(|(word, scalar)| truncate(word, scalar.bits()).into())
                .collect()
        };
        let threads = schedule::run(launch.grid, launch.order, device, budget, start)?;
        Ok(threads.into_iter().map(result).collect())
    }

    fn start(
        &self,
        given: &[Vec<Input>],
        addresses: &[u64],
        device: &mut Device,
        position: Position,
    ) -> Result<Thread<'m>, Stop> {
        let layout = &self.module.definitions.layout;
        device.enter(position);
        let mut arguments = Vec::new();
        for ((parameter, ty), inputs) in
            self.interface.parameters.iter().zip(&self.types).zip(given)
        {
            let words = inputs
                .iter()
                .map(|input| low_bits(&input.bits(addresses)))
                .collect();
            arguments.push(if parameter.is_by_value {
                let content = Value::new(accesses::pointee(ty)?.clone(), words, layout)?;
                accesses::on_stack(ty, Some(&content), &mut device.memory, layout)?
            } else {
                Value::new((*ty).clone(), words, layout)?
            });
        }
        let mut resources = Locals::default();
        for (id, ty, binding) in &self.module.resources {
            if let Ok(index) = self.interface.bindings.binary_search(binding) {
                let address = low_bits(&given[index][0].bits(addresses));
                resources.insert(*id, Value::new(ty.clone(), vec![address], layout)?);
            }
        }
        Thread::new(
            self.module,
            position,
            self.function,
            arguments,
            resources,
            device,
        )
    }
}
