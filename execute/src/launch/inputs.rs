//! Chooses the launches of a function.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use num_bigint::{BigInt, BigUint};
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpsmith_ir::Type;

use super::data::{Buffer, Content, Input, Launch};
use super::edges::{convert, edge_float, edge_integer, from_integer};
use super::position::Grid;
use crate::interface::Interface;
use crate::layout::{Scalar, Space};
use crate::stop::NotModelled;
use crate::value::wrap;

/// The first launches give every scalar argument the same one of these.
const PLAIN_VALUES: [i8; 4] = [1, -1, 0, 2];
/// The distances in bytes between two pointers into the same buffer.
const ALIAS_DISTANCES: [i64; 8] = [0, 0, 0, 1, 2, 4, 8, 16];

/// Where a launch has a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Argument { parameter: usize, element: usize },
    Memory { buffer: usize, offset: i64 },
}

/// How to make one launch: its number in the function's sequence, and what to change in it.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    number: usize,
    /// Whether pointer arguments share a buffer, where the IR allows that.
    pub(crate) has_aliases: bool,
    /// Whether each buffer is only as aligned as the IR demands.
    pub(crate) is_barely_aligned: bool,
    pub(crate) overrides: FxHashMap<(Place, Scalar), BigUint>,
}

impl Recipe {
    pub(crate) fn numbered(number: usize) -> Self {
        let is_plain = number < PLAIN_VALUES.len();
        Self {
            number,
            has_aliases: !is_plain && number % 3 == 2,
            is_barely_aligned: !is_plain && number.is_multiple_of(2),
            overrides: FxHashMap::default(),
        }
    }

    /// A buffer without values. The reference raises its alignment to what the accesses demand.
    pub(crate) fn buffer(&self, space: Space) -> Buffer {
        Buffer {
            space,
            alignment: if self.is_barely_aligned {
                1
            } else {
                Buffer::USUAL_ALIGNMENT
            },
            values: Default::default(),
        }
    }
}

/// The endless, fixed sequence of launches of one function. It does not depend on the rest of the module.
pub(crate) struct Inputs<'a> {
    interface: &'a Interface<'a>,
    /// The numbers that the function mentions. Comparisons and clamps change their minds next to them.
    constants: Vec<(Scalar, BigUint)>,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(interface: &'a Interface<'a>, constants: Vec<(Scalar, BigUint)>) -> Self {
        Self {
            interface,
            constants,
        }
    }

    /// A launch whose buffers have no values yet.
    pub(crate) fn launch(&self, recipe: &Recipe) -> Result<Launch, NotModelled> {
        let mut launch = Launch {
            grid: Grid::ONE_THREAD,
            arguments: Vec::new(),
            buffers: Vec::new(),
        };
        let mut earlier: Vec<(Scalar, BigUint)> = Vec::new();
        let mut types: Vec<&Type> = Vec::new();
        // The buffers that a later pointer may point into as well.
        let mut shareable: Vec<usize> = Vec::new();
        for (index, parameter) in self.interface.parameters.iter().enumerate() {
            // An argument keeps its values when a reduction removes a parameter of another type.
            let position = types.iter().filter(|ty| ***ty == parameter.ty).count();
            let mut rng = seeded((recipe.number, position, &parameter.scalars));
            types.push(&parameter.ty);
            let mut argument = Vec::new();
            for (element, &scalar) in parameter.scalars.iter().enumerate() {
                let content = if let Scalar::Pointer { space, .. } = scalar {
                    let space = self.interface.layout.home(space)?;
                    let may_alias = recipe.has_aliases && !parameter.is_unaliased;
                    let shareable = may_alias.then_some(&mut shareable);
                    pointer(
                        recipe.buffer(space),
                        &mut launch.buffers,
                        shareable,
                        &mut rng,
                    )
                } else {
                    let usual = match PLAIN_VALUES.get(recipe.number) {
                        Some(&plain) => from_integer(scalar, plain.into()),
                        None => self.value(scalar, &earlier, &mut rng),
                    };
                    earlier.push((scalar, usual.clone()));
                    let place = Place::Argument {
                        parameter: index,
                        element,
                    };
                    Content::Bits(
                        recipe
                            .overrides
                            .get(&(place, scalar))
                            .cloned()
                            .unwrap_or(usual),
                    )
                };
                argument.push(Input { scalar, content });
            }
            launch.arguments.push(argument);
        }
        Ok(launch)
    }

    /// The number that a buffer holds at an offset, given the type that is first loaded from there.
    pub(crate) fn loaded(
        &self,
        recipe: &Recipe,
        buffer: usize,
        offset: i64,
        scalar: Scalar,
    ) -> BigUint {
        /// Keeps the plain values of one buffer apart from those of the next.
        const BUFFER_STEP: i64 = 10;
        if let Some(value) = recipe
            .overrides
            .get(&(Place::Memory { buffer, offset }, scalar))
        {
            return value.clone();
        }
        match PLAIN_VALUES.get(recipe.number) {
            Some(&plain) => {
                let count = 1 + offset / scalar.size() as i64 + BUFFER_STEP * buffer as i64;
                from_integer(scalar, (count * i64::from(plain)).into())
            }
            None => self.value(scalar, &[], &mut seeded((recipe.number, buffer, offset))),
        }
    }

    fn value(&self, scalar: Scalar, earlier: &[(Scalar, BigUint)], rng: &mut Rng) -> BigUint {
        let related = match rng.u8(..8) {
            0 | 1 => rng.choice(&self.constants),
            2 => rng.choice(earlier),
            _ => None,
        };
        match (related, scalar) {
            (Some((from, bits)), _) => {
                let near = BigInt::from(convert(*from, bits, scalar))
                    + rng.choice([-1, 0, 0, 1]).unwrap_or(0);
                wrap(near, scalar.bits())
            }
            (None, Scalar::Float(format)) => edge_float(format, rng).bits.into(),
            (None, _) => wrap(edge_integer(scalar.bits(), rng), scalar.bits()),
        }
    }
}

fn seeded(key: impl Hash) -> Rng {
    Rng::with_seed(FxBuildHasher.hash_one(key))
}

/// A pointer into one of the `shareable` buffers, or else to the start of the `new` one.
fn pointer(
    new: Buffer,
    buffers: &mut Vec<Buffer>,
    shareable: Option<&mut Vec<usize>>,
    rng: &mut Rng,
) -> Content {
    if let Some(shareable) = shareable {
        let is_in_space = |buffer: &&usize| buffers[**buffer].space == new.space;
        if let Some(&buffer) = shareable.iter().find(is_in_space) {
            let offset = rng.choice(ALIAS_DISTANCES).unwrap_or(0);
            return Content::Address { buffer, offset };
        }
        shareable.push(buffers.len());
    }
    buffers.push(new);
    Content::Address {
        buffer: buffers.len() - 1,
        offset: 0,
    }
}
