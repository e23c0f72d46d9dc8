//! The folder of one finding, where people keep files of their own beside ours.
//!
//! The record lists the files that warpsmith has made. No other file is ever rewritten or removed, whatever its name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use itertools::Itertools;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use warpsmith_driver::Format;

use crate::files::{self, entries, write_atomically};
use crate::finding::{LOG, RECORD};
use crate::{Error, Finding, tree};

const ORIGINAL: &str = "original.";

/// A file that is made from a finding and kept beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The file's name.
    pub name: &'static str,
    /// The file's content.
    pub bytes: Vec<u8>,
}

/// A finding's folder, and which of its files warpsmith has made.
pub(crate) struct FindingFolder {
    path: PathBuf,
    made: BTreeSet<String>,
}

impl FindingFolder {
    /// Looks at the folder `path`. `finding` stands in for a record that cannot be read.
    pub(crate) fn open(path: PathBuf, finding: &Finding) -> Self {
        let made = match files::read_json::<Finding>(&path.join(RECORD)) {
            Ok(stored) => made_for(&stored, &path),
            Err(_) if path.join(RECORD).exists() => made_for(finding, &path),
            Err(_) => BTreeSet::new(),
        };
        Self { path, made }
    }

    fn original_name(&self) -> Option<&String> {
        let mut names = self.made.iter();
        names.find(|name| name.starts_with(ORIGINAL) && self.path.join(name).exists())
    }

    /// The extension and the text of the unreduced input.
    pub(crate) fn original(&self) -> Option<(String, Arc<str>)> {
        let name = self.original_name()?;
        let text = files::read_text(&self.path.join(name)).ok()?;
        Some((name[ORIGINAL.len()..].to_owned(), text.into()))
    }

    /// Stores a finding whole or not at all. `draft` and `replaced` are free paths on the same file system.
    pub(crate) fn save(
        &self,
        finding: &Finding,
        attachments: &[Attachment],
        draft: &Path,
        replaced: &Path,
    ) -> Result<(), Error> {
        let is_stored = |(name, text): (&str, &str)| {
            self.made.contains(name)
                && files::read_text(&self.path.join(name)).is_ok_and(|old| old == text)
        };
        let has_same_texts = finding.text_files().all(is_stored);
        let mut new: BTreeMap<String, &[u8]> = BTreeMap::new();
        let mut kept: BTreeSet<String> = BTreeSet::new();
        for (name, text) in finding.text_files() {
            if has_same_texts {
                kept.insert(name.to_owned());
            } else {
                new.insert(name.to_owned(), text.as_bytes());
            }
        }
        match (&finding.texts.original, self.original_name()) {
            (Some((extension, text)), old) if old.is_none() || !has_same_texts => {
                new.insert(format!("{ORIGINAL}{extension}"), text.as_bytes());
            }
            (_, old) => kept.extend(old.cloned()),
        }
        new.extend((attachments.iter()).map(|file| (file.name.to_owned(), &file.bytes[..])));
        let record = Finding {
            files: new.keys().chain(&kept).cloned().collect(),
            ..finding.clone()
        };

        self.keep_damaged_record()?;
        self.make_room_for(&new)
            .map_err(Error::writing(&self.path))?;
        if has_same_texts {
            // Each attachment is true alone, so the files need not change together.
            for (name, bytes) in &new {
                write_atomically(&self.path.join(name), bytes)?;
            }
            for outdated in self.made.difference(&record.files) {
                let _ = fs::remove_file(self.path.join(outdated));
            }
            return write_atomically(&self.path.join(RECORD), &files::to_json(&record));
        }
        let json = files::to_json(&record);
        new.insert(RECORD.to_owned(), &json);
        let result = (self.fill(draft, &new, &kept)).and_then(|()| self.swap(draft, replaced));
        tree::remove(draft);
        result.map_err(Error::writing(&self.path))
    }

    /// A record that cannot be read may hold a history that somebody can still mend.
    fn keep_damaged_record(&self) -> Result<(), Error> {
        let record = self.path.join(RECORD);
        match files::read(&record) {
            Ok(old) if files::from_json::<Finding>(&record, &old).is_err() => {
                write_atomically(&record.with_added_extension("damaged"), &old)
            }
            _ => Ok(()),
        }
    }

