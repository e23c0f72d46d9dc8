//! One build of LLVM, and the tools that it has.

mod find;
mod install;
mod probe;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warpsmith_ir::{Language, Module, Target};

pub use self::find::Toolchains;
pub(crate) use self::find::{find_tool, sibling};
pub use self::install::install;
use crate::{Command, Program, backend};

/// What tells one toolchain from another, on any machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// A short name, such as `llvm-22` or `triton-3.1.0`.
    pub name: String,
    /// LLVM's version, such as `22.1.8` or `19.0.0git`.
    pub version: String,
    /// A hash that changes with every rebuild.
    pub build: String,
    /// Whether its assertions are on.
    pub assertions: bool,
}

impl Identity {
    /// LLVM's major version.
    pub fn major(&self) -> u32 {
        self.order().0.first().copied().unwrap_or(0)
    }

    /// Sorts from old to new. A development build `19.0.0git` comes before the release `19.1.0`.
    pub fn order(&self) -> (Vec<u32>, bool) {
        (
            self.version
                .split(|c: char| !c.is_ascii_digit())
                .filter_map(|part| part.parse().ok())
                .collect(),
            self.assertions,
        )
    }
}

/// One build of LLVM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolchain {
    /// Its name, version and build.
    #[serde(flatten)]
    pub identity: Identity,
    /// The GPU back ends that it has.
    pub targets: Vec<Target>,
    /// The program or library that was probed.
    pub path: PathBuf,
    llc: Option<PathBuf>,
    clang: Option<PathBuf>,
    /// The interpreter, if `path` is Triton's library.
    python: Option<PathBuf>,
    /// The sizes and dates of its files when it was probed.
    stamp: String,
}

impl Toolchain {
    /// Its short name.
    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// LLVM's major version.
    pub fn major(&self) -> u32 {
        self.identity.major()
    }

    /// The newest release whose IR it is sure to read. A development build may lack parts of its own.
    pub fn ir_version(&self) -> u32 {
        self.major()
            .saturating_sub(self.identity.version.contains(".0.0").into())
    }

    /// The names of the compilers that it has.
    pub fn tools(&self) -> Vec<&'static str> {
        let tools = [
            ("llc", &self.llc),
            ("clang", &self.clang),
            ("triton", &self.python),
        ];
        tools
            .into_iter()
            .filter_map(|(name, path)| path.as_ref().map(|_| name))
            .collect()
    }

    /// Whether its back end is a real llc, and not something that stands in for one.
    pub fn has_llc(&self) -> bool {
        self.llc.is_some()
    }

    /// Whether its files have changed since it was probed.
    pub fn was_replaced(&self) -> bool {
        probe::stamp(&self.path) != self.stamp
    }

    /// The command that runs its back end like llc with `args`.
    pub fn llc(&self, args: Vec<String>) -> Command {
        let program = match (&self.llc, &self.python) {
            (Some(llc), _) => Program::Llc(llc.clone()),
            (None, Some(python)) => Program::Triton {
                python: python.clone(),
                library: self.path.clone(),
            },
            (None, None) => Program::ClangAsLlc(self.path.clone()),
        };
        Command::new(program, args)
    }

    /// Like [`Toolchain::llc`], and with just the flags that this version needs to read `ir`.
    pub fn llc_for(&self, mut args: Vec<String>, ir: &str) -> Command {
        const OPAQUE_POINTERS: &str = "-opaque-pointers";
        args.retain(|arg| !arg.contains(OPAQUE_POINTERS));
        if self.major() <= 14 && Module::uses_opaque_pointers(ir) {
            args.push(OPAQUE_POINTERS.to_owned());
        }
        self.llc(args)
    }

    /// The command that runs its clang with `args`, if it has one.
    pub fn clang(&self, language: Language, args: Vec<String>) -> Option<Command> {
        Some(Command::new(Program::Clang(self.clang.clone()?), args).reading(language))
    }

    /// The command that compiles `language` for `target` without an SDK, if it can.
    pub fn clang_for(&self, language: Language, target: Target) -> Option<Command> {
        self.targets.contains(&target).then_some(())?;
        self.clang(
            language,
            backend(target).source_args(language, self.major())?,
        )
    }

    /// The command that runs its opt with `args`, if it has one.
    pub fn opt(&self, args: Vec<String>) -> Option<Command> {
        Some(Command::new(
            Program::Opt(sibling(&self.path, "opt")?),
            args,
        ))
    }

    /// The command that turns bitcode into text: its llvm-dis, or else its clang.
    pub fn disassembler(&self) -> Option<Command> {
        // llvm-dis takes its input and output as opt does.
        let own = sibling(&self.path, "llvm-dis")
            .map(|tool| Command::new(Program::Opt(tool), Vec::new()));
        let args = ["-cc1", "-emit-llvm", "-disable-llvm-passes", "-x", "ir"]
            .map(str::to_owned)
            .to_vec();
        let command =
            own.or_else(|| Some(Command::new(Program::Clang(self.clang.clone()?), args)))?;
        Some(Command {
            extension: "bc".to_owned(),
            ..command
        })
    }

    /// What to give `--toolchain` to get this one again.
    pub fn location(&self) -> &Path {
        // The library is FOLDER/triton/_C/libtriton.so.
        self.python
            .as_ref()
            .and_then(|_| self.path.ancestors().nth(3))
            .unwrap_or(&self.path)
    }
}
