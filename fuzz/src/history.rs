//! Relates a campaign to the past: the findings that its folder has, and the builds before this one.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::{Finding, Outcome, Status};
use warpsmith_driver::{Kind, Toolchain};
use warpsmith_triage::{Archive, Survey, Triager};

use crate::target::TargetConfig;
use crate::{Error, Lang, Settings};

pub(crate) struct History<'a> {
    triager: Triager<'a>,
    archive: &'a Archive,
    settings: &'a Settings,
    configs: &'a [TargetConfig],
    pub(crate) survey: Survey<'a>,
}

/// What a replay says about a finding.
enum Replay {
    Fails,
    Fixed,
    CannotTell,
}

impl<'a> History<'a> {
    pub(crate) fn new(
        triager: Triager<'a>,
        archive: &'a Archive,
        settings: &'a Settings,
        configs: &'a [TargetConfig],
    ) -> Self {
        let builds = configs.iter().map(|config| Arc::clone(&config.toolchain));
        let builds = builds.unique_by(|toolchain| toolchain.identity.build.clone());
        Self {
            triager,
            archive,
            settings,
            configs,
            survey: Survey::new(
                triager,
                archive,
                builds.collect(),
                settings.baseline.clone(),
            ),
        }
    }

    /// The builds under test.
    pub(crate) fn builds(&self) -> impl Iterator<Item = &'a Arc<Toolchain>> + use<'a> {
        let toolchains = self.configs.iter().map(|config| &config.toolchain);
        toolchains.unique_by(|toolchain| &toolchain.identity.build)
    }

    /// A finding must not be put down to a build that is no longer the one that ran.
    pub(crate) fn check_builds(&self) -> Result<(), Error> {
        match self.builds().find(|toolchain| toolchain.was_replaced()) {
            Some(toolchain) => Err(Error::Replaced(toolchain.path.display().to_string())),
            None => Ok(()),
        }
    }

    /// Runs every stored finding on the builds under test, and records the result. Time may run out, so the findings
    /// that have waited longest come first.
    ///
    /// `still_open` hears of each finding that is not fixed, with the builds that it was just seen to fail on.
    pub(crate) fn replay(
        &self,
        still_open: impl Fn(&Finding, &[&Toolchain]) + Sync,
    ) -> Result<(), Error> {
        let (mut findings, now) = (self.archive.findings(), self.archive.started());
        findings.sort_by_key(Finding::last_tried);
        findings
            .into_iter()
            .par_bridge()
            .try_for_each(|mut finding| {
                let mut failing = Vec::new();
                for toolchain in self.builds_for(&finding) {
                    match self.replay_on(&mut finding, toolchain) {
                        Replay::Fails => {
                            finding.record(&toolchain.identity, now, true);
                            failing.push(toolchain);
                        }
                        Replay::Fixed => finding.record(&toolchain.identity, now, false),
                        Replay::CannotTell if self.triager.runner.is_stopped() => {}
                        Replay::CannotTell => finding.last_replayed = Some(now),
                    }
                }
                if finding.status() != Status::Fixed {
                    still_open(&finding, &failing);
                }
                self.check_builds()?;
                if finding.last_tried() == Some(now) {
                    self.archive.update(finding)?;
                }
                Ok(())
            })
    }

    /// The builds on which this shard has to replay a finding.
    fn builds_for(&self, finding: &Finding) -> Vec<&'a Toolchain> {
        if !self
            .settings
            .shard
            .owns(finding.id.bytes().map(u64::from).sum())
        {
            return Vec::new();
        }
        let can_run = |config: &&TargetConfig| {
            let has_tool = finding.is_ir() || config.toolchain.tools().contains(&"clang");
            config.target == finding.target && has_tool
        };
        let toolchains = self
            .configs
            .iter()
            .filter(can_run)
            .map(|config| &*config.toolchain);
        toolchains
            .unique_by(|toolchain| &toolchain.identity.build)
            .collect()
    }

    fn replay_on(&self, finding: &mut Finding, toolchain: &Toolchain) -> Replay {
        // A hang takes long to show, and one build gives the same answer twice.
        let mut history = finding.history.iter();
        let earlier =
            history.rfind(|sighting| sighting.toolchain.build == toolchain.identity.build);
        match (finding.kind, earlier.map(|sighting| sighting.status)) {
            (Kind::Hang, Some(Status::Fixed)) => return Replay::Fixed,
            (Kind::Hang, Some(_)) => return Replay::Fails,
            _ => {}
        }
        // A release from before the bug has not fixed it.
        let last_failing = finding
            .seen()
            .map_or(&finding.toolchain, |(_, last)| &last.toolchain);
        let can_have_fixed = toolchain.identity.order().0 >= last_failing.order().0
            || finding.status() == Status::Fixed;
        match self.triager.replay(finding, toolchain, false) {
            Some(Outcome::Failed { .. }) => Replay::Fails,
            Some(Outcome::Ok) if can_have_fixed => Replay::Fixed,
            _ => Replay::CannotTell,
        }
    }

    /// The toolchain that a config's refusals are checked against.
    pub(crate) fn predecessor(&self, config: &TargetConfig) -> Option<&Arc<Toolchain>> {
        let tool = if config.lang == Lang::Ir {
            "llc"
        } else {
            "clang"
        };
        let is_older = |other: &&Arc<Toolchain>| {
            other.major() < config.toolchain.major()
                && other.tools().contains(&tool)
                && other.targets.contains(&config.target)
        };
        let named = self
            .settings
            .baseline
            .as_ref()
            .or(self.survey.previous().first());
        named.or_else(|| self.triager.toolchains.all().iter().find(is_older))
    }

    /// Compares findings with other toolchains for as long as there is time.
    ///
    /// Returns the titles of the built-in cases that the move from the baseline fixes.
    pub(crate) fn compare(&self) -> Result<Vec<String>, Error> {
        let targets = self.configs.iter().map(|config| config.target);
        Ok(self.survey.run(&targets.collect_vec())?)
    }
}
