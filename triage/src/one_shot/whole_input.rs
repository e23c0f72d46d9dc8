//! Holds what the reproducer says about versions against the input that it came from.

use std::sync::Arc;

use warpsmith_corpus::{Finding, Outcome};
use warpsmith_driver::{Identity, Kind, Meaning, Runner, Signature, Toolchain};

use crate::{Checks, Compilation, Trend};

/// Runs the whole `input` on the version before a finding's regression, and on the one with its fix. Returns a note
/// for each that fails.
///
/// An older version that has the same failure on the input has the bug, and passes the reproducer by luck. Its cell
/// then shows nothing, and the one before it is asked.
pub(super) fn check_trend(
    runner: &Runner,
    finding: &mut Finding,
    input: &Compilation,
    toolchains: &[Arc<Toolchain>],
) -> Vec<String> {
    let checks = Checks::seeing(&finding.signature).and_all_others();
    let failure_on = |build: &Identity| {
        let toolchain = toolchains.iter().find(|other| other.identity == *build)?;
        let judgement = checks.judge_fully(runner, &input.on(toolchain).ok()?);
        judgement.verdict.signature().cloned()
    };
    let note = |build: &Identity, failure: Signature| {
        format!(
            "{} compiles the reproducer, but still fails on the whole input: {failure}",
            build.name
        )
    };
    let mut notes = Vec::new();
    while let Some((good, _)) = Trend::of(finding).regression
        && let Some(failure) = failure_on(&good)
    {
        // The place of a crash moves from version to version.
        // Wrong code has no signature by which to tell the input's bugs apart.
        let is_same = (failure.matches(&finding.signature) && !checks.executes())
            || [failure.kind, finding.kind] == [Kind::Signal; 2];
        if !is_same || !withdraw_pass(finding, &good) {
            notes.push(note(&good, failure));
            break;
        }
    }
    if let Some(fixed) = Trend::of(finding).fixed_in
        && let Some(failure) = failure_on(&fixed)
    {
        if finding.corrupts_memory() && failure.says(Meaning::Corruption) {
            withdraw_pass(finding, &fixed);
        }
        notes.push(note(&fixed, failure));
    }
    notes
}

/// Makes a build's passes on a finding's own target `n/a`. Returns whether it had any.
fn withdraw_pass(finding: &mut Finding, build: &Identity) -> bool {
    let mut had_pass = false;
    for cell in &mut finding.comparison.cells {
        if cell.toolchain == *build && cell.target == finding.target && cell.outcome == Outcome::Ok
        {
            let reason = "it compiles the reproducer, but has the same failure on the whole input"
                .to_owned();
            cell.outcome = Outcome::NotComparable { reason };
            had_pass = true;
        }
    }
    had_pass
}
