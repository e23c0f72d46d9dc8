//! Spends what time a campaign has left on the comparisons that decide its ranking.
//!
//! Reproducers run one at a time. Most fail on the other toolchain too, and each failure would end a pack.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::{Error, Finding, Input, Outcome, RunRecord, Status, built_in_cases};
use warpsmith_driver::{Identity, Toolchain, backend};
use warpsmith_ir::Target;

use crate::{Archive, Entry, Overview, Trend, Triager, cause, compare};

/// How many families make the short list.
const SHORT_LIST: usize = 20;
/// How many findings each thread compares before the ranking is looked at again.
const BATCH: usize = 6;
/// How many major versions [`Depth::Earlier`] goes back.
const EARLIER: u32 = 3;
/// How many toolchains in one direction are asked before it is clear that none can read a reproducer.
const MOST_TRIES: usize = 3;

/// How far a finding is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash)]
enum Depth {
    /// On the baseline and on the build before, which tells what a gate and an upgrade need to know.
    Past,
    /// On the newest toolchain, which tells whether it needs a report.
    Newest,
    /// On the previous toolchain as well, which tells a regression.
    Neighbours,
    /// With the pass to blame and the newest toolchain's own failure, which a report needs.
    Report,
    /// On a release from further back, which tells a regression that the previous one has too.
    Earlier,
    /// On every version, which tells where it broke.
    Versions,
    /// On every target, CPU and optimisation level as well.
    Whole,
}

/// The toolchains that a campaign's findings are compared with.
pub struct Survey<'a> {
    triager: Triager<'a>,
    archive: &'a Archive,
    tested: Vec<Arc<Toolchain>>,
    baseline: Option<Arc<Toolchain>>,
    previous: Vec<Arc<Toolchain>>,
    /// Whether the run before tested a build that is no longer here.
    lacks_previous: bool,
    /// Newest first.
    all: Vec<Arc<Toolchain>>,
}

impl<'a> Survey<'a> {
    /// For a campaign on the builds `tested`, which has not yet put its own run on record in `archive`.
    pub fn new(
        triager: Triager<'a>,
        archive: &'a Archive,
        tested: Vec<Arc<Toolchain>>,
        baseline: Option<Arc<Toolchain>>,
    ) -> Self {
        let is_tested = |build: &str| tested.iter().any(|own| own.identity.build == build);
        let mut runs = archive.runs();
        // A build whose run did not finish may have brought in bugs that no run has reported yet.
        runs.sort_by_key(RunRecord::is_finished);
        let mut earlier = runs.iter().rev().map(|run| {
            let builds = run.toolchains.iter().map(|old| old.build.as_str());
            builds.filter(|build| !is_tested(build)).collect_vec()
        });
        let wanted = earlier
            .find(|builds| !builds.is_empty())
            .unwrap_or_default();
        let previous = wanted
            .iter()
            .filter_map(|build| triager.toolchains.with_build(build));
        let previous = previous.collect_vec();
        let mut all = triager.toolchains.besides(tested.iter().chain(&previous));
        all.sort_by_key(|toolchain| std::cmp::Reverse(toolchain.identity.order()));
        Self {
            triager,
            archive,
            lacks_previous: previous.len() < wanted.len(),
            tested,
            baseline,
            previous,
            all,
        }
    }

    /// The builds that the last run on other builds tested, as far as they are still here.
    pub fn previous(&self) -> &[Arc<Toolchain>] {
        &self.previous
    }

    /// Runs a finding on the baseline and on the build before. A gate depends on that, so it should not wait for
    /// the end of the campaign.
    pub fn compare_with_the_past(&self, finding: &mut Finding) {
        if self.baseline.is_some() {
            // An earlier run may have had another baseline, or this one as a plain toolchain.
            for cell in &mut finding.comparison.cells {
                cell.baseline = self.is_baseline(&cell.toolchain, &finding.toolchain);
            }
        }
        for toolchain in self.baseline.iter().chain(&self.previous) {
            self.ask(finding, toolchain);
        }
        if self.lacks_previous {
            self.ask_older(finding);
        }
    }

    /// Compares findings until the runner's deadline, those that matter most first.
    ///
    /// Returns the titles of the built-in cases for `targets` that the move from the baseline fixes.
    pub fn run(&self, targets: &[Target]) -> Result<Vec<String>, Error> {
        self.compare_down_to(Depth::Past)?;
        let fixed_cases = self.fixed_cases(targets)?;
        self.compare_down_to(Depth::Whole)?;
        Ok(fixed_cases)
    }

