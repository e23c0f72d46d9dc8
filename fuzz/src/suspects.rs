//! Which program of a pack a failure is about.

use warpsmith_driver::{Kind, Run, Verdict};

use crate::batch::Batch;
use crate::campaign::Campaign;
use crate::ledger::Symptom;
use crate::program::Program;

/// A symptom's logs are believed after they have named the right program this many times, and never a wrong one.
const TRUSTED_AFTER: i32 = 2;

impl Campaign<'_> {
    /// The program that the log names, unless it compiles alone. A pass over the whole module names the first
    /// function whichever is at fault, and a corrupted heap strikes any.
    pub(crate) fn culprit(&self, batch: &Batch, pack: &[Program], run: &Run) -> Option<usize> {
        let (at, symptom) = (Program::named(pack, run)?, Symptom::of(&run.verdict));
        if pack.len() == 1 || self.rightly_named.lock().get(&symptom) >= Some(&TRUSTED_AFTER) {
            return Some(at);
        }
        let is_right = self.compile(batch, &pack[at..=at]).1.verdict != Verdict::Ok;
        let mut counts = self.rightly_named.lock();
        let count = counts.entry(symptom).or_default();
        *count = if is_right {
            count.saturating_add(1)
        } else {
            i32::MIN
        };
        is_right.then_some(at)
    }

    /// Halves a pack for as long as one half fails in the same way. Returns the text and the run of what is left.
    pub(crate) fn narrow(
        &self,
        batch: &Batch,
        pack: &[Program],
        text: String,
        run: &Run,
    ) -> (String, Run) {
        let is_alike = |other: &Run| {
            let both = run.verdict.signature().zip(other.verdict.signature());
            both.is_some_and(|(a, b)| {
                a.matches(b) || (a.kind, b.kind) == (Kind::Signal, Kind::Signal)
            })
        };
        let (front, back) = pack.split_at(pack.len() / 2);
        for half in [front, back].into_iter().filter(|_| pack.len() > 1) {
            let (text, run) = self.compile(batch, half);
            if is_alike(&run) {
                return self.narrow(batch, half, text, &run);
            }
        }
        (text, run.clone())
    }

    /// Takes out of a pack the few programs that hold half of the suspicion, since its log names none.
    pub(crate) fn take_suspects(
        &self,
        batch: &Batch,
        pack: &mut Vec<Program>,
        run: &Run,
    ) -> Vec<Program> {
        let symptom = Symptom::of(&run.verdict);
        let mut ranked: Vec<(f32, Program)> = pack
            .drain(..)
            .map(|program| {
                (
                    self.exclusions
                        .suspicion(&batch.scope, &program.constructs, symptom),
                    program,
                )
            })
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut left = ranked.iter().map(|(suspicion, _)| suspicion).sum::<f32>() / 2.0;
        let count = ranked.iter().position(|(suspicion, _)| {
            left -= suspicion;
            left <= 0.0
        });
        let count = count.map_or(1, |last| last + 1).min(ranked.len() / 2);
        pack.extend(ranked.drain(count..).map(|(_, program)| program));
        ranked.into_iter().map(|(_, program)| program).collect()
    }
}
