//! The evaluator's memory: separate allocations, and what makes an access to them undefined.

use std::ops::Range;
use std::rc::Rc;

use num_bigint::BigUint;
use smol_str::SmolStr;
use warpsmith_ir::Module;

use super::aliasing::{History, Watches};
use super::allocation::{Allocation, Byte, span};
use super::metadata::AliasMetadata;
use super::races::{AtomicSites, Conflict, Detector, Mode, Site, Touch, Updates};
use crate::interface::Binding;
use crate::launch::{Buffer, Content, Input, Inputs, Launch, Recipe};
use crate::layout::{Field, Layout, Scalar, Space};
use crate::position::Position;
use crate::stop::{NotModelled, Stop};
use crate::value::{Element, Elements, Pointer};

/// A launch with more buffers than this is following a linked list that never ends.
const MOST_BUFFERS: usize = 2048;
const BYTE: Scalar = Scalar::Int(8);

/// What an instruction claims about the place that it reads or writes.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub(super) size: usize,
    pub(super) alignment: usize,
    pub(super) space: Space,
    pub(super) metadata: Rc<AliasMetadata>,
    pub(super) is_atomic: bool,
}

impl Access {
    /// An access that claims nothing.
    pub(super) fn plain(size: usize) -> Self {
        Self {
            size,
            alignment: 1,
            space: Space::Generic,
            metadata: Rc::default(),
            is_atomic: false,
        }
    }
}

/// Allocations, each of which may be the reason why any use of it ends the run. A clone shares each until it is written.
pub(super) type Allocations = Vec<Result<Rc<Allocation>, Stop>>;

