//! Writes to a findings folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::contents::{FINDINGS, LEARNED, QUEUE, RUNS};
use crate::files::{self, entries, write_atomically};
use crate::finding_folder::{Attachment, FindingFolder};
use crate::{Contents, Error, Finding, Learned, RunRecord, tree};

/// Where a finding is put together before it appears under [`FINDINGS`], and where the one that it
/// replaces waits on file systems that cannot swap the two.
const DRAFTS: &str = ".drafts";
const REPLACED: &str = ".replaced";
const REPORTS: [&str; 5] = [
    "index.html",
    "files.json",
    "summary.md",
    "summary.json",
    "junit.xml",
];
const LOCK: &str = ".lock";
/// How many builds' exclusions are kept. A nightly job has a new build every night.
const BUILDS_REMEMBERED: usize = 6;

/// A findings folder that no other process is writing to.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    /// The outermost folder that was made for it. That goes again if nothing is ever stored.
    made: Option<PathBuf>,
    _lock: File,
}

impl Folder {
    /// Opens a folder, or makes it.
    pub fn create(root: &Path) -> Result<Self, Error> {
        let is_ours = root.join(FINDINGS).is_dir();
        if let Some(name) = REPORTS
            .iter()
            .find(|name| !is_ours && root.join(name).exists())
        {
            return Err(Error::Foreign(root.to_owned(), (*name).to_owned()));
        }
        let findings = root.join(FINDINGS);
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let made = findings
            .ancestors()
            .take_while(is_missing)
            .last()
            .map(Path::to_owned);
        fs::create_dir_all(&findings).map_err(Error::writing(root))?;
        let mut folder = Self::open(root)?;
        folder.made = made;
        Ok(folder)
    }

    /// Opens a folder that exists, and clears up after a run that was killed.
    pub fn open(root: &Path) -> Result<Self, Error> {
        if !root.join(FINDINGS).is_dir() {
            return Err(Error::NotAFolder(root.to_owned()));
        }
        let lock = File::options()
            .append(true)
            .create(true)
            .open(root.join(LOCK))
            .map_err(Error::writing(root))?;
        // Some cluster file systems have no locks. There, shards have a folder each anyway.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy(root.to_owned()));
        }
        let folder = Self {
            root: root.to_owned(),
            made: None,
            _lock: lock,
        };
        for replaced in entries(&root.join(REPLACED)) {
            // This succeeds only where the replacement never arrived.
            let _ = replaced
                .file_name()
                .map(|id| fs::rename(&replaced, root.join(FINDINGS).join(id)));
        }
        folder.clear_drafts();
        Ok(folder)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// The folder of one finding.
    fn place_of(&self, id: &str) -> PathBuf {
        self.root.join(FINDINGS).join(id)
    }

    /// The extension and the text of a finding's unreduced input.
    pub fn original(&self, finding: &Finding) -> Option<(String, Arc<str>)> {
        FindingFolder::open(self.place_of(&finding.id), finding).original()
    }

    /// All that it holds.
    pub fn contents(&self) -> Result<Contents, Error> {
        Contents::read(&self.root)
    }

    /// Stores a finding, in the place of any with its ID. It appears whole or not at all.
    pub fn save(&self, finding: &Finding, attachments: &[Attachment]) -> Result<(), Error> {
        let [draft, replaced] =
            [DRAFTS, REPLACED].map(|part| self.root.join(part).join(&finding.id));
        FindingFolder::open(self.place_of(&finding.id), finding).save(
            finding,
            attachments,
            &draft,
            &replaced,
        )
    }

    /// Copies the files that people keep in the folders that a stored finding was merged from.
    pub fn copy_users_files(&self, finding: &Finding) -> Result<(), Error> {
        let place = self.place_of(&finding.id);
        for from in finding.texts.folders.iter().filter(|from| **from != place) {
            FindingFolder::open(from.clone(), finding)
                .copy_users_files(&place)
                .map_err(|error| Error::Transfer(from.clone(), place.clone(), error))?;
        }
        Ok(())
    }

    /// Stores the record of a run.
    pub fn save_run(&self, run: &RunRecord) -> Result<(), Error> {
        self.save_json(RUNS, &run.id, &files::to_json(run))
    }

    /// Stores what is known about the builds given, and forgets all but the most recently tested ones.
    pub fn save_learned(&self, builds: &mut Vec<Learned>) -> Result<(), Error> {
        builds.sort_by(|a, b| (b.updated, &b.toolchain).cmp(&(a.updated, &a.toolchain)));
        for (age, learned) in builds.iter().enumerate() {
            let name = &learned.toolchain.build;
            if age < BUILDS_REMEMBERED {
                self.save_json(
                    LEARNED,
                    name,
                    &serde_json::to_vec(learned).unwrap_or_default(),
                )?;
            } else if files::is_plain_name(name) {
                let _ = fs::remove_file(self.root.join(LEARNED).join(format!("{name}.json")));
            }
        }
        builds.truncate(BUILDS_REMEMBERED);
        Ok(())
    }

    fn save_json(&self, part: &str, name: &str, json: &[u8]) -> Result<(), Error> {
        let folder = self.root.join(part);
        if !files::is_plain_name(name) {
            return Err(Error::Damaged(
                folder,
                format!("a record is named `{name}`"),
            ));
        }
        fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
        write_atomically(&folder.join(format!("{name}.json")), json)
    }

    fn clear_drafts(&self) {
        for part in [DRAFTS, REPLACED] {
            tree::remove(&self.root.join(part));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir(self.root.join(DRAFTS));
        let _ = fs::remove_dir(self.root.join(QUEUE));
        // A mistyped flag, or an input that compiles, should not leave an empty folder. Only empty ones can go.
        if let Some(made) = &self.made
            && !REPORTS
                .iter()
                .chain(&[RUNS])
                .any(|name| self.root.join(name).exists())
            && fs::remove_dir(self.root.join(FINDINGS)).is_ok()
        {
            let _ = fs::remove_file(self.root.join(LOCK));
            let _ = self
                .root
                .ancestors()
                .take_while(|folder| folder.starts_with(made))
                .try_for_each(fs::remove_dir);
        }
    }
}
