//! A campaign from start to end: replay, explore, compare, record.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use rustix::time::{ClockId, clock_gettime};
use warpsmith_corpus::{FORMAT, Learned, RunRecord, Status};
use warpsmith_driver::{Toolchain, digest, is_interrupted};
use warpsmith_triage::{Archive, Lab};

use crate::exclusions::Exclusions;
use crate::lane::{Lane, lanes};
use crate::ledger::Symptom;
use crate::novelty::Registry;
use crate::pace::Pace;
use crate::schedule::Schedule;
use crate::{Error, Settings, Shard};

/// The shares of a run's time for replaying stored findings at most, and for comparing the best at its end.
const REPLAY_SHARE: f64 = 0.6;
const COMPARISON_SHARE: f64 = 0.07;
/// What is left to the caller for writing reports.
const REPORTING: Duration = Duration::from_millis(400);
/// How long the IR and the source of one finding are reduced. Only memory corruption needs longer, and
/// that shows again in a smaller program.
const IR_TIME: Duration = Duration::from_millis(2500);
const SOURCE_TIME: Duration = Duration::from_secs(4);

/// How often what was learned is saved, so that a killed run loses little of it.
const SAVE_EVERY: Duration = Duration::from_secs(30);

/// How far a campaign has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing: `replaying`, `fuzzing` or `comparing`.
    pub phase: &'static str,
    /// How many functions and kernels have their verdict.
    pub functions: u64,
    /// How many findings this run has added.
    pub new_findings: u64,
}

pub(crate) struct Campaign<'a> {
    pub(crate) lab: Lab<'a>,
    pub(crate) archive: &'a Archive,
    pub(crate) settings: &'a Settings,
    pub(crate) lanes: Vec<Lane>,
    /// The builds that the run before tested.
    pub(crate) previous: Vec<Arc<Toolchain>>,
    pub(crate) started: Instant,
    pub(crate) exploring_ends: Instant,

    pub(crate) exclusions: Exclusions,
    pub(crate) registry: Mutex<Registry>,
    /// For each symptom, how often its log has named the right program. Negative once it has named a wrong one.
    pub(crate) rightly_named: Mutex<FxHashMap<Symptom, i32>>,
    /// The IDs of the findings that fail.
    pub(crate) kept: Mutex<BTreeSet<String>>,
    /// One for each build under test.
    pub(crate) learned: Mutex<Vec<Learned>>,
    /// By lane, by whether programs are whole functions, and by whether the batch is cautious.
    pub(crate) paces: Vec<[[Mutex<Pace>; 2]; 2]>,
    schedule: Mutex<Schedule>,
    pub(crate) on_variants: Mutex<Duration>,
    pub(crate) on_hangs: Mutex<Duration>,

    batches: AtomicU64,
    pub(crate) functions: AtomicU64,
    pub(crate) invalid: AtomicU64,
    pub(crate) news: AtomicU64,
    /// Runs in a row that said nothing.
    pub(crate) inconclusive: AtomicU32,
    notes: Mutex<Vec<String>>,
    has_failed: AtomicBool,
}

