//! A finding, with what is worked out about it for a report.

use jiff::Timestamp;
use warpsmith_corpus::{Disposition, Finding, Known, KnownList, Resemblance, Status};
use warpsmith_driver::Identity;

use super::cause::cause;
use super::gap::Gap;
use super::nature;
use super::origin::{self, Origin};
use super::rank::{self, Facts, Rank, Tier};
use crate::Trend;

/// A finding, with what is worked out about it for a report.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The finding.
    pub finding: Finding,
    /// What the latest run that tried it says.
    pub status: Status,
    /// Whether it is a regression, and whether it is fixed.
    pub trend: Trend,
    /// Its entry in a known list.
    pub known: Option<Known>,
    /// A report that may be about it, if it is open.
    pub resemblance: Option<Resemblance>,
    /// How the newest toolchain fails, if it fails in another way.
    newest: Option<Box<Entry>>,
    cause: String,
    gap: Option<Gap>,
    is_broken_by_upgrade: bool,
    pub(super) rank: Rank,
    /// Whether its status is from before the latest campaign.
    pub(super) is_stale: bool,
    is_unreported: bool,
    is_newly_fixed: bool,
    pub(super) origin: Option<Origin>,
}

impl Entry {
    /// Looks a finding up and ranks it.
    pub fn new(finding: Finding, list: &KnownList) -> Self {
        Self::against(finding, list, None)
    }

    /// The same, for somebody who is about to move on from `baseline`.
    pub(super) fn against(finding: Finding, list: &KnownList, baseline: Option<&Identity>) -> Self {
        let (trend, status) = (Trend::of(&finding), finding.status());
        let good = trend.regression.as_ref().map(|(good, _)| good);
        let compiled_before = good.is_some_and(|good| rank::compiled_by(&finding, good).is_some());
        let gap = if compiled_before || finding.advice.is_some() {
            None
        } else {
            Gap::of(&finding)
        };
        let cause = cause(&finding, gap);
        let newest = finding.newest_failure();
        let newest = newest.map(|other| Box::new(Self::new(other, list)));
        // A known bug that is only in the way must not hide this one.
        let is_in_the_way = |other: &Self| {
            other.known.is_some()
                && other.finding.kind.needs_assertions()
                && !finding.is_mere_symptom()
        };
        let newest = newest.filter(|other| !is_in_the_way(other));
        let known = list.find_with_family(&finding, &cause);
        let known = known.or_else(|| newest.as_ref()?.known.clone());
        let alike = list.resemblance(&finding, &cause);
        let alike = alike.or_else(|| newest.as_ref()?.resemblance.clone());

        let is_dismissed = known
            .as_ref()
            .is_some_and(|known| known.status != Disposition::Reported);
        let is_bug = status != Status::Fixed && finding.advice.is_none() && !is_dismissed;
        let is_worse_than = |old: &&Identity| {
            matches!(
                origin::against(&finding, old),
                Some(Origin::Introduced { .. })
            )
        };
        let broken_since = baseline.filter(|old| is_bug && gap.is_none() && is_worse_than(old));
        let rank = Rank::of(&Facts {
            finding: &finding,
            trend: &trend,
            known: known.as_ref(),
            gap,
            newest: newest.as_deref(),
            broken_since,
        });
        let mut entry = Self {
            is_newly_fixed: finding.is_newly_fixed(),
            is_unreported: false,
            finding,
            status,
            trend,
            known,
            cause,
            gap,
            is_broken_by_upgrade: broken_since.is_some(),
            rank,
            is_stale: false,
            origin: None,
            resemblance: None,
            newest,
        };
        if let Some(alike) = alike {
            entry.note_resemblance(alike);
        }
        entry
    }

    /// Notes a report that may be about the finding, unless it needs none or has a likelier one.
    pub(super) fn note_resemblance(&mut self, alike: Resemblance) {
        let has_better = (self.resemblance.as_ref()).is_some_and(|own| own.shares_cause);
        if self.is_open() && self.gap.is_none() && !has_better {
            self.rank.note(&alike);
            self.resemblance = Some(alike);
        }
    }

