//! The threads of a launch, and what each reads about its own position.

use serde::Serialize;

/// How many threads each block has and how many blocks there are, along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Grid {
    pub(crate) threads: [u32; 3],
    pub(crate) blocks: [u32; 3],
    /// How many lanes a wave, or a warp, has.
    pub(crate) wave: u32,
}

impl Grid {
    pub(crate) fn block_size(self) -> u32 {
        self.threads.iter().product()
    }

    pub(crate) fn block_count(self) -> u32 {
        self.blocks.iter().product()
    }

    /// The threads of one block. x runs fastest, for blocks as for threads.
    pub(crate) fn positions(self, block: u32) -> impl Iterator<Item = Position> {
        (0..self.block_size()).map(move |thread| Position {
            grid: self,
            block,
            thread,
        })
    }
}

/// Where one thread stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub(crate) grid: Grid,
    /// Its block's index in the grid, and its own in the block.
    pub(crate) block: u32,
    pub(crate) thread: u32,
}

/// Something that a thread can ask about one dimension of its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coordinate {
    Thread,
    /// Its index in its block, over all dimensions.
    FlatThread,
    Block,
    BlockSize,
    BlockCount,
    GlobalThread,
    GlobalSize,
    GlobalOffset,
    Lane,
    WaveSize,
    /// The mask of the lanes of a warp that are below, at or above its own.
    LaneMask([bool; 3]),
}

/// One question of a thread about its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Query {
    pub(crate) coordinate: Coordinate,
    /// `None` where the call's argument gives it.
    pub(crate) dimension: Option<usize>,
}

impl Query {
    /// The question that a special register of PTX answers, such as `tid.x`.
    pub(crate) fn of_register(name: &str) -> Option<Self> {
        let (name, axis) = name.split_once('.').unwrap_or((name, "x"));
        let coordinate = match name {
            "tid" => Coordinate::Thread,
            "ctaid" => Coordinate::Block,
            "ntid" => Coordinate::BlockSize,
            "nctaid" => Coordinate::BlockCount,
            "laneid" => Coordinate::Lane,
            "warpsize" => Coordinate::WaveSize,
            "lanemask_lt" => Coordinate::LaneMask([true, false, false]),
            "lanemask_le" => Coordinate::LaneMask([true, true, false]),
            "lanemask_eq" => Coordinate::LaneMask([false, true, false]),
            "lanemask_ge" => Coordinate::LaneMask([false, true, true]),
            "lanemask_gt" => Coordinate::LaneMask([false, false, true]),
            _ => return None,
        };
        let dimension = ["x", "y", "z"].iter().position(|known| *known == axis)?;
        Some(Self {
            coordinate,
            dimension: Some(dimension),
        })
    }

    /// The question that an intrinsic answers, or a function of OpenCL by its mangled name.
    pub(crate) fn of_function(name: &str) -> Option<Self> {
        if let Some(register) = name.strip_prefix("llvm.nvvm.read.ptx.sreg.") {
            return Self::of_register(&register.replace("lanemask.", "lanemask_"));
        }
        if let Some(rest) = name.strip_prefix("llvm.amdgcn.") {
            let register = match rest.split_once(".id.") {
                Some(("workitem", axis)) => format!("tid.{axis}"),
                Some(("workgroup", axis)) => format!("ctaid.{axis}"),
                None if rest == "wavefrontsize" => "warpsize".to_owned(),
                _ => return None,
            };
            return Self::of_register(&register);
        }
        if name == "llvm.spv.flattened.thread.id.in.group" {
            return Some(Self {
                coordinate: Coordinate::FlatThread,
                dimension: Some(0),
            });
        }
        let coordinate = match name.trim_end_matches(".i32") {
            "llvm.spv.thread.id.in.group" => Coordinate::Thread,
            "llvm.spv.group.id" => Coordinate::Block,
            "llvm.spv.thread.id" => Coordinate::GlobalThread,
            "_Z12get_local_idj" | "__ockl_get_local_id" => Coordinate::Thread,
            "_Z12get_group_idj" | "__ockl_get_group_id" => Coordinate::Block,
            "_Z14get_local_sizej" | "__ockl_get_local_size" => Coordinate::BlockSize,
            "_Z14get_num_groupsj" | "__ockl_get_num_groups" => Coordinate::BlockCount,
            "_Z13get_global_idj" | "__ockl_get_global_id" => Coordinate::GlobalThread,
            "_Z15get_global_sizej" | "__ockl_get_global_size" => Coordinate::GlobalSize,
            "_Z17get_global_offsetj" => Coordinate::GlobalOffset,
            _ => return None,
        };
        Some(Self {
            coordinate,
            dimension: None,
        })
    }
}

impl Position {
    pub(crate) fn lane(self) -> u32 {
        self.thread % self.grid.wave
    }

    /// The index of its wave in its block.
    pub(crate) fn wave(self) -> u32 {
        self.thread / self.grid.wave
    }

    /// Beyond z, every dimension has one thread.
    pub(crate) fn read(self, coordinate: Coordinate, dimension: usize) -> u32 {
        let size = |sizes: [u32; 3]| sizes.get(dimension).copied().unwrap_or(1);
        let index = |linear: u32, sizes: [u32; 3]| {
            linear / sizes.iter().take(dimension).product::<u32>() % size(sizes)
        };
        let Grid {
            threads,
            blocks,
            wave,
        } = self.grid;
        match coordinate {
            Coordinate::Thread => index(self.thread, threads),
            Coordinate::FlatThread => self.thread,
            Coordinate::Block => index(self.block, blocks),
            Coordinate::BlockSize => size(threads),
            Coordinate::BlockCount => size(blocks),
            Coordinate::GlobalThread => {
                index(self.block, blocks) * size(threads) + index(self.thread, threads)
            }
            Coordinate::GlobalSize => size(blocks) * size(threads),
            Coordinate::GlobalOffset => 0,
            Coordinate::Lane => self.lane(),
            Coordinate::WaveSize => wave,
            Coordinate::LaneMask(wanted) => {
                let own = 1_u32 << (self.lane() % 32);
                let parts = [own - 1, own, !(own | (own - 1))].into_iter().zip(wanted);
                parts
                    .map(|(mask, is_wanted)| if is_wanted { mask } else { 0 })
                    .sum()
            }
        }
    }
}
