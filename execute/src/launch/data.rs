//! One launch as plain data, which a finding stores.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigUint;
use serde::Serialize;
use serde::ser::SerializeMap;

use super::npy::Array;
use crate::layout::{Scalar, Space};
use crate::memory::Pages;
use crate::position::Grid;
use crate::value::{UNKNOWN, to_bytes};

/// Everything that one run of a function starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Launch {
    #[serde(flatten)]
    pub(crate) grid: Grid,
    pub(crate) order: Order,
    pub(crate) arguments: Arguments,
    pub(crate) buffers: Vec<Buffer>,
}

/// The order in which the threads, or the waves, of emitted code run. A GPU may choose any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Order {
    /// Each runs as far as it can, the lowest first.
    Ascending,
    Descending,
    /// They take turns after each instruction.
    InStep,
}

/// The scalars of each argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum Arguments {
    Uniform(Vec<Vec<Input>>),
    /// A thread that has none takes no part.
    PerThread(BTreeMap<u32, Vec<Vec<Input>>>),
}

impl Launch {
    /// `None` for a thread that takes no part.
    pub(crate) fn arguments_of(&self, thread: u32) -> Option<&[Vec<Input>]> {
        match &self.arguments {
            Arguments::Uniform(all) => Some(all),
            Arguments::PerThread(threads) => threads.get(&thread).map(Vec::as_slice),
        }
    }

    /// Each list of arguments, with its thread unless all threads share it.
    pub(crate) fn argument_lists(&self) -> Vec<(Option<u32>, &[Vec<Input>])> {
        match &self.arguments {
            Arguments::Uniform(all) => vec![(None, all)],
            Arguments::PerThread(threads) => threads
                .iter()
                .map(|(thread, own)| (Some(*thread), &own[..]))
                .collect(),
        }
    }

    pub(crate) fn thread_count(&self) -> u32 {
        match &self.arguments {
            Arguments::Uniform(_) => self.grid.block_size() * self.grid.block_count(),
            Arguments::PerThread(threads) => threads.len() as u32,
        }
    }
}

/// One scalar of an argument or of a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub(crate) scalar: Scalar,
    pub(crate) content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Bits(BigUint),
    Address { buffer: usize, offset: i64 },
}

/// Memory that the caller provides. Nothing says how large a buffer is or what it holds, so it has room for any likely
/// access, and gets a value wherever the reference first loads one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Buffer {
    /// What its values are chosen by. Unlike its index, that stays when other buffers come and go.
    #[serde(skip)]
    pub(crate) key: u64,
    /// Whether only one thread has a pointer to it.
    #[serde(skip)]
    pub(crate) is_private: bool,
    /// All of its content, if the user gives that.
    #[serde(skip)]
    pub(crate) given: Option<Arc<Array>>,
    pub(crate) space: Space,
    /// Its address is a multiple of this, and of no higher power of two.
    pub(crate) alignment: usize,
    /// The values that the reference has loaded, by offset. All other bytes are unknown.
    pub(crate) values: BTreeMap<i64, Input>,
}

impl Input {
    /// Its bits, if each buffer lies at the address with its index.
    pub(crate) fn bits(&self, addresses: &[u64]) -> BigUint {
        match self.content {
            Content::Bits(ref bits) => bits.clone(),
            Content::Address { buffer, offset } => {
                addresses[buffer].wrapping_add_signed(offset).into()
            }
        }
    }
}

impl Serialize for Input {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", &self.scalar.to_string())?;
        match &self.content {
            Content::Bits(bits) => map.serialize_entry("bits", &format!("{bits:#x}"))?,
            Content::Address { buffer, offset } => {
                map.serialize_entry("buffer", buffer)?;
                map.serialize_entry("offset", offset)?;
            }
        }
        map.end()
    }
}

impl Buffer {
    /// The alignment of what a GPU's allocator returns.
    pub(crate) const USUAL_ALIGNMENT: usize = 256;
    pub(crate) const HIGHEST_ALIGNMENT: usize = 4096;

    /// The offsets that a program may use, if pointers have `pointer_bits`.
    pub(crate) fn reach(&self, pointer_bits: u32) -> Range<i64> {
        match self.space {
            Space::Global if pointer_bits == 64 => -(1 << 30)..1 << 30,
            Space::Global => -(1 << 20)..1 << 20,
            _ => 0..1 << 14,
        }
    }

    /// Its first content, if each buffer lies at the address with its index.
    pub(crate) fn bytes(&self, addresses: &[u64]) -> Pages<u8> {
        let mut bytes = Pages::filled(UNKNOWN as u8);
        for (offset, input) in &self.values {
            bytes.write(
                *offset,
                to_bytes(&input.bits(addresses), input.scalar.size()),
            );
        }
        bytes
    }
}
