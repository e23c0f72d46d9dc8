//! Turns one function of a module into a kernel that a GPU can launch.

use itertools::Itertools;
use num_bigint::BigUint;

use super::abi::Abi;
use super::function::{Declaration, Function};
use super::module::Module;
use crate::interface::Interface;
use crate::launch::Input;
use crate::stop::{NotModelled, not_modelled};

const WRAPPER: &str = "warpsmith_launch";

/// A kernel as it is, or a device function with a kernel that calls it and stores its result.
pub(crate) struct Launcher<'m> {
    module: &'m Module,
    name: &'m str,
    function: &'m Function,
    abi: Abi,
}

impl<'m> Launcher<'m> {
    pub(crate) fn new(
        module: &'m Module,
        interface: &'m Interface<'m>,
    ) -> Result<Self, NotModelled> {
        if module.memory.pointer_bits != 64 {
            return not_modelled("a pointer of 32 bits on a GPU");
        }
        let (name, function) = (interface.symbol(), module.function(interface.symbol())?);
        Ok(Self {
            module,
            name,
            function,
            abi: Abi::new(interface, function)?,
        })
    }

    fn declared_result(&self) -> Option<&Declaration> {
        self.function.variables[..self.function.results].first()
    }

    pub(crate) fn result_size(&self) -> usize {
        self.declared_result().map_or(0, Declaration::size)
    }

    /// How many bytes of shared memory a launch must ask for.
    pub(crate) fn dynamic_shared(&self) -> u32 {
        /// What every GPU grants unasked, less room for the kernel's own variables.
        const GRANTED: u32 = 32 << 10;
        self.module.dynamic_shared.map_or(0, |_| GRANTED)
    }

    pub(crate) fn result(&self, bytes: &[u8]) -> Vec<BigUint> {
        self.abi.result(bytes)
    }

    /// The bytes of each of the kernel's arguments, given the addresses of the buffers and of the result.
    pub(crate) fn arguments(
        &self,
        given: &[Vec<Input>],
        buffers: &[u64],
        result: u64,
    ) -> Vec<Vec<u8>> {
        let mut arguments = self.abi.arguments(given, buffers);
        if !self.function.is_kernel {
            arguments.push(result.to_le_bytes().to_vec());
        }
        arguments
    }

    /// PTX with nothing but the function and what it needs, and the name of the kernel in it.
    pub(crate) fn kernel(&self) -> (String, String) {
        let text = self.module.excerpt(self.name);
        if self.function.is_kernel {
            return (text, self.name.to_owned());
        }
        let parameters =
            &self.function.variables[self.function.results..][..self.function.parameters];
        let (mut header, mut body) = (String::new(), String::new());
        for (position, parameter) in parameters.iter().enumerate() {
            header += &format!("{},\n", parameter.renamed(&format!("given{position}")));
            body += &format!("{};\n", parameter.renamed(&format!("passed{position}")));
            body += &copy(
                parameter,
                &format!("given{position}"),
                ("param", &format!("passed{position}")),
            );
        }
        let arguments = (0..parameters.len())
            .map(|position| format!("passed{position}"))
            .join(", ");
        body += &match self.declared_result() {
            Some(result) => format!(
                "{};\ncall.uni (returned), {}, ({arguments});\nld.param.b64 %out, [out];\n{}",
                result.renamed("returned"),
                self.name,
                copy(result, "returned", ("global", "%out")),
            ),
            None => format!("call.uni {}, ({arguments});\n", self.name),
        };
        let registers = ".reg .b64 %out, %part8;\n.reg .b32 %part4;\n.reg .b16 %part2, %part1;";
        (
            format!(
                "{text}.visible .entry {WRAPPER}({header}.param .b64 out)\n{{\n{registers}\n{body}ret;\n}}\n"
            ),
            WRAPPER.to_owned(),
        )
    }
}

impl Declaration {
    fn renamed(&self, name: &str) -> String {
        match self.length {
            Some(_) => format!(
                ".param .align {} .b8 {name}[{}]",
                self.alignment,
                self.size()
            ),
            None => format!(".param .b{} {name}", self.ty.width()),
        }
    }
}

/// Instructions that copy a parameter to an address in a state space.
fn copy(declaration: &Declaration, source: &str, (space, base): (&str, &str)) -> String {
    let size = declaration.size();
    let widest = if declaration.length.is_some() {
        declaration.alignment.min(4)
    } else {
        size.min(8)
    };
    let part = if size.is_multiple_of(widest) {
        widest
    } else {
        1
    };
    let bits = part * 8;
    let load_and_store = |offset| {
        format!(
            "ld.param.b{bits} %part{part}, [{source}+{offset}];\nst.{space}.b{bits} [{base}+{offset}], %part{part};\n"
        )
    };
    (0..size).step_by(part).map(load_and_store).collect()
}
