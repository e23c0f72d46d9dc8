//! A back end's output, whatever its target.

use num_bigint::BigUint;
use warpsmith_ir::{Module, Target};

use super::device::Device;
use super::{ptx, spirv};
use crate::budget::Budget;
use crate::interface::Interface;
use crate::launch::Launch;
use crate::layout::Layout;
use crate::memory::{Address, Memory};
use crate::stop::{NotModelled, Stop, not_modelled};

/// What a back end has emitted, ready to run.
#[derive(Debug)]
pub struct Executable(Code);

#[derive(Debug)]
enum Code {
    Ptx(ptx::Module),
    Spirv(spirv::Module),
}

impl Executable {
    /// The targets whose output can be run.
    pub const TARGETS: &[Target] = &[Target::Nvptx, Target::Spirv];

    /// Reads PTX text or a binary SPIR-V module.
    pub fn parse(target: Target, output: &[u8]) -> Result<Self, NotModelled> {
        Ok(Self(match target {
            Target::Nvptx => Code::Ptx(ptx::Module::parse(&String::from_utf8_lossy(output))?),
            Target::Spirv => Code::Spirv(spirv::Module::parse(output)?),
            _ => return not_modelled(format!("code for {target}")),
        }))
    }

    pub(crate) fn ptx(&self) -> Option<&ptx::Module> {
        match &self.0 {
            Code::Ptx(code) => Some(code),
            _ => None,
        }
    }

    pub(crate) fn layout(&self, module: &Module) -> Layout {
        let target = match &self.0 {
            Code::Ptx(_) => Target::Nvptx,
            Code::Spirv(_) => Target::Spirv,
        };
        Layout::new(target, self.memory().pointer_bits, &module.types)
    }

    /// Memory as it is before any launch.
    pub(crate) fn memory(&self) -> &Memory {
        match &self.0 {
            Code::Ptx(code) => &code.memory,
            Code::Spirv(code) => &code.memory,
        }
    }

    /// The address of a variable that other modules can name.
    pub(crate) fn variable(&self, name: &str) -> Result<Address, NotModelled> {
        match &self.0 {
            Code::Ptx(code) => code.address_of(name),
            Code::Spirv(code) => code.address_of(name),
        }
    }

    pub(crate) fn entry<'a>(
        &'a self,
        interface: &'a Interface<'a>,
    ) -> Result<Entry<'a>, NotModelled> {
        Ok(match &self.0 {
            Code::Ptx(code) => Entry::Ptx(ptx::Entry::new(code, interface)?),
            Code::Spirv(code) => Entry::Spirv(spirv::Entry::new(code, interface)?),
        })
    }
}

/// One compiled function, with the way to call it.
pub(crate) enum Entry<'a> {
    Ptx(ptx::Entry<'a>),
    Spirv(spirv::Entry<'a>),
}

impl Entry<'_> {
    /// Runs a launch whose buffers lie at `addresses`, and returns the scalars of the function's result.
    pub(crate) fn run(
        &self,
        launch: &Launch,
        addresses: &[u64],
        device: &mut Device,
        budget: &mut Budget<'_>,
    ) -> Result<Vec<BigUint>, Stop> {
        match self {
            Self::Ptx(entry) => entry.run(launch, addresses, device, budget),
            Self::Spirv(entry) => entry.run(launch, addresses, device, budget),
        }
    }
}
