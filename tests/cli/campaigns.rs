//! `warpsmith fuzz`.
//!
//! How far a campaign gets in its time depends on the machine. So these tests either wait for what they need
//! and then end the campaign, or let it compile a certain number of functions.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{BRIEFLY, MODF_FOLDER, MODF_ID, Sandbox, each, members, texts, wait_until};

const ON_MODF: &str = "--toolchain 22 --lang ir --target nvptx --focus modf,f32 --seed 1";
const ON_FP128: &str =
    "--lang ir --find crashes --focus fp128,fdiv,sqrt --seed 1 --tune variant_share=0";
/// Keeps away from the stored findings' operations, so that their status comes from the replay.
const ELSEWHERE: &str =
    "--lang ir --target nvptx --find crashes --focus add,i32 --seed 1 --out out --json";

/// Fuzzes into `out` until `is_enough` holds for the records of its findings, and returns them.
pub(crate) fn fuzz_until(
    sandbox: &Sandbox,
    args: &str,
    is_enough: impl Fn(&[Value]) -> bool,
) -> Vec<Value> {
    let records = || -> Vec<Value> {
        let read = |id: &String| sandbox.json(&format!("out/findings/{id}/finding.json"));
        sandbox.list("out/findings").iter().map(read).collect()
    };
    let running = sandbox.start(&format!("fuzz --time 10m --out out {args}"));
    wait_until("the campaign has found enough", || is_enough(&records()));
    running.signal(Signal::TERM).exits(130);
    records()
}

fn has_modf(records: &[Value]) -> bool {
    records.iter().any(|record| record["id"] == MODF_ID)
}

#[test]
fn every_target_gets_findings_whose_commands_fail_in_their_folders() {
    let sandbox = Sandbox::new();
    let on_all = |records: &[Value]| {
        ["nvptx", "amdgcn", "spirv"]
            .iter()
            .all(|target| records.iter().any(|record| record["target"] == *target))
    };
    for record in fuzz_until(&sandbox, &format!("--toolchain 22 {ON_FP128}"), on_all) {
        assert_eq!(record["advice"], Value::Null);
        let ran = sandbox.replay(
            &format!("out/findings/{}", record["id"].as_str().unwrap()),
            &record["command"],
        );
        let is_bad_output =
            record["kind"] == "unresolved-symbol" || record["kind"] == "invalid-output";
        assert_eq!(ran.status == Some(0), is_bad_output, "{record}");
    }
}

#[test]
fn older_toolchains_are_fuzzed_on_both_of_their_targets() {
    for toolchain in ["14", "19", "triton-3.1.0"] {
        let on_both = |records: &[Value]| {
            ["nvptx", "amdgcn"]
                .iter()
                .all(|target| records.iter().any(|record| record["target"] == *target))
        };
        let args = format!("--toolchain {toolchain} {ON_FP128}");
        assert!(
            fuzz_until(&Sandbox::new(), &args, on_both)
                .iter()
                .all(|record| record["advice"].is_null())
        );
    }
}

#[test]
fn a_crash_where_the_baseline_gives_a_diagnostic_is_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc("echo 'error: modf is not supported' >&2; exit 1");
    let result = sandbox
        .warpsmith("triage modf.ll --target nvptx --toolchain 22 --baseline ./fake/llc --json")
        .json();
    let trend = result["findings"][0]["trend"]["text"].as_str().unwrap();
    assert!(
        trend.starts_with("regression: ") && trend.contains("refuses it cleanly"),
        "{trend}"
    );
}

#[test]
fn a_campaign_on_source_gives_both_reproducers_under_the_id_that_triage_gives() {
    let sandbox = Sandbox::new();
    let has_source = |_: &[Value]| sandbox.has(&format!("{MODF_FOLDER}/reduced.cu"));
    fuzz_until(
        &sandbox,
        &ON_MODF.replace("--lang ir", "--lang cuda"),
        has_source,
    );
    assert!(sandbox.has(&format!("{MODF_FOLDER}/reduced.ll")));
}

#[test]
fn mcpu_and_llc_arg_reach_the_compiler() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc(r#"echo "$@" >> "$0.calls""#);
    let args = ON_MODF.replace("22", "./fake/llc") + " --mcpu sm_90 --llc-arg=-enable-misched=0";
    fuzz_until(&sandbox, &args, has_modf);
    let calls = sandbox.read("fake/llc.calls");
    let first = calls.lines().next().unwrap();
    assert!(
        first.contains(" -mcpu=sm_90 ") && first.contains(" -enable-misched=0 "),
        "{first}"
    );
}

#[test]
fn a_corpus_brings_in_what_the_generator_was_not_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/modf.ll", sandbox.read("modf.ll"));
    let args = "--toolchain 22 --lang ir --target nvptx --focus add,i32 --seed 1 --corpus corpus";
    fuzz_until(&sandbox, args, |records| {
        records
            .iter()
            .any(|record| record["signature"]["what"] == "fmodf")
    });
}

#[test]
fn sigterm_writes_the_reports_and_leaves_no_process_or_temporary_file() {
    let sandbox = Sandbox::new();
    fuzz_until(&sandbox, ON_MODF, has_modf);
    assert_eq!(
        each(&members(&sandbox.json("out/summary.json")), "id"),
        sandbox.list("out/findings")
    );
    let mut names = sandbox.list("out");
    names.retain(|name| name != "queue");
    assert_eq!(
        names.join(" "),
        ".lock findings index.html junit.xml learned runs summary.json summary.md"
    );
    sandbox.is_left_clean();
}