    /// Renames each file of the user's that has the name of one of the `new` files.
    fn make_room_for(&self, new: &BTreeMap<String, &[u8]>) -> io::Result<()> {
        for (name, bytes) in new.iter().filter(|(name, _)| !self.made.contains(*name)) {
            let path = self.path.join(name);
            let is_taken = path.symlink_metadata().is_ok();
            if is_taken && !files::read(&path).is_ok_and(|old| old == *bytes) {
                fs::rename(&path, tree::other_name(&path, &path)?)?;
            }
        }
        Ok(())
    }

    /// Makes `draft` hold the `new` files, the `kept` files and the user's files.
    fn fill(
        &self,
        draft: &Path,
        new: &BTreeMap<String, &[u8]>,
        kept: &BTreeSet<String>,
    ) -> io::Result<()> {
        fs::create_dir_all(draft)?;
        for (name, bytes) in new {
            files::create(&draft.join(name), bytes)?;
        }
        let mut names = self.users_files()?;
        names.retain(|name| !name.to_str().is_some_and(|name| new.contains_key(name)));
        names.extend(kept.iter().map(PathBuf::from));
        (names.iter()).try_for_each(|name| tree::link(&self.path.join(name), &draft.join(name)))
    }

    fn swap(&self, draft: &Path, replaced: &Path) -> io::Result<()> {
        if !self.path.exists() {
            return fs::rename(draft, &self.path);
        }
        renameat_with(CWD, draft, CWD, &self.path, RenameFlags::EXCHANGE).or_else(|_| {
            fs::create_dir_all(replaced)?;
            fs::rename(&self.path, replaced)?;
            fs::rename(draft, &self.path)?;
            tree::remove(replaced);
            Ok(())
        })
    }

    /// Copies the user's files into the folder `to`.
    pub(crate) fn copy_users_files(&self, to: &Path) -> io::Result<()> {
        let names = self.users_files()?;
        (names.iter()).try_for_each(|name| tree::copy(&self.path.join(name), &to.join(name)))
    }

    fn users_files(&self) -> io::Result<Vec<PathBuf>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let is_ours = |name: &str| {
            let name = name.strip_prefix(files::DRAFT).unwrap_or(name);
            name == RECORD || self.made.contains(name)
        };
        let entries = self.path.read_dir()?;
        let mut names: Vec<PathBuf> = entries
            .map_ok(|entry| entry.file_name().into())
            .try_collect()?;
        names.retain(|name| !name.to_str().is_some_and(is_ours));
        Ok(names)
    }
}

/// The names of the files that warpsmith has made in `folder` for a finding, the record aside.
fn made_for(finding: &Finding, folder: &Path) -> BTreeSet<String> {
    let mut names = finding.files.clone();
    if names.is_empty() {
        names.extend(attachments_before_lists(finding).map(str::to_owned));
        names.extend(original_before_lists(finding, folder));
    }
    names.extend([finding.reproducer.clone(), LOG.to_owned()]);
    names.extend(finding.source.iter().map(|source| source.file.clone()));
    // The record may be a stranger's.
    names.retain(|name| files::is_plain_name(name) && name != RECORD);
    names
}

/// The attachments that a release made whose records list no files.
fn attachments_before_lists(finding: &Finding) -> impl Iterator<Item = &'static str> {
    let pass_test = finding.stored_pass_test().map(|test| test.file_name());
    let usual = ["issue.md", "repro.sh", "attachment.zip"].into_iter();
    usual
        .chain(finding.suits_lit().then_some("test.ll"))
        .chain(pass_test)
}

/// The unreduced input that such a release stored. If several files could be that input, all count as the user's.
fn original_before_lists(finding: &Finding, folder: &Path) -> Option<String> {
    let candidates = entries(folder).into_iter().filter_map(|path| {
        let name = path.file_name()?.to_str()?;
        let format = Format::of_extension(name.strip_prefix(ORIGINAL)?)?;
        let text = String::from_utf8(files::read(&path).ok()?).ok()?;
        (format != Format::Bitcode).then(|| (name.to_owned(), text))
    });
    let candidates = candidates.collect_vec();
    let shared = (candidates.iter()).find(|(_, text)| finding.is_shared_original(text));
    let only = candidates.iter().exactly_one().ok();
    shared.or(only).map(|(name, _)| name.clone())
}
