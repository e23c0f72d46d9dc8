//! Launches one function of a module.

use super::abi::Abi;
use super::function::Function;
use super::module::Module;
use super::thread::Thread;
use crate::budget::Budget;
use crate::interface::Interface;
use crate::isa::device::{Device, Results};
use crate::launch::Launch;
use crate::position::Position;
use crate::schedule;
use crate::stop::{NotModelled, Stop};

/// One function of a module, with the way to call it.
pub(crate) struct Entry<'m> {
    module: &'m Module,
    function: &'m Function,
    abi: Abi,
}

impl<'m> Entry<'m> {
    pub(crate) fn new(module: &'m Module, interface: &Interface<'_>) -> Result<Self, NotModelled> {
        let function = module.function(interface.symbol())?;
        Ok(Self {
            module,
            function,
            abi: Abi::new(interface, function)?,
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
            let Some(arguments) = launch.arguments_of(position.thread) else {
                return Ok(None);
            };
            let arguments = self.abi.arguments(arguments, addresses);
            Thread::new(
                self.module,
                position,
                self.function,
                &arguments,
                &mut device.memory,
            )
            .map(Some)
        };
        let threads = schedule::run(launch.grid, launch.order, device, budget, start)?;
        Ok(threads
            .iter()
            .map(|thread| self.abi.result(&thread.result))
            .collect())
    }
}
