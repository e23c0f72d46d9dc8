//! `summary.md`: what the latest build broke and what it fixed, short enough for a CI job's page.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use warpsmith_triage::Origin;

use super::summary::{Family, Member, Summary};
use crate::templates::render;

const MOST_ROWS: usize = 20;
const MOST_WARNINGS: usize = 10;

#[derive(Serialize)]
struct Section<'a> {
    heading: String,
    /// In families.
    left_out: usize,
    rows: Vec<Row<'a>>,
}

/// A family, by the most urgent of its members that belong in a section.
#[derive(Serialize)]
struct Row<'a> {
    family: &'a Family<'a>,
    best: &'a Member<'a>,
    size: usize,
}

/// A later night says only what has changed. The first, or a folder without campaigns, gives the list to file.
pub(super) fn markdown(summary: &Summary<'_>, is_later_night: bool) -> io::Result<String> {
    let section = |heading: &str, holds: fn(&Member<'_>) -> bool| {
        let rows = summary.families.iter().filter_map(|family| {
            let members = family.members.iter().filter(|member| holds(member));
            let members = members.collect_vec();
            Some(Row {
                family,
                best: members.first()?,
                size: members.len(),
            })
        });
        let mut rows = rows.collect_vec();
        Section {
            heading: heading.to_owned(),
            left_out: rows.drain(MOST_ROWS.min(rows.len())..).count(),
            rows,
        }
    };
    let mut sections = Vec::new();
    if let Some(upgrade) = &summary.upgrade {
        let name = &upgrade.baseline.name;
        let breaks = format!("Regressions from the baseline, {name}");
        sections.push(section(&breaks, |member| member.broken_by_upgrade));
        let fixes = format!("Fixed since {name}");
        sections.push(section(&fixes, |member| member.fixed_by_upgrade));
    }
    if is_later_night {
        sections.extend([
            section("Introduced by this build", |member| {
                member.is_introduced() && !member.broken_by_upgrade
            }),
            section(
                "New, and no earlier build is at hand to tell since when",
                |member| member.origin == Some(&Origin::Unknown) && member.gap.is_none(),
            ),
            section("Fixed", |member| {
                member.newly_fixed && !member.fixed_by_upgrade
            }),
        ]);
    } else {
        sections.extend([
            section("To file", |member| {
                member.to_file && !member.broken_by_upgrade
            }),
            section("For NVIDIA", |member| member.for_nvidia),
        ]);
    }
    let values = minijinja::context! {
        is_later_night, sections,
        counts => summary.counts,
        files => summary.files,
        most_rows => MOST_ROWS,
        run => summary.latest_run,
        damaged => summary.damaged,
        most_warnings => MOST_WARNINGS,
        fixed_cases => summary.upgrade.as_ref().map(|upgrade| upgrade.fixed_cases),
        support => summary.support[..summary.support.len().min(MOST_ROWS)],
    };
    render("summary.md", values)
}