    /// Works in batches, since each result may reorder the rest.
    fn compare_down_to(&self, deepest: Depth) -> Result<(), Error> {
        let mut done = HashSet::new();
        while !self.triager.runner.is_stopped() {
            let overview = self
                .archive
                .overview_against(self.baseline.as_ref().map(|build| &build.identity));
            let batch = self
                .agenda(&overview)
                .into_iter()
                .filter(|(depth, _)| *depth <= deepest)
                .filter(|(depth, entry)| !done.contains(&(*depth, entry.finding.id.clone())))
                .unique_by(|(_, entry)| &entry.finding.id)
                .take(BATCH * rayon::current_num_threads())
                .collect_vec();
            // Lesser work must not hold up what the next look at the ranking may call for.
            let Some(&(depth, _)) = batch.first() else {
                break;
            };
            let batch = batch.into_iter().take_while(|(other, _)| *other == depth);
            let findings = batch.map(|(_, entry)| &entry.finding).collect_vec();
            done.extend(findings.iter().map(|finding| (depth, finding.id.clone())));
            findings
                .into_par_iter()
                .try_for_each(|finding| self.deepen(finding, depth))?;
        }
        Ok(())
    }

    fn fixed_cases(&self, targets: &[Target]) -> Result<Vec<String>, Error> {
        let Some(baseline) = &self.baseline else {
            return Ok(Vec::new());
        };
        let is_fixed = |case: &Finding| {
            let on = |toolchain| self.triager.replay(&mut case.clone(), toolchain, false);
            targets.contains(&case.target)
                && on(baseline).is_some_and(|outcome| outcome.is_failure())
                && (self.tested.iter()).any(|build| on(build) == Some(Outcome::Ok))
        };
        let fixed = built_in_cases()?.into_par_iter().filter(is_fixed);
        Ok(fixed
            .map(|case| format!("[{}] {}", backend(case.target).label, case.title))
            .collect())
    }

