//! What AMD's runtime tells a kernel about its launch.

use crate::position::Grid;

/// A number at its place in a structure of the runtime.
pub(crate) struct Member {
    /// Its `.value_kind` in a code object's metadata. Empty in the dispatch packet.
    pub(crate) kind: String,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    pub(crate) value: u32,
}

/// The size of the implicit arguments, which is more than that of the dispatch packet.
pub(crate) const STRUCTURE_SIZE: usize = 256;

fn per_axis(
    kind: &'static str,
    offset: usize,
    size: usize,
    values: [u32; 3],
) -> impl Iterator<Item = Member> {
    (0..3).map(move |axis| Member {
        kind: format!("{kind}_{}", ["x", "y", "z"][axis]),
        offset: offset + axis * size,
        size,
        value: values[axis],
    })
}

/// The implicit arguments that have a model, at their offsets in code object version 5 and later.
pub(crate) fn implicit_arguments(grid: Grid) -> impl Iterator<Item = Member> {
    let dimensions = Member {
        kind: "hidden_grid_dims".to_owned(),
        offset: 64,
        size: 2,
        value: 3,
    };
    per_axis("hidden_block_count", 0, 4, grid.blocks)
        .chain(per_axis("hidden_group_size", 12, 2, grid.threads))
        .chain(per_axis("hidden_remainder", 18, 2, [0; 3]))
        .chain(per_axis("hidden_global_offset", 40, 8, [0; 3]))
        .chain([dimensions])
}

/// The members of HSA's dispatch packet that have a model.
pub(crate) fn dispatch_packet(grid: Grid) -> impl Iterator<Item = Member> {
    let sizes = [0, 1, 2].map(|axis| grid.threads[axis] * grid.blocks[axis]);
    // HSA demands zeros after the block's size, and LLVM counts on those when it loads the last size as a word.
    let reserved = Member {
        kind: String::new(),
        offset: 10,
        size: 2,
        value: 0,
    };
    per_axis("", 4, 2, grid.threads)
        .chain([reserved])
        .chain(per_axis("", 12, 4, sizes))
}
