//! The support table: what each target is expected to lack, for whichever format shows it.

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::Status;
use warpsmith_ir::Target;
use warpsmith_triage::{Gap, Overview};

/// One family of expected gaps that still fails.
#[derive(Serialize)]
pub(crate) struct Missing<'a> {
    /// The family's rank.
    rank: usize,
    pub(crate) target: Target,
    gap: Gap,
    pub(crate) title: &'a str,
    pub(crate) findings: usize,
    /// The operations that were seen to run into it.
    operations: Vec<&'a str>,
    advice: &'static str,
}

/// The rows, by target.
pub(crate) fn support(overview: &Overview) -> Vec<Missing<'_>> {
    let rows = (1..).zip(&overview.families).filter_map(|(rank, family)| {
        let gap = family.gap()?;
        let members = family.members.iter();
        let failing = members.filter(|member| member.status != Status::Fixed);
        let operations = failing.clone().filter_map(|member| member.operation());
        Some(Missing {
            rank,
            target: family.target,
            gap,
            title: &family.title,
            findings: failing.count(),
            operations: operations.sorted().dedup().collect(),
            advice: gap.advice(family.target),
        })
    });
    rows.filter(|row| row.findings > 0)
        .sorted_by_key(|row| (row.target, row.gap, row.title))
        .collect()
}
