//! What is said of stored findings stays true, whatever has happened to their folder.

use std::path::Path;

use crate::sandbox::{BRIEFLY, FOCUS_ALONE, MODF_FOLDER, MODF_ID, Ran, Sandbox, each, members};

const FP128: &str = "triage fp128-identity.ll --target nvptx --no-compare";

#[test]
fn a_folder_of_the_first_release_opens_replays_and_merges_with_its_ids() {
    let sandbox = Sandbox::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/folders/format-1");
    Ran::of(sandbox.command("cp -R").arg(stored).arg("old")).exits(0);
    let ids = sandbox.list("old/findings");
    assert_eq!(ids.len(), 5);

    let checked = sandbox
        .warpsmith("check old --toolchain 19 --toolchain 22 --json")
        .json();
    for id in &ids {
        let results = checked["results"].as_array().unwrap().iter();
        assert!(
            results
                .filter(|result| result["id"] == **id)
                .any(|result| result["change"] == "still-failing"),
            "{id}"
        );
    }
    for command in ["report old", "merge old --out new"] {
        let ran = sandbox.warpsmith(&format!("{command} --json"));
        assert_eq!(ran.messages(), [""; 0]);
        assert_eq!(each(&members(&ran.json()), "id"), ids);
    }
    assert_eq!(sandbox.list("new/runs"), sandbox.list("old/runs"));
    for input in ["modf.cu", "front-end-emits-invalid-ir.cu"] {
        sandbox
            .warpsmith(&format!(
                "triage {input} --toolchain 22 --target nvptx --no-compare --out new"
            ))
            .exits(0);
    }
    assert_eq!(sandbox.list("new/findings"), ids);
}

#[test]
fn a_stale_copy_of_a_finding_is_left_out_with_a_warning() {
    let sandbox = Sandbox::with_modf();
    sandbox
        .run(&format!("cp -R {MODF_FOLDER} {MODF_FOLDER}.bak"))
        .exits(0);
    sandbox.triage("modf.cu --target nvptx").exits(0);
    let record = sandbox.read(&format!("{MODF_FOLDER}/finding.json"));
    assert!(record.contains("reduced.cu"));
    assert_eq!(
        sandbox.warpsmith("report out").exits(0).messages(),
        [format!(
            "warning: {MODF_FOLDER}.bak is a copy of finding {MODF_ID}, so it is left out; move it out of that folder"
        )]
    );
    assert_eq!(sandbox.read(&format!("{MODF_FOLDER}/finding.json")), record);
}

#[test]
fn a_reproducer_that_is_emptied_cut_short_or_zeroed_is_damaged_and_not_fixed() {
    let sandbox = Sandbox::with_modf();
    let name = format!("{MODF_FOLDER}/reduced.ll");
    let whole = sandbox.read(&name);
    for (text, reason) in [
        ("", "it is empty"),
        (&whole[..whole.find("define").unwrap()], "it is cut short"),
        (&whole[..whole.len() - 2], "it is cut short"),
        (&"\0".repeat(whole.len()), "it is filled with zeros"),
    ] {
        sandbox.write(&name, text);
        assert_eq!(
            sandbox
                .warpsmith("check out --toolchain 22")
                .exits(2)
                .messages(),
            [
                &format!("warning: {name} is damaged ({reason}); restore it or delete it"),
                "error: no finding in out can be read; restore them"
            ]
        );
    }
}

