//! How many programs to put into one compiler run, and into one batch.

use std::time::Duration;

/// A batch has about enough programs for this much compiler time.
const BATCH_TIME: f64 = 0.5;
/// It has no more programs than would give this many failures.
const FAILURES_PER_BATCH: f64 = 20.0;
/// The fewest programs that are generated for a batch.
const SMALLEST_BATCH: usize = 32;
/// The most programs that are generated for a batch.
const LARGEST_BATCH: usize = 2048;
/// The most programs in one compiler run.
const LARGEST_PACK: usize = 512;
/// What each run leaves of the earlier measurements from which packs are sized.
const PACK_MEMORY: f64 = 0.95;
/// A pack is suspected of a hang after this much CPU time, and [`HANG_SLOWDOWN`] times its usual time.
const HANG_PATIENCE: f64 = 0.08;
/// See [`HANG_PATIENCE`].
const HANG_SLOWDOWN: f64 = 4.0;
/// Whole files differ too much in size for a usual time, so one is suspected of a hang after this much.
const FILE_PATIENCE: f64 = 2.0;

/// How one source's runs on one target have gone lately.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PackSizer {
    /// The seconds of the quickest run that passed, which is about what a run costs whatever is in it.
    overhead: f64,
    /// The programs that compiled, and the seconds that they took beyond the overhead.
    compiled: f64,
    seconds: f64,
    /// The programs that a compiler got to, and those of them that stopped it.
    reached: f64,
    failures: f64,
}

impl PackSizer {
    /// It starts from a guess that makes packs small and patience long. A few runs correct that.
    pub(crate) fn new(overhead: f64) -> Self {
        Self {
            overhead,
            compiled: 1.0,
            seconds: 0.01,
            reached: 8.0,
            failures: 1.0,
        }
    }

    /// Notes a run in which all of this many programs compiled.
    pub(crate) fn passed(&mut self, programs: usize, elapsed: Duration) {
        self.count(programs as f64, 0.0);
        self.overhead = self.overhead.min(elapsed.as_secs_f64());
        self.compiled = self.compiled * PACK_MEMORY + programs as f64;
        self.seconds = self.seconds * PACK_MEMORY + elapsed.as_secs_f64() - self.overhead;
    }

    /// Notes a run that one of this many programs stopped. On average the compiler got to half of them.
    pub(crate) fn failed(&mut self, programs: usize) {
        self.count(programs as f64 / 2.0, 1.0);
    }

    fn count(&mut self, reached: f64, failures: f64) {
        self.reached = self.reached * PACK_MEMORY + reached;
        self.failures = self.failures * PACK_MEMORY + failures;
    }

    fn seconds_each(&self) -> f64 {
        self.seconds / self.compiled
    }

    fn failure_rate(&self) -> f64 {
        self.failures / self.reached
    }

    /// The CPU time after which a pack of this many programs is suspected of a hang.
    pub(crate) fn patience(&self, programs: usize) -> Duration {
        let usual = self.overhead + self.seconds_each() * programs as f64;
        Duration::from_secs_f64(HANG_PATIENCE + HANG_SLOWDOWN * usual)
    }

    /// The same for a whole file.
    pub(crate) fn patience_with_a_file(&self) -> Duration {
        Duration::from_secs_f64(FILE_PATIENCE)
    }

    /// The size at which the overhead of a run balances the work that a failure throws away.
    pub(crate) fn pack_size(&self) -> usize {
        let balanced = (self.overhead / (self.failure_rate() * self.seconds_each())).sqrt();
        let with_two_failures = 2.0 / self.failure_rate();
        let size = balanced.min(with_two_failures) as usize;
        size.clamp(2, LARGEST_PACK)
    }

    /// How many programs to generate for one command.
    pub(crate) fn batch_size(&self) -> usize {
        let by_failures = FAILURES_PER_BATCH / self.failure_rate();
        let by_time = BATCH_TIME / self.seconds_each();
        let size = by_failures.min(by_time) as usize;
        size.clamp(SMALLEST_BATCH, LARGEST_BATCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pack size after many runs, of which one in `period` fails.
    fn settled(each: Duration, period: u32) -> usize {
        let (mut sizer, overhead) = (PackSizer::new(0.05), Duration::from_millis(5));
        sizer.passed(1, overhead);
        for run in 1..=200 {
            if run % period == 0 {
                sizer.failed(20);
            } else {
                sizer.passed(20, overhead + each * 20);
            }
        }
        sizer.pack_size()
    }

    #[test]
    fn packs_are_larger_where_programs_are_quick_and_failures_rare() {
        let (quick, slow) = (Duration::from_micros(200), Duration::from_millis(5));
        assert!(settled(quick, 20) > 3 * settled(slow, 20));
        assert!(settled(quick, 20) > 2 * settled(quick, 2));
    }
}
