//! What a campaign does about each verdict.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use warpsmith_corpus::{Finding, Tried};
use warpsmith_driver::{Kind, Run, Signature, Verdict};
use warpsmith_ir::{Construct, Shape};
use warpsmith_triage::{Case, Crash};

use crate::batch::{Batch, Purpose};
use crate::campaign::Campaign;

use crate::novelty::Novelty;
use crate::pack::Tally;
use crate::program::Program;
use crate::{Error, Lang};

/// The shares of a run that may go to reducing variants of known messages, and to hangs.
const VARIANT_SHARE: f64 = 0.12;
const HANG_SHARE: f64 = 0.08;
/// After this many runs in a row that say nothing, the machine is in no state to go on.
const MOST_INCONCLUSIVE: u32 = 20;

impl Campaign<'_> {
    pub(crate) fn passed(&self, batch: &Batch, pack: &[Program]) {
        self.inconclusive.store(0, Relaxed);
        pack.iter()
            .for_each(|program| self.exclusions.pass(&batch.scope, &program.constructs));
        self.tried(batch, pack, Tried::Compiles);
    }

    /// Counts programs that have their verdict, and puts single operations on the heat map.
    fn tried(&self, batch: &Batch, programs: &[Program], result: Tried) {
        self.functions.fetch_add(programs.len() as u64, Relaxed);
        let lane = &self.lanes[batch.scope.lane];
        // The map shows what users get: the default pipeline, without extra checks.
        let is_default = lane.flags.is_empty()
            && !batch.options.validate
            && batch
                .scope
                .flags
                .iter()
                .all(|flag| flag.starts_with("-mcpu"));
        if is_default && matches!(batch.purpose, Purpose::Sweep | Purpose::Probe) {
            let mut learned = self.learned.lock();
            let Some(learned) = learned
                .iter_mut()
                .find(|learned| learned.toolchain == lane.toolchain.identity)
            else {
                return;
            };
            for construct in programs.iter().map(|program| &program.principal) {
                let class = if construct.shape == Shape::Scalar {
                    construct.rarest_element().to_owned()
                } else {
                    construct.shape.to_string()
                };
                learned.note(
                    lane.target,
                    construct.operation.to_string(),
                    if class.is_empty() {
                        "none".to_owned()
                    } else {
                        class
                    },
                    result,
                );
            }
        }
    }

    /// Whether a run is to be ignored. It is an error when too many in a row are.
    pub(crate) fn says_nothing(&self, run: &Run) -> Result<bool, Error> {
        let Verdict::Inconclusive(reason) = &run.verdict else {
            return Ok(false);
        };
        if !self.lab.runner.is_stopped() {
            self.check_toolchains()?;
            self.note(format!("some runs were ignored: {reason}"));
            if self.inconclusive.fetch_add(1, Relaxed) >= MOST_INCONCLUSIVE {
                return Err(Error::Machine(reason.clone()));
            }
        }
        Ok(true)
    }

    pub(crate) fn novelty(
        &self,
        batch: &Batch,
        signature: &Signature,
        constructs: &[Construct],
    ) -> Novelty {
        let lane = &self.lanes[batch.scope.lane];
        self.registry
            .lock()
            .judge(lane.target, lane.lang != Lang::Ir, signature, constructs)
    }

    fn case(&self, batch: &Batch, text: String) -> Case {
        let lane = &self.lanes[batch.scope.lane];
        Case {
            toolchain: Arc::clone(&lane.toolchain),
            command: batch.command.clone(),
            target: lane.target,
            text: text.into(),
        }
    }

    /// Deals with the program at `at`, for which a pack with this text failed. Returns whether that was no news.
    pub(crate) fn failed(
        &self,
        batch: &Batch,
        pack: &[Program],
        at: usize,
        text: String,
        run: &Run,
        tally: &mut Tally,
    ) -> Result<bool, Error> {
        let (lane, culprit) = (&self.lanes[batch.scope.lane], &pack[at..=at]);
        let is_surprise =
            self.exclusions
                .blame(&batch.scope, lane, &culprit[0].constructs, &run.verdict);
        self.tried(
            batch,
            culprit,
            if run.verdict.signature().is_some() {
                Tried::Crashes
            } else {
                Tried::Refused
            },
        );
        let signature = match &run.verdict {
            Verdict::Failed(signature) => signature,
            Verdict::Invalid(diagnostic) if batch.purpose != Purpose::Mutate => {
                if self.invalid.fetch_add(1, Relaxed) == 0 {
                    self.note(format!(
                        "warpsmith generated invalid {} for {}: {}",
                        lane.lang,
                        lane.toolchain.name(),
                        diagnostic.message
                    ));
                }
                return Ok(true);
            }
            _ => {
                tally.known_failures += 1;
                return self.refused(batch, culprit, run).map(|is_news| !is_news);
            }
        };
        let novelty = self.novelty(batch, signature, &culprit[0].constructs);
        let is_wanted = match novelty {
            Novelty::New => true,
            // A second hang in one pass is seldom another bug, and takes half a minute to tell.
            _ if signature.kind.is_slow() => false,
            Novelty::Variant => *self.on_variants.lock() <= self.allowance(VARIANT_SHARE),
            // What no single construct explains takes a reproducer to learn from.
            Novelty::Known => is_surprise && lane.lang == Lang::Ir,
        };
        let is_due = || {
            self.registry
                .lock()
                .takes_turn(lane.target, lane.lang != Lang::Ir, signature)
        };
        if !(is_wanted && is_due() && self.books_time_for(signature)) {
            tally.known_failures += 1;
            return Ok(true);
        }
        let started = Instant::now();
        let (own_text, alone) = self.compile(batch, culprit);
        let fails_alone = alone
            .verdict
            .signature()
            .is_some_and(|own| own.matches(signature) || own.kind == Kind::Hang);
        let is_news = match signature.kind {
            _ if fails_alone => self.reduce(batch, own_text, &alone)?,
            // The pack as a whole was slow, and nothing in it hangs.
            Kind::Hang => false,
            _ => {
                let (text, run) = self.narrow(batch, pack, text, run);
                self.reduce(batch, text, &run)?
            }
        };
        if !is_news {
            tally.waste(run, started.elapsed());
        }
        if novelty != Novelty::New {
            *self.on_variants.lock() += started.elapsed();
        }
        Ok(!is_news)
    }

    /// Reduces a pack that has no known culprit, unless its message has had its turn.
    pub(crate) fn investigate(
        &self,
        batch: &Batch,
        pack: &[Program],
        text: String,
        run: &Run,
    ) -> Result<(), Error> {
        let lane = &self.lanes[batch.scope.lane];
        let is_due = |signature: &Signature| {
            !signature.kind.is_slow()
                && self
                    .registry
                    .lock()
                    .takes_turn(lane.target, lane.lang != Lang::Ir, signature)
        };
        if run.verdict.signature().is_some_and(is_due) {
            let (text, run) = self.narrow(batch, pack, text, run);
            self.reduce(batch, text, &run)?;
        }
        Ok(())
    }

    /// The share of all threads' time so far.
    fn allowance(&self, share: f64) -> Duration {
        self.started
            .elapsed()
            .mul_f64(share * rayon::current_num_threads() as f64)
    }

    /// Books the time for a hang, if there is enough: it takes the whole limit to confirm, and about as long
    /// again to reduce.
    fn books_time_for(&self, signature: &Signature) -> bool {
        let (limit, mut booked) = (self.lab.runner.limits().cpu, self.on_hangs.lock());
        let is_affordable = *booked + limit <= self.allowance(HANG_SHARE)
            && Instant::now() + 3 * limit < self.exploring_ends;
        if signature.kind.is_slow() && is_affordable {
            *booked += 2 * limit;
        }
        is_affordable || !signature.kind.is_slow()
    }

    /// A refusal is a finding if an older toolchain accepts the program. Returns whether it is a new one.
    fn refused(&self, batch: &Batch, culprit: &[Program], run: &Run) -> Result<bool, Error> {
        let (lane, Verdict::Refused(diagnostic)) = (&self.lanes[batch.scope.lane], &run.verdict)
        else {
            return Ok(false);
        };
        let (signature, from_source) =
            (Signature::newly_rejected(diagnostic), lane.lang != Lang::Ir);
        let Some(older) = self
            .predecessor(lane)
            .filter(|_| !diagnostic.asks_for_a_switch())
        else {
            return Ok(false);
        };
        if self.novelty(batch, &signature, &[]) == Novelty::Known
            || !self
                .registry
                .lock()
                .takes_turn(lane.target, from_source, &signature)
        {
            return Ok(false);
        }
        let (text, alone) = self.compile(batch, culprit);
        self.lab
            .newly_rejected(&self.case(batch, text), &alone, &older)
            .map_or(Ok(false), |crash| self.explain(&crash))
    }

    /// Returns whether the crash led to a new finding.
    fn reduce(&self, batch: &Batch, text: String, run: &Run) -> Result<bool, Error> {
        Crash::of(self.case(batch, text), run).map_or(Ok(false), |crash| self.explain(&crash))
    }

    /// Explains a crash, and the unheard-of ones that its reduction runs into.
    fn explain(&self, crash: &Crash) -> Result<bool, Error> {
        let (target, from_source) = (crash.case.target, !crash.case.command.reads_ir());
        let (finding, others) = self.lab.explain(crash, &|finding| {
            !self.registry.lock().has_source_for(finding)
        });
        let is_news = finding.map_or(Ok(false), |finding| self.keep(&crash.case, finding))?;
        if is_news {
            self.registry
                .lock()
                .bore_fruit(target, from_source, &crash.signature);
        }
        for other in others {
            let mut registry = self.registry.lock();
            if !other.signature.kind.is_slow()
                && registry.judge(target, false, &other.signature, &[]) == Novelty::New
                && registry.takes_turn(target, false, &other.signature)
            {
                drop(registry);
                self.explain(&other)?;
            }
        }
        Ok(is_news)
    }

    fn keep(&self, case: &Case, mut finding: Finding) -> Result<bool, Error> {
        self.check_toolchains()?;
        self.exclusions
            .learn_from(&self.lanes, &case.toolchain, &finding);
        let is_news = self.registry.lock().add(&finding);
        // Misuse is the generator's fault, and no bug of the compiler's.
        if finding.advice.is_some() {
            return Ok(false);
        }
        if is_news && finding.kind != Kind::Hang {
            self.compare_with_the_past(&mut finding);
        }
        let entry = self.archive.keep(finding)?;
        self.news.fetch_add(
            (is_news && self.kept.lock().insert(entry.finding.id)).into(),
            Relaxed,
        );
        Ok(is_news)
    }
}
