//! The registers of one wave.

use super::operand::{EXEC, NULL, SCALAR_REGISTERS};
use crate::isa::device::Device;
use crate::position::Position;
use crate::value::UNKNOWN;

/// One word for each lane.
pub(super) type Lanes = [u32; 64];

/// The bits of the MODE register.
pub(super) const ROUNDING_MODES: u32 = 0xf;
pub(super) const DENORMAL_SHIFT: u32 = 4;
pub(super) const DX10_CLAMP: u32 = 1 << 8;
pub(super) const IEEE: u32 = 1 << 9;

/// Which operands of a vector instruction are displaced by an index, as a dynamic index into a vector needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Indexing {
    /// One bit for each of three sources, and one for the destination.
    pub(super) operands: u32,
    pub(super) index: usize,
}

impl Indexing {
    pub(super) const DESTINATION: usize = 3;

    pub(super) fn offset(self, operand: usize) -> usize {
        if self.operands >> operand & 1 == 1 {
            self.index
        } else {
            0
        }
    }
}

pub(super) struct Wave {
    /// That of its lane 0.
    pub(super) position: Position,
    scalars: [u32; SCALAR_REGISTERS],
    /// The vector registers, then the accumulation registers, as far as the module names any.
    vectors: Vec<Lanes>,
    pub(super) scc: bool,
    pub(super) mode: u32,
    pub(super) indexing: Indexing,
}

impl Wave {
    /// A wave in whose registers everything is unknown.
    pub(super) fn new(position: Position, vector_registers: usize, mode: u32) -> Self {
        let mut scalars = [UNKNOWN as u32; SCALAR_REGISTERS];
        scalars[NULL..].fill(0);
        Self {
            position,
            scalars,
            vectors: vec![[UNKNOWN as u32; 64]; vector_registers],
            scc: true,
            mode,
            indexing: Indexing::default(),
        }
    }

    pub(super) fn size(&self) -> u32 {
        self.position.grid.wave
    }

    pub(super) fn scalar(&self, register: usize) -> u32 {
        self.scalars
            .get(register)
            .copied()
            .unwrap_or(UNKNOWN as u32)
    }

    pub(super) fn scalar_pair(&self, register: usize) -> u64 {
        u64::from(self.scalar(register + 1)) << 32 | u64::from(self.scalar(register))
    }

    pub(super) fn set_scalar(&mut self, register: usize, word: u32) {
        if register < NULL {
            self.scalars[register] = word;
        }
    }

    pub(super) fn set_scalar_pair(&mut self, register: usize, words: u64) {
        self.set_scalar(register, words as u32);
        self.set_scalar(register + 1, (words >> 32) as u32);
    }

    /// One bit for each lane, from one register or from two.
    pub(super) fn mask(&self, register: usize) -> u64 {
        self.scalar_pair(register) & u64::MAX >> (64 - self.size())
    }

    pub(super) fn set_mask(&mut self, register: usize, mask: u64) {
        match self.size() {
            64 => self.set_scalar_pair(register, mask),
            _ => self.set_scalar(register, mask as u32),
        }
    }

    pub(super) fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// A register past the last one is unknown, and takes no value.
    pub(super) fn vector(&self, register: usize) -> &Lanes {
        self.vectors.get(register).unwrap_or(&[UNKNOWN as u32; 64])
    }

    pub(super) fn vector_pair(&self, register: usize, lane: u32) -> u64 {
        u64::from(self.vector(register + 1)[lane as usize]) << 32
            | u64::from(self.vector(register)[lane as usize])
    }

    /// Sets those bits of a lane's register that are in `mask`.
    pub(super) fn set_bits(&mut self, register: usize, lane: u32, word: u32, mask: u32) {
        if let Some(lanes) = self.vectors.get_mut(register) {
            let slot = &mut lanes[lane as usize];
            *slot = *slot & !mask | word & mask;
        }
    }

    pub(super) fn set_vector(&mut self, register: usize, lane: u32, word: u32) {
        self.set_bits(register, lane, word, u32::MAX);
    }

    pub(super) fn position_of(&self, lane: u32) -> Position {
        Position {
            thread: self.position.thread + lane,
            ..self.position
        }
    }

    /// The lane that a trace follows, if it is one of this wave's.
    pub(super) fn focus(&self, device: &Device) -> Option<u32> {
        let (block, thread) = device.record.focus?;
        let lane = thread.checked_sub(self.position.thread)?;
        (block == self.position.block && lane < self.size()).then_some(lane)
    }
}

/// The lanes in a mask, the lowest first.
pub(super) fn lanes_in(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(lane)
    })
}
