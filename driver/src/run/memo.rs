//! Remembers the tiny inputs that a fork server has compiled, and the short outputs that a validator has accepted.
//!
//! Reductions of different crashes try the same few candidates, such as an empty function, and a child of one
//! server does the same with them every time. Neighbouring versions often emit the same code for a reproducer.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Run;
use crate::{Format, Invocation, Verdict};

/// A longer input seldom comes twice.
const LONGEST_INPUT: usize = 256;
const LONGEST_OUTPUT: usize = 8 << 10;
const MOST_RUNS: usize = 2048;

#[derive(Default)]
pub(super) struct Memo(Mutex<HashMap<(Invocation, Vec<u8>), Run>>);

impl Memo {
    pub(super) fn recall(&self, invocation: &Invocation, input: &[u8]) -> Option<Run> {
        self.0.lock().get(&key(invocation, input)?).cloned()
    }

    /// Only passes are kept, because a caller repeats a failure to see whether it varies.
    pub(super) fn remember(&self, invocation: &Invocation, input: &[u8], run: &Run) {
        if let (Some(key), Verdict::Ok) = (key(invocation, input), &run.verdict) {
            let mut runs = self.0.lock();
            if runs.len() >= MOST_RUNS {
                runs.clear();
            }
            runs.insert(key, run.clone());
        }
    }
}

fn key(invocation: &Invocation, input: &[u8]) -> Option<(Invocation, Vec<u8>)> {
    // Source may include files that change.
    let is_self_contained = invocation.input.language().is_none();
    let longest = match invocation.input {
        Format::Output => LONGEST_OUTPUT,
        _ => LONGEST_INPUT,
    };
    (is_self_contained && input.len() <= longest).then(|| (invocation.clone(), input.to_vec()))
}
