//! What can be done with a findings folder: `known`, `check`, `promote`, `merge` and `report`.

use serde_json::{Value, json};

use crate::sandbox::{MODF_AMDGCN_ID, MODF_FOLDER, MODF_ID, Sandbox, each, members, texts};

fn edit_record(sandbox: &Sandbox, field: &str, value: Value) {
    let name = format!("{MODF_FOLDER}/finding.json");
    let mut record = sandbox.json(&name);
    record[field] = value;
    sandbox.write(&name, record.to_string());
}

#[test]
fn a_known_finding_shows_its_link_and_the_list_keeps_its_comments() {
    let (sandbox, link) = (Sandbox::with_modf_twice(), "https://example.org/issues/1");
    sandbox.write("warpsmith-known.toml", "# Ask the compiler team first.\n");
    sandbox
        .warpsmith(&format!("known add {MODF_ID} --link {link}"))
        .exits(0);
    assert!(
        sandbox
            .read("warpsmith-known.toml")
            .contains("# Ask the compiler team first.\n")
    );
    let members = members(&sandbox.warpsmith("report out --json").json());
    assert_eq!(each(&members, "id"), [MODF_AMDGCN_ID, MODF_ID]);
    assert_eq!(
        members[1]["known"],
        json!({ "status": "reported", "link": link, "note": null })
    );
    assert_ne!(members[0]["known"]["link"], link);
}

#[test]
fn a_promoted_case_is_fixed_by_a_later_version_and_worse_where_it_returns() {
    let sandbox = Sandbox::new();
    sandbox
        .warpsmith("triage fp128-identity.ll --toolchain 19 --target nvptx --no-compare --out out")
        .exits(0);
    let finding = sandbox.first_finding();
    sandbox
        .warpsmith(&format!("promote {finding} cases/fp128"))
        .exits(0);
    let result = sandbox
        .warpsmith("check cases --toolchain 19 --toolchain 22 --json")
        .json();
    assert_eq!(
        each(&result["results"], "change"),
        ["still-failing", "fixed"]
    );

    // Once 22 is on record as compiling it, a build of 22 that crashes again is a change for the worse.
    sandbox
        .warpsmith("report out --compare --toolchain 22")
        .exits(0);
    sandbox.script(
        "broken/llc",
        r#"case $* in *--version*) exec llc-22 "$@" ;; esac; exec llc-19 "$@""#,
    );
    let ran = sandbox
        .warpsmith("check out --toolchain ./broken/llc")
        .exits(1);
    assert_eq!(ran.stdout.lines().last(), Some("1 finding: 1 WORSE"));
}

#[test]
fn check_does_not_take_an_unknown_intrinsic_for_a_fix() {
    let result = Sandbox::with_modf_twice()
        .warpsmith("check out --toolchain 19 --json")
        .json();
    assert_eq!(each(&result["results"], "change"), ["not-comparable"; 2]);
}

#[test]
fn a_replay_never_runs_the_program_that_a_stored_file_names() {
    let sandbox = Sandbox::with_modf_twice();
    sandbox.script("theirs/llc", r#"touch "$0.ran""#);
    edit_record(
        &sandbox,
        "command",
        json!([sandbox.path("theirs/llc"), "reduced.ll"]),
    );
    let result = sandbox.warpsmith("check out --toolchain 22 --json").json();
    assert_eq!(each(&result["results"], "change"), ["still-failing"; 2]);
    assert_eq!(sandbox.list("theirs"), ["llc"]);
}

#[test]
fn merging_gives_the_union_in_any_order_and_when_repeated() {
    let sandbox = Sandbox::with_modf_twice();
    let triage = "triage three-bugs.ll --toolchain 22 --no-compare --out other";
    sandbox.warpsmith(triage).exits(0);
    for args in [
        "out other --out a",
        "other out --out b",
        "out --out c",
        "other c --out c",
        "out other --out c",
    ] {
        sandbox.warpsmith(&format!("merge {args}")).exits(0);
    }
    let mut union = [sandbox.list("out/findings"), sandbox.list("other/findings")].concat();
    union.sort();
    union.dedup();
    assert_eq!(union.len(), 4);
    assert_eq!(sandbox.list("a/findings"), union);
    sandbox.run("diff -r a b").exits(0);
    sandbox.run("diff -r a c").exits(0);
}

#[test]
fn a_newer_format_is_refused_by_every_command() {
    let sandbox = Sandbox::with_modf_twice();
    edit_record(&sandbox, "format", json!(2));
    for command in [
        "report out",
        "check out",
        "merge out --out all",
        "fuzz --toolchain 22 --out out",
    ] {
        sandbox.warpsmith(command).refuses_with(&format!(
            "{MODF_FOLDER}/finding.json has format 2, and this warpsmith reads up to format 1; upgrade warpsmith"
        ));
    }
}

#[test]
fn a_damaged_record_is_named_and_kept_and_the_rest_is_used() {
    let (sandbox, name) = (
        Sandbox::with_modf_twice(),
        format!("{MODF_FOLDER}/finding.json"),
    );
    sandbox.write(&name, "{");
    let message = format!(
        "{name} is damaged (EOF while parsing an object at line 1 column 1); restore it or delete it"
    );
    let ran = sandbox.warpsmith("report out --json");
    assert_eq!(ran.messages(), [format!("warning: {message}")]);
    let summary = ran.json();
    assert_eq!(each(&members(&summary), "id"), [MODF_AMDGCN_ID]);
    assert_eq!(texts(&summary["damaged"]), [message]);
    assert_eq!(sandbox.read(&name), "{");
}

#[test]
fn fields_of_a_later_release_survive_a_merge() {
    let sandbox = Sandbox::with_modf_twice();
    edit_record(&sandbox, "owner", json!("the back-end team"));
    sandbox.warpsmith("merge out --out all").exits(0);
    assert_eq!(
        sandbox.json(&format!("all/findings/{MODF_ID}/finding.json"))["owner"],
        "the back-end team"
    );
}

#[test]
fn an_empty_pattern_cannot_make_every_finding_known() {
    let ran = Sandbox::new().warpsmith("known add --title ''").exits(2);
    assert!(ran.stderr.contains("every finding"), "{ran:?}");
}

#[test]
fn a_pass_without_a_stored_flag_is_no_fix() {
    let sandbox = Sandbox::with_modf();
    edit_record(
        &sandbox,
        "args",
        json!(["-mtriple=nvptx64-nvidia-cuda", "-load=plugin.so"]),
    );
    sandbox.write(
        &format!("{MODF_FOLDER}/reduced.ll"),
        "define void @f() {\n  ret void\n}\n",
    );
    let result = sandbox.warpsmith("check out --toolchain 22 --json").json();
    assert_eq!(each(&result["results"], "change"), ["not-comparable"]);
}

#[test]
fn the_built_in_cases_behave_on_22_as_their_records_say() {
    let result = Sandbox::new()
        .warpsmith("check --toolchain 22 --json")
        .json();
    let changes = each(&result["results"], "change");
    assert!(
        changes
            .iter()
            .filter(|change| **change == "still-failing")
            .count()
            >= 10,
        "{changes:?}"
    );
    assert!(!changes.contains(&"fixed"), "{result}");
}
