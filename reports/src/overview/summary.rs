//! The shape of `summary.json`. The other overviews are made from it, so that they all agree.

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::{Disposition, FORMAT, Resemblance, Sighting, Status};
use warpsmith_driver::{Identity, Kind};
use warpsmith_ir::{Language, Target};
use warpsmith_triage::{Entry, Gap, Origin, Overview, Trend};

use super::nights::{Night, nights};
use super::patch::Patch;
use crate::files::Files;
use crate::support::{Missing, support};

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    format: u32,
    pub(super) counts: Counts,
    pub(super) latest_run: Option<Night<'a>>,
    pub(super) upgrade: Option<Upgrade<'a>>,
    pub(super) patch: Option<Patch<'a>>,
    pub(super) families: Vec<Family<'a>>,
    pub(super) support: Vec<Missing<'a>>,
    pub(super) pairs: Vec<PairShare>,
    pub(super) damaged: &'a [String],
    /// `files.json` has these for machines.
    #[serde(skip)]
    pub(super) files: Option<Files<'a>>,
}

/// How many of the pairs of choices on a target the folder's campaigns have compiled.
#[derive(Serialize)]
pub(super) struct PairShare {
    target: Target,
    covered: u64,
    total: u64,
    percent: u64,
}

impl PairShare {
    /// Each build's record holds those of the builds before it, so the fullest has them all.
    fn of(overview: &Overview, target: Target) -> Option<Self> {
        let records = overview.learned.iter();
        let records = records.filter_map(|build| build.pairs.get(&target));
        let (covered, total) = records
            .map(|pairs| (pairs.covered(), pairs.total()))
            .max()?;
        Some(Self {
            target,
            covered,
            total,
            percent: (100 * covered).checked_div(total)?,
        })
    }
}

#[derive(Serialize)]
pub(super) struct Counts {
    findings: usize,
    families: usize,
    /// In families, as is the next.
    to_file: usize,
    for_nvidia: usize,
    open: usize,
    new: usize,
    back_again: usize,
    introduced: usize,
    newly_met: usize,
    regressions: usize,
    newly_fixed: usize,
    fixed: usize,
    now_refused: usize,
    known: usize,
    misuse: usize,
    gaps: usize,
}

/// What moving on from a baseline changes, by the findings' IDs.
#[derive(Serialize)]
pub(super) struct Upgrade<'a> {
    pub(super) baseline: &'a Identity,
    breaks: Vec<&'a str>,
    fixes: Vec<&'a str>,
    /// The titles of the built-in cases that it fixes.
    pub(super) fixed_cases: &'a [String],
}

#[derive(Serialize)]
pub(super) struct Family<'a> {
    pub(super) rank: usize,
    pub(super) title: &'a str,
    target: Target,
    pub(super) targets: Vec<Target>,
    pub(super) gap: Option<Gap>,
    pub(super) members: Vec<Member<'a>>,
}

/// Where a finding stands. Each has exactly one.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Open,
    Fixed,
    /// It no longer fails, but gets a diagnostic.
    Refused,
    Known,
    Misuse,
}

#[derive(Serialize)]
pub(super) struct Member<'a> {
    pub(super) id: &'a str,
    pub(super) title: &'a str,
    pub(super) target: Target,
    pub(super) kind: Kind,
    pub(super) status: Status,
    pub(super) state: State,
    pub(super) to_file: bool,
    pub(super) for_nvidia: bool,
    pub(super) news: bool,
    #[serde(flatten)]
    pub(super) origin: Option<&'a Origin>,
    pub(super) regression: bool,
    pub(super) broken_by_upgrade: bool,
    pub(super) fixed_by_upgrade: bool,
    pub(super) newly_fixed: bool,
    flaky: bool,
    pub(super) reason: &'a str,
    pub(super) trend: Story<'a>,
    known: Option<Decision<'a>>,
    perhaps: Option<&'a Resemblance>,
    pub(super) advice: Option<&'a str>,
    pub(super) gap: Option<Gap>,
    gap_advice: Option<&'static str>,
    toolchain: &'a Identity,
    pub(super) language: Option<Language>,
    first_seen: Option<&'a Sighting>,
    last_seen: Option<&'a Sighting>,
    pub(super) folder: String,
    reproducer: &'a str,
}

#[derive(Serialize)]
pub(super) struct Story<'a> {
    pub(super) text: String,
    #[serde(flatten)]
    fields: &'a Trend,
}

#[derive(Serialize)]
struct Decision<'a> {
    status: Disposition,
    link: Option<&'a str>,
    note: Option<&'a str>,
}

