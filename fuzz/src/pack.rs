//! Gets a batch's programs through the compiler many at a time, so that no crash hides another.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpsmith_driver::{Options, Run, Verdict};

use crate::Error;
use crate::batch::{Batch, Purpose};
use crate::campaign::Campaign;

use crate::novelty::Novelty;
use crate::pace::Pace;
use crate::program::Program;
use crate::schedule::Spent;

/// A pack is suspected of a hang after this much CPU time, and this many times what such a pack usually takes.
const PATIENCE: Duration = Duration::from_millis(250);
const SLOWDOWN: u32 = 8;
/// Outside the sweep, a batch is dropped after this many known failures: the next will avoid them better.
const MOST_KNOWN_FAILURES: u32 = 6;

/// What has come of a batch so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) spent: Spent,
    pub(crate) known_failures: u32,
}

impl Campaign<'_> {
    pub(crate) fn pace(&self, batch: &Batch) -> &Mutex<Pace> {
        &self.paces[batch.scope.lane][usize::from(batch.purpose == Purpose::Compose)]
            [usize::from(batch.is_cautious)]
    }

    pub(crate) fn compile(&self, batch: &Batch, pack: &[Program]) -> (String, Run) {
        let usual = self.pace(batch).lock().usual(pack.len());
        let cpu = (batch.purpose != Purpose::Mutate).then(|| PATIENCE + SLOWDOWN * usual);
        let text = Program::text(pack);
        let run = self.lab.runner.run(
            &batch.command,
            &text,
            Options {
                cpu,
                ..batch.options
            },
        );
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
            let size = if batch.purpose == Purpose::Mutate {
                1
            } else {
                self.pace(&batch).lock().pack_size()
            };
            let is_half = !halves.is_empty();
            let mut pack = halves
                .pop()
                .unwrap_or_else(|| waiting.drain(..size.min(waiting.len())).collect());
            if pack.is_empty() {
                break;
            }
            let (text, run) = self.compile(&batch, &pack);
            tally.spent.total += run.elapsed;
            if !is_half {
                self.pace(&batch)
                    .lock()
                    .note(pack.len(), run.elapsed, run.verdict == Verdict::Ok);
            }
            if run.verdict == Verdict::Ok {
                self.passed(&batch, &pack);
                continue;
            }
            if self.says_nothing(&run)? {
                continue;
            }
            let started = Instant::now();
            if let Some(at) = self.culprit(&batch, &pack, &run) {
                let was_known = self.failed(&batch, &pack, at, text, &run, &mut tally)?;
                tally.waste(
                    &run,
                    if was_known {
                        run.elapsed
                    } else {
                        Duration::ZERO
                    },
                );
                // Those before the culprit have got past this pass, so they go last, together.
                let after = pack.split_off(at).split_off(1);
                after
                    .into_iter()
                    .rev()
                    .for_each(|program| waiting.push_front(program));
                waiting.extend(pack);
                waiting.retain(|program| self.welcomes(&batch, program));
            } else {
                let novelty = run
                    .verdict
                    .signature()
                    .map(|signature| self.novelty(&batch, signature, &[]));
                if novelty == Some(Novelty::New) {
                    // It may take two of the functions, which the next lines would part.
                    self.investigate(&batch, &pack, text, &run)?;
                } else {
                    tally.waste(&run, run.elapsed);
                }
                let suspects = self.take_suspects(&batch, &mut pack, &run);
                halves.extend([pack, suspects]);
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
