//! Tools that check what a back end wrote.

use std::path::{Path, PathBuf};

use warpsmith_ir::Target;

use crate::log::first_complaint;
use crate::programs::{find_tool, sibling};
use crate::{Format, Invocation, Machine, Program, Tool, Triple};

/// A tool that checks one target's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Validator {
    /// NVIDIA's assembler.
    Ptxas,
    /// LLVM's assembler, from the same build as the compiler.
    LlvmMc,
    /// Khronos's validator. It reads only binary modules.
    SpirvVal,
}

const SPIRV_MAGIC: &[u8] = &0x0723_0203_u32.to_le_bytes();
/// The first instruction of a SPIR-V module that exports or imports something: `OpCapability Linkage`.
const SPIRV_LINKAGE: [u32; 2] = [0x0002_0011, 5];
/// ptxas 13 has dropped everything older, but still takes its PTX for this architecture.
const OLDEST_PTXAS_ARCHITECTURE: u32 = 75;

/// The CPU that PTX says it is for. Only a CPU's name can come out, whatever the text holds.
pub(crate) fn ptx_architecture(assembly: &str) -> Option<&str> {
    Some(
        pattern!(r"(?m)^\.target (sm_[0-9]+[a-z]?)\b")
            .captures(assembly)?
            .get(1)?
            .as_str(),
    )
}

impl Validator {
    /// The validator of a target.
    pub fn of(target: Target) -> Self {
        match target {
            Target::Nvptx => Self::Ptxas,
            Target::Amdgcn => Self::LlvmMc,
            Target::Spirv => Self::SpirvVal,
        }
    }

    /// Where it is installed, for checking the output of `compiler`.
    pub fn find(self, compiler: &Path) -> Option<PathBuf> {
        match self {
            Self::LlvmMc => sibling(compiler, "llvm-mc"),
            _ => find_tool(&self.to_string()),
        }
    }

    /// How to check what `compiler` wrote for `machine`, if the validator is installed and reads such output.
    pub(crate) fn invocation(
        self,
        compiler: &Invocation,
        machine: &Machine,
        output: &[u8],
    ) -> Option<Invocation> {
        let args = self.args(machine, output)?;
        let program = compiler
            .triton_s_ptxas()
            .or_else(|| self.find(compiler.program.path()))?;
        let mut invocation = Invocation::parse(Program::Other(program), &args, Format::Output);
        invocation.take_output();
        Some(invocation)
    }

    /// The arguments that go before the file, if it reads such output.
    pub(crate) fn args(self, machine: &Machine, output: &[u8]) -> Option<Vec<String>> {
        let mut args = match self {
            Self::SpirvVal => {
                return output
                    .starts_with(SPIRV_MAGIC)
                    .then(|| spirv_environment(machine, output));
            }
            Self::Ptxas => {
                let own = ptx_architecture(std::str::from_utf8(output).ok()?)?;
                let number: u32 = own
                    .trim_matches(|c: char| !c.is_ascii_digit())
                    .parse()
                    .ok()?;
                let architecture = if number < OLDEST_PTXAS_ARCHITECTURE {
                    &format!("sm_{OLDEST_PTXAS_ARCHITECTURE}")
                } else {
                    own
                };
                vec![
                    format!("-arch={architecture}"),
                    "-O0".to_owned(),
                    "-c".to_owned(),
                ]
            }
            Self::LlvmMc => {
                // Without a CPU the assembler knows fewer instructions than the back end uses.
                machine.effective_cpu()?;
                let text = std::str::from_utf8(output).ok()?;
                pattern!(r"(?m)^\s*(\.section\s+)?\.text\b").find(text)?;
                let mut assembler =
                    Invocation::new(Tool::LlvmMc, Format::Output).with_machine(machine.clone());
                // Under `-march` llc keeps the vendor and the system of its default triple, which only the output shows.
                let target_id = pattern!(r#"\.amd(?:gcn_target|_amdgpu_isa) "([\w.-]+?)-+gfx"#);
                if let Some(found) = target_id.captures(text)
                    && (machine.triple.as_ref())
                        .is_some_and(|own| own.to_string() == own.architecture())
                {
                    assembler.machine.triple = Triple::new(&found[1]);
                }
                assembler.with_args(&["-filetype=obj".to_owned()]).args()
            }
        };
        args.extend(["-o", "/dev/null"].map(str::to_owned));
        Some(args)
    }

    /// The first complaint in a validator's log, in its own words.
    pub fn message(log: &str) -> Option<&str> {
        first_complaint(log)
    }

    /// Whether the line of `output` that the log points to is not the back end's to answer for.
    pub(crate) fn blames_input(self, log: &str, output: &[u8]) -> bool {
        let number = pattern!(r"(?:, line |\.out:)([0-9]+)[;:]")
            .captures(log)
            .and_then(|found| found[1].parse().ok());
        let text = String::from_utf8_lossy(output);
        let lines: Vec<&str> = text
            .lines()
            .take(number.unwrap_or(0))
            .map(str::trim)
            .collect();
        let is_marker = |line: &&&str| {
            line.starts_with(";;#ASM") || (line.starts_with("//") && line.contains("inline as"))
        };
        // The user's assembly is copied without being read.
        let is_users = lines.iter().rfind(is_marker).is_some_and(|marker| {
            [";;#ASMSTART", "// begin", "// Start"]
                .iter()
                .any(|start| marker.starts_with(start))
        });
        // A directive speaks of the assembler's set-up, such as the code object version, and not of the code.
        is_users || (self == Self::LlvmMc && lines.last().is_none_or(|line| line.starts_with('.')))
    }
}

/// Vulkan's rules hold for a whole shader. A library of functions is not one yet.
fn spirv_environment(machine: &Machine, module: &[u8]) -> Vec<String> {
    let words: Vec<u32> = module
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect();
    let is_library = words.windows(2).any(|pair| pair == SPIRV_LINKAGE);
    match machine.triple.as_ref().and_then(|triple| triple.vulkan()) {
        Some(version) if !is_library => {
            let version = if version == "vulkan" {
                "vulkan1.3"
            } else {
                version
            };
            vec!["--target-env".to_owned(), version.to_owned()]
        }
        _ => Vec::new(),
    }
}
