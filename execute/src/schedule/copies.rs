//! The asynchronous copies of one thread, which arrive only when the thread waits for them.

use std::collections::VecDeque;

/// An instruction that orders asynchronous copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyOrder {
    /// The copies since the last commit become a group.
    Commit,
    /// All groups arrive but for this many of the latest.
    Wait(usize),
    /// All copies arrive, committed or not.
    WaitAll,
}

/// The copies that are under way. A `T` is what one copy will write, and where.
#[derive(Debug)]
pub(crate) struct PendingCopies<T> {
    uncommitted: Vec<T>,
    groups: VecDeque<Vec<T>>,
}

impl<T> Default for PendingCopies<T> {
    fn default() -> Self {
        Self {
            uncommitted: Vec::new(),
            groups: VecDeque::new(),
        }
    }
}

impl<T> PendingCopies<T> {
    pub(crate) fn start(&mut self, copy: T) {
        self.uncommitted.push(copy);
    }

    /// Returns the copies that arrive.
    pub(crate) fn order(&mut self, order: CopyOrder) -> Vec<T> {
        if !matches!(order, CopyOrder::Wait(_)) {
            self.groups.push_back(std::mem::take(&mut self.uncommitted));
        }
        let arriving = match order {
            CopyOrder::Commit => 0,
            CopyOrder::Wait(left) => self.groups.len().saturating_sub(left),
            CopyOrder::WaitAll => self.groups.len(),
        };
        self.groups.drain(..arriving).flatten().collect()
    }
}
