//! Tables in plain text.

use std::iter::once;

use itertools::Itertools;
use warpsmith_corpus::Finding;
use warpsmith_driver::backend;
use warpsmith_triage::{Entry, Family, Origin, Overview};

use crate::comparison::ComparisonTable;
use crate::escape::{clip, line};
use crate::support::support;

/// With the narrow columns, this fills 120.
const CAUSE_WIDTH: usize = 82;
const REASON_WIDTH: usize = 160;
const TITLE_START: usize = 50;
const NOTE_WIDTH: usize = 119;

/// A finding's comparison of toolchains by targets, then the CPUs and optimisation levels that matter.
///
/// It is empty if the finding has not been compared.
pub fn comparison_text(finding: &Finding) -> String {
    let ComparisonTable {
        columns,
        rows,
        notes,
        fails_with,
        not_with,
        ..
    } = ComparisonTable::of(finding);
    let header = (!rows.is_empty()).then(|| once("toolchain".to_owned()).chain(columns).collect());
    let rows = rows
        .into_iter()
        .map(|row| once(row.toolchain).chain(row.cells).collect());
    let mut text = aligned(&header.into_iter().chain(rows).collect_vec());
    text.extend(
        notes
            .iter()
            .map(|note| line(&clip(note, NOTE_WIDTH)) + "\n"),
    );
    for (label, flags) in [("fails with", fails_with), ("not with", not_with)] {
        if !flags.is_empty() {
            text += &format!("{label}: {}\n", line(&flags));
        }
    }
    text
}

/// What an upgrade breaks and fixes, the first `limit` families to file, the others, and the expected gaps.
///
/// It is empty if there are no findings and there is no baseline.
pub fn table_text(overview: &Overview, limit: usize) -> String {
    let bugs = ranked(overview).filter(|row| row.family.gap().is_none());
    let (broken, others): (Vec<_>, Vec<_>) = bugs.partition(|row| row.best.is_broken_by_upgrade());
    let mut parts = Vec::new();
    if let Some(baseline) = &overview.baseline {
        let name = line(&baseline.name);
        parts.push(match broken.len() {
            0 => format!("No regression from the baseline, {name}, was found.\n"),
            _ => format!(
                "Regressions from the baseline, {name}:\n{}",
                table(&broken, limit)
            ),
        });
        let fixes = overview.families.iter().filter_map(|family| {
            let mut members = family.members.iter();
            let fixed = members.find(|member| member.is_fixed_since(baseline))?;
            let Finding {
                id, target, title, ..
            } = &fixed.finding;
            Some(format!("{id}  [{}] {title}", backend(*target).label))
        });
        let fixes = fixes.chain(overview.fixed_cases().iter().cloned());
        parts.push(listed(
            &format!("Fixed since {name}"),
            &fixes.collect_vec(),
            limit,
        ));
    }
    let (to_file, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|row| row.best.is_to_file());
    let (for_nvidia, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|row| row.best.is_for_nvidia());
    let room = limit.saturating_sub(to_file.len());
    parts.extend([
        headed("To file", &to_file, limit),
        headed("For NVIDIA", &for_nvidia, limit),
        headed("Reported, fixed or no bugs", &others, room),
    ]);
    let gaps = support(overview).into_iter();
    let gaps = gaps.map(|row| {
        format!(
            "{:6}  {} ({})",
            row.target.to_string(),
            row.title,
            row.findings
        )
    });
    let heading = "Expected gaps, which maintainers would close (findings)";
    parts.push(listed(heading, &gaps.collect_vec(), limit));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// The first `limit` families that the latest build introduced, or that nobody can say are older.
///
/// It is empty after a quiet night.
pub fn changes_text(overview: &Overview, limit: usize) -> String {
    let part = |heading: &str, holds: fn(&Entry) -> bool| {
        let rows = ranked(overview).filter_map(|row| {
            let best = row.family.members.iter().find(|member| holds(member))?;
            let title = best.title();
            Some(Ranked { best, title, ..row })
        });
        let rows = rows.collect_vec();
        (!rows.is_empty()).then(|| format!("{heading}:\n{}", table(&rows, limit)))
    };
    let parts = [
        part("Introduced by this build", Entry::is_introduced),
        part(
            "New, and no earlier build is at hand to tell since when",
            |entry| entry.origin() == Some(&Origin::Unknown) && entry.gap().is_none(),
        ),
    ];
    parts.into_iter().flatten().join("\n")
}

/// A family's row, which speaks of one member.
struct Ranked<'a> {
    rank: usize,
    family: &'a Family,
    title: &'a str,
    best: &'a Entry,
}

fn ranked(overview: &Overview) -> impl Iterator<Item = Ranked<'_>> {
    (1..).zip(&overview.families).filter_map(|(rank, family)| {
        Some(Ranked {
            rank,
            family,
            title: &family.title,
            best: family.members.first()?,
        })
    })
}

/// A table under its heading, which counts the rows. There is only the heading if there is no room for rows.
fn headed(heading: &str, rows: &[Ranked<'_>], limit: usize) -> String {
    match rows.len() {
        0 => String::new(),
        count if limit == 0 => format!("{heading}: {count}\n"),
        count => format!("{heading} ({count}):\n{}", table(rows, limit)),
    }
}

fn table(rows: &[Ranked<'_>], limit: usize) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let shown = &rows[..rows.len().min(limit)];
    let cells = shown.iter().map(|row| {
        vec![
            row.rank.to_string(),
            row.family.targets().iter().join(","),
            row.family.members.len().to_string(),
            row.best.finding.id.clone(),
            abridged(row.title),
        ]
    });
    let header = ["#", "target", "n", "ID", "cause, and why it ranks here"].map(str::to_owned);
    let table = aligned(&once(header.to_vec()).chain(cells).collect_vec());
    let reasons = shown
        .iter()
        .map(|row| clip(row.best.reason(), REASON_WIDTH));
    let reasons = reasons.map(|reason| format!("    {}\n", line(&reason)));
    let mut lines = table.split_inclusive('\n').map(str::to_owned);
    let text: String = lines
        .next()
        .into_iter()
        .chain(lines.interleave(reasons))
        .collect();
    match rows.len() - shown.len() {
        0 => text,
        1 => text + "and 1 more family\n",
        more => format!("{text}and {more} more families\n"),
    }
}

fn listed(heading: &str, items: &[String], limit: usize) -> String {
    if items.is_empty() {
        return String::new();
    }
    let shown = items.iter().take(limit);
    let shown = shown.map(|item| line(&clip(item, NOTE_WIDTH - 2)));
    let more = (items.len() > limit).then(|| format!("and {} more", items.len() - limit));
    format!("{heading}:\n  {}\n", shown.chain(more).join("\n  "))
}

/// A long title without its middle. Many start alike, with the pass, and differ only in the operation at the end.
fn abridged(title: &str) -> String {
    if title.len() <= CAUSE_WIDTH {
        return title.to_owned();
    }
    let start = title.floor_char_boundary(TITLE_START);
    let end = title.ceil_char_boundary(title.len() - (CAUSE_WIDTH - TITLE_START));
    format!("{}…{}", &title[..start], &title[end..])
}

/// Rows with their columns lined up.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(column)?.chars().count()))
            .max()
    };
    let widths = (0..).map_while(width).collect_vec();
    let padded =
        |(cell, width): (&String, &usize)| line(cell) + &" ".repeat(width - cell.chars().count());
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .map(padded)
                .join("  ")
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
}
