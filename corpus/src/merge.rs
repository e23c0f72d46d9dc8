//! Combines what several runs know. The order of merging does not matter, and nor does repeating it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_ir::Construct;

use crate::finding_folder::FindingFolder;
use crate::{Comparison, Contents, Error, Finding, Input, Learned, Outcome, RunRecord, Status};

impl Finding {
    /// Orders the records of one bug from the best reproducer to the worst, without ties.
    fn demerit(&self) -> impl Ord + '_ {
        let text = &self.texts.reproducer;
        // A reproducer from before the bug was fixed and came back may no longer fail.
        let came_back = self
            .history
            .iter()
            .rfind(|sighting| sighting.status == Status::BackAgain);
        let quality = (
            std::cmp::Reverse(came_back.map(|sighting| sighting.time)),
            self.advice.is_some(),
            !self.is_ir(),
            self.flaky,
            text.lines().count(),
            self.args.len(),
            text.len(),
        );
        (
            quality,
            text,
            &self.args,
            &self.toolchain,
            &self.command,
            &self.texts.log,
            &self.title,
        )
    }

    /// Joins two records of one bug: the smaller reproducer, the smaller source, and both histories.
    pub fn merged(self, other: Self) -> Self {
        let order = self.demerit().cmp(&other.demerit());
        let (mut best, mut rest) = if order.is_gt() {
            (other, self)
        } else {
            (self, other)
        };
        best.built.append(&mut rest.built);
        best.last_replayed = best.last_replayed.max(rest.last_replayed);
        let source_demerit = |finding: &Self| {
            let text = finding.texts.source.clone();
            (
                text.is_none(),
                text.as_ref().map(String::len),
                text,
                finding.source.clone().map(|source| source.command),
            )
        };
        // Source stands for IR only if that has its operation and its types.
        let has_same_cause =
            Construct::principal(&best.constructs) == Construct::principal(&rest.constructs);
        let source_order = if best.is_ir() && has_same_cause {
            source_demerit(&best).cmp(&source_demerit(&rest))
        } else {
            std::cmp::Ordering::Equal
        };
        if source_order.is_gt() {
            std::mem::swap(&mut best.source, &mut rest.source);
            std::mem::swap(&mut best.texts.source, &mut rest.texts.source);
            best.comparison.cells.retain(|cell| cell.input == Input::Ir);
        }
        // A cell speaks of one text, so it goes where that text goes.
        let same_ir = (&best.texts.reproducer, &best.args) == (&rest.texts.reproducer, &rest.args);
        let same_source = source_order.is_gt() || best.texts.source == rest.texts.source;
        let Comparison { cells, settings } = std::mem::take(&mut rest.comparison);
        best.comparison.add(cells.into_iter().filter(|cell| {
            if cell.input == Input::Ir {
                same_ir
            } else {
                same_source
            }
        }));
        if same_ir {
            best.comparison.settings = settings.max(std::mem::take(&mut best.comparison.settings));
        }
        if order.is_eq() {
            best.reproducer_bytes = best.reproducer_bytes.max(rest.reproducer_bytes);
            best.texts.original = [best.texts.original, rest.texts.original]
                .into_iter()
                .flatten()
                .min();
        }
        best.texts.folders.extend(rest.texts.folders);
        best.texts.folders.sort();
        best.aliases.extend(rest.aliases);
        best.other = rest.other.into_iter().chain(best.other).collect();
        best.add_sightings(rest.history);
        best
    }

    /// Whether `other` is this bug as another toolchain shows it: a segfault there for an assertion here, say.
    pub fn has_symptom(&self, other: &Self) -> bool {
        let is_same_run = self.texts.reproducer == other.texts.reproducer
            && self.invocation().for_any_version().flags
                == other.invocation().for_any_version().flags
            && !self.kind.is_bad_output()
            && !other.kind.is_bad_output();
        let is_linked =
            self.aliases.contains(&other.id) || other.aliases.contains(&self.id) || is_same_run;
        is_linked
            && self.target == other.target
            && self.miscompile().is_some() == other.miscompile().is_some()
            && self.toolchain != other.toolchain
            && self.status() != Status::Fixed
    }

    /// Takes in another symptom of this bug. The kind and the title belong to the ID, so they stay.
    pub fn absorb(&mut self, symptom: Self) {
        self.built.extend(symptom.built);
        if self.texts.reproducer == symptom.texts.reproducer {
            let cells = symptom
                .comparison
                .cells
                .into_iter()
                .filter(|cell| cell.input == Input::Ir);
            let seen_from_here = cells.map(|mut cell| {
                if let Outcome::Failed { kind, title, same } = &mut cell.outcome {
                    *same = *kind == self.kind && *title == self.signature.to_string();
                }
                cell
            });
            let cells: Vec<_> = seen_from_here.collect();
            self.comparison.add(cells);
        }
        self.texts.folders.extend(symptom.texts.folders);
        self.aliases.insert(symptom.id);
        self.add_sightings(symptom.history);
    }
}

