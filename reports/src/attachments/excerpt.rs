//! The few lines of a log that matter.

use itertools::Itertools;
use warpsmith_corpus::Finding;

use crate::escape::clip;
use crate::privacy::redact;

const MESSAGE_LINES: usize = 8;
const PASSES: usize = 2;
const LONGEST_LINE: usize = 400;

/// The message, and the pass that was running.
pub(crate) fn of(finding: &Finding) -> String {
    let lines = finding
        .texts
        .log
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect_vec();
    // This log is our own, and all of it matters.
    if finding.miscompile().is_some() {
        return shown(lines.iter());
    }
    let starts_dump =
        |line: &&str| line.starts_with("PLEASE submit") || line.starts_with("Stack dump");
    let (message, dump) = lines.split_at(lines.iter().position(starts_dump).unwrap_or(lines.len()));

    // Warnings and listings of machine code may come first.
    let needles = finding.signature.needles();
    let cause = message
        .iter()
        .position(|line| needles.iter().any(|needle| line.contains(needle)));
    let start = cause
        .unwrap_or(usize::MAX)
        .min(message.len().saturating_sub(MESSAGE_LINES));

    let passes = dump
        .iter()
        .filter(|line| line.contains("Running pass") && !line.contains("Pass Manager"))
        .tail(PASSES);
    let chosen = message.iter().skip(start).take(MESSAGE_LINES).chain(passes);
    shown(chosen)
}

fn shown<'a>(lines: impl Iterator<Item = &'a &'a str>) -> String {
    lines
        .map(|line| clip(&redact(line), LONGEST_LINE).into_owned())
        .join("\n")
}
