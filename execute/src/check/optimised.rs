//! Holds what the evaluator gives for optimised IR against what it gives for the IR before.
//!
//! The evaluator allows more than the LangRef where it cannot tell. So only a value that the optimised IR fixes can be
//! wrong, and everything else is left out of the comparison.

use std::rc::Rc;
use std::sync::Arc;

use super::observed::{Observed, Region};
use crate::launch::Recipe;
use crate::memory::Pages;
use crate::reference::{Byte, Evaluator, Expected};
use crate::stop::{Stop, not_modelled};
use crate::value::{Element, UNKNOWN};

/// Runs the optimised function on the launch of `expected`, and frees in `expected` what that run leaves open.
pub(super) fn observe(
    optimised: &Evaluator<'_, '_>,
    expected: &mut Expected,
) -> Result<Observed, Stop> {
    let recipe = Recipe {
        preset: Some(Rc::new(expected.launch.clone())),
        ..expected.recipe.clone()
    };
    let after = match optimised.evaluate(recipe, None).expected {
        Err(stop) if stop.is_the_programs() => {
            return not_modelled(format!("optimised IR with {stop}"));
        }
        other => other?,
    };
    let results = expected.results.iter_mut().zip(&after.results);
    let results = results.map(|((_, allowed), (_, actual))| {
        let fix = |(allowed, actual): (&mut Element, &Element)| {
            if actual.bits().is_none() || matches!(allowed, Element::Pointer(_)) {
                *allowed = Element::Any;
            }
            actual.bits().cloned().unwrap_or_default()
        };
        allowed.iter_mut().zip(actual).map(fix).collect()
    });
    let addresses = vec![0; after.buffers.len()];
    let buffers = expected
        .buffers
        .iter_mut()
        .zip(after.buffers.iter().zip(&after.launch.buffers));
    let buffers = buffers.map(|(allowed, (actual, buffer))| {
        let (allowed, first) = (Rc::make_mut(allowed), buffer.bytes(&addresses));
        let mut bytes = Pages::filled(UNKNOWN as u8);
        let pages: Vec<_> = allowed
            .bytes
            .written()
            .chain(actual.bytes.written())
            .collect();
        for offset in pages.into_iter().flatten() {
            match (allowed.bytes.get(offset), actual.bytes.get(offset).known()) {
                // The optimised IR may load more.
                (Byte::Untouched, found)
                    if found.is_none_or(|found| found == *first.get(offset)) => {}
                (Byte::Part(stored, _), _) if matches!(stored.element, Element::Pointer(_)) => {
                    allowed.bytes.write(offset, [Byte::Undefined]);
                }
                (_, Some(found)) => bytes.write(offset, [found]),
                (Byte::Known(_), None) if matches!(actual.bytes.get(offset), Byte::Untouched) => {}
                (_, None) => allowed.bytes.write(offset, [Byte::Undefined]),
            }
        }
        Region {
            address: 0,
            bytes: Arc::new(bytes),
        }
    });
    Ok(Observed {
        results: results.collect(),
        buffers: buffers.collect(),
        variables: Vec::new(),
    })
}
