//! What can go wrong before a compiler runs.

use std::{io, path::PathBuf};

/// A problem with the machine or with what the user asked for. Each names the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is nowhere to put compilers' files.
    #[error("cannot work in the temporary folder {0}: {1}; point TMPDIR to another")]
    Scratch(PathBuf, io::Error),
    /// The system gives us no more processes, threads or memory.
    #[error("cannot start: {0}; raise the limits that `ulimit -a` shows")]
    System(io::Error),
    /// Nothing answers to a toolchain's name.
    #[error(
        "found no toolchain `{name}`; see `warpsmith toolchains`, or try `warpsmith toolchains add {install}`"
    )]
    NoToolchain {
        /// The name as given.
        name: String,
        /// What to install.
        install: String,
    },
    /// A program is not there.
    #[error("found no program `{0}`; install it, or give its full path")]
    NoProgram(String),
    /// A program is there, but may not be run.
    #[error("{0} is not executable; run `chmod +x` on it")]
    NotExecutable(String),
    /// A program or folder is there, but does not work as a toolchain.
    #[error(
        "{0} does not work as a toolchain ({1}); give an llc, a clang, their folder, or a triton package"
    )]
    NotAToolchain(PathBuf, String),
    /// `toolchains add` does not know the name.
    #[error("cannot add `{0}`; try llvm@22, triton@3.9.0, ptxas or spirv-val")]
    UnknownPackage(String),
    /// None of the package managers that could install it is there.
    #[error("adding {0} needs {1}; install one, or point --toolchain to a copy that you have")]
    NoInstaller(String, &'static str),
    /// The package manager failed.
    #[error("could not install {0}: {1}; check the version and the network, then try again")]
    Install(String, String),
}
