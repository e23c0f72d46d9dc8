//! How long one run may take.

use crate::stop::Stop;

/// How many steps pass between two looks at whether the caller has cancelled the run.
const POLL_INTERVAL: u64 = 1024;

/// The steps that a run has taken, and may take.
pub(crate) struct Budget<'a> {
    limit: u64,
    spent: u64,
    next_poll: u64,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(limit: u64, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self {
            limit,
            spent: 0,
            next_poll: 0,
            is_cancelled,
        }
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.limit {
            return Err(Stop::OutOfSteps);
        }
        if self.spent >= self.next_poll {
            self.next_poll = self.spent + POLL_INTERVAL;
            if (self.is_cancelled)() {
                return Err(Stop::Cancelled);
            }
        }
        Ok(())
    }
}
