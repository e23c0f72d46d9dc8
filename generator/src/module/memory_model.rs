//! What each target allows with its address spaces. Anything else would be misuse, not a bug.

use warpsmith_ir::Target;

/// Address spaces by what they may be used for, each as often as it should be drawn.
#[derive(Debug)]
pub(super) struct MemoryModel {
    /// Where results are stored.
    pub(super) global: u32,
    /// What the others can be cast to and from.
    pub(super) generic: Option<u32>,
    pub(super) castable: &'static [u32],
    pub(super) writable: &'static [u32],
    pub(super) read_only: &'static [u32],
    pub(super) atomic: &'static [u32],
    /// Pointers that are passed around as data. Shaders have none: their pointers are only names of variables.
    pub(super) value_spaces: &'static [u32],
    /// Pointers that are seldom data, each with the first version that knows its size.
    pub(super) rare_spaces: &'static [(u32, u32)],
    /// The casts between two spaces of which neither is the generic one.
    pub(super) direct_casts: &'static [[u32; 2]],
    pub(super) kernel_arguments: &'static [u32],
    /// Variables that may have an initialiser, and the work-group memory that may not.
    pub(super) initialised: &'static [u32],
    pub(super) shared: u32,
    pub(super) scopes: &'static [&'static str],
}

#[rustfmt::skip]
impl MemoryModel {
    const NVPTX: Self = Self {
        global: 1, generic: Some(0), castable: &[1, 3, 4, 5], writable: &[1, 1, 0, 0, 3, 5], read_only: &[4],
        atomic: &[1, 0, 3], value_spaces: &[0, 1, 3], kernel_arguments: &[0, 1], initialised: &[1, 1, 4], shared: 3,
        scopes: &["singlethread", "block", "device"], rare_spaces: &[(4, 14), (5, 14)], direct_casts: &[],
    };
    const AMDGCN: Self = Self {
        global: 1, generic: Some(0), castable: &[1, 3, 4, 5], writable: &[1, 1, 0, 3, 3, 5, 7], read_only: &[4, 4, 6],
        atomic: &[1, 1, 0, 3, 5, 7], value_spaces: &[0, 1, 3, 5], kernel_arguments: &[0, 1, 3, 4, 7],
        initialised: &[1, 4], shared: 3,
        rare_spaces: &[(4, 14), (6, 14), (7, 19), (8, 17)], direct_casts: &[[1, 4], [4, 1], [4, 6], [6, 4], [8, 7]],
        scopes: &["singlethread", "wavefront", "workgroup", "agent", "one-as", "agent-one-as"],
    };
    const OPENCL: Self = Self {
        global: 1, generic: Some(4), castable: &[0, 1, 3], writable: &[1, 1, 0, 3, 4], read_only: &[2],
        atomic: &[1, 3, 4], value_spaces: &[1, 4, 3], kernel_arguments: &[1, 2, 3], initialised: &[1, 1, 2], shared: 3,
        scopes: &["singlethread", "subgroup", "workgroup", "device"], rare_spaces: &[(0, 14), (2, 14)], direct_casts: &[],
    };
    const VULKAN: Self = Self {
        global: 10, generic: None, castable: &[], writable: &[10, 3], read_only: &[], atomic: &[3],
        value_spaces: &[], kernel_arguments: &[], initialised: &[10], shared: 3, scopes: &["workgroup", "device"],
        rare_spaces: &[], direct_casts: &[],
    };
}

impl MemoryModel {
    pub(super) fn of(target: Target, triple: &str) -> &'static Self {
        match target {
            Target::Nvptx => &Self::NVPTX,
            Target::Amdgcn => &Self::AMDGCN,
            Target::Spirv if triple.contains("vulkan") => &Self::VULKAN,
            Target::Spirv => &Self::OPENCL,
        }
    }

    pub(super) fn is_shader(&self) -> bool {
        self.generic.is_none()
    }
}
