//! `summary.md`: what the latest build broke and what it fixed, short enough for a CI job's page.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::Status;

use super::nights::Night;
use super::summary::{Counts, Member, Summary};
use crate::templates::render;

const MOST_ROWS: usize = 40;
const MOST_FAMILIES: usize = 10;
const MOST_WARNINGS: usize = 10;

#[derive(Serialize)]
struct Changes<'a> {
    counts: &'a Counts,
    run: Option<&'a Night<'a>>,
    damaged: &'a [String],
    most_warnings: usize,
    sections: [Section<'a>; 4],
    /// Each family's title, size and most urgent member.
    families: Vec<(&'a str, usize, &'a Member<'a>)>,
}

#[derive(Serialize)]
struct Section<'a> {
    heading: &'static str,
    total: usize,
    rows: Vec<&'a Member<'a>>,
}

pub(super) fn markdown(summary: &Summary<'_>) -> io::Result<String> {
    let section = |heading, holds: fn(&Member<'_>) -> bool| {
        // The best of each family comes before the second best of any.
        let places = summary.families.iter().flat_map(|family| {
            family
                .members
                .iter()
                .filter(|member| holds(member))
                .enumerate()
        });
        let members = places
            .sorted_by_key(|(place, _)| *place)
            .map(|(_, member)| member);
        Section {
            heading,
            total: members.len(),
            rows: members.take(MOST_ROWS).collect(),
        }
    };
    let families = summary.families.iter().take(MOST_FAMILIES);
    let changes = Changes {
        counts: &summary.counts,
        run: summary.latest_run.as_ref(),
        damaged: summary.damaged,
        most_warnings: MOST_WARNINGS,
        sections: [
            section("Regressions", |member| member.regression),
            section("Back again", |member| {
                member.news && member.status == Status::BackAgain
            }),
            section("New", |member| member.news && member.status == Status::New),
            section("Fixed", |member| member.newly_fixed),
        ],
        families: families
            .filter_map(|family| {
                Some((family.title, family.members.len(), family.members.first()?))
            })
            .collect(),
    };
    render("summary.md", changes)
}
