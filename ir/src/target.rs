//! The GPU targets, as far as IR is concerned.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// One of LLVM's GPU back ends.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Target {
    /// NVIDIA PTX.
    Nvptx,
    /// AMD GCN, CDNA and RDNA.
    Amdgcn,
    /// Khronos SPIR-V.
    Spirv,
}

struct Row {
    triple: &'static str,
    /// How the architecture part of a triple starts.
    architectures: &'static [&'static str],
    kernel_convention: &'static str,
    /// How the target's own intrinsics and calling conventions start.
    intrinsic_prefix: &'static str,
    convention_prefix: &'static str,
    stack_space: u32,
}

impl Target {
    /// Every target, in the order that reports use.
    pub const ALL: &[Self] = &[Self::Nvptx, Self::Amdgcn, Self::Spirv];

    const fn row(self) -> Row {
        match self {
            Self::Nvptx => Row {
                triple: "nvptx64-nvidia-cuda",
                architectures: &["nvptx"],
                kernel_convention: "ptx_kernel",
                intrinsic_prefix: "llvm.nvvm.",
                convention_prefix: "ptx_",
                stack_space: 0,
            },
            Self::Amdgcn => Row {
                triple: "amdgcn-amd-amdhsa",
                architectures: &["amdgcn", "amdgpu"],
                kernel_convention: "amdgpu_kernel",
                intrinsic_prefix: "llvm.amdgcn.",
                convention_prefix: "amdgpu_",
                stack_space: 5,
            },
            Self::Spirv => Row {
                triple: "spirv64-unknown-unknown",
                architectures: &["spir"],
                kernel_convention: "spir_kernel",
                intrinsic_prefix: "llvm.spv.",
                convention_prefix: "spir_",
                stack_space: 0,
            },
        }
    }

    /// The target's most common triple.
    pub const fn triple(self) -> &'static str {
        self.row().triple
    }

    /// The calling convention that makes a function a kernel.
    pub const fn kernel_convention(self) -> &'static str {
        self.row().kernel_convention
    }

    /// The address space of an `alloca`.
    pub const fn stack_space(self) -> u32 {
        self.row().stack_space
    }

    /// The target that a triple, or just its architecture, names.
    pub fn of_triple(triple: &str) -> Option<Self> {
        Self::find(|row| {
            row.architectures
                .iter()
                .any(|start| triple.starts_with(start))
        })
    }

    /// The target that owns an intrinsic such as `llvm.nvvm.barrier0`.
    pub fn of_intrinsic(name: &str) -> Option<Self> {
        Self::find(|row| name.starts_with(row.intrinsic_prefix))
    }

    /// The target that owns a calling convention such as `amdgpu_ps`.
    pub fn of_convention(word: &str) -> Option<Self> {
        Self::find(|row| word.starts_with(row.convention_prefix))
    }

    fn find(matches: impl Fn(Row) -> bool) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|target| matches(target.row()))
    }
}

/// Whether a word before a function's result type is a calling convention other than the default.
pub fn is_convention(word: &str) -> bool {
    (Target::of_convention(word).is_some() || word.ends_with("cc")) && word != "ccc"
}
