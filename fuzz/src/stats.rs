//! Counters and notes, for the progress line and the run's record.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const MOST_NOTES: usize = 20;
/// The time over which [`Stats::known_crash_share`] is measured.
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    /// Returns the count before the addition.
    pub(crate) fn add(&self, count: usize) -> u64 {
        self.0.fetch_add(count as u64, Relaxed)
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}

struct Slice {
    ended: Instant,
    total: Duration,
    on_known_crashes: Duration,
}

#[derive(Default)]
pub(crate) struct Stats {
    pub(crate) batches: Counter,
    /// Functions and kernels that have a verdict.
    pub(crate) functions: Counter,
    /// Generated programs that were invalid, which is a bug in warpsmith.
    pub(crate) invalid: Counter,
    /// Functions whose code was run, and those that were skipped as not modelled.
    pub(crate) executed: Counter,
    pub(crate) not_modelled: Counter,
    /// Functions that a GPU ran as the interpreter did, and those that it ran otherwise without proving a fault.
    pub(crate) gpu_agreements: Counter,
    pub(crate) gpu_disagreements: Counter,
    pub(crate) new_findings: Counter,
    /// Those of them that the baseline passes, and that no known list has.
    pub(crate) patch_findings: Counter,
    /// Queued failures that did not show again.
    pub(crate) unconfirmed: Counter,
    pub(crate) inconclusive_in_a_row: Counter,
    recent: Mutex<VecDeque<Slice>>,
    notes: Mutex<Vec<String>>,
}

impl Stats {
    /// Notes a slice of time, and the part of it that went to crashes that were already known.
    pub(crate) fn spent(&self, total: Duration, on_known_crashes: Duration) {
        let mut recent = self.recent.lock();
        while recent
            .front()
            .is_some_and(|old| old.ended.elapsed() > WINDOW)
        {
            recent.pop_front();
        }
        recent.push_back(Slice {
            ended: Instant::now(),
            total,
            on_known_crashes,
        });
    }

    pub(crate) fn known_crash_share(&self) -> f64 {
        let recent = self.recent.lock();
        let total: Duration = recent.iter().map(|slice| slice.total).sum();
        let known: Duration = recent.iter().map(|slice| slice.on_known_crashes).sum();
        known.div_duration_f64(total.max(Duration::from_millis(1)))
    }

    /// Keeps a sentence for the user, once.
    pub(crate) fn note(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.notes.lock());
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            tracing::info!("note: {note}");
            notes.push(note);
        }
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.notes.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_are_kept_once_and_not_without_end() {
        let stats = Stats::default();
        (0..100).for_each(|number| stats.note(format!("{}", number / 2)));
        assert_eq!(stats.notes()[..3], ["0", "1", "2"]);
        assert_eq!(stats.notes().len(), MOST_NOTES);
    }

    #[test]
    fn the_share_of_known_crashes_is_of_all_recent_time() {
        let stats = Stats::default();
        assert_eq!(stats.known_crash_share(), 0.0);
        stats.spent(Duration::from_secs(3), Duration::ZERO);
        stats.spent(Duration::from_secs(1), Duration::from_secs(1));
        assert_eq!(stats.known_crash_share(), 0.25);
    }
}
