//! `warpsmith bisect`. A commit's build is a script that runs the real compiler of the version that the commit names.

use std::fmt::Write;

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{MODF_ID, Ran, Sandbox, texts, wait_until};

/// llc 19 crashes on the reproducer, and llc 22 compiles it.
const FAILS: u32 = 19;
const COMPILES: u32 = 22;
const COMMITS: usize = 200;

fn is_unbuildable(number: usize) -> bool {
    number % 23 == 8 || (98..104).contains(&number)
}

/// Of every ten commits, the third to the fifth are a branch, which the ninth merges.
fn parents(number: usize) -> Vec<usize> {
    match number % 10 {
        _ if number == 0 => vec![],
        5 => vec![number - 4],
        8 => vec![number - 1, number - 4],
        _ => vec![number - 1],
    }
}

struct Project {
    sandbox: Sandbox,
    id: String,
}

impl Project {
    /// A finding, and a repository in which commit `change` goes from the one version to the other. Commit N is `cN`.
    fn new(change: usize, [old, new]: [u32; 2]) -> Self {
        let sandbox = Sandbox::new();
        let triage = "triage --no-compare --json fp128-identity.ll --toolchain 19 --target nvptx";
        let found = sandbox.warpsmith(triage).json();
        let id = found["findings"][0]["id"].as_str().unwrap().to_owned();
        let (mut stream, mut has_change) = (String::new(), Vec::new());
        for number in 0..COMMITS {
            let inherits = parents(number).iter().any(|&parent| has_change[parent]);
            has_change.push(number == change || inherits);
            let version = match has_change[number] {
                _ if is_unbuildable(number) => "none".to_owned(),
                true => new.to_string(),
                false => old.to_string(),
            };
            let (mark, time) = (number + 1, 1_700_000_000 + number);
            write!(
                stream,
                "commit refs/tags/c{number}\nmark :{mark}\ncommitter test <> {time} +0000\ndata <<.\nCommit {number}\n.\n"
            )
            .unwrap();
            for (word, parent) in ["from", "merge"].iter().zip(parents(number)) {
                writeln!(stream, "{word} :{}", parent + 1).unwrap();
            }
            write!(stream, "M 644 inline version\ndata <<.\n{version}\n.\n\n").unwrap();
        }
        sandbox.write("stream", stream);
        let setup = "git init -q repo && cd repo && git fast-import --quiet <../stream && git checkout -q -b work c150";
        sandbox.run(&format!("sh -c '{setup}'")).exits(0);
        sandbox.write("repo/version", "edited\n");
        sandbox.script(
            "build.sh",
            r#"top=$(dirname "$0")
git log -1 --format=%s >>"$top/builds"
if [ -e "$top/stall" ] && [ "$(wc -l <"$top/builds")" -eq 4 ]; then touch "$top/stalled"; sleep 600; fi
[ "$(cat version)" != none ] || exit 1
mkdir -p build/bin
printf '#!/bin/sh\nexec llc-%s "$@"\n' "$(cat version)" >build/bin/llc
chmod +x build/bin/llc"#,
        );
        Self { sandbox, id }
    }

    fn args(&self, good: usize, bad: usize) -> String {
        let (id, build) = (&self.id[..6], self.sandbox.path("build.sh"));
        let build = build.display();
        format!("bisect {id} --json --repo repo --good c{good} --bad c{bad} --build {build}")
    }

    fn bisect(&self, good: usize, bad: usize) -> Ran {
        self.sandbox.warpsmith(&self.args(good, bad))
    }

    fn builds(&self) -> Vec<String> {
        let log = self.sandbox.read("builds");
        log.lines().map(str::to_owned).collect()
    }

    fn git(&self, args: &str) -> String {
        let ran = self.sandbox.run(&format!("git -C repo {args}"));
        ran.exits(0).stdout.trim().to_owned()
    }
}

fn story(boundary: &Value, field: &str) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let [before, after] = ["before", "after"].map(|side| text(&boundary[side][field]));
    format!("{} from {before} to {after}", text(&boundary["direction"]))
}

#[test]
fn the_commit_is_found_among_two_hundred_in_twelve_builds() {
    // One on the main line, one on a branch, and a merge.
    for (change, parent) in [(61, 60), (133, 132), (178, 177)] {
        let project = Project::new(change, [COMPILES, FAILS]);
        let found = project.bisect(0, 199).json();
        assert_eq!(
            story(&found["boundaries"][0], "description"),
            format!("introduced from Commit {parent} to Commit {change}")
        );
        let builds = project.builds();
        assert!(builds.len() <= 12, "{builds:?}");
        assert!(builds.contains(&format!("Commit {parent}")));

        let place = format!("warpsmith-out/findings/{}", project.id);
        let hash = project.git(&format!("rev-parse c{change}"));
        for file in ["finding.json", "issue.md"] {
            assert!(
                project
                    .sandbox
                    .read(&format!("{place}/{file}"))
                    .contains(&hash)
            );
        }
        assert_eq!(project.git("branch --show-current"), "work");
        assert_eq!(project.sandbox.read("repo/version"), "edited\n");
        assert_eq!(project.git("worktree list").lines().count(), 1);
    }
}

