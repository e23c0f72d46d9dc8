//! Makes a failing launch as plain as it can be, so that a reader can work the result out by hand.

use num_bigint::BigUint;
use num_traits::Zero;

use super::subject::{Subject, Trial};
use crate::launch::{Content, Launch, Place, Recipe, from_integer};
use crate::layout::Scalar;
use crate::value::Number;

/// The plainest first. Zero is last, since a lost value and a wrong value look alike on it.
const PLAIN_VALUES: [i8; 7] = [1, -1, 2, 3, 4, 8, 0];
/// How much of the reference's work the search may take.
const EFFORT: u64 = 200_000;
/// What a launch costs besides its instructions, in the same unit.
const LAUNCH_COST: u64 = 50;

/// Each number of a launch.
fn numbers(launch: &Launch) -> impl Iterator<Item = ((Place, Scalar), &BigUint)> {
    let arguments = launch
        .arguments
        .iter()
        .enumerate()
        .flat_map(|(parameter, inputs)| {
            let inputs = inputs.iter().enumerate();
            inputs.map(move |(element, input)| (Place::Argument { parameter, element }, input))
        });
    let loaded = launch.buffers.iter().enumerate().flat_map(|(buffer, own)| {
        let values = own.values.iter();
        values.map(move |(&offset, input)| (Place::Memory { buffer, offset }, input))
    });
    arguments
        .chain(loaded)
        .filter_map(|(place, input)| match &input.content {
            Content::Bits(bits) => Some(((place, input.scalar), bits)),
            Content::Address { .. } => None,
        })
}

/// Whether a launch has numbers, and all of them are zero.
pub(super) fn is_all_zeros(launch: &Launch) -> bool {
    numbers(launch).next().is_some() && numbers(launch).all(|(_, bits)| bits.is_zero())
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
        let mut recipe = self.best.recipe.clone();
        change(&mut recipe);
        let Ok(trial) = self.subject.trial(recipe) else {
            return false;
        };
        if trial.observed.is_err() {
            // An endless run takes far longer than the reference's work says.
            self.effort /= 2;
        }
        let is_better = trial.observed.is_ok() == self.best.observed.is_ok()
            && !is_all_zeros(&trial.expected.launch)
            && self.subject.difference(&trial).is_some();
        if is_better {
            self.best = trial;
        }
        is_better
    }

    fn set(&mut self, key: (Place, Scalar), bits: &BigUint) -> bool {
        self.attempt(|recipe| drop(recipe.overrides.insert(key, bits.clone())))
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
    search.attempt(|recipe| recipe.has_aliases = false);
    search.attempt(|recipe| recipe.is_barely_aligned = false);
    let mut done = Vec::new();
    // A plainer index leads to other memory, so the numbers are looked up anew each time.
    while search.effort > search.best.expected.work + LAUNCH_COST {
        let next = numbers(&search.best.expected.launch).find(|(key, _)| !done.contains(key));
        let Some((key, bits)) = next.map(|(key, bits)| (key, bits.clone())) else {
            break;
        };
        done.push(key);
        search.simplify(key, bits);
    }
    search.best
}
