//! Stores a run's record, and what it has learned.

use std::time::Instant;

use itertools::Itertools;
use rustix::time::{ClockId, clock_gettime};
use warpsmith_corpus::{FORMAT, Finding, Learned, RunRecord, Status};
use warpsmith_driver::digest;

use crate::parts::Parts;
use crate::{Error, Settings, Shard};

/// Stores the state of a run so far, in the place of what it stored before.
pub(crate) fn save(
    parts: &Parts<'_>,
    settings: &Settings,
    started: Instant,
    fixed_cases: &[String],
) -> Result<RunRecord, Error> {
    let (archive, stats, shard) = (parts.archive, parts.stats, settings.shard);
    let (time, findings) = (archive.started(), archive.findings());
    let count_tried = |holds: fn(&Finding) -> bool| {
        let tried = findings.iter().filter(|finding| finding.was_tried_at(time));
        tried.filter(|finding| holds(finding)).count()
    };
    let own_cpu = clock_gettime(ClockId::ProcessCPUTime);
    let unique = digest([
        time.to_string(),
        shard.to_string(),
        std::process::id().to_string(),
    ]);

    let record = RunRecord {
        format: FORMAT,
        id: format!("{}-{}", time.strftime("%Y%m%d-%H%M%S"), &unique[..6]),
        started: time,
        unfinished: true,
        seconds: started.elapsed().as_secs_f64(),
        seed: settings.seed,
        shard: (shard != Shard::WHOLE).then(|| shard.to_string()),
        toolchains: parts
            .history
            .builds()
            .map(|build| build.identity.clone())
            .collect(),
        patch: (settings.patch.as_ref()).map(|patch| patch.record(settings)),
        fixed_cases: fixed_cases.to_vec(),
        baseline: settings
            .baseline
            .as_ref()
            .map(|build| build.identity.clone()),
        functions: stats.functions.get(),
        compiler_runs: parts.triager.runner.runs(),
        executed: stats.executed.get(),
        not_modelled: stats.not_modelled.get(),
        gpu_agreements: stats.gpu_agreements.get(),
        gpu_disagreements: stats.gpu_disagreements.get(),
        invalid: stats.invalid.get(),
        new: count_tried(|finding| finding.status() == Status::New),
        fixed: count_tried(Finding::is_newly_fixed),
        failing: findings
            .iter()
            .filter(|finding| finding.status() != Status::Fixed)
            .count(),
        queued: parts.queue.prune(),
        unconfirmed: stats.unconfirmed.get(),
        known_crash_share: stats.known_crash_share(),
        own_cpu_seconds: own_cpu.tv_sec as f64 + own_cpu.tv_nsec as f64 / 1e9,
        notes: [stats.notes(), parts.triager.runner.notes()].concat(),
    };

    let earlier = archive.learned();
    let builds = record.toolchains.iter().map(|build| {
        let mut learned = Learned::new(build.clone(), time);
        if let Some(old) = earlier
            .iter()
            .find(|old| old.toolchain.build == build.build)
        {
            learned = Learned {
                updated: time,
                toolchain: learned.toolchain,
                ..old.clone()
            };
        }
        let configs = parts
            .configs
            .iter()
            .filter(|config| config.toolchain.identity == *build);
        let targets = configs.map(|config| config.target).unique();
        learned
            .pairs
            .extend(targets.map(|target| (target, parts.pairs.of(target))));
        parts.model.store(&mut learned);
        learned
    });
    archive.remember(vec![record.clone()], builds.collect())?;
    Ok(record)
}
