//! Reads a findings folder.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use crate::files::{entries, read_json};
use crate::{Error, Finding, Learned, RunRecord, files, finding};

/// All that a findings folder holds.
#[derive(Debug, Default)]
pub struct Contents {
    /// Ordered by ID.
    pub findings: Vec<Finding>,
    /// Oldest first.
    pub runs: Vec<RunRecord>,
    /// The most recently tested build first.
    pub learned: Vec<Learned>,
    /// What could not be read. It stays where it is, and does not keep the rest from being used.
    pub damaged: Vec<Error>,
}

pub(crate) const FINDINGS: &str = "findings";
pub(crate) const QUEUE: &str = "queue";
pub(crate) const RUNS: &str = "runs";
pub(crate) const LEARNED: &str = "learned";

/// Reads a finding, unless its folder is a copy such as `ID.bak`, which would be taken for the real one.
fn read_finding(folder: &Path) -> Result<Finding, Error> {
    let mut finding = Finding::read(folder, |name| files::read(&folder.join(name)))?;
    finding.texts.folders = vec![folder.to_owned()];
    let own = folder.with_file_name(&finding.id);
    if folder
        .parent()
        .is_some_and(|parent| parent.ends_with(FINDINGS))
        && own != folder
        && own.is_dir()
    {
        return Err(Error::Copy(folder.to_owned(), finding.id));
    }
    Ok(finding)
}

impl Contents {
    /// Reads a findings folder, a folder of regression cases, or the folder of a single finding.
    pub fn read(root: &Path) -> Result<Self, Error> {
        root.read_dir()
            .map_err(|error| Error::Read(root.to_owned(), error))?;
        let places = if root.join(FINDINGS).is_dir() {
            entries(&root.join(FINDINGS))
                .into_iter()
                .filter(|place| place.is_dir())
                .collect()
        } else {
            let cases = std::iter::once(root.to_owned())
                .chain(entries(root))
                .filter(|place| place.join(finding::RECORD).exists());
            Some(cases.collect_vec())
                .filter(|cases| !cases.is_empty())
                .ok_or_else(|| Error::NotAFolder(root.to_owned()))?
        };
        let mut contents = Self::default();
        contents.findings = contents.read_all(&places, read_finding)?;
        contents.runs = contents.read_all(&entries(&root.join(RUNS)), read_json)?;
        contents.learned = contents.read_all(&entries(&root.join(LEARNED)), read_json)?;
        contents.sort();
        Ok(contents)
    }

    /// Puts the lists in their documented order.
    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| a.id.cmp(&b.id));
        self.runs
            .sort_by(|a, b| (a.started, &a.id).cmp(&(b.started, &b.id)));
        self.learned
            .sort_by(|a, b| (b.updated, &b.toolchain).cmp(&(a.updated, &a.toolchain)));
    }

    fn read_all<T: Send>(
        &mut self,
        paths: &[PathBuf],
        read: fn(&Path) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut values = Vec::new();
        for result in paths.par_iter().map(|path| read(path)).collect::<Vec<_>>() {
            match result {
                Ok(value) => values.push(value),
                Err(error @ Error::TooNew(..)) => return Err(error),
                Err(error) => self.damaged.push(error),
            }
        }
        Ok(values)
    }
}
