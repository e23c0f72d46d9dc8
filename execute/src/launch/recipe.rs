//! The fixed sequence of launches that a function gets.

use std::rc::Rc;

use fastrand::Rng;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use warpsmith_ir::Target;

use super::data::{Launch, Order};
use crate::interface::Interface;
use crate::layout::{Scalar, Space};
use crate::position::Grid;

/// The first launches of one thread give every scalar argument the same one of these.
pub(super) const PLAIN_VALUES: [i8; 4] = [1, -1, 0, 2];
/// How many values lie at the corners of an integer type.
pub(super) const CORNERS: usize = 5;
/// The launches of one thread from this one on have the corners in each combination of up to three.
const FIRST_CORNER: usize = 128;

/// The blocks that are tried, by the number of dimensions that the kernel uses. The likeliest to suit come first.
#[rustfmt::skip]
const BLOCKS: [&[[u32; 3]]; 3] = [
    &[[128, 1, 1], [64, 1, 1], [32, 1, 1], [256, 1, 1], [64, 1, 1], [16, 1, 1], [128, 1, 1]],
    &[[16, 8, 1], [8, 8, 1], [16, 16, 1], [32, 8, 1], [32, 2, 1], [4, 4, 1], [32, 32, 1]],
    &[[8, 4, 4], [4, 4, 2], [32, 2, 2], [8, 8, 4], [2, 2, 2]],
];

/// Where a launch has a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// `thread` is `None` for an argument that all threads share.
    Argument {
        thread: Option<u32>,
        parameter: usize,
        element: usize,
    },
    /// A buffer by its [key](super::Buffer::key).
    Memory { buffer: u64, offset: i64 },
}

/// How a launch uses its threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// One thread, on values at which lowerings go wrong.
    Single,
    /// These lanes of one wave, each on such values of its own.
    Lanes(Vec<u32>),
    /// Whole blocks, on lengths and data that suit a kernel.
    Blocks,
}

/// How to make one launch: its number in the function's sequence, and what to change in it.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub(crate) number: usize,
    pub(crate) style: Style,
    pub(crate) grid: Grid,
    /// The order in which the emitted code's threads run.
    pub(crate) order: Order,
    /// Whether pointer arguments share a buffer, where the IR allows that.
    pub(crate) has_aliases: bool,
    /// Whether each buffer is only as aligned as the IR demands.
    pub(crate) is_barely_aligned: bool,
    /// Whether lengths are small, since the function takes too long on those that suit the grid.
    pub(crate) is_brief: bool,
    pub(crate) overrides: FxHashMap<(Place, Scalar), BigUint>,
    /// The launch itself, if another form of the function has made it.
    pub(crate) preset: Option<Rc<Launch>>,
}

impl Recipe {
    pub(crate) fn single(number: usize, wave: u32) -> Self {
        let is_plain = number < PLAIN_VALUES.len();
        Self {
            number,
            style: Style::Single,
            grid: Grid {
                threads: [1; 3],
                blocks: [1; 3],
                wave,
            },
            order: Order::Ascending,
            has_aliases: !is_plain && number % 3 == 2,
            is_barely_aligned: !is_plain && number.is_multiple_of(2),
            is_brief: false,
            overrides: FxHashMap::default(),
            preset: None,
        }
    }

    fn lanes(number: usize, interface: &Interface<'_>) -> Self {
        let wave = interface.wave;
        // A uniform argument has one value in a launch, so it needs more launches with fewer lanes.
        let has_uniform = interface
            .parameters
            .iter()
            .any(|parameter| parameter.is_uniform);
        let lanes = if has_uniform && !interface.demands.has_collectives {
            vec![0, 1, wave / 2 + 1, wave - 1]
        } else {
            (0..wave).collect()
        };
        let mut recipe = Self::single(PLAIN_VALUES.len() + number, wave);
        (recipe.style, recipe.grid.threads[0]) = (Style::Lanes(lanes), wave);
        recipe
    }

