//! Makes a failing launch as plain as it can be, so that a reader can work the result out by hand.

use itertools::Itertools;
use num_bigint::BigUint;
use num_traits::Zero;

use super::subject::{Subject, Trial};
use crate::interface::Interface;
use crate::launch::{Content, Launch, Order, Place, Recipe, Style, from_integer};
use crate::layout::Scalar;
use crate::value::Number;

/// The plainest first. Zero is last, since a lost value and a wrong value look alike on it.
const PLAIN_VALUES: [i8; 7] = [1, -1, 2, 3, 4, 8, 0];
/// How much of the reference's work the search may take.
const EFFORT: u64 = 600_000;
/// What a launch costs besides its instructions, in the same unit.
const LAUNCH_COST: u64 = 50;

/// Each number of a launch.
fn numbers<'l>(
    launch: &'l Launch,
    interface: &'l Interface<'_>,
) -> impl Iterator<Item = ((Place, Scalar), &'l BigUint)> {
    let arguments = launch
        .argument_lists()
        .into_iter()
        .flat_map(move |(thread, list)| {
            list.iter()
                .enumerate()
                .flat_map(move |(parameter, inputs)| {
                    let inputs = inputs.iter().enumerate();
                    let thread = thread.filter(|_| !interface.parameters[parameter].is_uniform);
                    inputs.map(move |(element, input)| {
                        (
                            Place::Argument {
                                thread,
                                parameter,
                                element,
                            },
                            input,
                        )
                    })
                })
        });
    let loaded = launch.buffers.iter().flat_map(|own| {
        let values = own.values.iter();
        values.map(move |(&offset, input)| {
            (
                Place::Memory {
                    buffer: own.key,
                    offset,
                },
                input,
            )
        })
    });
    arguments
        .chain(loaded)
        .filter_map(|(place, input)| match &input.content {
            Content::Bits(bits) => Some(((place, input.scalar), bits)),
            Content::Address { .. } => None,
        })
}

/// Whether a launch has numbers, and all of them are zero.
pub(super) fn is_all_zeros(launch: &Launch, interface: &Interface<'_>) -> bool {
    numbers(launch, interface).next().is_some()
        && numbers(launch, interface).all(|(_, bits)| bits.is_zero())
}

struct Search<'s, 'a, 'm> {
    subject: &'s Subject<'a, 'm>,
    best: Trial,
    effort: u64,
}

impl Search<'_, '_, '_> {
    /// Makes a change if the launch still fails with it.
    fn attempt(&mut self, change: impl FnOnce(&mut Recipe)) -> bool {
        let Some(effort) = self
            .effort
            .checked_sub(self.best.expected.work + LAUNCH_COST)
        else {
            return false;
        };
        self.effort = effort;
        let mut recipe = self.best.expected.recipe.clone();
        change(&mut recipe);
        let Ok(trial) = self.subject.trial(recipe) else {
            return false;
        };
        if trial.observed.is_err() {
            // An endless run takes far longer than the reference's work says.
            self.effort /= 2;
        }
        let is_better = trial.observed.is_ok() == self.best.observed.is_ok()
            && !is_all_zeros(&trial.expected.launch, self.subject.interface)
            && self.subject.difference(&trial).is_some();
        if is_better {
            self.best = trial;
        }
        is_better
    }

    fn set(&mut self, key: (Place, Scalar), bits: &BigUint) -> bool {
        self.attempt(|recipe| drop(recipe.overrides.insert(key, bits.clone())))
    }

    /// Leaves out as many lanes as possible.
    fn drop_lanes(&mut self) {
        let Style::Lanes(mut lanes) = self.best.expected.recipe.style.clone() else {
            return;
        };
        let mut count = lanes.len() / 2;
        while count > 0 {
            let mut end = lanes.len();
            while end > 0 {
                let start = end.saturating_sub(count);
                let fewer = [&lanes[..start], &lanes[end..]].concat();
                if !fewer.is_empty()
                    && self.attempt(|recipe| recipe.style = Style::Lanes(fewer.clone()))
                {
                    lanes = fewer;
                }
                end = start;
            }
            count /= 2;
        }
    }

    /// Halves the grid and the block for as long as that is allowed and the launch still fails.
    fn shrink_grid(&mut self) {
        let demands = &self.subject.interface.demands;
        if self.best.expected.recipe.style != Style::Blocks {
            return;
        }
        // Lengths are chosen to suit the grid, and must stay as they are.
        let arguments = numbers(&self.best.expected.launch, self.subject.interface)
            .filter(|((place, _), _)| matches!(place, Place::Argument { .. }));
        let lengths = arguments
            .map(|(key, bits)| (key, bits.clone()))
            .collect_vec();
        self.best.expected.recipe.overrides.extend(lengths);
        self.attempt(|recipe| recipe.order = Order::Ascending);
        for axis in 0..3 {
            while self.best.expected.recipe.grid.blocks[axis] > 1
                && self.attempt(|recipe| recipe.grid.blocks[axis] -= 1)
            {}
            let may_halve = |search: &Self| {
                let grid = search.best.expected.recipe.grid;
                demands.required_block.is_none()
                    && grid.threads[axis] > 1
                    && grid.block_size() / 2 >= demands.block_sizes.0
            };
            while may_halve(self) && self.attempt(|recipe| recipe.grid.threads[axis] /= 2) {}
        }
    }

    /// Gives a number a plain value, or else as few set bits as will do.
    fn simplify(&mut self, key @ (_, scalar): (Place, Scalar), mut bits: BigUint) {
        let mut plain = PLAIN_VALUES
            .iter()
            .map(|value| from_integer(scalar, (*value).into()));
        if plain.any(|plain| plain == bits || self.set(key, &plain)) {
            return;
        }
        let width = match scalar {
            Scalar::Float(format) => Number::fraction_bits(format),
            _ => scalar.bits(),
        };
        for bit in 0..u64::from(width) {
            let mut fewer = bits.clone();
            fewer.set_bit(bit, false);
            if fewer != bits && self.set(key, &fewer) {
                bits = fewer;
            }
        }
    }
}

/// The plainest launch that fails as `trial` does.
pub(super) fn plainest(subject: &Subject<'_, '_>, trial: Trial) -> Trial {
    let mut search = Search {
        subject,
        best: trial,
        effort: EFFORT,
    };
    search.drop_lanes();
    search.shrink_grid();
    search.attempt(|recipe| recipe.has_aliases = false);
    search.attempt(|recipe| recipe.is_barely_aligned = false);
    let mut done = Vec::new();
    // A plainer index leads to other memory, so the numbers are looked up anew each time.
    while search.effort > search.best.expected.work + LAUNCH_COST {
        let next = numbers(&search.best.expected.launch, subject.interface)
            .find(|(key, _)| !done.contains(key));
        let Some((key, bits)) = next.map(|(key, bits)| (key, bits.clone())) else {
            break;
        };
        done.push(key);
        search.simplify(key, bits);
    }
    search.best
}
