//! Writes to a findings folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use warpsmith_driver::Format;

use crate::contents::entries;
use crate::finding::{LOG, RECORD};
use crate::{Contents, Error, Finding, Learned, RunRecord, files, write_atomically};

pub(crate) const FINDINGS: &str = "findings";
pub(crate) const RUNS: &str = "runs";
pub(crate) const LEARNED: &str = "learned";
/// Where a finding is put together before it appears under [`FINDINGS`], and where the one that it
/// replaces waits on file systems that cannot swap the two.
const DRAFTS: &str = ".drafts";
const REPLACED: &str = ".replaced";
const REPORTS: [&str; 4] = ["index.html", "summary.md", "summary.json", "junit.xml"];
const LOCK: &str = ".lock";
const ORIGINAL: &str = "original";
/// How many builds' exclusions are kept. A nightly job has a new build every night.
const BUILDS_REMEMBERED: usize = 6;

/// A file that is made from a finding and kept beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Its name.
    pub name: &'static str,
    /// Its content, or `None` if this finding should not have one.
    pub bytes: Option<Vec<u8>>,
}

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
    pub fn original(&self, id: &str) -> Option<(String, std::sync::Arc<str>)> {
        original_in(&self.place_of(id))
    }

    /// All that it holds.
    pub fn contents(&self) -> Result<Contents, Error> {
        Contents::read(&self.root)
    }

    /// Stores a finding, in the place of any with its ID. It appears whole or not at all.
    pub fn save(&self, finding: &Finding, attachments: &[Attachment]) -> Result<(), Error> {
        let place = self.place_of(&finding.id);
        let mut files = finding.files();
        // It may hold a history that somebody can still mend.
        if let Ok(old) = files::read(&place.join(RECORD))
            && files::from_json::<Finding>(&place, &old).is_err()
        {
            write_atomically(&place.join(RECORD).with_added_extension("damaged"), &old)?;
        }
        let is_stored = |(name, bytes): &(&str, Vec<u8>)| {
            files::read(&place.join(name)).is_ok_and(|old| old == *bytes)
        };
        // Only the record can have changed, and each file that is made from it is true alone.
        if files
            .split_last()
            .is_some_and(|(_, texts)| texts.iter().all(is_stored))
        {
            for Attachment { name, bytes } in attachments {
                match bytes {
                    Some(bytes) => write_atomically(&place.join(name), bytes)?,
                    None => drop(fs::remove_file(place.join(name))),
                }
            }
            return files.pop().map_or(Ok(()), |(name, record)| {
                write_atomically(&place.join(name), &record)
            });
        }
        let original = finding
            .texts
            .original
            .clone()
            .or_else(|| original_in(&place));
        let original = original.map(|(extension, text)| (format!("{ORIGINAL}.{extension}"), text));
        files.extend(
            original
                .as_ref()
                .map(|(name, text)| (name.as_str(), text.as_bytes().to_vec())),
        );
        files.extend(
            attachments
                .iter()
                .filter_map(|attachment| Some((attachment.name, attachment.bytes.clone()?))),
        );

        let draft = self.root.join(DRAFTS).join(&finding.id);
        let result = self.replace(&place, &draft, &files, attachments);
        let _ = fs::remove_dir_all(&draft);
        result.map_err(Error::writing(&place))
    }

    fn replace(
        &self,
        place: &Path,
        draft: &Path,
        files: &[(&str, Vec<u8>)],
        attachments: &[Attachment],
    ) -> io::Result<()> {
        fs::create_dir_all(draft)?;
        files.iter().try_for_each(|(name, bytes)| {
            files::create(&draft.join(name), bytes, files::is_script(Path::new(name)))
        })?;
        if !place.exists() {
            return fs::rename(draft, place);
        }
        // People keep notes of their own beside a finding.
        let is_ours = |name: &Path| {
            is_stored_file(name)
                || attachments.iter().any(|attachment| name == attachment.name)
                || draft.join(name).exists()
        };
        for entry in place.read_dir()? {
            let name = PathBuf::from(entry?.file_name());
            if !is_ours(&name) {
                files::link_tree(&place.join(&name), &draft.join(&name))?;
            }
        }
        renameat_with(CWD, draft, CWD, place, RenameFlags::EXCHANGE).or_else(|_| {
            let replaced = self
                .root
                .join(REPLACED)
                .join(place.file_name().unwrap_or_default());
            fs::create_dir_all(&replaced)?;
            fs::rename(place, &replaced)?;
            fs::rename(draft, place)?;
            fs::remove_dir_all(replaced)
        })
    }

    /// Copies the files that people keep beside a finding in the findings folder `from`, where it is called `old_id`,
    /// to the finding `id`. `attachments` are not theirs.
    pub fn copy_notes(
        &self,
        from: &Path,
        old_id: &str,
        id: &str,
        attachments: &[Attachment],
    ) -> Result<(), Error> {
        if !files::is_plain_name(old_id) {
            return Ok(());
        }
        let (from, place) = (from.join(FINDINGS).join(old_id), self.place_of(id));
        for path in entries(&from) {
            let name = Path::new(path.file_name().unwrap_or_default());
            if !is_stored_file(name) && attachments.iter().all(|attachment| name != attachment.name)
            {
                files::copy_tree(&path, &place.join(name)).map_err(Error::writing(&place))?;
            }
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
            let _ = fs::remove_dir_all(self.root.join(part));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir(self.root.join(DRAFTS));
        self.remove_empty_queue();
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

/// Whether a file in a finding's folder is a part of the finding, and not an attachment or the user's.
fn is_stored_file(name: &Path) -> bool {
    let is_input =
        Format::of_extension(&name.extension().unwrap_or_default().to_string_lossy()).is_some();
    (is_input
        && name
            .file_stem()
            .is_some_and(|stem| stem == "reduced" || stem == "pass" || stem == ORIGINAL))
        || name == RECORD
        || name == LOG
}

pub(crate) fn original_in(place: &Path) -> Option<(String, std::sync::Arc<str>)> {
    let path = entries(place)
        .into_iter()
        .find(|path| path.file_stem().is_some_and(|stem| stem == ORIGINAL))?;
    Some((
        path.extension()?.to_str()?.to_owned(),
        String::from_utf8_lossy(&files::read(&path).ok()?).into(),
    ))
}