/// All memory of one launch.
pub(super) struct Memory<'a> {
    module: &'a Module,
    pub(super) layout: &'a Layout,
    pub(super) allocations: Allocations,
    /// Its buffers get their values as the run loads them.
    pub(super) launch: Launch,
    inputs: &'a Inputs<'a>,
    recipe: &'a Recipe,
    /// The allocation of each buffer.
    pub(super) buffers: Vec<usize>,
    /// `None` for a module whose metadata promises nothing about aliasing.
    pub(super) history: Option<History>,
    /// Those of each thread of the block, and which thread is running.
    watches: Vec<Watches>,
    thread: usize,
    /// `None` for a launch of one thread.
    pub(super) races: Option<Detector>,
    /// What an earlier run of the launch has shown about its atomic variables.
    pub(super) contended: AtomicSites,
    /// The structures of the runtime that have been asked for, by the names of their intrinsics.
    pub(super) structures: Vec<(&'static str, Pointer)>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(
        module: &'a Module,
        layout: &'a Layout,
        globals: Allocations,
        inputs: &'a Inputs<'a>,
        recipe: &'a Recipe,
    ) -> Result<Self, NotModelled> {
        let mut memory = Self {
            module,
            layout,
            allocations: globals,
            launch: inputs.launch(recipe)?,
            inputs,
            recipe,
            buffers: Vec::new(),
            history: None,
            watches: (0..recipe.grid.block_size())
                .map(|_| Watches::default())
                .collect(),
            thread: 0,
            races: None,
            contended: AtomicSites::default(),
            structures: Vec::new(),
        };
        (0..memory.launch.buffers.len()).for_each(|buffer| memory.add_buffer(buffer));
        for (buffer, index) in recipe
            .preset
            .iter()
            .flat_map(|launch| launch.buffers.iter().zip(0..))
        {
            for (offset, input) in &buffer.values {
                let (element, start) = (memory.element(input), Pointer::to(memory.buffers[index]));
                if let Ok(allocation) = memory.allocation_mut(start) {
                    allocation.write(*offset, input.scalar, &element);
                }
            }
        }
        Ok(memory)
    }

    /// Makes the following accesses those of a thread, at one of its instructions.
    pub(super) fn enter(&mut self, position: Position, site: Site) {
        self.thread = position.thread as usize;
        if let Some(races) = &mut self.races {
            races.enter(position, site);
        }
    }

    pub(super) fn watches(&mut self) -> &mut Watches {
        &mut self.watches[self.thread]
    }

    /// Makes the content of shared memory undefined, as the next block finds it.
    pub(super) fn start_block(&mut self) {
        let variables = self
            .allocations
            .iter_mut()
            .take(self.module.globals.len())
            .enumerate();
        for (index, variable) in
            variables.filter_map(|(index, variable)| Some((index, variable.as_mut().ok()?)))
        {
            if variable.space == Space::Shared {
                Rc::make_mut(variable).bytes = Default::default();
                self.races.iter_mut().for_each(|races| races.forget(index));
                self.history
                    .iter_mut()
                    .for_each(|history| history.forget(index));
            }
        }
    }

    /// Notes an atomic update, with the name of its operation if the order of those does not matter.
    pub(super) fn note_update(&mut self, address: &Element, operation: Option<SmolStr>) {
        if let (Some(races), Element::Pointer(pointer)) = (&mut self.races, address) {
            let updates = races
                .atomics
                .entry((pointer.allocation, pointer.offset))
                .or_default();
            let is_alike = !updates.has_stores || updates.operation == operation;
            (updates.operation, updates.has_stores) = (operation.filter(|_| is_alike), true);
        }
    }

    /// What the atomic operations on an address have in common, if threads contend for the address.
    pub(super) fn contention(&self, address: &Element) -> Option<&Updates> {
        let Element::Pointer(pointer) = address else {
            return None;
        };
        self.contended
            .get(&(pointer.allocation, pointer.offset))
            .filter(|updates| updates.is_contended)
    }

    /// Tells the race detector of an access. Returns an earlier store that the present store races with.
    fn touch(
        &mut self,
        pointer: Pointer,
        access: &Access,
        stores: bool,
    ) -> Result<Option<Touch>, Stop> {
        let allocation = self.allocation(pointer)?;
        let is_private = match allocation.buffer {
            Some(buffer) => self.launch.buffers[buffer].is_private,
            None => allocation.space == Space::Local || !allocation.is_writable,
        };
        let (Some(races), false) = (&mut self.races, is_private) else {
            return Ok(None);
        };
        let mode = Mode {
            stores,
            is_atomic: access.is_atomic,
        };
        match races.touch(pointer.allocation, span(pointer.offset, access.size), mode) {
            Some(Conflict::Race(earlier)) => Err(self.race(earlier)),
            Some(Conflict::Stores(earlier)) => Ok(Some(earlier)),
            Some(Conflict::Contention) => {
                races
                    .atomics
                    .entry((pointer.allocation, pointer.offset))
                    .or_default()
                    .is_contended = true;
                Ok(None)
            }
            None => Ok(None),
        }
    }

    fn race(&self, earlier: Touch) -> Stop {
        let now = self
            .races
            .as_ref()
            .map(|races| races.now)
            .unwrap_or_default();
        Stop::Race(format!(
            "{} and {}",
            earlier.place.describe(self.module),
            now.place.describe(self.module)
        ))
    }

    pub(super) fn add(&mut self, allocation: Allocation) -> Pointer {
        self.allocations.push(Ok(Rc::new(allocation)));
        Pointer::to(self.allocations.len() - 1)
    }

    fn add_buffer(&mut self, index: usize) {
        let buffer = &self.launch.buffers[index];
        let pointer = self.add(Allocation {
            bounds: match (&buffer.given, buffer.reach(self.layout.pointer_bits)) {
                (Some(array), reach) => 0..reach.end.min(array.bytes.len() as i64),
                // A shader's index has no sign.
                (None, reach) if !self.inputs.interface.bindings.is_empty() => 0..reach.end,
                (None, reach) => reach,
            },
            buffer: Some(index),
            ..Allocation::new(0, Buffer::HIGHEST_ALIGNMENT, buffer.space)
        });
        self.buffers.push(pointer.allocation);
    }

    pub(super) fn element(&self, input: &Input) -> Element {
        match input.content {
            Content::Bits(ref bits) => Element::Exact(bits.clone()),
            Content::Address { buffer, offset } => Element::Pointer(Pointer {
                offset,
                ..Pointer::to(self.buffers[buffer])
            }),
        }
    }

    /// The pointer to the buffer at one of a shader's bindings.
    pub(super) fn bound_to(&self, binding: Binding) -> Element {
        let position = self.inputs.interface.bindings.binary_search(&binding).ok();
        let argument = position.and_then(|position| self.launch.arguments_of(0)?.get(position));
        argument.map_or(Element::Any, |argument| self.element(&argument[0]))
    }

    pub(super) fn free(&mut self, pointer: Pointer) {
        self.allocations[pointer.allocation] = Err(Stop::Undefined(
            "an access to a variable after its function returned",
        ));
    }

    pub(super) fn allocation(&self, pointer: Pointer) -> Result<&Allocation, Stop> {
        self.allocations[pointer.allocation]
            .as_deref()
            .map_err(Stop::clone)
    }

    fn allocation_mut(&mut self, pointer: Pointer) -> Result<&mut Allocation, Stop> {
        let allocation = self.allocations[pointer.allocation].as_mut();
        Ok(Rc::make_mut(allocation.map_err(|stop| stop.clone())?))
    }

    /// Starts or ends the lifetime of a variable. Either leaves its content undefined.
    pub(super) fn set_live(&mut self, pointer: Pointer, is_live: bool) -> Result<(), Stop> {
        let allocation = self.allocation_mut(pointer)?;
        if allocation.outlasts_the_run() || pointer.offset != 0 {
            return Err(Stop::Undefined(
                "a lifetime marker on something that is no `alloca`",
            ));
        }
        (allocation.bytes, allocation.is_live) = (Default::default(), is_live);
        if let Some(history) = &mut self.history {
            history.forget(pointer.allocation);
        }
        Ok(())
    }

    /// Whether a pointer is within its allocation or just past the end. A pointer to a freed variable has no bounds.
    pub(super) fn is_in_bounds(&self, pointer: Pointer) -> bool {
        let bounds = self
            .allocation(pointer)
            .map(|allocation| &allocation.bounds);
        bounds.map_or(true, |bounds| {
            (bounds.start..=bounds.end).contains(&pointer.offset)
        })
    }

    pub(super) fn bytes_from(&self, pointer: Pointer) -> usize {
        match self.allocation(pointer) {
            Ok(allocation) if self.is_in_bounds(pointer) => {
                (allocation.bounds.end - pointer.offset) as usize
            }
            _ => 0,
        }
    }

    /// Whether a pointer has an alignment. A buffer's address is chosen afterwards, and gets the alignment if that helps.
    pub(super) fn demand_alignment(&mut self, pointer: Pointer, alignment: usize) -> bool {
        let Ok(allocation) = self.allocation(pointer) else {
            return false;
        };
        let is_aligned = alignment <= allocation.alignment
            && (pointer.offset as usize).is_multiple_of(alignment);
        if let (true, Some(buffer)) = (is_aligned, allocation.buffer) {
            let own = &mut self.launch.buffers[buffer].alignment;
            *own = alignment.max(*own);
        }
        is_aligned
    }

    fn check(
        &mut self,
        address: &Element,
        access: &Access,
        is_store: bool,
    ) -> Result<Pointer, Stop> {
        let &Element::Pointer(pointer) = address else {
            return Err(Stop::Undefined("an access through a pointer to no object"));
        };
        let allocation = self.allocation(pointer)?;
        if !allocation.is_live {
            return Err(Stop::Undefined(
                "an access to a variable outside its lifetime",
            ));
        }
        if !allocation.bounds.contains(&pointer.offset) && access.size > 0
            || access.size > self.bytes_from(pointer)
        {
            return Err(Stop::Undefined("an access out of bounds"));
        }
        if ![Space::Generic, allocation.space].contains(&access.space) {
            return Err(Stop::Undefined("an access through another address space"));
        }
        if is_store && !allocation.is_writable {
            return Err(Stop::Undefined("a store to constant memory"));
        }
        if !self.demand_alignment(pointer, access.alignment) {
            return Err(Stop::Undefined("a misaligned access"));
        }
        let bytes = span(pointer.offset, access.size);
        self.watches[self.thread].check(pointer, bytes.clone(), is_store)?;
        if let Some(history) = &mut self.history {
            let metadata = self.watches[self.thread].calls().chain([&access.metadata]);
            history.check(pointer.allocation, bytes, is_store, metadata)?;
        }
        Ok(pointer)
    }

    /// Gives a buffer a value for a scalar that is about to be loaded, wherever it has none yet.
    fn choose(&mut self, pointer: Pointer, scalar: Scalar) -> Result<(), Stop> {
        let allocation = self.allocation(pointer)?;
        let Some(buffer) = allocation.buffer else {
            return Ok(());
        };
        let bytes = span(pointer.offset, scalar.size());
        let untouched = allocation.bytes.read(bytes.clone());
        match untouched
            .filter(|byte| matches!(byte, Byte::Untouched))
            .count()
        {
            0 => return Ok(()),
            count if count < scalar.size() => return self.choose_bytes(pointer, bytes),
            _ => {}
        }
        if let Some(array) = &self.launch.buffers[buffer].given {
            array
                .check_load(pointer.offset, scalar)
                .map_err(Stop::Unsuited)?;
        }
        let content = match scalar {
            Scalar::Pointer { .. } if self.buffers.len() >= MOST_BUFFERS => {
                return Err(Stop::OutOfSteps);
            }
            Scalar::Pointer { space, .. } => {
                let (parent, space) = (&self.launch.buffers[buffer], self.layout.home(space)?);
                let new = Inputs::pointed_to(self.recipe, parent, pointer.offset, space);
                let buffer = self.launch.buffers.len();
                self.launch.buffers.push(new);
                self.add_buffer(buffer);
                Content::Address { buffer, offset: 0 }
            }
            _ => Content::Bits(self.inputs.loaded(
                self.recipe,
                &self.launch.buffers[buffer],
                pointer.offset,
                scalar,
            )),
        };
        let input = Input { scalar, content };
        let element = self.element(&input);
        self.allocation_mut(pointer)?
            .write(pointer.offset, scalar, &element);
        self.launch.buffers[buffer]
            .values
            .insert(pointer.offset, input);
        Ok(())
    }

    fn choose_bytes(&mut self, pointer: Pointer, mut bytes: Range<i64>) -> Result<(), Stop> {
        bytes.try_for_each(|offset| self.choose(Pointer { offset, ..pointer }, BYTE))
    }

    pub(super) fn load(
        &mut self,
        address: &Element,
        access: &Access,
        fields: &[Field],
    ) -> Result<Elements, Stop> {
        let pointer = self.check(address, access, false)?;
        self.touch(pointer, access, false)?;
        for (place, scalar) in fields.iter().flat_map(|field| field.in_memory()) {
            let offset = pointer.offset + place as i64;
            self.choose(Pointer { offset, ..pointer }, scalar)?;
        }
        Ok(self.allocation(pointer)?.load(pointer.offset, fields))
    }

    pub(super) fn store(
        &mut self,
        address: &Element,
        access: &Access,
        fields: &[Field],
        elements: &[Element],
    ) -> Result<(), Stop> {
        let pointer = self.check(address, access, true)?;
        let either: Elements;
        let elements = match self.touch(pointer, access, true)? {
            // Threads may all store the same, as when each sets a flag or has the sum of its wave.
            Some(earlier) => {
                let old = self.allocation(pointer)?.load(pointer.offset, fields);
                let both = old.iter().zip(elements).map(|(old, new)| old.or_alike(new));
                either = both
                    .collect::<Option<_>>()
                    .ok_or_else(|| self.race(earlier))?;
                &either
            }
            None => elements,
        };
        let allocation = self.allocation_mut(pointer)?;
        allocation.store(pointer.offset, access.size, fields, elements);
        let scalars = fields.iter().flat_map(|field| field.in_memory());
        allocation.note_store(pointer.offset, access.size, scalars);
        Ok(())
    }

    pub(super) fn fill(
        &mut self,
        address: &Element,
        access: &Access,
        byte: Option<&BigUint>,
    ) -> Result<(), Stop> {
        let byte = byte.and_then(|bits| u8::try_from(bits).ok());
        let byte = byte.map_or(Byte::Undefined, Byte::Known);
        self.store_bytes(address, access, vec![byte; access.size])
    }

    /// Copies as `memmove` does. Both accesses have the same size.
    pub(super) fn copy(
        &mut self,
        (to, writing): (&Element, &Access),
        (from, reading): (&Element, &Access),
    ) -> Result<(), Stop> {
        let from = self.check(from, reading, false)?;
        self.touch(from, reading, false)?;
        let range = span(from.offset, reading.size);
        self.choose_bytes(from, range.clone())?;
        let copied = |byte: &Byte| match byte {
            Byte::Untouched => Byte::Undefined,
            other => other.clone(),
        };
        let bytes = self
            .allocation(from)?
            .bytes
            .read(range)
            .map(copied)
            .collect();
        self.store_bytes(to, writing, bytes)
    }

    fn store_bytes(
        &mut self,
        address: &Element,
        access: &Access,
        bytes: Vec<Byte>,
    ) -> Result<(), Stop> {
        let pointer = self.check(address, access, true)?;
        if let Some(earlier) = self.touch(pointer, access, true)? {
            return Err(self.race(earlier));
        }
        let allocation = self.allocation_mut(pointer)?;
        let scalars = bytes
            .iter()
            .enumerate()
            .filter_map(|(place, byte)| match byte {
                Byte::Known(_) => Some((place, BYTE)),
                Byte::Part(opaque, 0) => Some((place, opaque.scalar)),
                _ => None,
            });
        allocation.note_store(pointer.offset, access.size, scalars);
        allocation.bytes.write(pointer.offset, bytes);
        Ok(())
    }
}
