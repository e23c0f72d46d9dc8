//! A folder's findings, grouped by cause and ranked.

use itertools::Itertools;
use jiff::Timestamp;
use rayon::prelude::*;
use warpsmith_corpus::{Contents, KnownList, Learned, Outcome, RunRecord, Status};
use warpsmith_driver::Identity;

use super::entry::Entry;
use super::family::{self, Family};
use super::night::Night;
use super::origin::Past;
use crate::FileList;

/// All that a report says.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// The most urgent first.
    pub families: Vec<Family>,
    /// The campaigns so far, oldest first.
    pub runs: Vec<RunRecord>,
    /// What was tried and what is avoided, for the most recently tested build first.
    pub learned: Vec<Learned>,
    /// A message for each stored file that could not be read.
    pub damaged: Vec<String>,
    /// The build that the user means to move on from.
    pub baseline: Option<Identity>,
    /// What came of each file, if the latest run was on many files.
    pub files: Option<FileList>,
}

impl Overview {
    /// Groups and ranks the contents of a folder, against the baseline of its latest run.
    pub fn new(contents: Contents, known: &KnownList) -> Self {
        Self::against(contents, known, None)
    }

    /// The same, but what `baseline` compiles comes first if there is one.
    pub(crate) fn against(
        contents: Contents,
        known: &KnownList,
        baseline: Option<&Identity>,
    ) -> Self {
        let baseline = baseline
            .or_else(|| contents.runs.last()?.baseline.as_ref())
            .cloned();
        let nights = Night::all(&contents.runs);
        let tonight = nights.last().map(|night| night.started());
        let unreported = Night::unreported_runs(&nights);
        let entry = |finding| {
            let mut entry = Entry::against(finding, known, baseline.as_ref());
            let mut times = entry.finding.history.iter().map(|sighting| sighting.time);
            let unreported_since = times.find(|time| unreported.contains(time));
            match unreported_since {
                Some(time) => entry.count_as_one_run_since(time),
                None => {
                    entry.is_stale =
                        tonight.is_some_and(|time| has_status_from_before(&entry, time))
                }
            }
            if entry.is_new() {
                let since = tonight.into_iter().chain(unreported_since).min();
                let runs = since
                    .and_then(|time| Night::before(&nights, time))
                    .into_iter()
                    .flat_map(Night::runs);
                let past = Past {
                    previous: runs.flat_map(|run| &run.toolchains).collect(),
                    baseline: baseline.as_ref(),
                };
                entry.origin = past.origin(&entry);
            }
            entry
        };
        let mut entries: Vec<Entry> = contents.findings.into_par_iter().map(entry).collect();
        note_missing_runs(&mut entries);
        entries.sort_by(|a, b| (&a.rank, &a.finding.id).cmp(&(&b.rank, &b.finding.id)));
        Self {
            families: family::group(entries),
            damaged: contents.damaged.iter().map(ToString::to_string).collect(),
            runs: contents.runs,
            learned: contents.learned,
            baseline,
            files: None,
        }
    }

    /// Every finding, family by family.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.families.iter().flat_map(|family| &family.members)
    }

    /// The families that are no expected gaps, the most urgent first.
    pub fn bugs(&self) -> impl Iterator<Item = &Family> {
        self.families.iter().filter(|family| family.gap().is_none())
    }

    /// The titles of the built-in cases that the move from the baseline fixes, if the latest run tried them.
    pub fn fixed_cases(&self) -> &[String] {
        match self.runs.last() {
            Some(run) if run.baseline == self.baseline => &run.fixed_cases,
            _ => &[],
        }
    }

    /// The campaigns, oldest first.
    pub fn nights(&self) -> Vec<Night<'_>> {
        Night::all(&self.runs)
    }
}

/// Says so on each finding to file that has not been run on a newer toolchain which others of its target have met.
fn note_missing_runs(entries: &mut [Entry]) {
    let cells = entries
        .iter()
        .flat_map(|entry| &entry.finding.comparison.cells);
    let newest = cells
        .filter(|cell| cell.outcome != Outcome::NoTarget)
        .map(|cell| (cell.target, &cell.toolchain))
        .unique_by(|(target, toolchain)| (*target, &toolchain.build))
        .map(|(target, toolchain)| (target, (toolchain.major(), toolchain.name.clone())))
        .into_grouping_map()
        .max();
    for entry in entries.iter_mut().filter(|entry| entry.is_to_file()) {
        let finding = &entry.finding;
        let mut own =
            (finding.comparison.cells.iter()).filter(|cell| cell.target == finding.target);
        if let Some((major, name)) = newest.get(&finding.target)
            && own.all(|cell| cell.toolchain.major() < *major)
        {
            entry.rank.reason += &format!(" Not yet run on {name}.");
        }
    }
}

fn has_status_from_before(entry: &Entry, time: Timestamp) -> bool {
    // A shard that started from an empty folder calls an old finding new again.
    let sighting = match entry.status {
        Status::New => entry.finding.history.first(),
        _ => entry.finding.history.last(),
    };
    sighting.is_some_and(|sighting| sighting.time < time)
}
