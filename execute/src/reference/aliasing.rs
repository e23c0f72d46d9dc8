//! Finds the accesses that break what attributes and metadata promise about aliasing. Each is undefined behaviour.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::metadata::AliasMetadata;
use crate::memory::Pages;
use crate::stop::Stop;
use crate::value::Pointer;

/// The bytes of one allocation that some accesses have touched.
#[derive(Debug, Default)]
struct Footprint {
    loaded: Pages<bool>,
    stored: Pages<bool>,
}

impl Footprint {
    fn add(&mut self, bytes: Range<i64>, is_store: bool) {
        let set = if is_store {
            &mut self.stored
        } else {
            &mut self.loaded
        };
        set.write(bytes.start, bytes.map(|_| true));
    }

    /// Whether the order of an access and of these accesses matters.
    fn conflicts(&self, bytes: Range<i64>, is_store: bool) -> bool {
        let meets = |set: &Pages<bool>| set.read(bytes.clone()).any(|is_set| *is_set);
        meets(&self.stored) || (is_store && meets(&self.loaded))
    }
}

/// What a parameter's attributes promise about the accesses through it, until its function returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PointerUse {
    pub(super) is_unaliased: bool,
    pub(super) never_loads: bool,
    pub(super) never_stores: bool,
}

/// A pointer argument about which something is promised.
#[derive(Debug)]
struct Watch {
    allocation: usize,
    /// Its bit in [`Pointer::based_on`].
    bit: u64,
    promise: PointerUse,
    /// The accesses through other pointers, and those through the watched pointer.
    footprints: [Footprint; 2],
}

/// The promises of one thread's calls that have not returned yet.
#[derive(Debug, Default)]
pub(super) struct Watches {
    /// Each with the depth of its call.
    pointers: Vec<(usize, Watch)>,
    /// The metadata of a call holds for every access that the callee makes.
    calls: Vec<(usize, Rc<AliasMetadata>)>,
    started: u32,
}

impl Watches {
    pub(super) fn watch_pointer(
        &mut self,
        depth: usize,
        pointer: &mut Pointer,
        promise: PointerUse,
    ) {
        if promise == PointerUse::default() {
            return;
        }
        let taken = self
            .pointers
            .iter()
            .fold(0, |all, (_, watch)| all | watch.bit);
        // Bits take turns, since a pointer that has outlived its call keeps its bit.
        self.started = (self.started + 1) % u64::BITS;
        let bit =
            1_u64.rotate_left(self.started + taken.rotate_right(self.started).trailing_ones());
        pointer.based_on |= bit;
        let watch = Watch {
            allocation: pointer.allocation,
            bit,
            promise,
            footprints: Default::default(),
        };
        self.pointers.push((depth, watch));
    }

    pub(super) fn watch_call(&mut self, depth: usize, metadata: &Rc<AliasMetadata>) {
        if !metadata.is_empty() {
            self.calls.push((depth, Rc::clone(metadata)));
        }
    }

    /// Ends the promises of the call at this depth.
    pub(super) fn end(&mut self, depth: usize) {
        self.pointers.retain(|(own, _)| *own < depth);
        self.calls.retain(|(own, _)| *own < depth);
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Rc<AliasMetadata>> + Clone {
        self.calls.iter().map(|(_, metadata)| metadata)
    }

    pub(super) fn check(
        &mut self,
        pointer: Pointer,
        bytes: Range<i64>,
        is_store: bool,
    ) -> Result<(), Stop> {
        for (_, watch) in &mut self.pointers {
            if watch.allocation != pointer.allocation {
                continue;
            }
            let is_own = pointer.based_on & watch.bit != 0;
            if is_own && is_store && watch.promise.never_stores {
                return Err(Stop::Undefined("a store through a `readonly` parameter"));
            }
            if is_own && !is_store && watch.promise.never_loads {
                return Err(Stop::Undefined("a load through a `writeonly` parameter"));
            }
            if watch.promise.is_unaliased {
                if watch.footprints[usize::from(!is_own)].conflicts(bytes.clone(), is_store) {
                    return Err(Stop::Undefined("an access that breaks `noalias`"));
                }
                watch.footprints[usize::from(is_own)].add(bytes.clone(), is_store);
            }
        }
        Ok(())
    }
}

/// For each allocation, the bytes that were accessed under each kind of metadata.
#[derive(Debug, Default)]
pub(super) struct History(FxHashMap<usize, Vec<(Rc<AliasMetadata>, Footprint)>>);

impl History {
    /// Adds an access for which all of `metadata` holds.
    pub(super) fn check<'m>(
        &mut self,
        allocation: usize,
        bytes: Range<i64>,
        is_store: bool,
        metadata: impl Iterator<Item = &'m Rc<AliasMetadata>> + Clone,
    ) -> Result<(), Stop> {
        let kinds = self.0.entry(allocation).or_default();
        for own in metadata.clone() {
            for (other, footprint) in kinds.iter() {
                if let Some(promise) = own.separation_from(other)
                    && footprint.conflicts(bytes.clone(), is_store)
                {
                    return Err(Stop::Undefined(promise));
                }
            }
        }
        for own in metadata {
            let position = kinds.iter().position(|(other, _)| other == own);
            let position = position.unwrap_or_else(|| {
                kinds.push((Rc::clone(own), Footprint::default()));
                kinds.len() - 1
            });
            kinds[position].1.add(bytes.clone(), is_store);
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, allocation: usize) {
        self.0.remove(&allocation);
    }
}
