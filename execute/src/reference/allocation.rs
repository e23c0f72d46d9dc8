//! One global, `alloca` or buffer, whose bytes may be undefined or may hold a set of values.

use std::ops::Range;
use std::rc::Rc;

use num_bigint::BigUint;

use super::casts::{join_elements, split_elements};
use crate::layout::{Field, Scalar, Space};
use crate::memory::Pages;
use crate::value::{Element, Elements, to_bytes};

/// A stored scalar that bytes do not describe: a pointer, a set of numbers, or an integer that ends within a byte.
/// Only a load of the same type gets it back, or of the same width for a set of numbers.
#[derive(Debug)]
pub(crate) struct Opaque {
    pub(crate) scalar: Scalar,
    pub(crate) element: Element,
}

/// What one byte holds.
#[derive(Clone, Debug, Default)]
pub(crate) enum Byte {
    /// Nothing has accessed it. In a buffer it is still to be chosen; in a variable it is undefined.
    #[default]
    Untouched,
    /// Any value is allowed.
    Undefined,
    Known(u8),
    /// The byte at this position of a scalar.
    Part(Rc<Opaque>, usize),
}

impl Byte {
    pub(crate) fn known(&self) -> Option<u8> {
        match self {
            Self::Known(value) => Some(*value),
            _ => None,
        }
    }
}

/// A global, an `alloca` or a buffer.
#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    pub(crate) bytes: Pages<Byte>,
    /// The type of each scalar that the run has stored, at its first byte. Only for memory that outlasts the run.
    pub(crate) stored: Pages<Option<Scalar>>,
    pub(crate) bounds: Range<i64>,
    pub(crate) space: Space,
    pub(super) alignment: usize,
    pub(super) is_writable: bool,
    /// False outside the lifetime that `llvm.lifetime.start` and `llvm.lifetime.end` mark.
    pub(super) is_live: bool,
    /// Its index among the launch's buffers.
    pub(crate) buffer: Option<usize>,
}

impl Allocation {
    /// A variable whose content is undefined.
    pub(super) fn new(size: usize, alignment: usize, space: Space) -> Self {
        Self {
            bytes: Pages::default(),
            stored: Pages::default(),
            bounds: 0..size as i64,
            space,
            alignment,
            is_writable: space != Space::Constant,
            is_live: true,
            buffer: None,
        }
    }

    /// Whether the caller of the function can look at it afterwards.
    pub(super) fn outlasts_the_run(&self) -> bool {
        self.buffer.is_some() || self.space == Space::Global
    }

    pub(crate) fn read(&self, offset: i64, scalar: Scalar) -> Element {
        let bytes = || self.bytes.read(span(offset, scalar.size()));
        if let Byte::Part(first, _) = self.bytes.get(offset) {
            let is_intact = bytes().enumerate().all(|(position, byte)| {
                matches!(byte, Byte::Part(own, at) if Rc::ptr_eq(own, first) && *at == position)
            });
            return match scalar {
                _ if !is_intact || first.scalar.bits() != scalar.bits() => Element::Any,
                _ if first.scalar == scalar => first.element.clone(),
                // At `-O0` clang stores a kernel's global pointer and loads that as a generic one, which has the same bits.
                Scalar::Pointer { space: 0, .. }
                    if matches!(first.scalar, Scalar::Pointer { space: 1, .. }) =>
                {
                    first.element.clone()
                }
                Scalar::Pointer { .. } => Element::Any,
                _ => first.element.reinterpreted(scalar.bits()),
            };
        }
        let known = bytes().map(Byte::known);
        match (known.collect::<Option<Vec<u8>>>(), scalar) {
            (Some(bytes), Scalar::Pointer { .. }) if bytes.iter().any(|byte| *byte != 0) => {
                Element::Any
            }
            (Some(bytes), _) if scalar.is_whole_bytes() => {
                Element::Exact(BigUint::from_bytes_le(&bytes))
            }
            _ => Element::Any,
        }
    }

    pub(super) fn write(&mut self, offset: i64, scalar: Scalar, element: &Element) {
        let size = scalar.size();
        match element {
            Element::Any => self.fill(offset, size, Byte::Undefined),
            Element::Exact(bits) if scalar.is_whole_bytes() => {
                self.bytes
                    .write(offset, to_bytes(bits, size).into_iter().map(Byte::Known));
            }
            _ => {
                let opaque = Rc::new(Opaque {
                    scalar,
                    element: element.clone(),
                });
                let parts = (0..size).map(|position| Byte::Part(Rc::clone(&opaque), position));
                self.bytes.write(offset, parts);
            }
        }
    }

    pub(super) fn fill(&mut self, offset: i64, size: usize, byte: Byte) {
        self.bytes.write(offset, std::iter::repeat_n(byte, size));
    }

    pub(crate) fn load(&self, offset: i64, fields: &[Field]) -> Elements {
        let mut elements = Vec::new();
        for field in fields {
            for (place, scalar) in field.in_memory() {
                let element = self.read(offset + place as i64, scalar);
                if field.is_packed() {
                    elements.extend(split_elements(
                        &element,
                        field.elements,
                        field.scalar.bits(),
                    ));
                } else {
                    elements.push(element);
                }
            }
        }
        elements
    }

    /// Writes a value that takes `size` bytes. Its padding becomes undefined.
    pub(super) fn store(
        &mut self,
        offset: i64,
        size: usize,
        fields: &[Field],
        mut elements: &[Element],
    ) {
        self.fill(offset, size, Byte::Undefined);
        for field in fields {
            let own;
            (own, elements) = elements.split_at(field.elements);
            let packed = field
                .is_packed()
                .then(|| join_elements(own, field.scalar.bits()));
            for ((place, scalar), element) in field.in_memory().zip(packed.iter().chain(own)) {
                self.write(offset + place as i64, scalar, element);
            }
        }
    }

    /// What is there now of each scalar that the run has stored.
    pub(crate) fn stored_elements(&self) -> impl Iterator<Item = Element> {
        let offsets = self
            .stored
            .written()
            .flat_map(|page| page.clone().zip(self.stored.read(page)));
        offsets.filter_map(|(offset, scalar)| Some(self.read(offset, (*scalar)?)))
    }

    /// Notes that the run has stored these scalars within `size` bytes, so that a report can show them as they were.
    pub(super) fn note_store(
        &mut self,
        offset: i64,
        size: usize,
        scalars: impl Iterator<Item = (usize, Scalar)>,
    ) {
        if self.outlasts_the_run() {
            self.stored.write(offset, std::iter::repeat_n(None, size));
            for (place, scalar) in scalars {
                self.stored.write(offset + place as i64, [Some(scalar)]);
            }
        }
    }
}

/// The offsets of `size` bytes.
pub(super) fn span(offset: i64, size: usize) -> Range<i64> {
    offset..offset.saturating_add_unsigned(size as u64)
}