/// Joins the findings that are one bug's symptoms and come from different folders. `folders` has the IDs in each.
/// An ID of the last folder stays, and else the one that was seen first.
fn join_symptoms(mut findings: Vec<Finding>, folders: &[BTreeSet<String>]) -> Vec<Finding> {
    let is_settled = |finding: &Finding| {
        folders
            .last()
            .is_some_and(|last| last.contains(&finding.id))
    };
    findings.sort_by_cached_key(|finding| {
        (
            !is_settled(finding),
            finding.seen().map(|(first, _)| first.time),
            finding.id.clone(),
        )
    });
    let mut joined: Vec<Finding> = Vec::new();
    for finding in findings {
        let were_apart = |other: &Finding| {
            folders
                .iter()
                .any(|ids| ids.contains(&other.id) && ids.contains(&finding.id))
        };
        match joined.iter_mut().find(|other| {
            other.target == finding.target && other.has_symptom(&finding) && !were_apart(other)
        }) {
            Some(other) => other.absorb(finding),
            None => joined.push(finding),
        }
    }
    joined
}

/// Merges the items that have the same key.
fn join<T>(all: Vec<T>, key: fn(&T) -> String, merge: fn(T, T) -> T) -> Vec<T> {
    let groups = all.into_iter().into_grouping_map_by(key);
    groups.reduce(|a, _, b| merge(a, b)).into_values().collect()
}

/// The later of two records of one run.
fn later_record(a: RunRecord, b: RunRecord) -> RunRecord {
    let is_b_later = (a.is_finished(), a.seconds) < (b.is_finished(), b.seconds);
    if is_b_later { b } else { a }
}

impl Contents {
    /// The union of several findings folders, with the unreduced input of each finding. The last folder keeps
    /// all of its IDs.
    pub fn merge(roots: &[PathBuf]) -> Result<Self, Error> {
        let (mut all, mut ids) = (Self::default(), Vec::new());
        for root in roots {
            let mut part = Self::read(root)?;
            let load = |finding: &mut Finding| {
                let folder = FindingFolder::open(finding.texts.folders[0].clone(), finding);
                finding.texts.original = folder.original();
            };
            part.findings.par_iter_mut().for_each(load);
            ids.push(part.findings.iter().map(|one| one.id.clone()).collect());
            all.findings.append(&mut part.findings);
            all.runs.append(&mut part.runs);
            all.learned.append(&mut part.learned);
            all.damaged.append(&mut part.damaged);
        }
        let findings = join(all.findings, |finding| finding.id.clone(), Finding::merged);
        all.findings = join_symptoms(findings, &ids);
        all.runs = join(all.runs, |run| run.id.clone(), later_record);
        let build = |learned: &Learned| learned.toolchain.build.clone();
        all.learned = join(all.learned, build, Learned::merged);
        all.sort();
        Ok(all)
    }
}
