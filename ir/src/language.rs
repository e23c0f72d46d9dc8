//! The source languages that clang turns into GPU IR.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::Target;

/// A language for GPU kernels.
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
pub enum Language {
    /// C++ in the form of SYCL.
    Sycl,
    /// CUDA C++.
    Cuda,
    /// HIP C++.
    Hip,
    /// OpenCL C.
    OpenCl,
    /// C++ for OpenCL.
    OpenClCxx,
    /// Plain C.
    C,
    /// Plain C++, or C++ with OpenMP.
    #[serde(rename = "c++")]
    #[strum(serialize = "c++")]
    Cxx,
    /// C with OpenMP offload.
    OpenMp,
    /// HLSL.
    Hlsl,
}

impl Language {
    /// The languages in which kernels are generated.
    pub const ALL: &[Self] = &[Self::Sycl, Self::Cuda, Self::Hip, Self::OpenCl];

    /// The extension of its files, without the dot.
    pub const fn extension(self) -> &'static str {
        match self {
            Self::Sycl | Self::Cxx => "cpp",
            Self::C | Self::OpenMp => "c",
            Self::OpenClCxx => "clcpp",
            Self::Hlsl => "hlsl",
            Self::Cuda => "cu",
            Self::Hip => "hip",
            Self::OpenCl => "cl",
        }
    }

    /// The language in which the same text is compiled for `target`. Without an SDK, CUDA and HIP are one dialect,
    /// but each has its own targets.
    pub fn dialect_for(self, target: Target) -> Self {
        match (self, target) {
            (Self::Cuda, Target::Amdgcn | Target::Spirv) => Self::Hip,
            (Self::Hip, Target::Nvptx) => Self::Cuda,
            _ => self,
        }
    }

    /// The language that a file's extension suggests, preprocessed or not.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "cpp" | "cc" | "cxx" | "c++" | "ii" => Some(Self::Sycl),
            "c" | "i" => Some(Self::C),
            "clcpp" => Some(Self::OpenClCxx),
            "hlsl" => Some(Self::Hlsl),
            "cu" | "cui" => Some(Self::Cuda),
            "hip" | "hipi" => Some(Self::Hip),
            "cl" | "cli" => Some(Self::OpenCl),
            _ => None,
        }
    }
}
