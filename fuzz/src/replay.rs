//! Relates a campaign to the past: the findings that its folder has, and the builds before this one.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::{Finding, Outcome, Status};
use warpsmith_driver::{Kind, Toolchain};

use crate::campaign::Campaign;

use crate::lane::Lane;
use crate::{Error, Lang};

impl Campaign<'_> {
    /// Runs every stored finding on the builds under test, so that none is reduced again.
    pub(crate) fn replay(&self) -> Result<(), Error> {
        self.archive
            .findings()
            .into_par_iter()
            .try_for_each(|mut finding| {
                let is_served = |lane: &&Lane| {
                    lane.target == finding.target
                        && (finding.is_ir() || lane.toolchain.tools().contains(&"clang"))
                };
                let toolchains = self
                    .lanes
                    .iter()
                    .filter(is_served)
                    .map(|lane| &lane.toolchain)
                    .unique_by(|toolchain| &toolchain.identity.build)
                    .collect_vec();
                let is_ours = self
                    .settings
                    .shard
                    .owns(finding.id.bytes().map(u64::from).sum());
                let before = finding.history.len();
                for toolchain in toolchains {
                    match is_ours
                        .then(|| self.fails_on(&mut finding, toolchain))
                        .flatten()
                    {
                        Some(fails) => {
                            finding.record(&toolchain.identity, self.archive.started(), fails)
                        }
                        None => continue,
                    }
                    if finding.status() != Status::Fixed {
                        self.exclusions.learn_from(&self.lanes, toolchain, &finding);
                    }
                }
                if finding.status() != Status::Fixed {
                    self.registry.lock().add(&finding);
                    self.kept.lock().insert(finding.id.clone());
                }
                self.check_toolchains()?;
                if finding.history.len() > before {
                    Ok(self.archive.update(finding)?)
                } else {
                    Ok(())
                }
            })
    }

    /// `None` if this toolchain cannot tell.
    fn fails_on(&self, finding: &mut Finding, toolchain: &Toolchain) -> Option<bool> {
        let earlier = finding
            .history
            .iter()
            .rfind(|sighting| sighting.toolchain.build == toolchain.identity.build);
        if let Some(earlier) = earlier.filter(|_| finding.kind == Kind::Hang) {
            return Some(earlier.status != Status::Fixed);
        }
        let last_failing = finding
            .seen()
            .map_or(&finding.toolchain, |(_, last)| &last.toolchain)
            .order()
            .0;
        match self.lab.replay(finding, toolchain, false)? {
            Outcome::Failed { .. } => Some(true),
            // A release from before the bug has not fixed it.
            Outcome::Ok | Outcome::Refused { .. }
                if toolchain.identity.order().0 >= last_failing
                    || finding.status() == Status::Fixed =>
            {
                Some(false)
            }
            _ => None,
        }
    }

    /// The builds that the run before this one tested, as far as they are still here.
    pub(crate) fn previous_builds(&self) -> Vec<Arc<Toolchain>> {
        let is_current = |build: &str| {
            self.lanes
                .iter()
                .any(|lane| lane.toolchain.identity.build == build)
        };
        let runs = self.archive.runs();
        let Some(last) = runs
            .iter()
            .rfind(|run| !run.toolchains.iter().all(|old| is_current(&old.build)))
        else {
            return Vec::new();
        };
        let was_tested = |toolchain: &&Arc<Toolchain>| {
            last.toolchains
                .iter()
                .any(|old| old.build == toolchain.identity.build && !is_current(&old.build))
        };
        self.lab
            .toolchains
            .all()
            .iter()
            .filter(was_tested)
            .cloned()
            .collect()
    }

    /// Runs a new finding on the baseline and on last night's build. That is one run each, and tells a regression.
    pub(crate) fn compare_with_the_past(&self, finding: &mut Finding) {
        let baseline = self
            .settings
            .baseline
            .iter()
            .map(|toolchain| (toolchain, true));
        for (toolchain, is_baseline) in
            baseline.chain(self.previous.iter().map(|toolchain| (toolchain, false)))
        {
            self.lab.replay(finding, toolchain, is_baseline);
        }
    }

    /// The toolchain that a lane's refusals are checked against.
    pub(crate) fn predecessor(&self, lane: &Lane) -> Option<Arc<Toolchain>> {
        let tool = if lane.lang == Lang::Ir {
            "llc"
        } else {
            "clang"
        };
        let is_older = |other: &&Arc<Toolchain>| {
            other.major() < lane.toolchain.major()
                && other.tools().contains(&tool)
                && other.targets.contains(&lane.target)
        };
        self.settings
            .baseline
            .as_ref()
            .or(self.previous.first())
            .or_else(|| self.lab.toolchains.all().iter().find(is_older))
            .cloned()
    }

    /// Compares the findings that head the ranking, for as long as there is time. Each comparison may reorder it.
    pub(crate) fn compare_best(&self) -> Result<(), Error> {
        let all = self
            .lab
            .toolchains
            .besides(self.lanes.iter().map(|lane| &lane.toolchain));
        let mut done = Vec::new();
        while !self.lab.runner.is_stopped() {
            let overview = self.archive.overview();
            let is_due = |finding: &&Finding| {
                !finding.is_compared_with(&all)
                    && !done.contains(&finding.id)
                    && !finding.kind.is_slow()
            };
            let leaders = overview
                .families
                .iter()
                .filter_map(|family| family.members.first())
                .filter(|entry| entry.is_open());
            let Some(mut finding) = leaders.map(|entry| &entry.finding).find(is_due).cloned()
            else {
                break;
            };
            done.push(finding.id.clone());
            self.lab
                .compare(&mut finding, &all, self.settings.baseline.as_ref());
            // Half a grid could tell the wrong story.
            if !self.lab.runner.is_stopped() {
                self.archive.update(finding)?;
            }
        }
        Ok(())
    }
}