#[test]
fn a_whole_reproducer_that_has_shrunk_or_passes_on_its_own_build_is_not_fixed() {
    let sandbox = Sandbox::with_modf();
    let harmless = "define void @f() {\n  ret void\n}\n";
    sandbox.script("other/llc", r#"exec llc-22 "$@""#);
    for (text, toolchain, reason) in [
        (
            harmless.to_owned(),
            "./other/llc",
            "is shorter than when it failed",
        ),
        (
            harmless.to_owned() + &"\n".repeat(500),
            "22",
            "compiles on the very build",
        ),
    ] {
        sandbox.write(&format!("{MODF_FOLDER}/reduced.ll"), text);
        let said = sandbox
            .warpsmith(&format!("check out --toolchain {toolchain}"))
            .exits(0)
            .stdout;
        assert!(
            said.contains(reason) && said.ends_with("1 not comparable\n"),
            "{said}"
        );
    }
    let night = format!(
        "fuzz --toolchain 22 --mcpu sm_80 --focus add,i32 {FOCUS_ALONE} {BRIEFLY} --out out"
    );
    assert!(
        sandbox
            .warpsmith(&night)
            .exits(0)
            .stderr
            .contains("may be damaged")
    );
    assert_eq!(sandbox.json("out/summary.json")["counts"]["fixed"], 0);
}

#[test]
fn an_older_version_that_passes_has_fixed_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc("echo 'LLVM ERROR: out of slots' >&2; exit 134");
    sandbox.write(
        "k.ll",
        "define void @f() {\n  call void asm \"// llvm.modf\", \"\"()\n  ret void\n}\n",
    );
    sandbox
        .warpsmith("triage k.ll --toolchain ./fake/llc --target nvptx --no-compare --out out")
        .exits(0);
    let checked = sandbox.warpsmith("check out --toolchain 19 --json").json();
    assert_eq!(each(&checked["results"], "change"), ["passing"]);
}

#[test]
fn two_symptoms_of_one_bug_merge_into_one_finding_in_either_order() {
    let sandbox = Sandbox::new();
    sandbox
        .warpsmith(&format!("{FP128} --toolchain 19 --out a"))
        .exits(0);
    sandbox
        .warpsmith(&format!("{FP128} --toolchain triton-3.1.0 --out b"))
        .exits(0);
    for (order, out) in [("a b", "ab"), ("b a", "ba")] {
        sandbox
            .warpsmith(&format!("merge {order} --out {out}"))
            .exits(0);
        assert_eq!(
            sandbox.list(&format!("{out}/findings")),
            sandbox.list("a/findings")
        );
    }
}

#[test]
fn a_crash_in_tonight_s_build_of_the_same_version_is_a_regression() {
    let sandbox = Sandbox::new();
    let version = r#"[ "$1" = --version ] && { llc-22 --version | sed 's/version [0-9.]*/version 25.0.0git/'; exit; }"#;
    let crash = r#"for arg; do [ -f "$arg" ] && grep -q ' lshr ' "$arg" && { echo 'LLVM ERROR: no shifter' >&2; exit 134; }; done"#;
    // The newer build has the older date, as when it comes from a cache.
    sandbox.script(
        "new/llc",
        &format!("{version}\n{crash}\nexec llc-22 \"$@\""),
    );
    sandbox.script("old/llc", &format!("{version}\nexec llc-22 \"$@\""));
    let night = |build: &str| {
        let path = format!(
            "{}:{}",
            sandbox.path("old").display(),
            std::env::var("PATH").unwrap()
        );
        let flags =
            "--seed 1 --target nvptx --lang ir --focus lshr,i32 --out nightly --fail-on regression";
        let mut command = sandbox.command(&format!(
            "{} fuzz {BRIEFLY} {flags} {FOCUS_ALONE} --toolchain ./{build}/llc",
            env!("CARGO_BIN_EXE_warpsmith")
        ));
        Ran::of(command.env("PATH", path))
    };
    night("old").exits(0);
    night("new").exits(1);
    let trends = members(&sandbox.json("nightly/summary.json"));
    let of_crash = trends
        .as_array()
        .unwrap()
        .iter()
        .find(|member| member["title"].as_str().unwrap().contains("no shifter"));
    let story = of_crash.unwrap()["trend"]["text"].as_str().unwrap();
    assert!(
        story.starts_with("regression: 25.0.0git (build ") && !story.contains("fixed"),
        "{story}"
    );
}

#[test]
fn an_original_stays_in_the_attachment_once_it_is_asked_for() {
    let sandbox = Sandbox::new();
    let is_attached = || {
        let listing = sandbox.run(&format!("unzip -l out/findings/{MODF_ID}/attachment.zip"));
        listing.exits(0).stdout.contains("original.ll")
    };
    sandbox.triage("modf.ll --target nvptx").exits(0);
    assert!(!is_attached());
    sandbox
        .triage("modf.ll --target nvptx --include-original")
        .exits(0);
    sandbox.warpsmith("report out").exits(0);
    assert!(is_attached());
}