    /// All that could be compared, the most pressing first.
    fn agenda<'o>(&self, overview: &'o Overview) -> Vec<(Depth, &'o Entry)> {
        let fails =
            |entry: &&Entry| entry.status != Status::Fixed && entry.finding.advice.is_none();
        let is_quick = |entry: &&Entry| !entry.finding.kind.is_slow();
        let leaders = overview.bugs().filter_map(|family| family.members.first());
        let leaders = leaders.filter(fails).collect_vec();
        let short_list = leaders.iter().copied().take(SHORT_LIST);
        let (quick, slow): (Vec<_>, Vec<_>) = short_list.partition(is_quick);
        let leaders = leaders.into_iter().filter(is_quick).collect_vec();
        let every_leader = (overview.families.iter()).filter_map(|family| family.members.first());
        let every_leader = every_leader.filter(fails).filter(is_quick).collect_vec();
        let mut open_leaders = leaders.clone();
        open_leaders.retain(|entry| entry.is_to_file());
        let to_file = open_leaders.iter().copied().take(SHORT_LIST).collect_vec();
        let all = overview
            .entries()
            .filter(fails)
            .filter(is_quick)
            .collect_vec();
        // Source that used to compile is a regression, whichever family or gap it has been put into.
        let from_source = all
            .iter()
            .copied()
            .filter(|entry| entry.finding.source.is_some());
        let from_source = from_source.collect_vec();
        // The deadline may have come between a finding's reduction and its run on the build before.
        let has_past = self.lacks_previous || !self.previous.is_empty();
        let is_undated = |entry: &&Entry| {
            let is_new = entry.is_new() && entry.is_unreported();
            (has_past && is_new) || self.lacks_baseline(&entry.finding)
        };
        let undated = overview
            .entries()
            .filter(is_quick)
            .filter(is_undated)
            .collect_vec();

        let steps = [
            (Depth::Past, &undated),
            (Depth::Newest, &open_leaders),
            (Depth::Neighbours, &quick),
            (Depth::Report, &to_file),
            (Depth::Neighbours, &leaders),
            (Depth::Earlier, &open_leaders),
            (Depth::Neighbours, &from_source),
            (Depth::Neighbours, &every_leader),
            (Depth::Versions, &quick),
            (Depth::Neighbours, &slow),
            (Depth::Whole, &quick),
            (Depth::Neighbours, &all),
            (Depth::Versions, &leaders),
            (Depth::Whole, &leaders),
        ];
        let steps = steps.into_iter();
        steps
            .flat_map(|(depth, entries)| entries.iter().map(move |&entry| (depth, entry)))
            .collect()
    }

    /// Of two builds of one version, last night's is the past as well, whatever their files' dates say.
    fn is_baseline(&self, build: &Identity, failing: &Identity) -> bool {
        let is_it = |toolchain: &Arc<Toolchain>| toolchain.identity.build == build.build;
        let is_twin = build.version == failing.version && build.build != failing.build;
        self.baseline.iter().any(is_it) || (is_twin && self.previous.iter().any(is_it))
    }

    fn lacks_baseline(&self, finding: &Finding) -> bool {
        self.baseline.as_ref().is_some_and(|baseline| {
            inputs(finding, baseline).into_iter().any(|input| {
                let mut column = finding.comparison.column(input, finding.target);
                !column.any(|cell| cell.baseline && cell.toolchain.build == baseline.identity.build)
            })
        })
    }

    fn deepen(&self, stored: &Finding, depth: Depth) -> Result<(), Error> {
        let mut finding = stored.clone();
        match depth {
            Depth::Past => self.compare_with_the_past(&mut finding),
            Depth::Newest => self.ask_newest(&mut finding),
            Depth::Report => cause::complete(&self.triager, &mut finding, &self.all),
            Depth::Neighbours => {
                self.ask_newest(&mut finding);
                self.ask_older(&mut finding);
            }
            Depth::Earlier => self.ask_earlier(&mut finding),
            Depth::Versions => {
                for toolchain in &self.all {
                    self.ask(&mut finding, toolchain);
                }
            }
            Depth::Whole if finding.is_compared_with(&self.all) => {}
            Depth::Whole => self
                .triager
                .compare(&mut finding, &self.all, self.baseline.as_ref()),
        }
        // Half a column could tell the wrong story.
        if self.triager.runner.is_stopped() || finding == *stored {
            return Ok(());
        }
        self.archive.update(finding)
    }

    fn ask_newest(&self, finding: &mut Finding) {
        let own = self.own_version(finding);
        let newer = self.all.iter();
        self.ask_until_one_can_tell(
            finding,
            newer.filter(|other| other.identity.order().0 > own),
        );
    }

    fn ask_older(&self, finding: &mut Finding) {
        let own = self.own_version(finding);
        let is_older = |other: &&Arc<Toolchain>| {
            let is_tested = self.tested.iter().any(|own| own.identity == other.identity);
            // An installed release is the past of a patched build with its version, but not of itself.
            let version = other.identity.order().0;
            version < own || (version == own && !is_tested)
        };
        self.ask_until_one_can_tell(finding, self.all.iter().filter(is_older));
    }

    fn ask_earlier(&self, finding: &mut Finding) {
        let own = finding.toolchain.major();
        let older = self
            .all
            .iter()
            .filter(|other| (own.saturating_sub(EARLIER)..own).contains(&other.major()));
        self.ask_until_one_can_tell(finding, older.clone().rev());
        // A regression is put down to the first version that is known to fail, so none before that may be left out.
        if Trend::of(finding).regression.is_some() {
            older.for_each(|toolchain| drop(self.ask(finding, toolchain)));
        }
    }

    fn own_version(&self, finding: &Finding) -> Vec<u32> {
        let last = finding.seen().map(|(_, last)| &last.toolchain);
        last.unwrap_or(&finding.toolchain).order().0
    }

    fn ask_until_one_can_tell<'t>(
        &self,
        finding: &mut Finding,
        toolchains: impl Iterator<Item = &'t Arc<Toolchain>>,
    ) {
        let (mut tries, mut needs_assertions) = (0, false);
        for toolchain in toolchains {
            let is_blind = !toolchain.identity.assertions && finding.kind.needs_assertions();
            if inputs(finding, toolchain).is_empty() || (is_blind && needs_assertions) {
                continue;
            }
            let outcomes = self.ask(finding, toolchain);
            let tells = |outcome: &Outcome| match outcome {
                Outcome::Ok => !is_blind,
                Outcome::Failed { .. } | Outcome::Refused { .. } => true,
                Outcome::NotComparable { .. } | Outcome::NoTarget => false,
            };
            tries += 1;
            if outcomes.iter().any(tells) || tries == MOST_TRIES {
                return;
            }
            needs_assertions |= is_blind;
        }
    }

    /// What a toolchain makes of each of a finding's reproducers. What is on record is not run again.
    fn ask(&self, finding: &mut Finding, toolchain: &Arc<Toolchain>) -> Vec<Outcome> {
        let (runner, build) = (self.triager.runner, &toolchain.identity.build);
        let is_baseline = self.is_baseline(&toolchain.identity, &finding.toolchain);
        let mut outcomes = Vec::new();
        for input in inputs(finding, toolchain) {
            let on_record = (finding.comparison.column(input, finding.target))
                .find(|cell| cell.toolchain.build == *build)
                .map(|cell| cell.outcome.clone());
            outcomes.extend(
                on_record
                    .or_else(|| compare::replay(runner, finding, input, toolchain, is_baseline)),
            );
        }
        outcomes
    }
}

/// The reproducers of a finding that a toolchain has the programs for.
fn inputs(finding: &Finding, toolchain: &Toolchain) -> Vec<Input> {
    if !toolchain.targets.contains(&finding.target) {
        return Vec::new();
    }
    let reads_source = finding.source.is_some() && toolchain.tools().contains(&"clang");
    let inputs = [
        finding.is_ir().then_some(Input::Ir),
        reads_source.then_some(Input::Source),
    ];
    inputs.into_iter().flatten().collect()
}
