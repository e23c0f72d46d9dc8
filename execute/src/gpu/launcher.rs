//! What a device needs to run one function, whichever code that function is in.

use num_bigint::BigUint;

use crate::interface::Interface;
use crate::isa::{Executable, ptx};
use crate::launch::Input;
use crate::layout::Scalar;
use crate::stop::{NotModelled, not_modelled};

pub(super) enum Launcher<'m> {
    Ptx(ptx::Launcher<'m>),
    /// A binary module, and the name of its kernel that takes only pointers.
    Spirv(&'m [u8], &'m str),
}

impl<'m> Launcher<'m> {
    pub(super) fn new(
        executable: &'m Executable,
        interface: &'m Interface<'m>,
    ) -> Result<Self, NotModelled> {
        let mut parameters = interface.parameters.iter();
        let takes_pointers = parameters
            .all(|parameter| matches!(parameter.scalars[..], [Scalar::Pointer { bits: 64, .. }]));
        match (executable.ptx(), executable.spirv()) {
            (Some(module), _) => ptx::Launcher::new(module, interface).map(Self::Ptx),
            (_, Some(binary)) if interface.is_kernel && takes_pointers => {
                Ok(Self::Spirv(binary, interface.symbol()))
            }
            _ => not_modelled("running such code on a device"),
        }
    }

    /// The code, and the name of the kernel in it.
    pub(super) fn kernel(&self) -> (Vec<u8>, String) {
        match self {
            Self::Ptx(launcher) => {
                let (text, name) = launcher.kernel();
                (text.into_bytes(), name)
            }
            Self::Spirv(binary, name) => (binary.to_vec(), (*name).to_owned()),
        }
    }

    /// The bytes of each of the kernel's arguments, given the addresses of the buffers and of the result.
    pub(super) fn arguments(
        &self,
        given: &[Vec<Input>],
        buffers: &[u64],
        result: u64,
    ) -> Vec<Vec<u8>> {
        let address = |pointer: &Input| crate::value::to_bytes(&pointer.bits(buffers), 8);
        match self {
            Self::Ptx(launcher) => launcher.arguments(given, buffers, result),
            Self::Spirv(..) => given.iter().flatten().map(address).collect(),
        }
    }

    pub(super) fn result_size(&self) -> usize {
        self.ptx().map_or(0, ptx::Launcher::result_size)
    }

    pub(super) fn result(&self, bytes: &[u8]) -> Vec<BigUint> {
        self.ptx()
            .map_or_else(Vec::new, |launcher| launcher.result(bytes))
    }

    pub(super) fn dynamic_shared(&self) -> u32 {
        self.ptx().map_or(0, ptx::Launcher::dynamic_shared)
    }

    fn ptx(&self) -> Option<&ptx::Launcher<'m>> {
        match self {
            Self::Ptx(launcher) => Some(launcher),
            Self::Spirv(..) => None,
        }
    }
}