/// Runs a campaign on every thread of the rayon pool, and keeps what it finds in `archive`.
///
/// Whatever ends it, an interruption or an error included, the archive has all that was found until then.
pub fn campaign(
    lab: &Lab<'_>,
    archive: &Archive,
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<RunRecord, Error> {
    let mut campaign = Campaign::new(lab, archive, settings)?;
    campaign.previous = campaign.previous_builds();
    let result = campaign.run(progress);
    lab.runner.set_deadline(None);
    if is_interrupted() {
        campaign.note("interrupted before its time was up".to_owned());
    }
    if let Err(error) = &result {
        campaign.note(error.to_string());
    }
    let record = campaign.save();
    result.and(record)
}

impl<'a> Campaign<'a> {
    fn new(lab: &Lab<'a>, archive: &'a Archive, settings: &'a Settings) -> Result<Self, Error> {
        let (started, mut notes) = (Instant::now(), Vec::new());
        let lanes = lanes(lab, settings, &mut notes)?;
        let exclusions = Exclusions::new(lanes.len());
        let learned = lanes
            .iter()
            .map(|lane| &lane.toolchain)
            .unique_by(|toolchain| &toolchain.identity.build)
            .map(|toolchain| {
                let mut learned = Learned::new(toolchain.identity.clone(), archive.started());
                if let Some(old) = archive.learned(&toolchain.identity.build) {
                    old.rules
                        .iter()
                        .for_each(|rule| exclusions.learn(&lanes, toolchain, rule));
                    (learned.rules, learned.coverage) = (old.rules, old.coverage);
                }
                learned
            });
        let mut lab = *lab;
        (lab.jobs, lab.source_time, lab.prefers_default_cpu) =
            (1, SOURCE_TIME, settings.cpus.is_empty());
        lab.ir_time = Some(IR_TIME);
        lab.progress = &|_| {};
        Ok(Self {
            lab,
            archive,
            settings,
            previous: Vec::new(),
            started,
            exploring_ends: started
                + settings
                    .time
                    .saturating_sub(REPORTING)
                    .mul_f64(1.0 - COMPARISON_SHARE),
            learned: Mutex::new(learned.collect()),
            exclusions,
            registry: Mutex::default(),
            rightly_named: Mutex::default(),
            kept: Mutex::default(),
            paces: lanes.iter().map(|_| Default::default()).collect(),
            schedule: Mutex::new(Schedule::new(lanes.iter().map(|lane| lane.weight))),
            lanes,
            on_variants: Mutex::default(),
            on_hangs: Mutex::default(),
            batches: AtomicU64::default(),
            functions: AtomicU64::default(),
            invalid: AtomicU64::default(),
            news: AtomicU64::default(),
            inconclusive: AtomicU32::default(),
            notes: Mutex::new(notes),
            has_failed: AtomicBool::default(),
        })
    }

    fn run(&self, progress: &(dyn Fn(Progress) + Sync)) -> Result<(), Error> {
        let report = |phase| {
            progress(Progress {
                phase,
                functions: self.functions.load(Relaxed),
                new_findings: self.news.load(Relaxed),
            })
        };
        let (runner, time) = (self.lab.runner, self.settings.time);

        report("replaying");
        runner.set_deadline(Some(self.started + time.mul_f64(REPLAY_SHARE)));
        self.replay()?;
        if runner.is_stopped() && !self.kept.lock().is_empty() {
            self.note(
                "time was too short to replay every stored finding; those left out keep their status"
                    .to_owned(),
            );
        }

        runner.set_deadline(Some(self.exploring_ends));
        let saved = Mutex::new(Instant::now());
        let results = rayon::broadcast(|_| {
            self.explore(&saved, &|| report("fuzzing"))
                .inspect_err(|_| self.has_failed.store(true, Relaxed))
        });
        results.into_iter().collect::<Result<(), Error>>()?;
        if self.functions.load(Relaxed) == 0 && !runner.is_stopped() {
            return Err(Error::Nothing(
                "no compiler accepts any type or operation that was asked for".to_owned(),
            ));
        }

        report("comparing");
        runner.set_deadline(Some(self.started + time.saturating_sub(REPORTING)));
        self.compare_best()
    }

    fn explore(&self, saved: &Mutex<Instant>, report: &dyn Fn()) -> Result<(), Error> {
        while !self.is_over() {
            let Some(lane) = self.schedule.lock().next() else {
                break;
            };
            let started = Instant::now();
            let is_cautious = self.schedule.lock().calls_for_caution();
            let Some(batch) = self.draw(
                lane,
                self.settings
                    .shard
                    .number(self.batches.fetch_add(1, Relaxed)),
                is_cautious,
            ) else {
                self.schedule.lock().close(lane);
                continue;
            };
            let drawing = started.elapsed();
            let mut spent = self.run_batch(batch)?;
            spent.total += drawing;
            self.schedule.lock().charge(lane, spent);
            report();
            if let Some(mut saved) = saved
                .try_lock()
                .filter(|saved| saved.elapsed() > SAVE_EVERY)
            {
                *saved = Instant::now();
                self.check_toolchains().and_then(|()| self.save())?;
            }
        }
        Ok(())
    }

    pub(crate) fn is_over(&self) -> bool {
        self.lab.runner.is_stopped() || self.has_failed.load(Relaxed)
    }

    /// A finding must not be put down to a build that is no longer the one that ran.
    pub(crate) fn check_toolchains(&self) -> Result<(), Error> {
        let mut toolchains = self
            .lanes
            .iter()
            .map(|lane| &lane.toolchain)
            .unique_by(|toolchain| &toolchain.identity.build);
        toolchains
            .find(|toolchain| toolchain.was_replaced())
            .map_or(Ok(()), |toolchain| {
                Err(Error::Replaced(toolchain.path.display().to_string()))
            })
    }

    pub(crate) fn note(&self, note: String) {
        const MOST_NOTES: usize = 20;
        let mut notes = self.notes.lock();
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    fn save(&self) -> Result<RunRecord, Error> {
        let mut builds = self.learned.lock().clone();
        let rules = self.exclusions.rules();
        for learned in &mut builds {
            let own = |lane: &Lane| lane.toolchain.identity == learned.toolchain;
            // What this run could retry, it has the last word on.
            learned.rules.retain(|rule| {
                !self.lanes.iter().any(|lane| {
                    own(lane) && (lane.target, lane.lang.language()) == (rule.target, rule.language)
                })
            });
            learned.rules.extend(
                rules
                    .iter()
                    .filter(|(lane, _)| own(&self.lanes[*lane]))
                    .map(|(_, rule)| rule.clone()),
            );
        }
        let (started, shard) = (self.archive.started(), self.settings.shard);
        let findings = self.archive.findings();
        let tonight = || {
            findings
                .iter()
                .filter(|finding| finding.was_tried_at(started))
        };
        let own_cpu = clock_gettime(ClockId::ProcessCPUTime);
        let mut record = RunRecord::default();
        record.format = FORMAT;
        record.id = format!(
            "{}-{}",
            started.strftime("%Y%m%d-%H%M%S"),
            &digest([
                started.to_string(),
                shard.to_string(),
                std::process::id().to_string()
            ])[..6]
        );
        record.started = started;
        record.seconds = self.started.elapsed().as_secs_f64();
        record.seed = self.settings.seed;
        record.shard = (shard != Shard::WHOLE).then(|| shard.to_string());
        record.toolchains = builds
            .iter()
            .map(|learned| learned.toolchain.clone())
            .collect();
        record.baseline = (self.settings.baseline.as_ref()).map(|build| build.identity.clone());
        record.functions = self.functions.load(Relaxed);
        record.compiler_runs = self.lab.runner.runs();
        record.invalid = self.invalid.load(Relaxed);
        record.new = tonight()
            .filter(|finding| finding.status() == Status::New)
            .count();
        record.fixed = tonight().filter(|finding| finding.is_newly_fixed()).count();
        record.failing = findings
            .iter()
            .filter(|finding| finding.status() != Status::Fixed)
            .count();
        record.known_crash_share = self.schedule.lock().known_crash_share();
        record.own_cpu_seconds = own_cpu.tv_sec as f64 + own_cpu.tv_nsec as f64 / 1e9;
        record.notes = [self.notes.lock().clone(), self.lab.runner.notes()].concat();
        self.archive.remember(vec![record.clone()], builds)?;
        Ok(record)
    }
}
