//! How many programs to put into one compiler run.

use std::time::Duration;

/// What each run leaves of the counts before it, so that they follow what the campaign learns.
const MEMORY: f64 = 0.95;
const LARGEST_PACK: f64 = 512.0;
/// A batch has about enough programs for this many failures, and for no more than this much time.
const FAILURES_PER_BATCH: f64 = 20.0;
const BATCH_SECONDS: f64 = 0.8;
const BATCH: (f64, f64) = (24.0, 2048.0);

/// How one lane's runs of one kind of program have gone lately.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The seconds of the quickest run, which is about what a run costs whatever is in it.
    overhead: f64,
    /// The programs that compiled, and the seconds that they took beyond the overhead.
    compiled: f64,
    seconds: f64,
    /// The programs that a compiler got to, and those of them that stopped it.
    reached: f64,
    failures: f64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            overhead: 0.05,
            compiled: 1.0,
            seconds: 0.02,
            reached: 8.0,
            failures: 1.0,
        }
    }
}

impl Pace {
    /// Notes a run of this many programs.
    pub(crate) fn note(&mut self, programs: usize, elapsed: Duration, passed: bool) {
        let (programs, elapsed) = (programs as f64, elapsed.as_secs_f64());
        self.overhead = self.overhead.min(elapsed);
        self.reached = self.reached * MEMORY + if passed { programs } else { programs / 2.0 };
        self.failures = self.failures * MEMORY + f64::from(!passed);
        if passed {
            self.compiled = self.compiled * MEMORY + programs;
            self.seconds = self.seconds * MEMORY + elapsed - self.overhead;
        }
    }

    fn each(&self) -> f64 {
        self.seconds / self.compiled
    }

    fn failure_rate(&self) -> f64 {
        self.failures / self.reached
    }

    /// How long this many programs usually take.
    pub(crate) fn usual(&self, programs: usize) -> Duration {
        Duration::from_secs_f64(self.overhead + self.each() * programs as f64)
    }

    /// The size at which the overhead balances the work that failures throw away.
    pub(crate) fn pack_size(&self) -> usize {
        let best = (self.overhead / (self.failure_rate() * self.each())).sqrt();
        best.min(2.0 / self.failure_rate()).clamp(2.0, LARGEST_PACK) as usize
    }

    /// How many programs to generate for one command.
    pub(crate) fn batch_size(&self) -> u64 {
        (FAILURES_PER_BATCH / self.failure_rate())
            .min(BATCH_SECONDS / self.each())
            .clamp(BATCH.0, BATCH.1) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pack size after many runs, of which one in `period` fails.
    fn settled(each: Duration, period: u32) -> usize {
        let mut pace = Pace::default();
        pace.note(1, Duration::from_millis(5), true);
        for run in 1..=200 {
            pace.note(20, Duration::from_millis(5) + each * 20, run % period != 0);
        }
        pace.pack_size()
    }

    #[test]
    fn packs_are_larger_where_programs_are_quick_and_failures_rare() {
        let (quick, slow) = (Duration::from_micros(200), Duration::from_millis(5));
        assert!(settled(quick, 20) > 3 * settled(slow, 20));
        assert!(settled(quick, 20) > 2 * settled(quick, 2));
    }
}
