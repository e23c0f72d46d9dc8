//! A back end's output, whatever its target.

use warpsmith_ir::{Function, Module, Target};

use super::device::{Device, Results};
use super::{Features, amdgcn, ptx, spirv};
use crate::budget::Budget;
use crate::built_ins::define_built_ins;
use crate::interface::Interface;
use crate::launch::Launch;
use crate::layout::Layout;
use crate::memory::{Address, Memory};
use crate::stop::{NotModelled, Stop, not_modelled};

/// What a back end or an optimiser has emitted, ready to run.
#[derive(Debug)]
pub struct Executable(Code);

#[derive(Debug)]
enum Code {
    Ptx(ptx::Module),
    Amdgcn(amdgcn::Module),
    Spirv(spirv::Module),
    Optimised(Box<Optimised>),
}

/// What an optimiser has made of a module.
#[derive(Debug)]
struct Optimised {
    module: Module,
    target: Target,
    /// The size of a wave on its CPU.
    wave: u32,
    /// Empty, since the evaluator has its own.
    memory: Memory,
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

    /// Reads the IR that an optimiser has left for a CPU.
    pub fn optimised(target: Target, cpu: &str, text: &str) -> Result<Self, NotModelled> {
        let mut module = Module::parse(text).map_err(NotModelled::new)?;
        define_built_ins(&mut module);
        // An optimiser computes offsets from the data layout, and the default layout is no GPU's.
        let layout = text
            .split_once("target datalayout = \"")
            .and_then(|(_, rest)| rest.split('"').next());
        let items: Vec<_> = layout.unwrap_or_default().split('-').collect();
        if !items.contains(&"i64:64") || items.contains(&"E") {
            return not_modelled("IR that is optimised without its target's data layout");
        }
        let pointer_bits = if items.iter().any(|item| item.starts_with("p:32")) {
            32
        } else {
            64
        };
        let has_wide_waves = target == Target::Amdgcn
            && !amdgcn::Cpu::of_target(cpu).is_ok_and(|cpu| cpu.generation >= 10);
        Ok(Self(Code::Optimised(Box::new(Optimised {
            module,
            target,
            wave: if has_wide_waves { 64 } else { 32 },
            memory: Memory::new(pointer_bits),
        }))))
    }

    /// The module, if this is IR.
    pub(crate) fn ir(&self) -> Option<&Module> {
        match &self.0 {
            Code::Optimised(code) => Some(&code.module),
            _ => None,
        }
    }

    pub(crate) fn ptx(&self) -> Option<&ptx::Module> {
        match &self.0 {
            Code::Ptx(code) => Some(code),
            _ => None,
        }
    }

    /// The module's bytes, if this is SPIR-V.
    pub(crate) fn spirv(&self) -> Option<&[u8]> {
        match &self.0 {
            Code::Spirv(code) => Some(&code.binary),
            _ => None,
        }
    }

    pub(crate) fn layout(&self, module: &Module) -> Layout {
        let target = match &self.0 {
            Code::Ptx(_) => Target::Nvptx,
            Code::Amdgcn(_) => Target::Amdgcn,
            Code::Spirv(_) => Target::Spirv,
            Code::Optimised(code) => code.target,
        };
        Layout::new(target, self.memory().pointer_bits, &module.types)
    }

    /// How many lanes the waves of a function have.
    pub(crate) fn wave_size(&self, function: &Function, features: Features) -> u32 {
        match &self.0 {
            Code::Amdgcn(code) => code.wave_size(function, features.wave),
            Code::Optimised(code) => features.wave.unwrap_or(code.wave),
            _ => 32,
        }
    }

    /// Memory as it is before any launch.
    pub(crate) fn memory(&self) -> &Memory {
        match &self.0 {
            Code::Ptx(code) => &code.memory,
            Code::Amdgcn(code) => &code.memory,
            Code::Spirv(code) => &code.memory,
            Code::Optimised(code) => &code.memory,
        }
    }

    /// The address of a variable that other modules can name.
    pub(crate) fn variable(&self, name: &str) -> Result<Address, NotModelled> {
        match &self.0 {
            Code::Ptx(code) => code.address_of(name),
            Code::Amdgcn(code) => code.address_of(name),
            Code::Spirv(code) => code.address_of(name),
            Code::Optimised(_) => not_modelled("a variable of optimised IR"),
        }
    }

    pub(crate) fn entry<'a>(
        &'a self,
        interface: &'a Interface<'a>,
        features: Features,
    ) -> Result<Entry<'a>, NotModelled> {
        Ok(match &self.0 {
            Code::Ptx(code) => Entry::Ptx(ptx::Entry::new(code, interface)?),
            Code::Amdgcn(code) => Entry::Amdgcn(amdgcn::Entry::new(code, interface, features)?),
            Code::Spirv(code) => Entry::Spirv(spirv::Entry::new(code, interface)?),
            Code::Optimised(_) => return not_modelled("IR in the place of machine code"),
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
