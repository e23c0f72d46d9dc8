//! What the threads of emitted code share: memory, and a record of the run.

use std::ops::Range;

use num_bigint::BigUint;

use crate::memory::Memory;
use crate::position::Position;
use crate::value::truncate;

/// A thread that nests more calls than this has no model.
pub(super) const DEEPEST_CALL: usize = 48;
/// A trace ends after this many instructions.
const LONGEST_TRACE: usize = 4096;

/// The scalars of the function's result, for each thread of the last block that takes part.
pub(crate) type Results = Vec<Vec<BigUint>>;

/// A value that an instruction has put in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Definition {
    /// How many values the run had defined before.
    pub(crate) number: usize,
    pub(crate) word: u128,
    pub(crate) bits: u32,
}

/// One instruction that has run.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// The instruction and its results, after the definitions of the globals that it names.
    pub(crate) text: String,
    pub(crate) definitions: Vec<Definition>,
    /// What the instruction computes, where the interpreter can say that.
    pub(crate) rule: Option<&'static str>,
    /// The generic addresses that it stored to.
    pub(crate) stored: Option<Range<u64>>,
}

/// What a run did besides computing its result.
#[derive(Debug, Default)]
pub(crate) struct Record {
    /// Each instruction that ran, if that is wanted.
    pub(crate) trace: Option<Vec<Line>>,
    /// A value that takes the place of the one with its number, to see whether the run is right then.
    pub(crate) repair: Option<Definition>,
    /// The only thread whose instructions and values are recorded, as its block and its index there.
    pub(crate) focus: Option<(u32, u32)>,
    /// The generic address whose latest writer is wanted, and that writer.
    pub(crate) watched: Option<u64>,
    pub(crate) writer: Option<(u32, u32)>,
    /// The thread that is running, or that was when the run ended.
    pub(crate) runner: (u32, u32),
    /// Whether a correct GPU might give another result.
    pub(crate) may_vary: bool,
    definitions: usize,
    /// Those of the instruction that is running.
    pending: Vec<Definition>,
    pub(super) rule: Option<&'static str>,
}

impl Record {
    pub(crate) fn tracing(focus: (u32, u32)) -> Self {
        Self {
            trace: Some(Vec::new()),
            focus: Some(focus),
            ..Self::default()
        }
    }

    pub(crate) fn repairing(focus: (u32, u32), repair: Definition) -> Self {
        Self {
            repair: Some(repair),
            focus: Some(focus),
            ..Self::default()
        }
    }

    pub(crate) fn watching(address: Option<u64>) -> Self {
        Self {
            watched: address,
            ..Self::default()
        }
    }

    /// Whether the running thread is the one that is recorded.
    pub(super) fn is_focused(&self) -> bool {
        self.focus == Some(self.runner)
    }

    pub(super) fn pending(&self) -> &[Definition] {
        &self.pending
    }

    /// Takes note of a value that is about to go into a register, and returns what the register gets.
    pub(super) fn define(&mut self, word: u128, bits: u32) -> u128 {
        if !self.is_focused() {
            return truncate(word, bits);
        }
        let number = self.definitions;
        self.definitions += 1;
        let word = match self.repair {
            Some(repair) if repair.number == number => repair.word,
            _ => truncate(word, bits),
        };
        if self.trace.is_some() {
            self.pending.push(Definition { number, word, bits });
        }
        word
    }
}

/// A GPU during one launch.
pub(crate) struct Device {
    pub(crate) memory: Memory,
    pub(crate) record: Record,
}

impl Device {
    /// Makes a thread the running one.
    pub(super) fn enter(&mut self, position: Position) {
        self.memory.enter(position.thread);
        self.record.runner = (position.block, position.thread);
    }

    /// Notes who has made the latest store, and returns the store's addresses.
    pub(super) fn note_store(&mut self) -> Option<Range<u64>> {
        let stored = self.memory.last_store.take()?;
        if self
            .record
            .watched
            .is_some_and(|address| stored.contains(&address))
        {
            self.record.writer = Some(self.record.runner);
        }
        Some(stored)
    }

    /// Adds the instruction that the running thread has just run to the trace.
    pub(super) fn note(&mut self, text: impl FnOnce() -> String) {
        let (stored, is_focused) = (self.note_store(), self.record.is_focused());
        if let Some(trace) = &mut self.record.trace
            && is_focused
            && trace.len() < LONGEST_TRACE
        {
            let definitions = std::mem::take(&mut self.record.pending);
            trace.push(Line {
                text: text(),
                definitions,
                rule: self.record.rule.take(),
                stored,
            });
        }
    }
}
