//! What the interpreters share: words, flat memory and a record of the run.

use std::sync::Arc;

use num_bigint::BigUint;

use crate::interface::{Input, Observed};
use crate::stop::{NotModelled, Stop, not_modelled};

/// Stands for a value that the specification leaves open. Any value would be a correct model, and this one
/// is unlikely to be right by accident.
pub(crate) const UNSPECIFIED: u128 = u128::from_le_bytes([0xa5; 16]);

/// Each object starts at a multiple of this, so it has any alignment, and 32 bits hold its address.
const OBJECT_SPACING: u128 = 1 << 17;
const LARGEST_OBJECT: usize = 1 << 16;
const MOST_OBJECTS: usize = 1 << 14;
/// Far more than any lowering of the longest run that the evaluator allows.
const MOST_STEPS: usize = 400_000;
pub(crate) const DEEPEST_CALL: usize = 48;

/// Runs one compiled function.
pub(crate) trait Interpreter {
    fn run(&self, input: &Input, record: &mut Record) -> Result<Observed, Stop>;
}

/// The low `bits` of a word.
pub(crate) fn truncate(word: u128, bits: u32) -> u128 {
    word & (u128::MAX >> (128 - bits))
}

/// The low `bits` of a word as a signed number.
pub(crate) fn signed(word: u128, bits: u32) -> i128 {
    (word << (128 - bits)) as i128 >> (128 - bits)
}

/// One address space for all memory, so that converting an address changes nothing. A clone shares each object
/// until it is written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    objects: Vec<Arc<Vec<u8>>>,
}

impl Memory {
    /// Adds an object and returns its address.
    pub(crate) fn add(&mut self, bytes: Vec<u8>) -> Result<u128, NotModelled> {
        if self.objects.len() >= MOST_OBJECTS {
            return not_modelled("this many variables");
        }
        self.objects.push(Arc::new(bytes));
        Ok(self.objects.len() as u128 * OBJECT_SPACING)
    }

    /// Adds an object whose content is unspecified.
    pub(crate) fn allocate(&mut self, size: usize) -> Result<u128, NotModelled> {
        if size > LARGEST_OBJECT {
            return not_modelled("a variable of more than 64 KiB");
        }
        self.add(vec![UNSPECIFIED as u8; size])
    }

    /// Adds the buffers of an input and returns their addresses.
    pub(crate) fn add_buffers(&mut self, input: &Input) -> Result<Vec<u128>, NotModelled> {
        input
            .buffers
            .iter()
            .map(|buffer| self.add(buffer.clone()))
            .collect()
    }

    /// The address above all objects so far.
    pub(crate) fn end(&self) -> u128 {
        (self.objects.len() as u128 + 1) * OBJECT_SPACING
    }

    /// Drops the objects that were added since [`Memory::end`] was `end`.
    pub(crate) fn free_from(&mut self, end: u128) {
        self.objects.truncate((end / OBJECT_SPACING) as usize - 1);
    }

    fn locate(address: u128) -> (usize, usize) {
        (
            ((address / OBJECT_SPACING) as usize).wrapping_sub(1),
            (address % OBJECT_SPACING) as usize,
        )
    }

    /// The bytes from an address to the end of its object.
    pub(crate) fn bytes(&self, address: u128) -> Result<&[u8], NotModelled> {
        let (object, offset) = Self::locate(address);
        let bytes = self
            .objects
            .get(object)
            .map(|bytes| bytes.get(offset..).unwrap_or_default());
        bytes.ok_or_else(|| NotModelled::new("a load from outside any object"))
    }

    /// Back ends widen loads beyond an object's end where alignment makes that safe, so those bytes are readable.
    pub(crate) fn read(&self, address: u128, size: usize) -> Result<u128, NotModelled> {
        let (bytes, mut word) = (self.bytes(address)?, UNSPECIFIED.to_le_bytes());
        let available = size.min(bytes.len());
        word[..available].copy_from_slice(&bytes[..available]);
        Ok(truncate(u128::from_le_bytes(word), size as u32 * 8))
    }

    pub(crate) fn write(
        &mut self,
        address: u128,
        size: usize,
        word: u128,
    ) -> Result<(), NotModelled> {
        self.write_bytes(address, &word.to_le_bytes()[..size])
    }

    pub(crate) fn write_bytes(&mut self, address: u128, bytes: &[u8]) -> Result<(), NotModelled> {
        let (object, offset) = Self::locate(address);
        let place = self
            .objects
            .get_mut(object)
            .and_then(|object| Arc::make_mut(object).get_mut(offset..offset + bytes.len()));
        place
            .ok_or_else(|| NotModelled::new("a store outside any object"))?
            .copy_from_slice(bytes);
        Ok(())
    }

    /// The result of a run, with what it left in the buffers at these addresses.
    pub(crate) fn observe(
        &self,
        result: Vec<BigUint>,
        buffers: &[u128],
    ) -> Result<Observed, NotModelled> {
        Ok(Observed {
            result,
            buffers: buffers
                .iter()
                .map(|address| self.bytes(*address).map(<[u8]>::to_vec))
                .collect::<Result<_, _>>()?,
        })
    }
}

/// What a run did besides computing its result.
#[derive(Debug, Default)]
pub(crate) struct Record {
    steps: usize,
    /// Each instruction that ran, with the value that it gave, if that is wanted.
    pub(crate) trace: Option<Vec<String>>,
    /// Whether a correct device might give another result.
    pub(crate) may_vary: bool,
    /// Whether it stored to a variable of the module.
    pub(crate) writes_variables: bool,
}

impl Record {
    pub(crate) fn tracing() -> Self {
        Self {
            trace: Some(Vec::new()),
            ..Self::default()
        }
    }

    pub(crate) fn count_step(&mut self) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            not_modelled("a run this long")
        } else {
            Ok(())
        }
    }

    pub(crate) fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(line());
        }
    }
}
