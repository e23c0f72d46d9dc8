//! Tools that check what a back end wrote.

use std::path::{Path, PathBuf};

use warpsmith_ir::Target;

use crate::log::blur;
use crate::toolchain::{find_tool, sibling};
use crate::{Command, Kind, Signature, option};

/// A tool that checks one target's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Validator {
    /// NVIDIA's assembler.
    Ptxas,
    /// LLVM's assembler, from the same build as the compiler.
    LlvmMc,
    /// Khronos's validator. It reads only binary modules.
    SpirvVal,
}

const SPIRV_MAGIC: &[u8] = &0x0723_0203_u32.to_le_bytes();
/// ptxas 13 has dropped everything older, but still takes its PTX for this architecture.
const OLDEST_PTXAS_ARCHITECTURE: u32 = 75;

impl Validator {
    /// The validator of a target.
    pub fn of(target: Target) -> Self {
        match target {
            Target::Nvptx => Self::Ptxas,
            Target::Amdgcn => Self::LlvmMc,
            Target::Spirv => Self::SpirvVal,
            _ => unreachable!("every target has a validator"),
        }
    }

    /// Where it is installed, for checking the output of `compiler`.
    pub fn find(self, compiler: &Path) -> Option<PathBuf> {
        match self {
            Self::LlvmMc => sibling(compiler, "llvm-mc"),
            _ => find_tool(&self.to_string()),
        }
    }

    /// The validator that can read `output`, and the arguments that go before the file.
    pub fn for_output(command: &Command, output: &[u8]) -> Option<(Self, Vec<String>)> {
        if output.starts_with(SPIRV_MAGIC) {
            return Some((Self::SpirvVal, Vec::new()));
        }
        let text = std::str::from_utf8(output).ok()?;
        let directive = |name: &str| {
            text.split_once(name)?
                .1
                .split([',', '\n'])
                .next()
                .map(str::trim)
        };
        let (validator, args) = if let Some(own) = directive("\n.target sm_") {
            let number: u32 = own.trim_end_matches(char::is_alphabetic).parse().ok()?;
            let architecture = if number < OLDEST_PTXAS_ARCHITECTURE {
                &OLDEST_PTXAS_ARCHITECTURE.to_string()
            } else {
                own
            };
            (Self::Ptxas, format!("-arch=sm_{architecture} -O0 -c"))
        } else {
            let cpu = directive(".amdgcn_target \"")?
                .rsplit("--")
                .next()?
                .split([':', '"'])
                .next()?;
            let features = option(&command.args, "mattr")
                .map(|list| format!(" -mattr={list}"))
                .unwrap_or_default();
            (
                Self::LlvmMc,
                format!("-triple=amdgcn-amd-amdhsa -mcpu={cpu}{features} -filetype=obj"),
            )
        };
        Some((
            validator,
            args.split(' ')
                .chain(["-o", "/dev/null"])
                .map(str::to_owned)
                .collect(),
        ))
    }

    /// What a failed validator's log holds against the compiler, if anything.
    pub(crate) fn complaint(self, log: &str) -> Option<Signature> {
        // The validator is too old for the target, or the program asks too much of the hardware.
        let excuse = pattern!(
            r"Unsupported \.version|not defined for option|Unsupported \.target|32-Bit|Invalid SPIR-V binary version|Invalid (capability operand|opcode)|too much|exceeds|too large|limit"
        );
        let message = pattern!(r"(?m)(?:error|fatal) *: (?:line [0-9]+: )?(.+)")
            .captures(log)?
            .get(1)?
            .as_str();
        let signature = Signature {
            place: self.to_string(),
            ..Signature::new(Kind::InvalidOutput, blur(message))
        };
        (!excuse.is_match(message)).then_some(signature)
    }
}
