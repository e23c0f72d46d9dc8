//! The results so far, on the disk, so that no commit is built twice.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warpsmith_corpus::{Input, write_atomically};

use super::{BisectError, State};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Results {
    /// A digest of the reproducers and the build command. Results for others do not count.
    question: String,
    /// The reproducer that is run, once the first build has settled that.
    pub(super) input: Option<Input>,
    pub(super) states: BTreeMap<String, State>,
}

pub(super) struct Journal {
    pub(super) results: Results,
    path: PathBuf,
    _lock: File,
}

impl Journal {
    /// Takes the folder `work` for this process alone.
    pub(super) fn open(work: &Path, question: String) -> Result<Self, BisectError> {
        fs::create_dir_all(work).map_err(BisectError::at(work))?;
        let lock = File::create(work.join(".lock")).map_err(BisectError::at(work))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(BisectError::Refused(format!(
                "another bisection is using {}; wait for it, or give another --work",
                work.display()
            )));
        }
        let path = work.join("results.json");
        let stored = fs::read(&path).ok();
        let results = stored
            .and_then(|json| serde_json::from_slice::<Results>(&json).ok())
            .filter(|results| results.question == question)
            .unwrap_or_else(|| Results {
                question,
                ..Results::default()
            });
        Ok(Self {
            results,
            path,
            _lock: lock,
        })
    }

    pub(super) fn record(&mut self, commit: &str, state: State) -> Result<(), BisectError> {
        self.results.states.insert(commit.to_owned(), state);
        self.save()
    }

    /// Lets the next run try the skipped commits again. What kept them from building may have been a full disk.
    pub(super) fn forget_skips(&mut self) -> Result<(), BisectError> {
        let states = &mut self.results.states;
        states.retain(|_, state| state.is_bad().is_some());
        self.save()
    }

    fn save(&self) -> Result<(), BisectError> {
        let json = serde_json::to_vec_pretty(&self.results).unwrap_or_default();
        write_atomically(&self.path, &json).map_err(|error| BisectError::Refused(error.to_string()))
    }
}
