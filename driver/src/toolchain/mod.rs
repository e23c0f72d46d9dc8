//! One build of LLVM, and the tools that it has.

mod adopt;
mod catalog;
mod commit;
mod find;
mod install;
mod lacking;
mod libraries;
mod probe;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use warpsmith_ir::Target;

pub use self::adopt::Mismatch;
pub use self::catalog::Catalog;
pub use self::find::Toolchains;
pub use self::install::install;

/// How the names of Intel's DPC++ toolchains start.
const DPCPP: &str = "dpcpp";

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
    /// The toolchain of a program that belongs to no LLVM, such as a script. It has no version and no tools.
    pub fn unknown(program: &Path) -> Self {
        let name = program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            identity: Identity {
                name,
                version: String::new(),
                build: String::new(),
                assertions: false,
            },
            targets: Vec::new(),
            path: program.to_owned(),
            llc: None,
            clang: None,
            python: None,
            stamp: probe::stamp(program),
        }
    }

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

    /// Whether it is Intel's DPC++, which compiles only SYCL, for SPIR-V and through llvm-spirv.
    pub fn is_dpcpp(&self) -> bool {
        self.name().starts_with(DPCPP)
    }

    /// Whether it is the LLVM inside a Triton package.
    pub fn is_triton(&self) -> bool {
        self.python.is_some()
    }

    /// Whether it is a Triton that fuses multiplications with additions unless it is told not to.
    pub fn fuses_by_default(&self) -> bool {
        let options = self.location().join("triton/backends/nvidia/compiler.py");
        std::fs::read_to_string(options)
            .is_ok_and(|text| text.contains("enable_fp_fusion: bool = True"))
    }

    /// Whether its files have changed since it was probed.
    pub fn was_replaced(&self) -> bool {
        probe::stamp(&self.path) != self.stamp
    }

    /// Whether its compiler is a wrapper script.
    pub fn is_script(&self) -> bool {
        crate::programs::is_script(&self.path)
    }

    /// When its compiler was built, as far as the file's date tells.
    pub fn built(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|file| file.modified()).ok()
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