#[test]
fn an_older_bad_commit_asks_for_the_fix_and_wrong_ends_are_refused() {
    let project = Project::new(41, [FAILS, COMPILES]);
    let refusal = project.bisect(0, 199).exits(2).stderr;
    assert!(
        refusal.contains("given as --good, has the failure")
            || refusal.contains("given as --bad, does not have"),
        "{refusal}"
    );
    let found = project.bisect(199, 0).json();
    assert_eq!(
        story(&found["boundaries"][0], "description"),
        "fixed from Commit 40 to Commit 41"
    );
}

#[test]
fn ends_on_two_branches_are_searched_from_where_they_part() {
    let project = Project::new(43, [COMPILES, FAILS]);
    let found = project.bisect(47, 44).json();
    assert_eq!(
        story(&found["boundaries"][0], "description"),
        "introduced from Commit 42 to Commit 43"
    );
}

#[test]
fn a_change_among_unbuildable_commits_is_not_put_down_to_one() {
    let project = Project::new(31, [COMPILES, FAILS]);
    let found = project.bisect(25, 40).json();
    let boundary = &found["boundaries"][0];
    assert_eq!(boundary["before"]["description"], "Commit 30");
    assert_eq!(texts(&boundary["untested"]), [project.git("rev-parse c31")]);
}

#[test]
fn an_interrupted_search_goes_on_where_it_was() {
    let project = Project::new(61, [COMPILES, FAILS]);
    let sandbox = &project.sandbox;
    sandbox.write("stall", "");
    let running = sandbox.start(&project.args(0, 199));
    wait_until("a build stalls", || sandbox.has("stalled"));
    running.signal(Signal::INT).exits(130);
    sandbox.is_left_clean();

    let found = project.bisect(0, 199).json();
    assert_eq!(found["boundaries"][0]["after"]["description"], "Commit 61");
    let builds = project.builds();
    assert_eq!(builds[3], builds[4]);
    assert!(builds[..3].iter().all(|done| !builds[3..].contains(done)));
}

#[test]
fn a_build_command_that_never_works_is_refused_early() {
    let project = Project::new(61, [COMPILES, FAILS]);
    project
        .sandbox
        .script("build.sh", r#"echo >>"$(dirname "$0")/builds"; exit 1"#);
    let refusal = project.bisect(0, 199).exits(2).stderr;
    assert!(refusal.contains("correct --build"), "{refusal}");
    assert_eq!(project.builds().len(), 4);
}

#[test]
fn ready_made_builds_give_each_pair_between_which_it_changes() {
    let sandbox = Sandbox::new();
    sandbox
        .triage("fp128-identity.ll --toolchain 19 --target nvptx")
        .exits(0);
    for (name, version) in [("old", 14), ("night-9", 19), ("night-10", 19), ("new", 22)] {
        sandbox.script(
            &format!("all/{name}/bin/llc"),
            &format!(r#"exec llc-{version} "$@""#),
        );
    }
    sandbox.write("all/README", "");
    let id = sandbox.list("out/findings").remove(0);
    let found = sandbox.warpsmith(&format!("bisect out/findings/{id} --builds all --json"));
    assert_eq!(
        story(&found.json()["boundaries"][0], "name"),
        "fixed from night-10 to new"
    );
}

#[test]
fn source_is_bisected_with_each_build_s_clang() {
    let sandbox = Sandbox::new();
    sandbox.triage("modf.cu --target nvptx").exits(0);
    // The first build stands for a clang that does not yet emit the intrinsic.
    let without = "-D'__builtin_modff(x, whole)=(x)'";
    for (name, flag) in [("1", without), ("2", ""), ("3", "")] {
        sandbox.script(
            &format!("all/{name}/clang"),
            &format!(r#"exec clang-22 "$@" {flag}"#),
        );
    }
    let found = sandbox.warpsmith(&format!("bisect {MODF_ID} --out out --builds all --json"));
    let boundary = &found.json()["boundaries"][0];
    assert_eq!(story(boundary, "name"), "introduced from 1 to 2");
    assert_eq!(boundary["input"], "source");
}
