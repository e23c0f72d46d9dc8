//! The shape of `summary.json`. The other overviews are made from it, so that they all agree.

use serde::Serialize;
use warpsmith_corpus::{Disposition, FORMAT, Sighting, Status};
use warpsmith_driver::{Identity, Kind};
use warpsmith_ir::{Language, Target};
use warpsmith_triage::{Entry, Overview, Trend};

use super::nights::{Night, nights};

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    format: u32,
    pub(super) counts: Counts,
    pub(super) latest_run: Option<Night<'a>>,
    pub(super) families: Vec<Family<'a>>,
    pub(super) damaged: &'a [String],
}

#[derive(Serialize)]
pub(super) struct Counts {
    findings: usize,
    families: usize,
    open: usize,
    new: usize,
    back_again: usize,
    regressions: usize,
    newly_fixed: usize,
    fixed: usize,
    known: usize,
    misuse: usize,
}

#[derive(Serialize)]
pub(super) struct Family<'a> {
    rank: usize,
    pub(super) title: &'a str,
    pub(super) target: Target,
    pub(super) members: Vec<Member<'a>>,
}

/// Where a finding stands. Each has exactly one.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Open,
    Fixed,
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
    pub(super) news: bool,
    pub(super) regression: bool,
    pub(super) newly_fixed: bool,
    flaky: bool,
    pub(super) reason: &'a str,
    pub(super) trend: Story<'a>,
    known: Option<Decision<'a>>,
    pub(super) advice: Option<&'a str>,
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
        let families = overview
            .families
            .iter()
            .zip(1..)
            .map(|(family, rank)| Family {
                rank,
                title: &family.title,
                target: family.target,
                members: family.members.iter().map(Member::of).collect(),
            });
        let families: Vec<_> = families.collect();
        Self {
            format: FORMAT,
            counts: Counts::of(&families),
            latest_run: nights(overview, 1).pop(),
            families,
            damaged: &overview.damaged,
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
        Self {
            findings: count(|_| true),
            families: families.len(),
            open: count(|member| member.state == State::Open),
            new: count(|member| member.news && member.status == Status::New),
            back_again: count(|member| member.news && member.status == Status::BackAgain),
            regressions: count(|member| member.regression),
            newly_fixed: count(|member| member.newly_fixed),
            fixed: count(|member| member.state == State::Fixed),
            known: count(|member| member.state == State::Known),
            misuse: count(|member| member.state == State::Misuse),
        }
    }
}

impl<'a> Member<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        let finding = &entry.finding;
        let (first_seen, last_seen) = finding.seen().unzip();
        Self {
            id: &finding.id,
            title: &finding.title,
            target: finding.target,
            kind: finding.kind,
            status: entry.status,
            state: match entry.status {
                Status::Fixed => State::Fixed,
                _ if finding.advice.is_some() => State::Misuse,
                _ if entry.known.is_some() => State::Known,
                _ => State::Open,
            },
            news: entry.is_news(),
            regression: entry.is_regression(),
            newly_fixed: finding.is_newly_fixed(),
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
            toolchain: &finding.toolchain,
            language: finding.source.as_ref().map(|source| source.language),
            first_seen,
            last_seen,
            folder: format!("findings/{}", finding.id),
            reproducer: &finding.reproducer,
        }
    }
}
