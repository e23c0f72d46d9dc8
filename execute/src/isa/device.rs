//! What the threads of emitted code share: memory, and a record of the run.

use std::ops::Range;

use crate::memory::Memory;
use crate::value::truncate;

/// A thread that nests more calls than this has no model.
pub(super) const DEEPEST_CALL: usize = 48;
/// A trace ends after this many instructions.
const LONGEST_TRACE: usize = 4096;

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
    /// Whether a correct GPU might give another result.
    pub(crate) may_vary: bool,
    definitions: usize,
    /// Those of the instruction that is running.
    pending: Vec<Definition>,
}

impl Record {
    pub(crate) fn tracing() -> Self {
        Self {
            trace: Some(Vec::new()),
            ..Self::default()
        }
    }

    pub(crate) fn repairing(repair: Definition) -> Self {
        Self {
            repair: Some(repair),
            ..Self::default()
        }
    }

    /// Takes note of a value that is about to go into a register, and returns what the register gets.
    pub(super) fn define(&mut self, word: u128, bits: u32) -> u128 {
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
    /// Adds the instruction that has just run to the trace.
    pub(super) fn note(&mut self, text: impl FnOnce() -> String) {
        let Some(trace) = &mut self.record.trace else {
            return;
        };
        let (definitions, stored) = (
            std::mem::take(&mut self.record.pending),
            self.memory.last_store.take(),
        );
        if trace.len() < LONGEST_TRACE {
            trace.push(Line {
                text: text(),
                definitions,
                stored,
            });
        }
    }
}
