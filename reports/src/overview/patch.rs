//! What a run on one patch has shown, short enough for a comment on a pull request.

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::PatchRecord;
use warpsmith_triage::{Entry, Overview, PatchReview, PatchVerdict};

use crate::escape;
use crate::privacy::redact;

/// How many findings are shown with their reproducers, and the most bytes of each.
const MOST_SHOWN: usize = 5;
const LONGEST_TEXT: usize = 2000;

/// The `patch` of `summary.json`.
#[derive(Serialize)]
pub(super) struct Patch<'a> {
    verdict: PatchVerdict,
    /// The verdict in a sentence, and the sentences that it rests on.
    headline: String,
    evidence: Vec<String>,
    /// The IDs of the findings that the baseline does not have, and of those of which it cannot tell.
    breaks: Vec<&'a str>,
    undecided: Vec<&'a str>,
    #[serde(flatten)]
    record: PatchRecord,
}

/// A finding as a comment shows it.
#[derive(Serialize)]
pub(super) struct Shown<'a> {
    id: &'a str,
    title: String,
    test: String,
    log: String,
}

fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", crate::templates::thousands(count))
}

/// What a run on a patch has chosen, in a sentence.
pub fn aim_text(record: &PatchRecord) -> String {
    let targets = match record.targets.iter().join(", ") {
        none if none.is_empty() => "every target".to_owned(),
        some => some,
    };
    let cpus = match record.cpus.join(", ") {
        none if none.is_empty() => none,
        some => format!(", mostly on {some}"),
    };
    let focus = match record.focus.join(", ") {
        none if none.is_empty() => "every operation".to_owned(),
        some => some,
    };
    let tests = counted(record.tests as u64, "test");
    format!("Aimed at {targets}{cpus}; focus: {focus}; {tests} in the patch.")
}

fn headline(review: &PatchReview<'_>, overview: &Overview) -> String {
    let record = &review.record;
    match review.verdict {
        PatchVerdict::Breaks => {
            let count = review.breaks.len() + record.unreduced.len();
            format!(
                "The patch breaks something: {} that the baseline does not have",
                counted(count as u64, "failure")
            )
        }
        PatchVerdict::Undecided if overview.baseline.is_none() => {
            "Not checked: there is no baseline to tell what the patch changes".to_owned()
        }
        PatchVerdict::Undecided if review.undecided.is_empty() => {
            "Not checked: no program was compiled by both builds".to_owned()
        }
        PatchVerdict::Undecided => format!(
            "Not decided: the baseline cannot tell whether it has {} too",
            counted(review.undecided.len() as u64, "failure")
        ),
        PatchVerdict::Unaffected => "Not checked: the patch changed no program's output".to_owned(),
        PatchVerdict::Passes if record.affected_run == 0 => format!(
            "No crash in the {} that the patch affects, but none of that code was run",
            counted(record.affected, "program")
        ),
        PatchVerdict::Passes => format!(
            "No failure in the {} that the patch affects",
            counted(record.affected, "program")
        ),
    }
}

fn evidence(review: &PatchReview<'_>) -> Vec<String> {
    let record = &review.record;
    let mut lines = Vec::new();
    if record.tests > 0 {
        lines.push(format!(
            "Ran and mutated {} of the patch's {}.",
            record.tests_run,
            counted(record.tests as u64, "test")
        ));
    }
    if record.compared > 0 {
        let [affected, ran] =
            [record.affected, record.affected_run].map(crate::templates::thousands);
        let compared = counted(record.compared, "program");
        lines.push(match record.affected {
            0 => format!("Both builds gave the same for {compared}. Unless the patch is to change nothing, it was not reached."),
            _ => format!("The patch affects {affected} of {compared}. Of those, {ran} were run and gave right results."),
        });
    }
    if record.old_failures > 0 {
        lines.push(format!(
            "Left alone, since the baseline fails too: {}.",
            counted(record.old_failures, "program")
        ));
    }
    lines.extend(
        record
            .unreduced
            .iter()
            .map(|failure| format!("Not yet reduced: {failure}.")),
    );
    lines
}

impl<'a> Patch<'a> {
    pub(super) fn of(overview: &'a Overview) -> Option<Self> {
        let review = overview.patch()?;
        let ids = |entries: &[&'a Entry]| entries.iter().map(|entry| &*entry.finding.id).collect();
        Some(Self {
            verdict: review.verdict,
            headline: headline(&review, overview),
            evidence: [vec![aim_text(&review.record)], evidence(&review)].concat(),
            breaks: ids(&review.breaks),
            undecided: ids(&review.undecided),
            record: review.record,
        })
    }
}

/// The findings that a comment shows in full.
pub(super) fn shown(overview: &Overview) -> Vec<Shown<'_>> {
    let reviews = overview.patch().into_iter();
    let entries = reviews.flat_map(|review| [review.breaks, review.undecided].concat());
    let short = |text: &str| escape::lines(&escape::clip(&redact(text), LONGEST_TEXT));
    let show = |entry: &'_ Entry| {
        let finding = &entry.finding;
        let comment = if finding.is_ir() { ';' } else { '#' };
        let test = format!(
            "{comment} {} {}\n{}",
            finding.tool,
            finding.args.join(" "),
            finding.texts.reproducer
        );
        let log = finding
            .texts
            .log
            .lines()
            .take_while(|line| !line.starts_with("PLEASE "));
        (
            format!("[{}] {}", finding.target, finding.title),
            short(&test),
            short(&log.take(16).join("\n")),
        )
    };
    let entries = entries.take(MOST_SHOWN).map(|entry| {
        let (title, test, log) = show(entry);
        Shown {
            id: &entry.finding.id,
            title,
            test,
            log,
        }
    });
    entries.collect()
}

/// The verdict on the patch of the latest run, and for the terminal what it rests on and what fails.
pub fn patch_text(overview: &Overview) -> Option<(String, String)> {
    let (review, patch) = (overview.patch()?, shown(overview));
    let findings = patch
        .iter()
        .map(|shown| format!("  {}  {}", shown.id, escape::line(&shown.title)));
    let first = patch
        .first()
        .map(|first| format!("\n{}\n{}", first.test, first.log));
    let lines = evidence(&review)
        .into_iter()
        .chain((!patch.is_empty()).then(String::new));
    Some((
        headline(&review, overview),
        lines.chain(findings).chain(first).join("\n"),
    ))
}
