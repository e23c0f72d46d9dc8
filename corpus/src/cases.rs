//! Regression cases: findings that are kept under a name, without their attachments.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, include_dir};

use crate::files::{to_json, write_atomically};
use crate::finding::RECORD;
use crate::{Error, Finding};

static CASES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// The cases that ship with warpsmith.
pub fn built_in_cases() -> Result<Vec<Finding>, Error> {
    let read = |case: &Dir<'_>| {
        let file = |name: &str| {
            Ok(case
                .get_file(case.path().join(name))
                .ok_or(io::ErrorKind::NotFound)?
                .contents()
                .to_vec())
        };
        Finding::read(case.path(), file)
    };
    CASES.dirs().map(read).collect()
}

/// Stores a finding as a case, in the folder `place`.
///
/// A case is meant to be committed, so it names its programs without their paths and keeps only the
/// part of the log that is the same on every machine.
pub fn promote(finding: &Finding, place: &Path) -> Result<(), Error> {
    let mut case = finding.clone();
    let commands = [
        Some(&mut case.command),
        case.source.as_mut().map(|source| &mut source.command),
        case.validator.as_mut(),
    ];
    for word in commands
        .into_iter()
        .flatten()
        .flatten()
        .filter(|word| word.starts_with('/') && *word != "/dev/null")
    {
        *word = word.rsplit('/').next().unwrap_or_default().to_owned();
    }
    let lines =
        case.texts.log.lines().take_while(|line| {
            !line.starts_with("PLEASE submit") && !line.starts_with("Stack dump")
        });
    let without_program = |line: &str| {
        line.split_once(": ")
            .filter(|(program, _)| program.starts_with('/'))
            .map_or(line, |(_, rest)| rest)
            .to_owned()
    };
    case.texts.log = lines.map(|line| without_program(line) + "\n").collect();
    fs::create_dir_all(place).map_err(Error::writing(place))?;
    case.files.clear();
    for (name, text) in case.text_files() {
        write_atomically(&place.join(name), text.as_bytes())?;
    }
    write_atomically(&place.join(RECORD), &to_json(&case))
}
