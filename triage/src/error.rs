//! Why an input cannot be triaged.

use std::{io, path::PathBuf};

use warpsmith_ir::{MAX_BYTES, ParseError, Target};

/// A problem with the input or the call. Each names the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read.
    #[error("cannot read {0}: {1}; check the path and its permissions")]
    Read(PathBuf, io::Error),
    /// It holds nothing to compile.
    #[error("{0} is empty; give a file with LLVM IR, bitcode, GPU source or a crash log")]
    Empty(String),
    /// It is past the limit.
    #[error("{0} is larger than the limit of {limit} MiB; cut it down with llvm-extract first", limit = MAX_BYTES >> 20)]
    TooLarge(String),
    /// It is none of the things that we read.
    #[error("{0}: {1}{hint}", hint = if matches!(.1, ParseError::NotIr(..)) { "; give IR, bitcode, GPU source or a crash log" } else { "" })]
    NotIr(String, ParseError),
    /// A file that describes a compilation does not do so.
    #[error("{0}: {1}")]
    Unusable(String, String),
    /// The command's program is not one that triage knows.
    #[error(
        "triage runs llc, opt, clang, icpx, ld.lld, llvm-link and llvm-spirv, not `{0}`; give the command that it runs, or use `warpsmith reduce`"
    )]
    UnknownProgram(String),
    /// The command begins with a flag.
    #[error("the command begins with `{0}`; put the compiler's name first, as in `-- llc {0}`")]
    FlagsWithoutCompiler(String),
    /// The command is for none of our targets.
    #[error("{0} is not for NVPTX, AMDGCN or SPIR-V; name a GPU triple, or use `warpsmith reduce`")]
    NotForGpu(String),
    /// One of a project's files has no code for a GPU.
    #[error("{0}: it is host code")]
    HostCode(String),
    /// The input is for a target that was not asked for.
    #[error("{0}: it is for {1}, which --target leaves out")]
    OtherTarget(String, Target),
    /// The toolchain lacks the back end.
    #[error("{name} has no {label} back end (it has: {has}); try `warpsmith toolchains add llvm@22`", label = warpsmith_driver::backend(*.target).label)]
    NoBackEnd {
        /// The toolchain.
        name: String,
        /// What was asked for.
        target: Target,
        /// What it has.
        has: String,
    },
    /// No toolchain can do what the input needs.
    #[error("found no {0}; try `warpsmith toolchains add llvm@22`")]
    NoCompiler(String),
    /// No toolchain has a tool that `toolchains add` does not bring.
    #[error("found no {0}; install one beside an llc, or give the command after `--`")]
    NoTool(warpsmith_driver::Tool),
    /// A compiler could not be found or started.
    #[error(transparent)]
    Driver(#[from] warpsmith_driver::Error),
}

impl Error {
    /// The error for a toolchain that lacks `target`.
    pub fn no_back_end(toolchain: &warpsmith_driver::Toolchain, target: Target) -> Self {
        let has = toolchain
            .targets
            .iter()
            .map(Target::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        Self::NoBackEnd {
            name: toolchain.name().to_owned(),
            target,
            has: if has.is_empty() {
                "none for GPUs".to_owned()
            } else {
                has
            },
        }
    }
}
