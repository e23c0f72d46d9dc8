//! Tables in plain text.

use std::iter::once;

use itertools::Itertools;
use warpsmith_corpus::Finding;
use warpsmith_triage::Overview;

use crate::escape::{clip, line};
use crate::grid::Grid;

/// With the narrow columns, this fills 120.
const CAUSE_WIDTH: usize = 88;
const TITLE_START: usize = 50;
const NOTE_WIDTH: usize = 119;

/// A finding's grid of toolchains by targets, then the CPUs and optimisation levels that matter.
///
/// It is empty if the finding has not been compared.
pub fn grid_text(finding: &Finding) -> String {
    let Grid {
        columns,
        rows,
        notes,
        fails_with,
        not_with,
    } = Grid::of(finding);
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

/// The first `limit` families as a ranked table, and how many more there are.
///
/// It is empty if there are no findings.
pub fn table_text(overview: &Overview, limit: usize) -> String {
    let rows = overview
        .families
        .iter()
        .take(limit)
        .zip(1_usize..)
        .filter_map(|(family, rank)| {
            let best = family.members.first()?;
            let (size, id) = (family.members.len().to_string(), best.finding.id.clone());
            let why = format!("  {}", clip(best.reason(), CAUSE_WIDTH - 2));
            Some([
                vec![
                    rank.to_string(),
                    family.target.to_string(),
                    size,
                    id,
                    abridged(&family.title),
                ],
                vec![
                    String::new(),
                    String::new(),
                    String::new(),
                    String::new(),
                    why,
                ],
            ])
        });
    let mut rows = rows.flatten().collect_vec();
    if !rows.is_empty() {
        rows.insert(
            0,
            ["#", "target", "n", "ID", "cause, and why it ranks here"]
                .map(str::to_owned)
                .to_vec(),
        );
    }
    let table = aligned(&rows);
    match overview.families.len().saturating_sub(limit) {
        0 => table,
        1 => table + "and 1 more family\n",
        more => format!("{table}and {more} more families\n"),
    }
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

fn aligned(rows: &[Vec<String>]) -> String {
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
