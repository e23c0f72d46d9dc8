//! Prints a finding's cause, and the ways round it.

use std::path::Path;

use itertools::Itertools;
use warpsmith_corpus::{Culprit, Fault};
use warpsmith_triage::{Entry, Guidance, Triaged};

use crate::output;

/// The guidance for a finding of the input called `name`. The folder may keep the finding under another ID.
pub(super) fn guidance<'a>(
    results: &'a [(String, Triaged)],
    name: &str,
    Entry { finding, .. }: &Entry,
) -> Option<&'a Guidance> {
    let (_, result) = results.iter().find(|(input, _)| input == name)?;
    let all = || result.guidance.iter();
    all()
        .find(|guidance| guidance.finding == finding.id)
        .or_else(|| all().find(|guidance| finding.aliases.contains(&guidance.finding)))
}

/// A line each for the function, the place in the source, the pass to blame, and the commit that bisection has found.
pub(super) fn facts(entry: &Entry, guidance: Option<&Guidance>) -> Vec<String> {
    let location = guidance.and_then(|guidance| guidance.location.as_ref());
    let culprit = entry.finding.diagnosis().and_then(|found| found.culprit);
    let leader = guidance
        .and_then(|guidance| guidance.leading_pass.as_ref())
        .filter(|pass| culprit.as_ref().is_none_or(|known| known.pass != **pass))
        .map(|pass| Culprit::new(pass, Fault::LeadsThere));
    // The user's input can come to the same failure by way of another pass.
    let of_reproducer = culprit
        .iter()
        .map(|pass| format!("pass: {pass} (on the reproducer)"));
    let boundaries = entry.finding.boundaries();
    let function = guidance
        .and_then(|guidance| guidance.function.as_ref())
        .map(|function| format!("{}: {}", function.noun(), function.name));
    function
        .into_iter()
        .chain(location.map(|location| format!("line: {location}")))
        .chain(of_reproducer)
        .chain(leader.iter().map(|pass| format!("pass: {pass}")))
        .chain(boundaries.iter().map(ToString::to_string))
        .collect()
}

/// Prints the command that runs the guilty pass alone. `place` is the finding's folder.
pub(super) fn show_test(entry: &Entry, place: &Path) {
    if let Some(test) = entry.finding.diagnosis().and_then(|found| found.test) {
        let invocation = test.invocation();
        let file = place.join(test.file_name());
        let args = invocation.args_with(&file.to_string_lossy(), "/dev/null");
        output::say(format!(
            "\n  That pass alone shows it:\n  $ {} {}",
            output::shell(&[test.program]),
            output::shell(&args)
        ));
    }
}

pub(super) fn show_workarounds(entry: &Entry, guidance: Option<&Guidance>) {
    let Some(Guidance {
        workarounds,
        workarounds_run_right,
        tried_every_change,
        ..
    }) = guidance
    else {
        return;
    };
    if !workarounds.is_empty() {
        let lines = workarounds.iter().join("\n    ");
        let proof = if *workarounds_run_right {
            ", and runs right"
        } else {
            ""
        };
        output::say(format!(
            "\n  workaround (each compiles the whole file{proof}; least costly first):\n    {lines}"
        ));
        if entry.finding.corrupts_memory() {
            output::say(
                "    The bug corrupts memory, so these may pass by luck, and emit wrong code.",
            );
        }
    } else if entry.finding.advice.is_none() && !tried_every_change {
        output::say(
            "\n  Time ran out before every level, flag and compiler was tried as a workaround.",
        );
    } else if entry.finding.advice.is_none() {
        output::say(
            "\n  No workaround: no one change of flag or compiler that was tried gets the whole file right.",
        );
    }
}