    /// The failure to report: that of the newest toolchain if it fails in another way, and else the finding's own.
    pub fn reported(&self) -> &Self {
        let newest = self.newest.as_deref();
        newest.filter(|newest| newest.gap.is_none()).unwrap_or(self)
    }

    /// The title of the failure to report.
    pub fn title(&self) -> &str {
        &self.reported().finding.title
    }

    /// Whether LLVM's tracker should get a report: it is a bug, not known, and not mended in a newer compiler.
    pub fn is_to_file(&self) -> bool {
        let is_mended = self.trend.fixed_in.is_some() || self.is_refused_by_newest();
        let has_report = (self.resemblance.as_ref()).is_some_and(|alike| alike.shares_cause);
        self.rank.needs_report() && self.is_open() && !is_mended && !has_report
    }

    /// Whether NVIDIA should get a report, since the PTX is right and its assembler makes wrong code of it.
    pub fn is_for_nvidia(&self) -> bool {
        self.is_open() && self.finding.signature.blames_assembler()
    }

    /// Gives the finding the status that it would have if the unfinished runs from `time` on were the latest run.
    pub(super) fn count_as_one_run_since(&mut self, time: Timestamp) {
        (self.status, self.is_newly_fixed) = self.finding.change_since(time);
        self.is_unreported = true;
    }

    /// Whether the running campaign has tried the finding, or an earlier campaign that did not finish.
    pub fn is_unreported(&self) -> bool {
        self.is_unreported
    }

    /// How urgent the finding is.
    pub fn tier(&self) -> Tier {
        self.rank.tier
    }

    /// Why it ranks where it does, in a sentence.
    pub fn reason(&self) -> &str {
        &self.rank.reason
    }

    /// What it shares with the other members of its family. Known lists name a family by this.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// The operation that it is about, if its reproducer is IR.
    pub fn operation(&self) -> Option<&str> {
        nature::principal(&self.finding).map(|construct| construct.operation.as_str())
    }

    /// What its target is known to lack, if that explains it and it has never compiled.
    pub fn gap(&self) -> Option<Gap> {
        self.gap
    }

    /// Where the finding comes from, if it is new and its folder has an earlier run or a baseline.
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// Whether the latest build introduced this finding.
    pub fn is_introduced(&self) -> bool {
        matches!(self.origin, Some(Origin::Introduced { .. }))
    }

    /// Whether it fails, and the overview's baseline compiles it. It may be reported, or fixed in a later version.
    pub fn is_broken_by_upgrade(&self) -> bool {
        self.is_broken_by_upgrade
    }

    /// Whether it fails, the compiler is to blame, and nobody has dealt with it yet.
    pub fn is_open(&self) -> bool {
        self.status != Status::Fixed && self.finding.advice.is_none() && self.known.is_none()
    }

    /// Whether it is open, and the latest run found it or found it again after a fix.
    pub fn is_new(&self) -> bool {
        self.is_open() && !self.is_stale && matches!(self.status, Status::New | Status::BackAgain)
    }

    /// Whether the newest toolchain that it was compared with gives a deliberate diagnostic for it.
    pub fn is_refused_by_newest(&self) -> bool {
        super::rank::refused_by_newest(&self.finding).is_some()
    }

    /// Whether it is open, and used to compile.
    pub fn is_regression(&self) -> bool {
        self.is_open() && (self.trend.is_open_regression() || self.status == Status::BackAgain)
    }

    /// Whether it no longer fails because it now gets a diagnostic. It still does not compile.
    pub fn is_now_refused(&self) -> bool {
        rank::is_now_refused(&self.finding)
    }

    /// Whether it compiles in the latest run, and failed in the one before.
    pub fn is_newly_fixed(&self) -> bool {
        self.is_newly_fixed && !self.is_stale && !self.is_now_refused()
    }

    /// Whether `baseline` fails on it, and the latest run compiles it.
    pub fn is_fixed_since(&self, baseline: &Identity) -> bool {
        let own = self.finding.own_cell();
        let mut column = self.finding.comparison.column(own.input, own.target);
        let failed_there =
            column.any(|cell| cell.toolchain.build == baseline.build && cell.outcome.is_failure());
        failed_there && self.status == Status::Fixed && !self.is_now_refused()
    }
}