impl<'a> Summary<'a> {
    pub(super) fn of(overview: &'a Overview) -> Self {
        let member = |entry: &'a Entry| Member {
            fixed_by_upgrade: (overview.baseline.iter()).any(|old| entry.is_fixed_since(old)),
            ..Member::of(entry)
        };
        let families = (1..).zip(&overview.families).map(|(rank, family)| Family {
            rank,
            title: &family.title,
            target: family.target,
            targets: family.targets(),
            gap: family.gap(),
            members: family.members.iter().map(member).collect(),
        });
        let families = families.collect_vec();
        let ids = |holds: fn(&Member<'_>) -> bool| {
            let members = families.iter().flat_map(|family| &family.members);
            let members = members.filter(|member| holds(member));
            members.map(|member| member.id).collect()
        };
        Self {
            format: FORMAT,
            counts: Counts::of(&families),
            latest_run: nights(overview, 1).pop(),
            upgrade: overview.baseline.as_ref().map(|baseline| Upgrade {
                baseline,
                breaks: ids(|member| member.broken_by_upgrade),
                fixes: ids(|member| member.fixed_by_upgrade),
                fixed_cases: overview.fixed_cases(),
            }),
            patch: Patch::of(overview),
            families,
            support: support(overview),
            pairs: Target::ALL
                .iter()
                .filter_map(|&target| PairShare::of(overview, target))
                .collect(),
            damaged: &overview.damaged,
            files: overview
                .files
                .as_ref()
                .map(|list| Files::of(list, overview)),
        }
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Member<'a>> {
        self.families.iter().flat_map(|family| &family.members)
    }
}

impl Counts {
    fn of(families: &[Family<'_>]) -> Self {
        let count = |holds: fn(&Member<'_>) -> bool| {
            families
                .iter()
                .flat_map(|family| &family.members)
                .filter(|member| holds(member))
                .count()
        };
        let leaders = || families.iter().filter_map(|family| family.members.first());
        Self {
            to_file: leaders().filter(|member| member.to_file).count(),
            for_nvidia: leaders().filter(|member| member.for_nvidia).count(),
            findings: count(|_| true),
            families: families.len(),
            open: count(|member| member.state == State::Open),
            new: count(|member| member.news && member.status == Status::New),
            back_again: count(|member| member.news && member.status == Status::BackAgain),
            introduced: count(|member| member.is_introduced()),
            newly_met: count(|member| member.origin == Some(&Origin::NewlyMet)),
            regressions: count(|member| member.regression),
            newly_fixed: count(|member| member.newly_fixed),
            fixed: count(|member| member.state == State::Fixed),
            now_refused: count(|member| member.state == State::Refused),
            gaps: count(|member| member.state == State::Open && member.gap.is_some()),
            known: count(|member| member.state == State::Known),
            misuse: count(|member| member.state == State::Misuse),
        }
    }
}

impl<'a> Member<'a> {
    pub(super) fn is_introduced(&self) -> bool {
        matches!(self.origin, Some(Origin::Introduced { .. }))
    }

    pub(super) fn of(entry: &'a Entry) -> Self {
        let finding = &entry.finding;
        let (first_seen, last_seen) = finding.seen().unzip();
        Self {
            id: &finding.id,
            title: entry.title(),
            target: finding.target,
            kind: finding.kind,
            status: entry.status,
            state: match entry.status {
                _ if entry.is_now_refused() => State::Refused,
                Status::Fixed => State::Fixed,
                _ if finding.advice.is_some() => State::Misuse,
                _ if entry.known.is_some() => State::Known,
                _ => State::Open,
            },
            to_file: entry.is_to_file(),
            for_nvidia: entry.is_for_nvidia(),
            perhaps: entry.resemblance.as_ref(),
            news: entry.is_new(),
            regression: entry.is_regression(),
            origin: entry.origin(),
            broken_by_upgrade: entry.is_broken_by_upgrade(),
            fixed_by_upgrade: false,
            newly_fixed: entry.is_newly_fixed(),
            flaky: finding.flaky,
            reason: entry.reason(),
            trend: Story {
                text: entry.trend.to_string(),
                fields: &entry.trend,
            },
            known: entry.known.as_ref().map(|known| Decision {
                status: known.status,
                link: known.link.as_deref(),
                note: known.note.as_deref(),
            }),
            advice: finding.advice.as_deref(),
            gap: entry.gap(),
            gap_advice: entry.gap().map(|gap| gap.advice(finding.target)),
            toolchain: &finding.toolchain,
            language: finding.source.as_ref().map(|source| source.language),
            first_seen,
            last_seen,
            folder: format!("findings/{}", finding.id),
            reproducer: &finding.reproducer,
        }
    }
}
