//! What emitted code has left behind, on an interpreter or on real hardware.

use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigUint;

use crate::isa::Results;
use crate::memory::Pages;
use crate::reference::Expected;
use crate::value::UNKNOWN;

/// The final content of a buffer or a variable.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    /// The generic address of offset 0.
    pub(crate) address: u64,
    pub(crate) bytes: Arc<Pages<u8>>,
}

/// What emitted code did on one launch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observed {
    pub(crate) results: Results,
    pub(crate) buffers: Vec<Region>,
    /// The globals that either side has stored to, each with its position in the module.
    pub(crate) variables: Vec<(usize, Region)>,
}

/// The buffers of a launch, side by side in real memory.
#[derive(Clone, Debug)]
pub(crate) struct Arena {
    /// The address of each buffer.
    pub(crate) addresses: Vec<u64>,
    /// The offsets of each buffer that have room.
    extents: Vec<Range<i64>>,
    /// The addresses that all of them take.
    pub(crate) span: Range<u64>,
}

impl Arena {
    /// Places the buffers from `start` on, each with room for what the reference has accessed.
    pub(crate) fn new(expected: &Expected, start: u64) -> Self {
        /// Room for a wider access than the reference made.
        const MARGIN: i64 = 64;
        let mut arena = Self {
            addresses: Vec::new(),
            extents: Vec::new(),
            span: start..start,
        };
        for (buffer, allocation) in expected.launch.buffers.iter().zip(&expected.buffers) {
            let widen = |all: Range<i64>, own: Range<i64>| {
                all.start.min(own.start)..all.end.max(own.end + MARGIN)
            };
            let extent = allocation.bytes.written().fold(0..MARGIN, widen);
            let alignment = buffer.alignment as u64;
            let lowest = arena.span.end + extent.start.unsigned_abs();
            let address = lowest.next_multiple_of(2 * alignment) + alignment;
            arena.span.end = address + extent.end.unsigned_abs();
            arena.addresses.push(address);
            arena.extents.push(extent);
        }
        arena
    }

    /// Each buffer's index, with the position of its extent among the bytes of the span.
    fn places(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let position =
            |address: u64, offset| (address.wrapping_add_signed(offset) - self.span.start) as usize;
        let placed = self.addresses.iter().zip(&self.extents);
        placed
            .map(move |(&address, extent)| {
                position(address, extent.start)..position(address, extent.end)
            })
            .enumerate()
    }

    /// What the span holds before the launch.
    pub(crate) fn bytes(&self, expected: &Expected) -> Vec<u8> {
        let mut bytes = vec![UNKNOWN as u8; (self.span.end - self.span.start) as usize];
        for (buffer, place) in self.places() {
            let content = expected.launch.buffers[buffer].bytes(&self.addresses);
            bytes.splice(place, content.read(self.extents[buffer].clone()).copied());
        }
        bytes
    }

    /// The outcome of a launch that has left `bytes` in the span.
    pub(crate) fn observe(&self, result: Vec<BigUint>, bytes: &[u8]) -> Observed {
        let region = |(buffer, place): (usize, Range<usize>)| {
            let mut content = Pages::filled(UNKNOWN as u8);
            content.write(self.extents[buffer].start, bytes[place].iter().copied());
            Region {
                address: self.addresses[buffer],
                bytes: Arc::new(content),
            }
        };
        Observed {
            results: vec![result],
            buffers: self.places().map(region).collect(),
            variables: Vec::new(),
        }
    }
}
