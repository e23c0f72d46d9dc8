//! Finds the device libraries that are installed with a toolchain.

use std::path::PathBuf;

use itertools::{Itertools, iproduct};
use warpsmith_ir::Target;

use super::Toolchain;
use crate::programs::entries;

/// The folders that may hold them. The first two start from Triton's package, and the others from LLVM's prefix.
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    "backends/nvidia/lib", "backends/amd/lib",
    "nvvm/libdevice", "amdgcn/bitcode", "../amdgcn/bitcode", "../../amdgcn/bitcode", "share/clc", "lib/clc", "../clc",
];

/// How the names of a target's libraries start.
fn names(target: Target) -> &'static [&'static str] {
    match target {
        Target::Nvptx => &["libdevice.", "nvptx64--nvidiacl."],
        Target::Amdgcn => &["ocml.", "ockl.", "amdgcn--amdhsa."],
        Target::Spirv => &[],
    }
}

impl Toolchain {
    /// The bitcode of libdevice, ocml, ockl and libclc for `target`, as far as they are installed beside it.
    pub fn device_libraries(&self, target: Target) -> Vec<PathBuf> {
        // The toolchain is PREFIX/bin/llc or triton/_C/libtriton.so.
        let real = self.path.canonicalize().unwrap_or_default();
        let is_library = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".bc") && names(target).iter().any(|start| name.starts_with(start))
        };
        iproduct!(real.ancestors().nth(2), FOLDERS)
            .flat_map(|(prefix, folder)| entries(&prefix.join(folder)))
            .filter(is_library)
            .filter_map(|file| file.canonicalize().ok())
            .unique()
            .collect()
    }
}
