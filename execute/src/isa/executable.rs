//! A back end's output, whatever its target.

use warpsmith_ir::{Function, Module, Target};

use super::device::{Device, Results};
use super::{amdgcn, ptx, spirv};
use crate::budget::Budget;
use crate::interface::Interface;
use crate::launch::Launch;
use crate::layout::Layout;
use crate::memory::{Address, Memory};
use crate::stop::{NotModelled, Stop};

/// What a back end has emitted, ready to run.
#[derive(Debug)]
pub struct Executable(Code);

#[derive(Debug)]
enum Code {
    Ptx(ptx::Module),
    Amdgcn(amdgcn::Module),
    Spirv(spirv::Module),
}

impl Executable {
    /// Why code for a CPU cannot be run, if it cannot.
    pub fn check_cpu(target: Target, cpu: &str) -> Result<(), NotModelled> {
        match target {
            Target::Amdgcn => amdgcn::Cpu::of_target(cpu).map(drop),
            Target::Nvptx | Target::Spirv => Ok(()),
        }
    }

    /// Reads PTX, AMDGCN assembly or a binary SPIR-V module.
    pub fn parse(target: Target, output: &[u8]) -> Result<Self, NotModelled> {
        Ok(Self(match target {
            Target::Nvptx => Code::Ptx(ptx::Module::parse(&String::from_utf8_lossy(output))?),
            Target::Spirv => Code::Spirv(spirv::Module::parse(output)?),
            Target::Amdgcn => {
                Code::Amdgcn(amdgcn::Module::parse(&String::from_utf8_lossy(output))?)
            }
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
            Code::Amdgcn(_) => Target::Amdgcn,
            Code::Spirv(_) => Target::Spirv,
        };
        Layout::new(target, self.memory().pointer_bits, &module.types)
    }

    /// How many lanes the waves of a function have. `chosen` is what the compiler's options say.
    pub(crate) fn wave_size(
        &self,
        function: &Function,
        module: &Module,
        chosen: Option<u32>,
    ) -> u32 {
        match &self.0 {
            Code::Amdgcn(code) => code.wave_size(function, module, chosen),
            _ => 32,
        }
    }

    /// Memory as it is before any launch.
    pub(crate) fn memory(&self) -> &Memory {
        match &self.0 {
            Code::Ptx(code) => &code.memory,
            Code::Amdgcn(code) => &code.memory,
            Code::Spirv(code) => &code.memory,
        }
    }

    /// The address of a variable that other modules can name.
    pub(crate) fn variable(&self, name: &str) -> Result<Address, NotModelled> {
        match &self.0 {
            Code::Ptx(code) => code.address_of(name),
            Code::Amdgcn(code) => code.address_of(name),
            Code::Spirv(code) => code.address_of(name),
        }
    }

    pub(crate) fn entry<'a>(
        &'a self,
        interface: &'a Interface<'a>,
    ) -> Result<Entry<'a>, NotModelled> {
        Ok(match &self.0 {
            Code::Ptx(code) => Entry::Ptx(ptx::Entry::new(code, interface)?),
            Code::Amdgcn(code) => Entry::Amdgcn(amdgcn::Entry::new(code, interface)?),
            Code::Spirv(code) => Entry::Spirv(spirv::Entry::new(code, interface)?),
        })
    }
}

/// One compiled function, with the way to call it.
pub(crate) enum Entry<'a> {
    Ptx(ptx::Entry<'a>),
    Amdgcn(amdgcn::Entry<'a>),
    Spirv(spirv::Entry<'a>),
}

impl Entry<'_> {
    /// Runs a launch whose buffers lie at `addresses`.
    pub(crate) fn run(
        &self,
        launch: &Launch,
        addresses: &[u64],
        device: &mut Device,
        budget: &mut Budget<'_>,
    ) -> Result<Results, Stop> {
        match self {
            Self::Ptx(entry) => entry.run(launch, addresses, device, budget),
            Self::Amdgcn(entry) => entry.run(launch, addresses, device, budget),
            Self::Spirv(entry) => entry.run(launch, addresses, device, budget),
        }
    }
}
