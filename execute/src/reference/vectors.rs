//! Instructions that move lanes about without computing.

use num_traits::{ToPrimitive, Zero};

use crate::allowed::{Lane, Lanes};

fn position(index: &Lane, count: usize) -> Option<usize> {
    index
        .bits()?
        .to_usize()
        .filter(|position| *position < count)
}

pub(super) fn extract(vector: &[Lane], index: &Lane) -> Lane {
    position(index, vector.len()).map_or(Lane::Any, |position| vector[position].clone())
}

pub(super) fn insert(vector: &[Lane], element: &Lane, index: &Lane) -> Lanes {
    let Some(position) = position(index, vector.len()) else {
        return vec![Lane::Any; vector.len()];
    };
    let mut lanes = vector.to_vec();
    lanes[position] = element.clone();
    lanes
}

pub(super) fn shuffle(first: &[Lane], second: &[Lane], mask: &[Lane]) -> Lanes {
    let both = [first, second].concat();
    mask.iter().map(|index| extract(&both, index)).collect()
}

/// `select`, with one condition for each lane or one for all.
pub(super) fn select(conditions: &[Lane], if_true: &[Lane], if_false: &[Lane]) -> Lanes {
    let choices = conditions.iter().cycle().zip(if_true.iter().zip(if_false));
    let choose = |(condition, (yes, no)): (&Lane, (&Lane, &Lane))| match condition.bits() {
        Some(bit) if bit.is_zero() => no.clone(),
        Some(_) => yes.clone(),
        None => Lane::Any,
    };
    choices.map(choose).collect()
}
