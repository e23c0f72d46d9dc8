//! Reads a known list, and edits it as text so that its comments and layout stay.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::entry::{Known, KnownFamily, Listed};
use super::imported::Imported;
use crate::{Error, FORMAT, write_atomically};

const HEADER: &str = "\
# Bugs that warpsmith should not present as new. An entry matches a finding if all its fields do:
#   id           the finding's ID
#   target       nvptx, amdgcn or spirv
#   kind         cannot-select, assertion, signal, ...
#   title        a part of the title or of the compiler's message
#   reproducer   a list of texts that the reduced file holds
# A [[family]] entry matches every finding with its cause and target.
# `warpsmith known import` writes the [[imported]] entries, and replaces them when their reports change.
# status is reported, wont-fix or ignored. link and note are for people.
";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tables {
    format: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) known: Vec<Known>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) family: Vec<KnownFamily>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) imported: Vec<Imported>,
}

/// The user's known list, open for editing. Others who open it wait until this is saved or dropped.
#[derive(Debug)]
pub struct KnownFile {
    path: PathBuf,
    text: String,
    _lock: File,
}

impl KnownFile {
    /// Opens a list. It need not exist yet.
    pub fn open(path: &Path) -> Result<Self, Error> {
        // Saving replaces the file, so the lock is on the folder that really holds it.
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let lock = File::open(Path::new(".").join(real.with_file_name("")))
            .map_err(Error::writing(path))?;
        // Some cluster file systems have no locks, and the list must stay usable there.
        let _ = lock.lock();
        Ok(Self {
            path: path.to_owned(),
            text: read_or_empty(path)?,
            _lock: lock,
        })
    }

    /// Appends an entry, in the place of any earlier decision about the same findings.
    pub fn add(&mut self, entry: &Listed) -> Result<(), Error> {
        if self.entries()?.iter().any(|(old, _)| old == entry) {
            return Ok(());
        }
        self.remove(|old| old.has_subject_of(entry))?;
        let mut tables = Tables::default();
        match entry.clone() {
            Listed::Findings(known) => tables.known.push(known),
            Listed::Family(family) => tables.family.push(family),
        }
        self.append(&tables)
    }

    /// Appends entries, in the place of those that an earlier import has made for the same reports.
    pub fn import(&mut self, entries: &[Imported]) -> Result<(), Error> {
        if entries.is_empty() && !self.text.is_empty() {
            return Ok(());
        }
        let links: HashSet<&String> = entries.iter().map(|entry| &entry.link).collect();
        let old = parse(&self.path, &self.text)?.imported;
        let placed = old.iter().zip(lines_of_tables(&self.text, "imported"));
        let outdated = placed.filter(|(entry, _)| links.contains(&entry.link));
        self.cut(outdated.map(|(_, lines)| lines))?;
        self.append(&Tables {
            imported: entries.to_vec(),
            ..Tables::default()
        })
    }

    /// Takes out the entries that `is_unwanted`, and returns them.
    pub fn remove(&mut self, is_unwanted: impl Fn(&Listed) -> bool) -> Result<Vec<Listed>, Error> {
        let mut unwanted = self.entries()?;
        unwanted.retain(|(entry, _)| is_unwanted(entry));
        unwanted.sort_by_key(|(_, lines)| lines.start);
        self.cut(unwanted.iter().map(|(_, lines)| lines.clone()))?;
        Ok(unwanted.into_iter().map(|(entry, _)| entry).collect())
    }

    fn append(&mut self, tables: &Tables) -> Result<(), Error> {
        if self.text.is_empty() {
            self.text = format!("{HEADER}format = {FORMAT}\n");
        }
        let added = toml::to_string(tables)
            .map_err(|error| Error::Write(self.path.clone(), io::Error::other(error)))?;
        self.text = format!("{}\n\n{added}", self.text.trim_end());
        Ok(())
    }

    /// Takes out the tables at `places`, which are in the order of the text.
    fn cut(&mut self, places: impl DoubleEndedIterator<Item = Range<usize>>) -> Result<(), Error> {
        for lines in places.rev() {
            if !self.text[lines.clone()].starts_with("[[") {
                let reason = "an inline table can only be changed by hand".to_owned();
                return Err(Error::Mistaken(self.path.clone(), reason));
            }
            self.text.replace_range(lines, "");
        }
        Ok(())
    }

    /// Writes the list, unless the edits have made it unreadable.
    pub fn save(self) -> Result<(), Error> {
        parse(&self.path, &self.text)?;
        let real = self.path.canonicalize();
        write_atomically(real.as_ref().unwrap_or(&self.path), self.text.as_bytes())
    }

    fn entries(&self) -> Result<Vec<(Listed, Range<usize>)>, Error> {
        let Tables { known, family, .. } = parse(&self.path, &self.text)?;
        let known = known.into_iter().map(Listed::Findings);
        let families = family.into_iter().map(Listed::Family);
        Ok(known
            .zip(lines_of_tables(&self.text, "known"))
            .chain(families.zip(lines_of_tables(&self.text, "family")))
            .collect())
    }
}

/// Where each `[[name]]` table stands: from its header to the end of its last line, and the blank lines after.
fn lines_of_tables(text: &str, name: &str) -> Vec<Range<usize>> {
    let (document, _) = DeTable::parse_recoverable(text);
    let tables = document.get_ref().get(name);
    let tables = tables.and_then(|tables| tables.get_ref().as_array());
    let lines = tables.into_iter().flatten().filter_map(|table| {
        let values = table.get_ref().as_table()?.values();
        let end = values.map(|value| value.span().end).max()?;
        let (_, rest) = text[end..].split_once('\n').unwrap_or_default();
        Some(table.span().start..text.len() - rest.trim_start().len())
    });
    lines.collect()
}

pub(super) fn read_or_empty(path: &Path) -> Result<String, Error> {
    match fs::read(path) {
        Ok(bytes) => String::from_utf8(bytes)
            .map_err(|_| Error::Mistaken(path.to_owned(), "it is not UTF-8".to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Error::Read(path.to_owned(), error)),
    }
}

pub(super) fn parse(path: &Path, text: &str) -> Result<Tables, Error> {
    let mistaken = |error: toml::de::Error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1);
        Error::Mistaken(
            path.to_owned(),
            format!("line {line}: {}", error.message().trim()),
        )
    };
    let table: toml::Table = toml::from_str(text).map_err(mistaken)?;
    if let Some(newer) = table
        .get("format")
        .and_then(toml::Value::as_integer)
        .filter(|&format| format > FORMAT.into())
    {
        return Err(Error::TooNew(
            path.to_owned(),
            newer.try_into().unwrap_or(u32::MAX),
        ));
    }
    let tables: Tables = toml::from_str(text).map_err(mistaken)?;
    let matches_everything = |known: &Known| {
        (&known.id, known.target, known.kind) == (&None, None, None)
            && known
                .title
                .iter()
                .chain(&known.reproducer)
                .all(|text| text.trim().is_empty())
    };
    match tables.known.iter().position(matches_everything) {
        Some(at) => Err(Error::Mistaken(
            path.to_owned(),
            format!("entry {} would match every finding", at + 1),
        )),
        None => Ok(tables),
    }
}
