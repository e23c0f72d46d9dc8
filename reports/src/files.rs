//! The results for many files, with the files that share a cause together. The terminal, the page, the job summary and
//! JUnit all show this.

use itertools::Itertools;
use serde::Serialize;
use warpsmith_driver::backend;
use warpsmith_triage::{Entry, FileList, FileResult, FileVerdict, Overview};

use crate::escape::line;

/// How many groups of a section, and how many files of a group, a short list has. What breaks is never left out.
const MOST_SHOWN: usize = 5;

#[derive(Serialize)]
pub(crate) struct Files<'a> {
    /// Whether there is a baseline, so that the files' verdicts are what a job passes or fails by.
    pub(crate) is_upgrade: bool,
    headline: String,
    /// How many kernels were run.
    extent: Option<String>,
    sections: Vec<Section>,
    all: &'a [FileResult],
}

#[derive(Serialize)]
struct Section {
    heading: String,
    is_urgent: bool,
    groups: Vec<Group>,
}

/// The files that share a finding, or else a reason.
#[derive(Serialize)]
struct Group {
    title: String,
    id: Option<String>,
    facts: Vec<String>,
    /// Each file, with its line and its kernel.
    places: Vec<String>,
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// `k.cu:12, kernel scale`, or for a line in another file, `k.llir, kernel scale, at kernels.py:12`.
fn place(file: &FileResult, id: &str) -> String {
    let guidance = file.guidance.get(id);
    let function = guidance
        .and_then(|guidance| guidance.function.as_ref())
        .map(|function| format!("{} {}", function.noun(), function.name));
    let (start, end) = match guidance.and_then(|guidance| guidance.location.as_ref()) {
        Some(own) if own.file == file.file => (own.to_string(), None),
        other => (
            file.file.clone(),
            other.map(|location| format!("at {location}")),
        ),
    };
    [Some(start), function, end]
        .into_iter()
        .flatten()
        .join(", ")
}

impl Group {
    fn of_finding(entry: &Entry, files: &[&FileResult]) -> Self {
        let (finding, id) = (&entry.finding, &entry.finding.id);
        let story = match &finding.advice {
            Some(advice) => format!("misuse, not a compiler bug: {advice}"),
            None => entry.trend.to_string(),
        };
        let workarounds = |file: &FileResult| {
            file.guidance
                .get(id)
                .map(|guidance| guidance.workarounds.clone())
                .unwrap_or_default()
        };
        let mut common = workarounds(files[0]);
        common.retain(|workaround| {
            files
                .iter()
                .all(|file| workarounds(file).contains(workaround))
        });
        let facts = [
            Some(story),
            entry
                .gap()
                .map(|gap| format!("advice: {}", gap.advice(finding.target))),
            entry.known.as_ref().map(|known| {
                format!(
                    "known: {} {}",
                    known.status,
                    known.link.as_deref().unwrap_or_default()
                )
            }),
            (!common.is_empty()).then(|| format!("workaround: {}", common.iter().join(", or "))),
        ];
        Self {
            title: format!("[{}] {}", backend(finding.target).label, entry.title()),
            id: Some(id.clone()),
            facts: facts.into_iter().flatten().collect(),
            places: files.iter().map(|file| place(file, id)).collect(),
        }
    }
}

impl Section {
    fn of(verdict: FileVerdict, list: &FileList, overview: &Overview) -> Option<Self> {
        let files = list
            .with(verdict)
            .filter(|file| file.reason.is_some())
            .collect_vec();
        let mut by_finding = files
            .iter()
            .flat_map(|&file| file.findings.iter().map(move |id| (id, file)))
            .into_group_map();
        let mut groups = Vec::new();
        for entry in overview.entries() {
            groups.extend(
                by_finding
                    .remove(&entry.finding.id)
                    .map(|files| Group::of_finding(entry, &files)),
            );
        }
        let unexplained = files
            .iter()
            .filter(|file| file.findings.iter().all(|id| by_finding.contains_key(id)));
        let by_reason = unexplained
            .map(|file| (file.reason.clone().unwrap_or_default(), file.file.clone()))
            .into_group_map();
        let by_reason = by_reason
            .into_iter()
            .sorted_by_key(|(reason, places)| (places.len(), reason.clone()));
        groups.extend(by_reason.map(|(title, places)| Group {
            title,
            id: None,
            facts: Vec::new(),
            places,
        }));
        let heading = match verdict {
            FileVerdict::Breaks => "Breaks",
            FileVerdict::Fails => "Fails",
            FileVerdict::FailsOnBoth => "Fails on both",
            FileVerdict::Unchecked => "Unchecked",
            FileVerdict::Fixed => "Fixed",
            FileVerdict::Same | FileVerdict::Ok => "Compiles, but was checked only in part",
        };
        (!files.is_empty()).then(|| Self {
            heading: format!("{heading} ({})", count(files.len(), "file")),
            is_urgent: matches!(verdict, FileVerdict::Breaks | FileVerdict::Fails),
            groups,
        })
    }
}

impl<'a> Files<'a> {
    pub(crate) fn of(list: &'a FileList, overview: &Overview) -> Self {
        let verdicts = list
            .files
            .iter()
            .map(|file| file.verdict)
            .sorted()
            .dedup_with_count()
            .collect_vec();
        let toolchains = match (&list.from, &list.to) {
            (Some(from), Some(to)) => format!(", from {} to {}", from.name, to.name),
            (Some(from), None) => format!(", against {}", from.name),
            (None, _) => String::new(),
        };
        let counts = verdicts
            .iter()
            .map(|(count, verdict)| format!("{count} {verdict}"))
            .join(", ");
        let kernels = list.kernels();
        Self {
            is_upgrade: list.from.is_some(),
            headline: format!("{}{toolchains}: {counts}", count(list.files.len(), "file")),
            extent: (kernels.run + kernels.only_compiled > 0).then(|| {
                format!(
                    "{} run, {} only compiled",
                    count(kernels.run, "kernel"),
                    kernels.only_compiled
                )
            }),
            sections: verdicts
                .iter()
                .filter_map(|&(_, verdict)| Section::of(verdict, list, overview))
                .collect(),
            all: &list.files,
        }
    }
}

/// What came of many files, the most urgent first, and then the totals.
pub fn files_text(list: &FileList, overview: &Overview) -> String {
    let (files, mut lines) = (Files::of(list, overview), Vec::new());
    let more = |all: usize, most: usize, indent: &str| {
        (all > most).then(|| format!("{indent}and {} more, which --json lists", all - most))
    };
    for section in &files.sections {
        let most = if section.is_urgent {
            usize::MAX
        } else {
            MOST_SHOWN
        };
        lines.push(section.heading.clone());
        for group in section.groups.iter().take(most) {
            let id = group.id.iter().map(|id| format!(" [{id}]")).join("");
            lines.push(format!("  {}{id}", group.title));
            lines.extend(
                group
                    .places
                    .iter()
                    .take(most)
                    .map(|place| format!("    {place}")),
            );
            lines.extend(more(group.places.len(), most, "    "));
            lines.extend(group.facts.iter().map(|fact| format!("    {fact}")));
        }
        lines.extend(more(section.groups.len(), most, "  "));
        lines.push(String::new());
    }
    lines.push(files.headline);
    lines.extend(files.extent);
    lines.iter().map(|text| line(text)).join("\n")
}