#[test]
fn a_second_run_on_a_folder_is_refused_until_the_first_is_killed() {
    let sandbox = Sandbox::new();
    let first = sandbox.start(&format!("fuzz --time 10m --out out {ON_MODF}"));
    wait_until("there is a finding", || {
        sandbox.has(&format!("out/findings/{MODF_ID}"))
    });
    sandbox.warpsmith(&format!("fuzz --out out {ON_MODF}")).refuses_with(
        "another warpsmith is using out; wait for it, or use another folder and `warpsmith merge`",
    );
    first.signal(Signal::KILL);
    sandbox.is_left_clean();
    let summary = sandbox.warpsmith("report out --json").json();
    assert_eq!(each(&members(&summary), "id"), sandbox.list("out/findings"));
    assert_eq!(texts(&summary["damaged"]), [""; 0]);
}

#[test]
fn the_next_night_says_what_is_fixed_and_what_still_fails_and_nothing_twice() {
    let sandbox = Sandbox::new();
    for file in ["fp128-identity.ll", "sine.ll"] {
        sandbox
            .warpsmith(&format!(
                "triage {file} --toolchain 19 --target nvptx --no-compare --out out"
            ))
            .exits(0);
    }
    let stored = sandbox.list("out/findings");
    for is_first_night in [true, false] {
        let before = sandbox.list("out/findings");
        let members = members(
            &sandbox
                .warpsmith(&format!("fuzz --toolchain 22 {ELSEWHERE} {BRIEFLY}"))
                .json(),
        );
        let among = |ids: &[String]| -> Vec<&Value> {
            members
                .as_array()
                .unwrap()
                .iter()
                .filter(|member| ids.iter().any(|id| member["id"] == *id))
                .collect()
        };
        let mut stories: Vec<_> = among(&stored)
            .iter()
            .map(|member| json!([member["kind"], member["status"], member["newly_fixed"]]))
            .collect();
        stories.sort_by_key(Value::to_string);
        assert_eq!(
            stories,
            [
                json!(["cannot-select", "still-failing", false]),
                json!(["signal", "fixed", is_first_night])
            ]
        );
        assert!(
            among(&before).iter().all(|member| member["news"] == false),
            "{members}"
        );
    }
}

#[test]
fn a_bug_that_is_found_again_with_another_reproducer_is_not_fixed() {
    let sandbox = Sandbox::with_modf();
    let (record, reproducer) = ["finding.json", "reduced.ll"]
        .map(|name| format!("{MODF_FOLDER}/{name}"))
        .into();
    sandbox.write(&reproducer, sandbox.read("fp128-identity.ll"));
    fuzz_until(&sandbox, ON_MODF, |_| {
        sandbox.read(&reproducer).contains("llvm.modf")
    });
    assert_eq!(
        each(&sandbox.json(&record)["history"], "status"),
        ["new", "still-failing"]
    );
}

#[test]
fn fail_on_is_met_by_open_findings_but_not_by_known_ones_or_misuse() {
    let sandbox = Sandbox::new();
    sandbox.triage("sine.ll --target nvptx").exits(0);
    sandbox
        .triage("nvptx-foreign-intrinsic.ll --target nvptx")
        .exits(0);
    let gate = || {
        sandbox.warpsmith(&format!(
            "fuzz --toolchain 22 --fail-on any {ELSEWHERE} {BRIEFLY}"
        ))
    };
    let met = gate().exits(1);
    let counts = &sandbox.json("out/summary.json")["counts"];
    assert_eq!(counts["misuse"], 1);
    let message = format!(
        "--fail-on is met by {} finding",
        counts["findings"].as_u64().unwrap() - 1
    );
    assert!(met.stderr.contains(&message), "{met:?}");
    sandbox
        .warpsmith("known add --target nvptx --status wont-fix")
        .exits(0);
    gate().exits(0);
}

#[test]
fn fail_on_new_is_met_by_a_first_finding() {
    // The crash on modf is on the built-in known list, so it would not count.
    let on_sine = ON_MODF.replace("modf,f32", "sin,f64");
    Sandbox::new()
        .warpsmith(&format!("fuzz {BRIEFLY} --fail-on new {on_sine}"))
        .exits(1);
}

#[test]
fn a_run_s_record_summary_and_headline_keep_their_released_form() {
    let sandbox = Sandbox::new();
    let args = format!("fuzz {BRIEFLY} --out out {ON_MODF}");
    let stdout = sandbox.warpsmith(&args).exits(0).stdout;
    let only_file = |part: &str| {
        sandbox.json(&format!(
            "out/{part}/{}",
            sandbox.list(&format!("out/{part}"))[0]
        ))
    };
    let (run, summary) = (only_file("runs"), sandbox.json("out/summary.json"));
    for (record, fields) in [
        (
            &run,
            "format id started seconds seed shard toolchains functions compiler_runs invalid new fixed failing known_crash_share own_cpu_seconds notes",
        ),
        (
            &only_file("learned"),
            "format toolchain updated rules coverage",
        ),
        (&summary, "format counts latest_run damaged families"),
        (
            &summary["latest_run"],
            "started seconds seed shards toolchains functions compiler_runs invalid new fixed failing notes",
        ),
    ] {
        for field in fields.split(' ') {
            assert!(record.get(field).is_some(), "{field} in {record}");
        }
    }
    let start = format!("{} functions on llvm-22 in ", run["functions"]);
    assert!(
        stdout.starts_with(&start) && stdout.contains(" s, seed 1: "),
        "{stdout}"
    );
}
