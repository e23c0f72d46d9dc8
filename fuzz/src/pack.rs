//! Gets a batch's programs through the compiler many at a time, so that no crash hides another.

use std::collections::VecDeque;

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpsmith_driver::{Options, Run, Verdict};

use crate::Error;
use crate::batch::{Batch, Purpose};
use crate::campaign::Campaign;
use crate::novelty::Novelty;
use crate::program::Program;
use crate::schedule::Spent;

/// A pack is suspected of a hang after this much CPU time, and this many times what such a pack usually takes.
const PATIENCE: Duration = Duration::from_millis(250);
const SLOWDOWN: u32 = 4;
const LARGEST_PACK: usize = 512;
/// Outside the sweep, a batch is dropped after this many known failures: the next will avoid them better.
const MOST_KNOWN_FAILURES: u32 = 6;

/// What is known about packing one lane's programs of one size.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// How many go into one run: about as many as lie between one failure and the next.
    size: usize,
    /// How long each takes.
    each: Duration,
}

impl Pace {
    pub(crate) const FIRST: Self = Self { size: 16, each: Duration::from_millis(20) };

    fn adjust(&mut self, programs: usize, run: &Run) {
        if run.verdict != Verdict::Ok {
            self.size = (self.size.min(2 * programs) * 3 / 4).max(2);
        } else if programs >= self.size / 2 {
            self.size = (self.size * 3 / 2).min(LARGEST_PACK);
            self.each = (self.each * 3 + run.elapsed / programs as u32) / 4;
        }
    }
}

/// What has come of a batch so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) spent: Spent,
    pub(crate) known_failures: u32,
}

impl Campaign<'_> {
    fn pace(&self, batch: &Batch) -> &Mutex<Pace> {
        &self.paces[batch.scope.lane][usize::from(batch.purpose == Purpose::Compose)]
    }

    pub(crate) fn compile(&self, batch: &Batch, pack: &[Program]) -> (String, Run) {
        let usual = self.pace(batch).lock().each * pack.len() as u32;
        let cpu = (batch.purpose != Purpose::Mutate).then(|| PATIENCE + SLOWDOWN * usual);
        let text = Program::text(pack);
        let run = self.lab.runner.run(&batch.command, &text, Options { cpu, ..batch.options });
        (text, run)
    }

    pub(crate) fn run_batch(&self, mut batch: Batch) -> Result<Spent, Error> {
        let mut waiting: VecDeque<Program> = std::mem::take(&mut batch.programs).into();
        // Parts of a pack that failed without saying where.
        let mut halves: Vec<Vec<Program>> = Vec::new();
        let mut tally = Tally::default();
        while !self.is_over()
            && (batch.purpose == Purpose::Sweep || tally.known_failures < MOST_KNOWN_FAILURES)
        {
            let size = if batch.purpose == Purpose::Mutate { 1 } else { self.pace(&batch).lock().size };
            let is_half = !halves.is_empty();
            let mut pack = halves.pop().unwrap_or_else(|| waiting.drain(..size.min(waiting.len())).collect());
            if pack.is_empty() {
                break;
            }
            let (text, run) = self.compile(&batch, &pack);
            tally.spent.total += run.elapsed;
            if !is_half {
                self.pace(&batch).lock().adjust(pack.len(), &run);
            }
            if run.verdict == Verdict::Ok {
                self.passed(&batch, &pack);
                continue;
            }
            if self.says_nothing(&run)? {
                continue;
            }
            let started = Instant::now();
            if let Some(at) = Program::culprit(&pack, &run) {
                let was_known = self.failed(&batch, &pack, at, text, &run, &mut tally)?;
                tally.waste(&run, if was_known { run.elapsed } else { Duration::ZERO });
                // Those before the culprit have got past this pass, so they go last, together.
                let after = pack.split_off(at).split_off(1);
                after.into_iter().rev().for_each(|program| waiting.push_front(program));
                waiting.extend(pack);
                waiting.retain(|program| {
                    batch.purpose == Purpose::Mutate
                        || !program.constructs.iter().any(|construct| self.avoids(&batch, construct))
                });
            } else {
                let novelty = run.verdict.signature().map(|signature| self.novelty(&batch, signature, &[]));
                if novelty == Some(Novelty::New) {
                    // It may take two of the functions, so this must not wait for the halves.
                    self.investigate(&batch, text, &run)?;
                } else {
                    tally.waste(&run, run.elapsed);
                }
                halves.push(pack.split_off(pack.len() / 2));
                halves.push(pack);
            }
            tally.spent.total += started.elapsed();
        }
        Ok(tally.spent)
    }
}

impl Tally {
    pub(crate) fn waste(&mut self, run: &Run, time: Duration) {
        match run.verdict {
            Verdict::Failed(_) => self.spent.on_known_crashes += time,
            _ => self.spent.on_refusals += time,
        }
    }
}
