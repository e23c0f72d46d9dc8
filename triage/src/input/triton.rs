//! What Triton leaves beside a kernel's `.llir`, in its cache or in a dump folder.
//!
//! Triton writes the metadata last, so a kernel that fails has none, and nor has a dump. The `.ttgir` from the stage
//! before then gives the CPU and the warps.

use std::path::Path;

use serde_json::Value;
use warpsmith_driver::{Machine, Toolchain};
use warpsmith_execute::GivenLaunch;
use warpsmith_ir::Target;

use super::file::read_limited;

/// How Triton compiles and launches one kernel, as far as its files say.
#[derive(Clone, Debug)]
pub(crate) struct TritonKernel {
    pub(crate) target: Target,
    pub(crate) cpu: Option<String>,
    pub(crate) launch: GivenLaunch,
    /// What Triton's back end has made of it.
    pub(crate) assembly: Option<Vec<u8>>,
    metadata: Value,
}

/// The value of a module's attribute in MLIR, whose name ends in `key`, without quotes.
fn attribute<'t>(mlir: &'t str, key: &str) -> Option<&'t str> {
    let module = mlir
        .lines()
        .find(|line| line.starts_with("module attributes"))?;
    let value = module
        .split_once(key)?
        .1
        .trim_start_matches(['"', ' ', '=']);
    value.split(['"', ' ']).next()
}

/// LLVM's name for an architecture, which for NVIDIA is a number in Triton's files.
fn cpu_of(architecture: &str) -> Option<String> {
    let is_name = architecture.starts_with("gfx")
        && architecture
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-');
    match architecture.parse::<u32>() {
        Ok(number @ 90..) => Some(format!("sm_{number}a")),
        Ok(number) => Some(format!("sm_{number}")),
        Err(_) => is_name.then(|| architecture.to_owned()),
    }
}

impl TritonKernel {
    /// Reads the files beside `path`, whose text is `ir`.
    pub(super) fn beside(path: &Path, ir: &str) -> Self {
        let read = |extension| {
            let sibling = path.with_extension(extension);
            sibling.is_file().then(|| read_limited(&sibling).ok())?
        };
        // IR for NVIDIA need not have a triple.
        let (target, extension) = if ir.contains("amdgpu_kernel") {
            (Target::Amdgcn, "amdgcn")
        } else {
            (Target::Nvptx, "ptx")
        };
        let metadata: Value = read("json")
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        let mlir = String::from_utf8_lossy(&read("ttgir").unwrap_or_default()).into_owned();
        let architecture = match &metadata["target"]["arch"] {
            Value::Null => attribute(&mlir, ".target")
                .and_then(|target| target.split(':').nth(1))
                .map(str::to_owned),
            value => Some(value.to_string().replace('"', "")),
        };
        let number = |value: &Value| u32::try_from(value.as_u64()?).ok();
        let in_mlir = |key| attribute(&mlir, key)?.parse::<u32>().ok();
        let warps = number(&metadata["num_warps"]).or_else(|| in_mlir(".num-warps"));
        let lanes =
            number(&metadata["target"]["warp_size"]).or_else(|| in_mlir(".threads-per-warp"));
        let launch = GivenLaunch {
            threads: warps
                .zip(lanes)
                .map(|(warps, lanes)| [warps.saturating_mul(lanes).max(1), 1, 1]),
            shared: number(&metadata["shared"]),
            ..GivenLaunch::default()
        };
        Self {
            target,
            cpu: architecture.as_deref().and_then(cpu_of),
            launch: if launch.check_limits().is_ok() {
                launch
            } else {
                GivenLaunch::default()
            },
            assembly: read(extension),
            metadata,
        }
    }

    /// The machine with `cpu`. Unless the user has chosen a PTX version, Triton does.
    pub(crate) fn machine(&self, cpu: &str) -> Machine {
        let version = self.metadata["ptx_version"]
            .as_u64()
            .and_then(|version| version.try_into().ok());
        Machine::new(self.target, Some(cpu)).with_ptx_version(version)
    }

    /// A switch among the kernel's options.
    pub(crate) fn option(&self, name: &str) -> Option<bool> {
        self.metadata[name].as_bool()
    }

    /// The release that has written it. Old releases do not say.
    pub(crate) fn version(&self) -> Option<&str> {
        self.metadata["triton_version"].as_str()
    }

    /// Whether the metadata or the debug info in `ir` names a file of this Triton package.
    pub(crate) fn mentions(&self, triton: &Toolchain, ir: &str) -> bool {
        let package = triton.location().join("triton/");
        let package = package.to_string_lossy();
        ir.contains(&*package) || self.metadata["extern_libs"].to_string().contains(&*package)
    }
}
