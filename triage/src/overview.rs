//! A folder's findings, grouped by cause and ranked.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::{Contents, Finding, Known, KnownList, Learned, RunRecord, Status};
use warpsmith_ir::Target;

use crate::rank::Rank;
use crate::{Trend, family};

/// A finding, with what is worked out about it for a report.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The finding.
    pub finding: Finding,
    /// What the latest run that tried it says.
    pub status: Status,
    /// Whether it is a regression, and whether it is fixed.
    pub trend: Trend,
    /// Its entry in a known list.
    pub known: Option<Known>,
    rank: Rank,
}

impl Entry {
    /// Looks a finding up and ranks it.
    pub fn new(finding: Finding, list: &KnownList) -> Self {
        let (trend, known) = (Trend::of(&finding), list.find(&finding).cloned());
        Self {
            rank: Rank::of(&finding, &trend, known.as_ref()),
            status: finding.status(),
            trend,
            known,
            finding,
        }
    }

    /// Why it ranks where it does.
    pub fn reason(&self) -> &str {
        &self.rank.reason
    }

    /// Whether it fails, the compiler is to blame, and nobody has dealt with it yet.
    pub fn is_open(&self) -> bool {
        self.status != Status::Fixed && self.finding.advice.is_none() && self.known.is_none()
    }

    /// Whether it is open, and the latest run found it or found it again after a fix.
    pub fn is_news(&self) -> bool {
        self.is_open() && matches!(self.status, Status::New | Status::BackAgain)
    }

    /// Whether it is open, and used to compile.
    pub fn is_regression(&self) -> bool {
        self.is_open() && (self.trend.is_open_regression() || self.status == Status::BackAgain)
    }
}

/// Findings with one cause.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Family {
    /// The cause. A family of one has its member's title.
    pub title: String,
    /// The back end.
    pub target: Target,
    /// The most urgent first. There is at least one.
    pub members: Vec<Entry>,
}

/// All that a report says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overview {
    /// The most urgent first.
    pub families: Vec<Family>,
    /// The campaigns so far, oldest first.
    pub runs: Vec<RunRecord>,
    /// What was tried and what is avoided, for the most recently tested build first.
    pub learned: Vec<Learned>,
    /// A message for each stored file that could not be read.
    pub damaged: Vec<String>,
}

impl Overview {
    /// Groups and ranks the contents of a folder.
    pub fn new(contents: Contents, known: &KnownList) -> Self {
        let mut entries: Vec<Entry> = contents
            .findings
            .into_par_iter()
            .map(|finding| Entry::new(finding, known))
            .collect();
        entries.sort_by(|a, b| (&a.rank, &a.finding.id).cmp(&(&b.rank, &b.finding.id)));

        // A finding that is another's face on another toolchain joins that one's family.
        let mut cause_of_face: HashMap<String, String> = HashMap::new();
        let mut positions = BTreeMap::new();
        let mut families: Vec<Family> = Vec::new();
        for entry in entries {
            let Finding {
                id,
                aliases,
                target,
                ..
            } = &entry.finding;
            let faces = || std::iter::once(id).chain(aliases);
            let cause = faces()
                .find_map(|face| cause_of_face.get(face).cloned())
                .unwrap_or_else(|| family::cause(&entry.finding));
            cause_of_face.extend(
                faces()
                    .map(|face| (face.clone(), cause.clone()))
                    .collect_vec(),
            );
            let at = *positions
                .entry((*target, cause.clone()))
                .or_insert(families.len());
            if at == families.len() {
                families.push(Family {
                    title: cause,
                    target: *target,
                    members: Vec::new(),
                });
            }
            families[at].members.push(entry);
        }
        for family in &mut families {
            if let [only] = &family.members[..] {
                family.title.clone_from(&only.finding.title);
            }
        }
        let damaged = contents.damaged.iter().map(ToString::to_string).collect();
        Self {
            families,
            runs: contents.runs,
            learned: contents.learned,
            damaged,
        }
    }

    /// Every finding, family by family.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.families.iter().flat_map(|family| &family.members)
    }
}
