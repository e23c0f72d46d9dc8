//! Instructions that move elements about without computing.

use num_traits::{ToPrimitive, Zero};

use crate::value::{Element, Elements};

fn position(index: &Element, count: usize) -> Option<usize> {
    index
        .bits()?
        .to_usize()
        .filter(|position| *position < count)
}

pub(super) fn extract(vector: &[Element], index: &Element) -> Element {
    position(index, vector.len()).map_or(Element::Any, |position| vector[position].clone())
}

pub(super) fn insert(vector: &[Element], element: &Element, index: &Element) -> Elements {
    let Some(position) = position(index, vector.len()) else {
        return vec![Element::Any; vector.len()];
    };
    let mut elements = vector.to_vec();
    elements[position] = element.clone();
    elements
}

pub(super) fn shuffle(first: &[Element], second: &[Element], mask: &[Element]) -> Elements {
    let both = [first, second].concat();
    mask.iter().map(|index| extract(&both, index)).collect()
}

/// `select`, with one condition for each element or one for all.
pub(super) fn select(
    conditions: &[Element],
    if_true: &[Element],
    if_false: &[Element],
) -> Elements {
    let choices = conditions.iter().cycle().zip(if_true.iter().zip(if_false));
    let choose = |(condition, (yes, no)): (&Element, (&Element, &Element))| match condition.bits() {
        Some(bit) if bit.is_zero() => no.clone(),
        Some(_) => yes.clone(),
        None => Element::Any,
    };
    choices.map(choose).collect()
}
