//! Combines what several runs know. The order of merging does not matter, and nor does repeating it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::folder::{FINDINGS, original_in};
use crate::{Comparison, Contents, Error, Finding, Input, Status};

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
        let source_demerit = |finding: &Self| {
            let text = finding.texts.source.clone();
            (
                text.is_none(),
                text.as_ref().map(String::len),
                text,
                finding.source.clone().map(|source| source.command),
            )
        };
        let source_order = if best.is_ir() {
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
            best.texts.original = [best.texts.original, rest.texts.original]
                .into_iter()
                .flatten()
                .min();
        }
        best.aliases.extend(rest.aliases);
        best.other = rest.other.into_iter().chain(best.other).collect();
        best.add_sightings(rest.history);
        best
    }
}

fn join<T>(all: impl Iterator<Item = T>, key: fn(&T) -> String, merge: fn(T, T) -> T) -> Vec<T> {
    let mut joined = BTreeMap::new();
    for item in all {
        match joined.entry(key(&item)) {
            Entry::Vacant(entry) => drop(entry.insert(item)),
            Entry::Occupied(entry) => {
                let (key, earlier) = entry.remove_entry();
                joined.insert(key, merge(earlier, item));
            }
        }
    }
    joined.into_values().collect()
}

impl Contents {
    /// The union of several findings folders, with the unreduced input of each finding.
    pub fn merge(roots: &[PathBuf]) -> Result<Self, Error> {
        let mut all = Self::default();
        for root in roots {
            let mut part = Self::read(root)?;
            let load = |finding: &mut Finding| {
                finding.texts.original = original_in(&root.join(FINDINGS).join(&finding.id))
            };
            part.findings.par_iter_mut().for_each(load);
            all.findings.append(&mut part.findings);
            all.runs.append(&mut part.runs);
            all.learned.append(&mut part.learned);
            all.damaged.append(&mut part.damaged);
        }
        let mut merged = Self {
            findings: join(
                all.findings.into_iter(),
                |finding| finding.id.clone(),
                Finding::merged,
            ),
            runs: join(
                all.runs.into_iter(),
                |run| run.id.clone(),
                |a, b| if a.seconds < b.seconds { b } else { a },
            ),
            learned: join(
                all.learned.into_iter(),
                |learned| learned.toolchain.build.clone(),
                |mut a, b| {
                    a.absorb(b);
                    a
                },
            ),
            damaged: all.damaged,
        };
        merged.sort();
        Ok(merged)
    }
}
