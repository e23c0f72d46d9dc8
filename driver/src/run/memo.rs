//! Remembers the tiny inputs that a fork server has compiled.
//!
//! Reductions of different crashes try the same few candidates, such as an empty function, and a child of one
//! server does the same with them every time.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Run;
use crate::{Invocation, Verdict};

/// A longer input seldom comes twice.
const LONGEST_INPUT: usize = 256;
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
    (is_self_contained && input.len() <= LONGEST_INPUT)
        .then(|| (invocation.clone(), input.to_vec()))
}