    fn blocks(number: usize, interface: &Interface<'_>) -> Self {
        let demands = &interface.demands;
        let (least, most) = demands.block_sizes;
        let shapes = BLOCKS[demands.thread_dimensions.max(1) - 1].iter().copied();
        let allowed = shapes.filter(|shape| (least..=most).contains(&shape.iter().product()));
        let threads = (interface.given.threads)
            .or(demands.required_block)
            .or_else(|| allowed.cycle().nth(number))
            .unwrap_or([most, 1, 1]);
        // A result, and a buffer in shared memory, belong to one block.
        let mut scalars = interface
            .parameters
            .iter()
            .flat_map(|parameter| &parameter.scalars);
        let is_shared = |scalar: &Scalar| matches!(scalar, Scalar::Pointer { space, .. } if interface.layout.home(*space) != Ok(Space::Global) && interface.layout.home(*space) != Ok(Space::Constant));
        let is_alone = !interface.result.is_empty() || scalars.any(is_shared) || number % 4 == 1;
        let mut rng = Rng::with_seed(number as u64);
        let count = |axis| {
            if axis < demands.block_dimensions && !is_alone {
                rng.u32(1..=3).max(2 - axis as u32 / 2)
            } else {
                1
            }
        };
        Self {
            number,
            style: Style::Blocks,
            grid: Grid {
                threads,
                blocks: (interface.given.blocks).unwrap_or([0, 1, 2].map(count)),
                wave: interface.wave,
            },
            order: [Order::Ascending, Order::Descending, Order::InStep][number % 3],
            has_aliases: false,
            is_barely_aligned: number % 4 == 3,
            is_brief: false,
            overrides: FxHashMap::default(),
            preset: None,
        }
    }

    /// A launch of the same shape on other numbers.
    pub(crate) fn renumbered(&self, step: usize) -> Self {
        Self {
            number: self.number + step,
            overrides: FxHashMap::default(),
            ..self.clone()
        }
    }

    /// Which corner a thread's number at a position has, if any, among `count` numbers. Chance seldom brings two together.
    pub(super) fn corner(
        &self,
        thread: Option<u32>,
        position: usize,
        count: usize,
    ) -> Option<usize> {
        let (combination, most_digits) = match (&self.style, thread) {
            (Style::Single, _) => (self.number.checked_sub(FIRST_CORNER)?, 3),
            (Style::Lanes(_), Some(lane)) if self.number == PLAIN_VALUES.len() => {
                (lane as usize, 2)
            }
            _ => return None,
        };
        let digits = count.clamp(1, most_digits) as u32;
        (combination < CORNERS.pow(digits))
            .then(|| combination / CORNERS.pow(position as u32 % digits) % CORNERS)
    }

    /// How many launches of one thread it counts as.
    fn cost(&self) -> usize {
        match &self.style {
            Style::Single => 1,
            Style::Lanes(lanes) => lanes.len().div_ceil(2),
            // A campaign gets two, and triage enough for each pair of an order and a kind of data.
            Style::Blocks => 16,
        }
    }

    /// The start of a function's sequence, worth `launches` launches of one thread.
    pub(crate) fn sequence<'a>(
        interface: &'a Interface<'a>,
        launches: usize,
    ) -> impl Iterator<Item = Self> {
        let demands = &interface.demands;
        let needs_blocks = demands.needs_a_block()
            || demands.required_block.is_some()
            || demands.block_sizes.0 > 1
            || interface.given.threads.or(interface.given.blocks).is_some();
        let has_own_arguments = interface
            .parameters
            .iter()
            .any(|parameter| !parameter.is_uniform);
        // AMDGCN has a vector unit beside the scalar one, and only lanes that differ show which is used.
        let wants_lanes = demands.has_collectives
            || (interface.layout.target == Target::Amdgcn && has_own_arguments);
        let recipe = move |number: usize| match number {
            _ if needs_blocks || (interface.is_kernel && demands.has_collectives) => {
                Self::blocks(number, interface)
            }
            _ if !wants_lanes => Self::single(number, interface.wave),
            _ if number.is_multiple_of(2) && number / 2 < PLAIN_VALUES.len() => {
                Self::single(number / 2, interface.wave)
            }
            _ => Self::lanes(
                number / 2 + number.saturating_sub(2 * PLAIN_VALUES.len()).div_ceil(2),
                interface,
            ),
        };
        // A function without parameters does the same on every launch of a kind.
        let launches = match interface.parameters.len() {
            0 if !needs_blocks && !demands.has_collectives => 1,
            _ => launches,
        };
        let mut spent = 0;
        (0..).map(recipe).take_while(move |recipe| {
            let is_wanted = spent < launches;
            spent += recipe.cost();
            is_wanted
        })
    }
}
