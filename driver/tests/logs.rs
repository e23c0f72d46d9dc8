//! Reads every log in `logs/`. To fix a misread log, first add it there.
//!
//! A file starts with what should be read from it. The log follows after an empty line:
//!
//! ```text
//! # Lines like this one are comments.
//! VERDICT: cannot-select
//! TITLE: Cannot select fmodf for f32
//! FUNCTION: fraction
//!
//! LLVM ERROR: Cannot select: ...
//! ```

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::IntoEnumIterator;
use warpsmith_driver::{Check, Kind, Reading, Signature, read_log};

struct Sample {
    path: PathBuf,
    expected: String,
    log: String,
}

impl Sample {
    fn load(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let (header, log) = text
            .split_once("\n\n")
            .unwrap_or_else(|| panic!("{path:?} has no header"));
        let expected = header
            .lines()
            .filter(|line| !line.starts_with('#'))
            .join("\n");
        Self {
            path,
            expected,
            log: log.to_owned(),
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs");
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .sorted()
            .map(Self::load)
    }
}

/// The header that describes a reading.
fn header(Reading { verdict, function }: &Reading) -> String {
    let line = verdict.to_string();
    let (verdict, title) = line
        .split_once(": ")
        .map_or((&*line, None), |(word, rest)| (word, Some(rest)));
    let fields = [
        ("VERDICT", Some(verdict)),
        ("TITLE", title),
        ("FUNCTION", function.as_deref()),
    ];
    fields
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name}: {}", value?)))
        .join("\n")
}

#[test]
fn every_log_reads_as_its_header_says() {
    let mut misread = Sample::all().filter_map(
        |Sample {
             path,
             expected,
             log,
         }| {
            let actual = header(&read_log(&log));
            (actual != expected).then(|| format!("{} reads as\n{actual}\n", path.display()))
        },
    );
    let report = misread.join("\n");
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_kind_that_a_log_can_show_has_a_sample() {
    let seen: BTreeSet<_> = Sample::all()
        .filter_map(|sample| Some(read_log(&sample.log).verdict.signature()?.kind))
        .collect();
    // It takes a second compiler to tell that a rejection is new, and a run of the output to see wrong code.
    let possible: BTreeSet<_> = Kind::iter()
        .filter(|kind| *kind != Kind::NewlyRejected && kind.found_by() != Check::Execution)
        .collect();
    assert_eq!(seen, possible);
}

#[test]
fn every_crash_log_holds_the_needles_that_scripts_look_for() {
    for Sample { path, log, .. } in Sample::all() {
        let verdict = read_log(&log).verdict;
        for needle in verdict
            .signature()
            .map(Signature::needles)
            .unwrap_or_default()
        {
            assert!(log.contains(&needle), "{path:?} does not hold {needle:?}");
        }
    }
}
