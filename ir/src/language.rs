//! The source languages that clang turns into GPU IR.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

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
#[non_exhaustive]
pub enum Language {
    /// C++ in the form of SYCL.
    Sycl,
    /// CUDA C++.
    Cuda,
    /// HIP C++.
    Hip,
    /// OpenCL C.
    OpenCl,
}

impl Language {
    /// Every language.
    pub const ALL: &[Self] = &[Self::Sycl, Self::Cuda, Self::Hip, Self::OpenCl];

    /// The extension of its files, without the dot.
    pub const fn extension(self) -> &'static str {
        match self {
            Self::Sycl => "cpp",
            Self::Cuda => "cu",
            Self::Hip => "hip",
            Self::OpenCl => "cl",
        }
    }

    /// The language that a file's extension suggests, preprocessed or not.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "cpp" | "cc" | "cxx" | "c++" | "ii" | "c" | "i" => Some(Self::Sycl),
            "cu" | "cui" => Some(Self::Cuda),
            "hip" | "hipi" => Some(Self::Hip),
            "cl" | "cli" => Some(Self::OpenCl),
            _ => None,
        }
    }
}
