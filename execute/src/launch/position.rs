//! The threads of a launch, and what each reads about its own position.

use serde::Serialize;

/// How many threads each block has and how many blocks there are, along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Grid {
    pub(crate) threads: [u32; 3],
    pub(crate) blocks: [u32; 3],
}

impl Grid {
    pub(crate) const ONE_THREAD: Self = Self {
        threads: [1; 3],
        blocks: [1; 3],
    };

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
    grid: Grid,
    block: u32,
    thread: u32,
}

/// Something that a thread can ask about one dimension of its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coordinate {
    Thread,
    Block,
    BlockSize,
    BlockCount,
    GlobalThread,
    GlobalSize,
    GlobalOffset,
}

impl Coordinate {
    /// The coordinate and the dimension of a special register of PTX, such as `tid.x`.
    pub(crate) fn of_register(name: &str) -> Option<(Self, usize)> {
        let (name, axis) = name.split_once('.')?;
        let coordinate = match name {
            "tid" => Self::Thread,
            "ctaid" => Self::Block,
            "ntid" => Self::BlockSize,
            "nctaid" => Self::BlockCount,
            _ => return None,
        };
        let dimension = ["x", "y", "z"].iter().position(|known| *known == axis)?;
        Some((coordinate, dimension))
    }

    /// The coordinate that a function of OpenCL returns, by its mangled name. Its argument is the dimension.
    pub(crate) fn of_opencl(name: &str) -> Option<Self> {
        Some(match name {
            "_Z12get_local_idj" => Self::Thread,
            "_Z12get_group_idj" => Self::Block,
            "_Z14get_local_sizej" => Self::BlockSize,
            "_Z14get_num_groupsj" => Self::BlockCount,
            "_Z13get_global_idj" => Self::GlobalThread,
            "_Z15get_global_sizej" => Self::GlobalSize,
            "_Z17get_global_offsetj" => Self::GlobalOffset,
            _ => return None,
        })
    }
}

impl Position {
    /// Beyond z, every dimension has one thread.
    pub(crate) fn read(self, coordinate: Coordinate, dimension: usize) -> u32 {
        let size = |sizes: [u32; 3]| sizes.get(dimension).copied().unwrap_or(1);
        let index = |linear: u32, sizes: [u32; 3]| {
            linear / sizes.iter().take(dimension).product::<u32>() % size(sizes)
        };
        let Grid { threads, blocks } = self.grid;
        match coordinate {
            Coordinate::Thread => index(self.thread, threads),
            Coordinate::Block => index(self.block, blocks),
            Coordinate::BlockSize => size(threads),
            Coordinate::BlockCount => size(blocks),
            Coordinate::GlobalThread => {
                index(self.block, blocks) * size(threads) + index(self.thread, threads)
            }
            Coordinate::GlobalSize => size(blocks) * size(threads),
            Coordinate::GlobalOffset => 0,
        }
    }
}
