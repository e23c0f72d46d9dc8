//! Finds the first place where emitted code leaves the set of results that the reference allows.

use itertools::Itertools;
use num_bigint::BigUint;

use super::observed::{Observed, Region};
use crate::layout::{Scalar, Space};
use crate::reference::{Allocation, Byte, Expected};
use crate::stop::Stop;
use crate::value::{Element, UNKNOWN, ones, show};

/// How many bytes of memory a report shows at once, where it knows no type for them.
const BYTES_SHOWN: i64 = 16;
/// The size of the widest scalar that a report looks for around a wrong byte.
const WIDEST_SHOWN: i64 = 64;

/// Where a run is wrong. The order is that in which they are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Site {
    /// It does not end well.
    Ending,
    Result {
        thread: u32,
        element: usize,
    },
    Buffer {
        buffer: usize,
        offset: i64,
    },
    /// A global, by its position in the module.
    Variable {
        global: usize,
        offset: i64,
    },
}

/// A place where a run differs from what is expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub(crate) site: Site,
    /// The generic address of the first wrong byte, if that is in memory.
    pub(super) address: Option<u64>,
    pub(crate) expected: String,
    pub(crate) actual: String,
    /// The first wrong scalar, unless the place has no type.
    pub(super) value: Option<WrongValue>,
    /// Whether it is a store where the IR has none.
    pub(super) is_stray: bool,
}

/// A scalar that is not among the allowed values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct WrongValue {
    pub(super) scalar: Scalar,
    pub(super) allowed: Element,
    pub(super) actual: BigUint,
}

impl Difference {
    /// The first place where `observed` is not allowed, for a function whose result has these scalars.
    pub(crate) fn find(
        result: &[Scalar],
        expected: &Expected,
        observed: &Observed,
    ) -> Option<Self> {
        let resolve = |element: &Element| with_address(element, expected, observed);
        for ((thread, allowed), actual) in expected.results.iter().zip(&observed.results) {
            let mut elements = result.iter().zip(allowed).zip(actual);
            let is_wrong = |((scalar, allowed), actual): ((&Scalar, &Element), _)| {
                !resolve(allowed).allows(*scalar, actual)
            };
            if let Some(element) = elements.position(is_wrong) {
                let allowed = allowed.iter().map(resolve).collect_vec();
                return Some(Self::in_result(result, &allowed, actual, *thread, element));
            }
        }
        let mut buffers = expected.buffers.iter().zip(&observed.buffers).enumerate();
        let in_buffer = buffers.find_map(|(buffer, (allowed, actual))| {
            Self::in_memory(allowed, actual, &resolve, |offset| Site::Buffer {
                buffer,
                offset,
            })
        });
        in_buffer.or_else(|| {
            observed.variables.iter().find_map(|&(global, ref actual)| {
                Self::in_memory(expected.allocation(global)?, actual, &resolve, |offset| {
                    Site::Variable { global, offset }
                })
            })
        })
    }

    fn in_result(
        result: &[Scalar],
        allowed: &[Element],
        actual: &[BigUint],
        thread: u32,
        element: usize,
    ) -> Self {
        // An element that may be anything would only distract.
        let shown = |(actual, allowed): (&BigUint, &Element)| {
            if allowed.is_checkable() {
                Element::Exact(actual.clone())
            } else {
                Element::Any
            }
        };
        Self {
            site: Site::Result { thread, element },
            address: None,
            value: Some(WrongValue {
                scalar: result[element],
                allowed: allowed[element].clone(),
                actual: actual[element].clone(),
            }),
            is_stray: false,
            expected: show_elements(result, allowed),
            actual: show_elements(result, &actual.iter().zip(allowed).map(shown).collect_vec()),
        }
    }

    /// The difference that it makes to stop where the reference has returned.
    pub(super) fn of_ending(result: &[Scalar], expected: &Expected, stop: &Stop) -> Self {
        Self {
            site: Site::Ending,
            value: None,
            is_stray: false,
            address: None,
            expected: match &expected.results[..] {
                [(_, only)] if !result.is_empty() => show_elements(result, only),
                _ => "a normal return".to_owned(),
            },
            actual: match stop {
                Stop::OutOfSteps => {
                    "no end, after hundreds of times the steps that the IR takes".to_owned()
                }
                _ => stop.to_string(),
            },
        }
    }

