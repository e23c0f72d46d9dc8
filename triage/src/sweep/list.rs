//! What came of each of many files. The findings folder keeps the latest list, for its reports.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use warpsmith_corpus::{FORMAT, write_atomically};
use warpsmith_driver::Identity;

use crate::{Entry, Error, Guidance, Request};

const FILE_NAME: &str = "files.json";

/// What the compilers make of a file, the most urgent first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FileVerdict {
    /// It works with the baseline, and not with the other toolchain.
    Breaks,
    /// It fails, and there is no baseline.
    Fails,
    /// It works with neither.
    FailsOnBoth,
    /// Nothing shows which of the others holds.
    Unchecked,
    /// It fails with the baseline alone.
    Fixed,
    /// It works with both.
    Same,
    /// It works, and there is no baseline.
    Ok,
}

impl FileVerdict {
    /// Whether the file fails with the toolchain that is being tried.
    pub fn is_failure(self) -> bool {
        self < Self::Unchecked
    }
}

/// How much of the code that compiles was also run. A function that another module could call counts as a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernels {
    /// Those whose results were compared with what the IR says.
    pub run: usize,
    /// The others.
    pub only_compiled: usize,
}

impl Sum for Kernels {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            run: sum.run + part.run,
            only_compiled: sum.only_compiled + part.only_compiled,
        })
    }
}

/// What came of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileResult {
    /// Its path, as the user or the database gives it.
    pub file: String,
    /// What the compilers make of it.
    pub verdict: FileVerdict,
    /// What has failed, or why the file is unchecked. For a file that works, what could not be validated or run.
    pub reason: Option<String>,
    /// The IDs of its findings.
    pub findings: Vec<String>,
    /// For each finding's ID, the kernel, the line and the workarounds in this file.
    pub guidance: BTreeMap<String, Guidance>,
    /// How much of it was run.
    pub kernels: Kernels,
    /// What the user should know, such as a flag that was dropped.
    pub notes: Vec<String>,
}

impl FileResult {
    pub(super) fn new(file: String, verdict: FileVerdict, reason: Option<String>) -> Self {
        Self {
            file,
            verdict,
            reason,
            findings: Vec::new(),
            guidance: BTreeMap::new(),
            kernels: Kernels::default(),
            notes: Vec::new(),
        }
    }

    /// The result for a file that no compiler was given. Its reason leaves its name out, so that files can share one.
    pub(super) fn unchecked(file: String, error: &Error) -> Self {
        let message = error.to_string();
        let reason = message
            .trim_start_matches(&format!("{file}: "))
            .replacen(&file, "the file", 1);
        Self::new(file, FileVerdict::Unchecked, Some(reason))
    }

    pub(super) fn add(&mut self, Entry { finding, .. }: &Entry, guidance: Option<&Guidance>) {
        if !self.findings.contains(&finding.id) {
            self.findings.push(finding.id.clone());
            self.guidance
                .extend(guidance.map(|guidance| (finding.id.clone(), guidance.clone())));
        }
    }
}

/// The results of one run on many files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileList {
    format: u32,
    /// When the run started.
    pub(crate) started: Timestamp,
    /// The baseline.
    pub from: Option<Identity>,
    /// The toolchain that was tried, if the user has named just one.
    pub to: Option<Identity>,
    /// In the order in which they were given.
    pub files: Vec<FileResult>,
    /// How many of the results are an earlier run's.
    pub reused: usize,
}

impl FileList {
    pub(super) fn new(request: &Request, started: Timestamp) -> Self {
        Self {
            format: FORMAT,
            started,
            from: request.baseline.as_ref().map(|old| old.identity.clone()),
            to: match &request.toolchains[..] {
                [only] => Some(only.identity.clone()),
                _ => None,
            },
            files: Vec::new(),
            reused: 0,
        }
    }

    /// The list that a findings folder keeps, if it has one that can be read.
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(FILE_NAME)).ok()?).ok()
    }

    /// Stores it in a findings folder, in the place of an earlier list.
    pub fn write(&self, folder: &Path) -> Result<(), warpsmith_corpus::Error> {
        write_atomically(
            &folder.join(FILE_NAME),
            &serde_json::to_vec_pretty(self).unwrap_or_default(),
        )
    }

    /// The files with one verdict.
    pub fn with(&self, verdict: FileVerdict) -> impl Iterator<Item = &FileResult> {
        self.files
            .iter()
            .filter(move |file| file.verdict == verdict)
    }

    /// How much of all files was run.
    pub fn kernels(&self) -> Kernels {
        self.files.iter().map(|file| file.kernels).sum()
    }
}
