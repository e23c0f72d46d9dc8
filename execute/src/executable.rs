//! A back end's output, and the interpreter for it.

use warpsmith_ir::{Module, Target};

use crate::interface::Interface;
use crate::layout::Layout;
use crate::machine::Interpreter;
use crate::stop::{NotModelled, not_modelled};
use crate::{ptx, spirv};

/// What a back end has emitted, ready to run.
#[derive(Debug)]
pub struct Executable(pub(crate) Code);

#[derive(Debug)]
pub(crate) enum Code {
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

    pub(crate) fn layout<'m>(&self, module: &'m Module) -> Layout<'m> {
        let (target, pointer_bits) = match &self.0 {
            Code::Ptx(code) => (Target::Nvptx, code.pointer_bits),
            Code::Spirv(code) => (Target::Spirv, code.pointer_bits()),
        };
        Layout {
            target,
            pointer_bits,
            named: &module.types,
        }
    }

    pub(crate) fn interpreter<'a>(
        &'a self,
        interface: &'a Interface<'a>,
    ) -> Result<Box<dyn Interpreter + 'a>, NotModelled> {
        Ok(match &self.0 {
            Code::Ptx(code) => Box::new(ptx::Entry::new(code, interface)?),
            Code::Spirv(code) => Box::new(spirv::Entry::new(code, interface)?),
        })
    }
}
