//! The parts that exploring and reducing share. Each owns its state, and any thread may call it.

use std::cmp::Reverse;
use std::sync::Arc;

use warpsmith_corpus::{QueuedCrash, Tool};
use warpsmith_driver::{Command, Format, Invocation, Program};
use warpsmith_triage::{Archive, Case, Lab};

use crate::history::History;
use crate::model::FailureModel;
use crate::queue::{CrashQueue, Sighting, Ticket};
use crate::stats::Stats;
use crate::target::TargetConfig;
use crate::tuning::Tuning;
use crate::{Error, Lang, Settings};

pub(crate) struct Parts<'a> {
    pub(crate) lab: Lab<'a>,
    pub(crate) archive: &'a Archive,
    pub(crate) tuning: &'a Tuning,
    pub(crate) configs: &'a [TargetConfig],
    pub(crate) model: FailureModel<'a>,
    pub(crate) queue: CrashQueue<'a>,
    pub(crate) history: History<'a>,
    pub(crate) stats: &'a Stats,
}

impl<'a> Parts<'a> {
    /// The parts, with a model that starts from what the folder has learned about these builds.
    pub(crate) fn new(
        lab: &Lab<'a>,
        archive: &'a Archive,
        settings: &'a Settings,
        configs: &'a [TargetConfig],
        stats: &'a Stats,
    ) -> Self {
        let (mut lab, tuning) = (*lab, &settings.tuning);
        // Every thread has work of its own, so a reduction gets just one.
        lab.jobs = 1;
        lab.source_time = std::time::Duration::from_secs_f64(tuning.source_reduction_time);
        lab.prefers_default_cpu = settings.cpus.is_empty();
        lab.keeps_unfinished = true;
        lab.progress = &|_| {};
        let parts = Self {
            lab,
            archive,
            tuning,
            configs,
            model: FailureModel::new(tuning, configs),
            queue: CrashQueue::new(tuning, archive.folder()),
            history: History::new(lab, archive, settings, configs),
            stats,
        };
        for toolchain in parts.history.builds() {
            if let Some(mut learned) = archive.learned(&toolchain.identity.build) {
                learned.toolchain = toolchain.identity.clone();
                parts.model.load(&learned);
            }
        }
        parts
    }

    /// Takes up where earlier runs left off: replays their findings, so that none is reduced again, and their queue.
    pub(crate) fn resume(&self) -> Result<(), Error> {
        self.history.replay(|finding, failing| {
            self.queue.add_finding(finding);
            for toolchain in failing {
                self.model.learn_from(&toolchain.identity, finding);
            }
        })?;
        let (queued, damaged) = QueuedCrash::read_all(self.archive.folder().path())?;
        damaged
            .iter()
            .for_each(|error| self.stats.note(error.to_string()));
        for crash in queued {
            let compiler = self.compiler_for(&crash);
            self.queue.resume(crash, compiler);
        }
        Ok(())
    }

    /// The number of a config, and a command of its toolchain, that could reproduce a stored failure.
    fn compiler_for(&self, crash: &QueuedCrash) -> Option<(usize, Command)> {
        let command_of = |config: &TargetConfig| {
            // That a release from before the bug compiles it would say nothing.
            let is_older = config.toolchain.identity.order().0 < crash.toolchain.order().0;
            if config.target != crash.target || is_older {
                return None;
            }
            // The folder may be a stranger's, so only flags that this run would use itself are run, and those
            // that it would take from a lit test.
            let mut own = config
                .cpus
                .iter()
                .map(|cpu| &cpu.command)
                .chain(config.clang.iter().map(|clang| &clang.command));
            let varied = [
                "-O0",
                "-O1",
                "-O3",
                crate::setup::VERIFIER,
                crate::setup::OBJECT,
                crate::setup::TAIL_CALLS,
            ];
            let is_ours = |command: &&Command| {
                let is_known =
                    |arg: &String| command.args.contains(arg) || varied.contains(&arg.as_str());
                command.extension == crash.extension && crash.args.iter().all(is_known)
            };
            match own.find(is_ours) {
                Some(command) => Some(command.with_args(crash.args.clone())),
                None => allowed_command(config, crash),
            }
        };
        let configs = self.configs.iter().enumerate();
        let able = configs.filter_map(|(number, config)| Some((number, command_of(config)?)));
        able.min_by_key(|(number, _)| {
            let config = &self.configs[*number];
            let has_variant = config
                .variant
                .iter()
                .all(|flag| crash.args.iter().any(|arg| arg == flag));
            (
                config.toolchain.identity != crash.toolchain,
                !has_variant,
                Reverse(config.variant.len()),
            )
        })
    }

    /// A program and its command, as triage takes them.
    pub(crate) fn case(&self, config: usize, command: &Command, text: Arc<str>) -> Case {
        Case {
            toolchain: Arc::clone(&self.configs[config].toolchain),
            command: command.clone(),
            target: self.configs[config].target,
            text,
        }
    }

    /// Saves a failure that the queue has admitted.
    pub(crate) fn enqueue(
        &self,
        ticket: Ticket,
        config: usize,
        case: Case,
        sighting: &Sighting<'_>,
        log: String,
    ) -> Result<(), Error> {
        self.history.check_builds()?;
        let build = case.toolchain.identity.clone();
        let mut crash = QueuedCrash::new(case.target, build, sighting.signature.clone(), case.text);
        crash.tool = match case.command.program {
            Program::Clang(_) => Tool::Clang,
            Program::Opt(_) => Tool::Opt,
            _ => Tool::Llc,
        };
        crash.args.clone_from(&case.command.args);
        crash.extension.clone_from(&case.command.extension);
        crash.constructs = sighting.constructs.to_vec();
        crash.log = log;
        Ok(self.queue.push(ticket, crash, config, case.command)?)
    }
}

/// The command of a failure on IR, in a target's default config, if all its flags are safe to take from a stranger.
fn allowed_command(config: &TargetConfig, crash: &QueuedCrash) -> Option<Command> {
    let tool = match crash.tool {
        Tool::Llc => warpsmith_driver::Tool::Llc,
        Tool::Opt => warpsmith_driver::Tool::Opt,
        _ => return None,
    };
    let (allowed, dropped) = Invocation::named(tool, &crash.args, Format::Ir).restricted();
    let adopted = config.toolchain.adopt(&allowed).ok()?;
    let is_default = config.lang == Lang::Ir && config.variant.is_empty();
    (is_default && dropped.is_empty() && adopted.ignored_flag().is_none())
        .then(|| Command::from(&adopted))
}
