//! Makes seeds of the tests that a patch adds or changes.

use std::path::Path;

use diffy::Line;
use itertools::Itertools;
use warpsmith_triage::Submission;

use super::aim::target_of_path;
use super::diff::{File, result};
use crate::seeds::{Fate, Reader, Seed};

/// The extensions of the other tests that run a compiler. The summary says that they were left out.
const OTHER_TESTS: &[&str] = &["mir", "c", "cpp", "cu", "hip", "cl", "hlsl"];

pub(super) struct PatchedTest {
    pub(super) seed: Seed,
    /// The test's path, if the seed has only what the patch shows of it.
    pub(super) excerpt_of: Option<String>,
}

/// `None` if the file is no test. Without a `checkout`, the patch holds the whole text of its tests.
pub(super) fn read(
    file: &File<'_>,
    checkout: Option<&Path>,
    reader: &Reader<'_>,
) -> Option<PatchedTest> {
    let extension = file.path.rsplit('.').next().unwrap_or_default();
    let is_other_test = file.is_in(&["test"]) && OTHER_TESTS.contains(&extension);
    if file.is_deleted || file.patches.is_empty() || !(file.is_ir() || is_other_test) {
        return None;
    }
    let whole = match checkout {
        _ if is_other_test => Some(String::new()),
        Some(checkout) => file.whole(checkout),
        None => Some(file.hunks().iter().flat_map(result).collect()),
    };
    let tests = whole.clone().or_else(|| excerpt(file)).ok_or(Fate::Missing);
    let tests = tests.and_then(|text| {
        let submission = Submission::of_text(&file.path, &text).map_err(|_| Fate::NotIr)?;
        if text.contains("XFAIL: *") {
            return Err(Fate::FailsUnchanged);
        }
        let (mut tests, touched) = (reader.tests(&submission)?, touched_functions(file, &text));
        for module in tests.iter_mut().map(|test| &mut test.module) {
            let names = module.definitions().map(|function| function.name.clone());
            let (kept, others): (Vec<_>, Vec<_>) =
                names.partition(|name| touched.contains(&&**name));
            if !kept.is_empty() && whole.is_some() {
                module.keep_only(|name| !others.contains(name));
            }
            module.declare_callees();
        }
        Ok(tests)
    });
    let excerpt_of = (whole.is_none() && tests.is_ok()).then(|| file.path.clone());
    let mut seed = Seed::new(file.path.clone(), tests);
    let is_code = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with(';');
    seed.is_new = file.changed_lines().any(is_code);
    Some(PatchedTest { seed, excerpt_of })
}

fn defined_name(line: &str) -> Option<&str> {
    let (_, rest) = line.strip_prefix("define ")?.split_once('@')?;
    Some(rest.split_once('(')?.0)
}

/// The functions of `text` in which the patch changes a line, be that only a check. A series gets them all.
fn touched_functions<'t>(file: &File<'_>, text: &'t str) -> Vec<&'t str> {
    if file.patches.len() > 1 {
        return Vec::new();
    }
    // Checks stand inside their function or before it, so a line belongs to the next function that ends.
    let (mut ends, mut current) = (Vec::new(), "");
    for (number, line) in (1..).zip(text.lines()) {
        current = defined_name(line).unwrap_or(current);
        if line.starts_with('}') {
            ends.push((number, current));
        }
    }
    let mut touched = Vec::new();
    for hunk in file.hunks() {
        let mut number = hunk.new_range().start();
        for line in hunk.lines() {
            if let Line::Insert(text) | Line::Delete(text) = line
                && !text.trim().is_empty()
            {
                // A changed RUN line concerns every function.
                if text.contains("RUN:") {
                    return Vec::new();
                }
                let at = ends.partition_point(|(end, _)| *end < number);
                touched.extend(ends.get(at).map(|(_, name)| *name));
            }
            number += usize::from(!matches!(line, Line::Delete(_)));
        }
    }
    touched.into_iter().dedup().collect()
}

/// A test made of the whole functions and the other lines of use that a patch shows. `None` if it shows no function.
fn excerpt(file: &File<'_>) -> Option<String> {
    let mut text = String::new();
    for hunk in file.hunks() {
        let mut function: Option<String> = None;
        for line in result(hunk) {
            let stands_alone = ["declare ", "attributes ", "target ", "@"];
            match &mut function {
                _ if defined_name(line).is_some() => function = Some(line.to_owned()),
                Some(_) if line.starts_with('}') => text += &(function.take()? + "}\n"),
                Some(body) => body.push_str(line),
                None if line.contains("RUN:") => text += line,
                None if stands_alone.iter().any(|start| line.starts_with(start)) => text += line,
                None => {}
            }
        }
    }
    let names_machine = text.contains("RUN:") || text.contains("target triple");
    if let (Some(target), false) = (target_of_path(&file.path), names_machine) {
        text.insert_str(0, &format!("target triple = \"{}\"\n", target.triple()));
    }
    text.contains("define ").then_some(text)
}
