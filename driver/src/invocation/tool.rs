//! The tools that we run, one table row each.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A program of LLVM's, or one that takes LLVM's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    /// llc, or whatever stands in for it.
    Llc,
    /// opt.
    Opt,
    /// clang, or a driver that is built on it.
    Clang,
    /// clang's compiler proper.
    Cc1,
    /// clang's driver for HLSL.
    Dxc,
    /// llvm-as.
    LlvmAs,
    /// llvm-dis.
    LlvmDis,
    /// llvm-link.
    LlvmLink,
    /// llvm-mc.
    LlvmMc,
    /// llvm-reduce.
    LlvmReduce,
    /// Khronos's translator from IR to SPIR-V.
    LlvmSpirv,
    /// ld.lld, which generates code for the bitcode that it links.
    Lld,
    /// NVIDIA's assembler.
    Ptxas,
    /// Khronos's validator.
    SpirvVal,
    /// Anything else, such as a user's script. Its arguments mean nothing to us.
    Other,
}

/// How a tool's flags take their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Llvm,
    Clang,
    Dxc,
    Gnu,
    Verbatim,
}

/// What a tool does with a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Compiles,
    /// It compiles IR, but only as bitcode.
    CompilesBitcode,
    Assists,
}

pub(super) struct Row {
    tool: Tool,
    /// Its usual name first.
    names: &'static [&'static str],
    /// The first argument that makes the program act as this tool.
    pub(super) mode: Option<&'static str>,
    pub(super) syntax: Syntax,
    role: Role,
    /// The flag that names its output.
    pub(super) output: Option<&'static str>,
    /// Its flags for the triple, the CPU and the features, if it has one for each.
    pub(super) machine: Option<[&'static str; 3]>,
}

const fn row(tool: Tool, names: &'static [&'static str], syntax: Syntax, role: Role) -> Row {
    Row {
        tool,
        names,
        mode: None,
        syntax,
        role,
        output: Some("-o"),
        machine: None,
    }
}

const CODEGEN: Option<[&str; 3]> = Some(["-mtriple", "-mcpu", "-mattr"]);
const CLANGS: &[&str] = &[
    "clang",
    "clang++",
    "amdclang",
    "amdclang++",
    "icx",
    "icpx",
    "dpcpp",
];

#[rustfmt::skip]
const ROWS: &[Row] = {
    use {Role::*, Syntax::*};
    &[
        Row { machine: CODEGEN, ..row(Tool::Llc, &["llc"], Llvm, Compiles) },
        Row { machine: CODEGEN, ..row(Tool::Opt, &["opt"], Llvm, Compiles) },
        row(Tool::Clang, CLANGS, Clang, Compiles),
        Row { mode: Some("-cc1"), machine: Some(["-triple", "-target-cpu", "-target-feature"]), ..row(Tool::Cc1, CLANGS, Clang, Compiles) },
        Row { mode: Some("--driver-mode=dxc"), output: Some("-Fo"), ..row(Tool::Dxc, &["clang", "clang-dxc"], Dxc, Compiles) },
        row(Tool::LlvmAs, &["llvm-as"], Llvm, Assists),
        row(Tool::LlvmDis, &["llvm-dis"], Llvm, Assists),
        row(Tool::LlvmLink, &["llvm-link"], Gnu, Compiles),
        Row { machine: Some(["-triple", "-mcpu", "-mattr"]), ..row(Tool::LlvmMc, &["llvm-mc"], Llvm, Assists) },
        Row { machine: CODEGEN, ..row(Tool::LlvmReduce, &["llvm-reduce"], Llvm, Assists) },
        row(Tool::LlvmSpirv, &["llvm-spirv"], Llvm, CompilesBitcode),
        row(Tool::Lld, &["ld.lld", "lld"], Gnu, CompilesBitcode),
        row(Tool::Ptxas, &["ptxas"], Gnu, Assists),
        Row { output: None, ..row(Tool::SpirvVal, &["spirv-val"], Gnu, Assists) },
        Row { output: None, ..row(Tool::Other, &["other"], Verbatim, Assists) },
    ]
};

impl Tool {
    pub(super) fn row(self) -> &'static Row {
        ROWS.iter()
            .find(|row| row.tool == self)
            .expect("every tool has a row")
    }

    /// The tool that a program's name stands for, with or without a version after it.
    pub fn of_program(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '.'));
        ROWS.iter()
            .find(|row| row.names.contains(&name))
            .map_or(Self::Other, |row| row.tool)
    }

    /// The tool that clang acts as with these arguments.
    pub(super) fn in_mode(self, args: &[String]) -> Self {
        let is_selected = |row: &&Row| {
            row.mode
                .is_some_and(|mode| args.iter().any(|arg| arg == mode))
        };
        match ROWS.iter().find(is_selected) {
            Some(row) if self.is_clang() => row.tool,
            _ => self,
        }
    }

    /// Its program's usual name.
    pub fn name(self) -> &'static str {
        self.row().names[0]
    }

    /// Whether it is clang, in any of its modes.
    pub fn is_clang(self) -> bool {
        matches!(self, Self::Clang | Self::Cc1 | Self::Dxc)
    }

    /// Whether it is a driver, which hands the work to other tools.
    pub fn is_driver(self) -> bool {
        matches!(self, Self::Clang | Self::Dxc)
    }

    /// Whether it optimises, links or generates code, so that its failures are worth a triage.
    pub fn is_compiler(self) -> bool {
        self.row().role != Role::Assists
    }

    /// Whether it reads IR only as bitcode.
    pub fn needs_bitcode(self) -> bool {
        self.row().role == Role::CompilesBitcode
    }

    /// Whether its command line names the machine, so that a module need not.
    pub fn takes_machine(self) -> bool {
        self.row().machine.is_some()
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