    pub(super) fn in_memory(
        allowed: &Allocation,
        actual: &Region,
        resolve: &dyn Fn(&Element) -> Element,
        site: impl FnOnce(i64) -> Site,
    ) -> Option<Self> {
        let read = |offset: i64, scalar: Scalar| {
            let bytes = actual.bytes.read(offset..offset + scalar.size() as i64);
            BigUint::from_bytes_le(&bytes.copied().collect_vec()) & ones(scalar.bits())
        };
        let is_wrong = |offset: i64, byte: &Byte, found: u8| match byte {
            Byte::Known(value) => *value != found && allowed.bounds.contains(&offset),
            Byte::Untouched => allowed.buffer.is_some() && found != UNKNOWN as u8,
            Byte::Part(stored, 0) => {
                let element = resolve(&allowed.read(offset, stored.scalar));
                !element.allows(stored.scalar, &read(offset, stored.scalar))
            }
            Byte::Part(..) | Byte::Undefined => false,
        };
        let pages = allowed
            .bytes
            .written()
            .merge_by(actual.bytes.written(), |a, b| a.start <= b.start);
        let first = pages.dedup().find_map(|page| {
            let mut bytes = page.clone().zip(
                allowed
                    .bytes
                    .read(page.clone())
                    .zip(actual.bytes.read(page)),
            );
            bytes.find_map(|(offset, (byte, found))| {
                is_wrong(offset, byte, *found).then_some(offset)
            })
        })?;
        let around = scalar_around(allowed, first);
        let (offset, expected, shown) = match around {
            Some((offset, scalar)) => {
                let element = resolve(&allowed.read(offset, scalar));
                (
                    offset,
                    element.show(scalar),
                    show(scalar, &read(offset, scalar)),
                )
            }
            None => {
                let is_wrong_at = |offset: &i64| {
                    is_wrong(
                        *offset,
                        allowed.bytes.get(*offset),
                        *actual.bytes.get(*offset),
                    )
                };
                let bytes = first..(first..first + BYTES_SHOWN).rfind(is_wrong_at)? + 1;
                let expected = match allowed.bytes.get(first) {
                    Byte::Untouched => "no store".to_owned(),
                    _ => show_bytes(allowed.bytes.read(bytes.clone()).map(Byte::known)),
                };
                (
                    first,
                    expected,
                    show_bytes(actual.bytes.read(bytes).copied().map(Some)),
                )
            }
        };
        Some(Self {
            site: site(offset),
            address: Some(actual.address.wrapping_add_signed(first)),
            expected,
            actual: shown,
            value: around.map(|(offset, scalar)| WrongValue {
                scalar,
                allowed: resolve(&allowed.read(offset, scalar)),
                actual: read(offset, scalar),
            }),
            is_stray: matches!(allowed.bytes.get(first), Byte::Untouched),
        })
    }
}

/// A pointer into a global buffer as the number that it must be. Any other element itself.
fn with_address(element: &Element, expected: &Expected, observed: &Observed) -> Element {
    let Element::Pointer(pointer) = element else {
        return element.clone();
    };
    let allocation = expected.allocation(pointer.allocation);
    match allocation.map(|allocation| (allocation.space, allocation.buffer)) {
        Some((Space::Global, Some(buffer))) => Element::exact(
            observed.buffers[buffer]
                .address
                .wrapping_add_signed(pointer.offset),
        ),
        _ => Element::Any,
    }
}

/// The stored scalar that holds the byte at `offset`, if all of it is still there. Copied bytes have no type.
fn scalar_around(allocation: &Allocation, offset: i64) -> Option<(i64, Scalar)> {
    if let Byte::Part(stored, 0) = allocation.bytes.get(offset) {
        return Some((offset, stored.scalar));
    }
    let mut starts = (offset - WIDEST_SHOWN..=offset).rev();
    let (start, scalar) =
        starts.find_map(|start| Some((start, (*allocation.stored.get(start))?)))?;
    let is_intact =
        offset < start + scalar.size() as i64 && allocation.read(start, scalar).is_checkable();
    (is_intact && scalar.size() > 1).then_some((start, scalar))
}

/// How many results of a launch were compared with a value that the IR fixes, or with a bound.
pub(super) fn compared_values(expected: &Expected, observed: &Observed) -> usize {
    let is_fixed = |element: &Element| with_address(element, expected, observed).is_checkable();
    let variables = observed
        .variables
        .iter()
        .filter_map(|(global, _)| expected.allocation(*global));
    let in_memory = |allocation: &Allocation| {
        let stored = allocation.stored_elements();
        stored.filter(|element| is_fixed(element)).count()
    };
    let allocations = expected
        .buffers
        .iter()
        .map(|buffer| &**buffer)
        .chain(variables);
    let returned = expected
        .results
        .iter()
        .flat_map(|(_, result)| result)
        .filter(|element| is_fixed(element))
        .count();
    returned + allocations.map(in_memory).sum::<usize>()
}

fn show_elements(scalars: &[Scalar], elements: &[Element]) -> String {
    let shown = scalars
        .iter()
        .zip(elements)
        .map(|(scalar, element)| element.show(*scalar));
    list(shown.collect())
}

/// One item as it is, and several as a vector.
pub(super) fn list(mut items: Vec<String>) -> String {
    if items.len() == 1 {
        items.remove(0)
    } else {
        format!("<{}>", items.join(", "))
    }
}

pub(super) fn show_bytes(bytes: impl Iterator<Item = Option<u8>>) -> String {
    let digits = bytes.map(|byte| byte.map_or("??".to_owned(), |byte| format!("{byte:02x}")));
    format!("bytes {}", digits.format(" "))
}
