//! Small inputs with their right answers, which are model-labelled.
//!
//! Each folder under `tests/verdicts` is one case, and is run in a copy of itself. Its `case.json` has:
//!
//! | Field | Meaning |
//! |---|---|
//! | `fault`, `right`, `source` | What it guards against, the right answer, and the report that it is modelled on. |
//! | `run`, `status` | warpsmith's arguments and exit status. |
//! | `kinds` | The kinds of all findings; `misuse` for one with advice. |
//! | `says`, `never` | Patterns that the output must match, and must not. |
//! | `has`, `lacks` | For a glob, a pattern that some file must match, or that none may. |

use std::fs;
use std::path::Path;

use fancy_regex::Regex;
use rayon::prelude::*;
use serde_json::Value;

use crate::sandbox::{Ran, Sandbox, texts};

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(text).unwrap()
}

/// What is wrong with the answer to one case.
fn faults(folder: &Path, sandbox: &Sandbox) -> Vec<String> {
    Ran::of(sandbox.command("cp -R").arg(folder).arg("case")).exits(0);
    let case = sandbox.json("case/case.json");
    let ran = Ran::of(
        sandbox
            .command("warpsmith")
            .args(texts(&case["run"]))
            .current_dir(sandbox.path("case")),
    );
    let output = ran.stdout + &ran.stderr;
    let files = |glob: &str| {
        let paths = glob::glob(sandbox.path("case").join(glob).to_str().unwrap())
            .unwrap()
            .flatten();
        paths.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
    };
    let kind = |record: String| {
        let record: Value = serde_json::from_str(&record).unwrap();
        if record["advice"].is_null() {
            record["kind"].as_str().unwrap()
        } else {
            "misuse"
        }
        .to_owned()
    };
    let mut kinds: Vec<String> = files("warpsmith-out/findings/*/finding.json")
        .map(kind)
        .collect();
    kinds.sort();

    let mut faults = Vec::new();
    let status = case["status"]
        .as_i64()
        .expect("every case names its exit status");
    if ran.status.map(i64::from) != Some(status) {
        faults.push(format!("exits {:?}", ran.status));
    }
    if !case["kinds"].is_null() && texts(&case["kinds"]) != kinds {
        faults.push(format!("finds {kinds:?}"));
    }
    for (field, is_wanted) in [("says", true), ("never", false)] {
        let patterns = case[field]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        faults.extend(
            patterns
                .filter(|pattern| matches(pattern, &output) != is_wanted)
                .map(|pattern| format!("{field} /{pattern}/")),
        );
    }
    for (field, is_wanted) in [("has", true), ("lacks", false)] {
        for (glob, pattern) in case[field].as_object().into_iter().flatten() {
            if files(glob).any(|text| matches(pattern.as_str().unwrap(), &text)) != is_wanted {
                faults.push(format!("{field} {glob} {pattern}"));
            }
        }
    }
    faults
        .into_iter()
        .map(|fault| format!("{}: {fault}\n{output}", folder.display()))
        .collect()
}

fn all_are_right(group: &str, sandbox: fn() -> Sandbox) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/verdicts")
        .join(group);
    let folders: Vec<_> = root
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    let faults: Vec<String> = folders
        .par_iter()
        .flat_map(|folder| faults(folder, &sandbox()))
        .collect();
    assert!(
        !folders.is_empty() && faults.is_empty(),
        "{}",
        faults.join("\n")
    );
}

#[test]
fn each_case_for_the_usual_compilers_gets_its_right_answer() {
    all_are_right("quick", Sandbox::new);
}

#[test]
#[ignore = "needs LLVM 14 to 24, lld and the validators; scripts/test --full runs it"]
fn each_case_for_other_versions_gets_its_right_answer() {
    all_are_right("full", Sandbox::with_every_toolchain);
}
