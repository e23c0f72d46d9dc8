//! A finding's comparison as a table, for whichever format shows it.

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::{Cell, Finding, Input, Outcome};
use warpsmith_driver::{Identity, backend};
use warpsmith_ir::Target;

/// A nightly job adds a build every night. The newest are the ones that matter.
const MOST_ROWS: usize = 24;
const MOST_NOTES: usize = 12;

/// Toolchains by inputs and targets.
#[derive(Serialize)]
pub(crate) struct ComparisonTable {
    pub(crate) columns: Vec<String>,
    /// Which of them is the finding's own.
    pub(crate) own_column: Option<usize>,
    /// Oldest first.
    pub(crate) rows: Vec<Row>,
    /// What the words in the table leave out: other failures, refusals, and why a cell is `n/a`.
    pub(crate) notes: Vec<String>,
    /// The CPUs and optimisation levels that the failure stays under.
    pub(crate) fails_with: String,
    /// And those that make it go away.
    pub(crate) not_with: String,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) toolchain: String,
    pub(crate) cells: Vec<String>,
}

impl ComparisonTable {
    pub(crate) fn of(finding: &Finding) -> Self {
        let cells = &finding.comparison.cells;
        let columns = cells
            .iter()
            .map(|cell| (cell.input, cell.target))
            .sorted()
            .dedup()
            .collect_vec();
        let toolchains = cells.iter().map(|cell| &cell.toolchain).sorted().dedup();
        let toolchains = toolchains
            .sorted_by_cached_key(|toolchain| finding.listing_order(toolchain))
            .tail(MOST_ROWS);
        let toolchains = toolchains.collect_vec();
        let row = |&toolchain: &&Identity| {
            let own = || cells.iter().filter(|cell| cell.toolchain == *toolchain);
            let cell_in = |column: &_| own().find(|cell| (cell.input, cell.target) == *column);
            let distinction = finding.distinction(toolchain);
            let remarks = [
                Some(toolchain.version.as_str()),
                distinction.as_deref(),
                toolchain.assertions.then_some("assertions"),
                own().any(|cell| cell.baseline).then_some("baseline"),
            ];
            Row {
                toolchain: format!(
                    "{} ({})",
                    toolchain.name,
                    remarks.into_iter().flatten().format(", ")
                ),
                cells: (columns.iter().map(cell_in))
                    .map(|cell| cell.map(|cell| cell.words()).unwrap_or_default())
                    .collect(),
            }
        };
        let flags = |fails| {
            let settings = finding
                .comparison
                .settings
                .iter()
                .filter(|setting| setting.fails == fails);
            let flags = settings.map(|setting| &setting.flag).join(", ");
            // clang and llc both have levels, and do not mean the same by them.
            if flags.is_empty() {
                flags
            } else {
                format!("{}'s {flags}", finding.tool)
            }
        };
        let own = finding.own_cell();
        Self {
            own_column: (columns.iter()).position(|&column| column == (own.input, own.target)),
            rows: toolchains.iter().map(row).collect(),
            columns: columns
                .iter()
                .map(|&(input, target)| heading(input, target))
                .collect(),
            notes: notes(finding),
            fails_with: flags(true),
            not_with: flags(false),
        }
    }
}

fn heading(input: Input, target: Target) -> String {
    format!("{} {input}", backend(target).label)
}

fn notes(finding: &Finding) -> Vec<String> {
    let needs_note = |cell: &&Cell| match cell.outcome {
        Outcome::Ok | Outcome::NoTarget => false,
        Outcome::Failed { same, .. } => !same || cell.target != finding.target,
        Outcome::Refused { .. } | Outcome::NotComparable { .. } => true,
    };
    let cells = finding.comparison.cells.iter().filter(needs_note);
    let alike =
        cells.into_group_map_by(|cell| (!cell.outcome.is_failure(), cell.outcome.to_string()));
    let note = |((_, outcome), cells): (_, Vec<&Cell>)| {
        let columns = cells.chunk_by(|a, b| (a.input, a.target) == (b.input, b.target));
        let mut places = columns.map(|cells| {
            let toolchains = cells
                .iter()
                .map(|cell| &cell.toolchain.name)
                .dedup()
                .join(", ");
            format!(
                "{} on {toolchains}",
                heading(cells[0].input, cells[0].target)
            )
        });
        format!("{outcome} ({})", places.join("; "))
    };
    let alike = alike.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    alike.map(note).take(MOST_NOTES).collect()
}
