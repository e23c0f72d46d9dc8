//! What a campaign says about other builds: last night's, the baseline, and the newest.

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{
    BRIEFLY, FOCUS_ALONE, MODF_FOLDER, MODF_ID, PLANTED, Ran, Sandbox, members, texts, wait_until,
};

const NIGHT: &str = "fuzz --seed 1 --mcpu sm_80 --fail-on introduced --out out";
const HAS_LSHR: &str = r#"grep -q ' lshr ' "$input""#;
/// NVPTX has no sine of a double, so this meets an old bug as well as the planted one.
const BOTH: &str = "lshr,sin,i32,f64";

fn night(sandbox: &Sandbox, llc: &str, focus: &str) -> Ran {
    let aim = format!("--toolchain {llc} --focus {focus} {FOCUS_ALONE}");
    sandbox.warpsmith(&format!("{NIGHT} {aim} {BRIEFLY}"))
}

fn quiet_night(sandbox: &Sandbox, llc: &str) {
    night(sandbox, llc, "add,i32").exits(0);
}

fn with_origin(sandbox: &Sandbox, origin: &str) -> Vec<Value> {
    let all = members(&sandbox.json("out/summary.json"));
    let all = all.as_array().unwrap().iter();
    all.filter(|one| one["origin"] == origin).cloned().collect()
}

#[track_caller]
fn names_only_the_planted_bug(sandbox: &Sandbox, ran: Ran) {
    let said = ran.exits(1).stdout + &sandbox.read("out/summary.md");
    assert!(said.contains(PLANTED) && !said.contains("fsin"), "{said}");
    let introduced = with_origin(sandbox, "introduced");
    let is_planted = |one: &Value| one["title"].as_str().unwrap().contains(PLANTED);
    assert!(!introduced.is_empty() && introduced.iter().all(is_planted));
    assert_eq!(with_origin(sandbox, "unknown"), [] as [Value; 0]);
}

#[test]
fn a_second_night_on_one_build_passes_the_gate_in_a_few_lines() {
    let sandbox = Sandbox::new();
    quiet_night(&sandbox, "22");
    let said = night(&sandbox, "22", "sin,f64").exits(0).stdout;
    assert!(!with_origin(&sandbox, "newly-met").is_empty());
    for text in [said, sandbox.read("out/summary.md")] {
        assert!(
            text.contains("0 introduced") && text.lines().count() <= 6,
            "{text}"
        );
    }
}

#[test]
fn a_planted_bug_fails_the_gate_against_last_nights_build_wherever_that_is() {
    let sandbox = Sandbox::new();
    sandbox.script("old/llc", r#"exec llc-22 "$@""#);
    sandbox.plant_bug("new/llc", HAS_LSHR);
    quiet_night(&sandbox, "./old/llc");
    let old = sandbox.json("out/summary.json")["latest_run"]["toolchains"][0].clone();
    names_only_the_planted_bug(&sandbox, night(&sandbox, "./new/llc", BOTH));
    assert_eq!(with_origin(&sandbox, "introduced")[0]["since"], old);
}

#[test]
fn a_planted_bug_fails_the_gate_when_the_build_was_replaced_in_place() {
    let sandbox = Sandbox::new();
    sandbox.script("build/llc", r#"exec llc-22 "$@""#);
    quiet_night(&sandbox, "./build/llc");
    sandbox.plant_bug("build/llc", HAS_LSHR);
    names_only_the_planted_bug(&sandbox, night(&sandbox, "./build/llc", BOTH));
}

#[test]
fn a_planted_bug_stays_introduced_until_a_run_has_finished() {
    // The retry may be on a later build, and may have no reason to meet the bug itself.
    for (signal, retried) in [(Signal::KILL, "./new/llc"), (Signal::TERM, "./newer/llc")] {
        let sandbox = Sandbox::new();
        sandbox.script("old/llc", r#"exec llc-22 "$@""#);
        sandbox.plant_bug("new/llc", HAS_LSHR);
        sandbox.plant_bug("newer/llc", HAS_LSHR);
        quiet_night(&sandbox, "./old/llc");
        let aim = format!("--toolchain ./new/llc --focus lshr,i32 {FOCUS_ALONE}");
        let running = sandbox.start(&format!("{NIGHT} {aim} --time 10m"));
        wait_until("the bug is found", || {
            let record = |id: &String| sandbox.path(&format!("out/findings/{id}/finding.json"));
            let is_planted =
                |id| std::fs::read_to_string(record(id)).is_ok_and(|text| text.contains(PLANTED));
            sandbox.list("out/findings").iter().any(is_planted)
        });
        running.signal(signal);

        names_only_the_planted_bug(&sandbox, night(&sandbox, retried, "add,i32"));
        let summary = sandbox.read("out/summary.md");
        assert!(!summary.contains("interrupted"), "{summary}");
        sandbox.warpsmith("report out").exits(0);
        assert_eq!(sandbox.read("out/summary.md"), summary);
        quiet_night(&sandbox, retried);
    }
}

#[test]
fn each_night_replays_first_the_findings_that_have_waited_longest() {
    let sandbox = Sandbox::with_modf();
    let place = format!("out/findings/{MODF_ID}");
    let record = sandbox.json(&format!("{place}/finding.json"));
    for (id, year) in [("a", 2003), ("b", 2001), ("c", 2002)] {
        let mut record = record.clone();
        record["id"] = id.into();
        record["history"][0]["time"] = format!("{year}-01-01T00:00:00Z").into();
        sandbox.write(
            &format!("out/findings/{id}/finding.json"),
            record.to_string(),
        );
        let text = sandbox.read(&format!("{place}/reduced.ll"));
        sandbox.write(
            &format!("out/findings/{id}/reduced.ll"),
            format!("{text}; copy {id}\n"),
        );
    }
    sandbox.fake_llc_on("^; copy", r#"tail -n 1 "$arg" >> "$0.order""#);
    quiet_night(&sandbox, "./fake/llc --jobs 1");
    assert_eq!(
        sandbox.read("fake/llc.order"),
        "; copy b\n; copy c\n; copy a\n"
    );
}

#[test]
#[ignore = "needs clang 19; scripts/test --full runs it"]
fn an_upgrade_lists_the_known_bug_that_it_brings_and_the_cases_that_it_fixes() {
    let sandbox = Sandbox::with_every_toolchain();
    sandbox.triage("modf.cu --target nvptx").exits(0);
    let upgrade = "--toolchain 22 --baseline 19";
    let elsewhere = format!("--mcpu sm_80 --focus add,i32 {FOCUS_ALONE} --out out");
    let ran = sandbox.warpsmith(&format!(
        "fuzz {upgrade} {elsewhere} {BRIEFLY} --tune longest_comparison=600 --json"
    ));
    let summary = ran.json();
    assert_eq!(texts(&summary["upgrade"]["breaks"]), [MODF_ID]);
    assert_eq!(summary["families"][0]["members"][0]["id"], MODF_ID);
    assert!(
        summary["upgrade"]["fixed_cases"]
            .to_string()
            .contains("fp128")
    );
}

#[test]
fn a_run_with_a_baseline_finds_a_bug_that_only_the_newest_cpus_have() {
    let sandbox = Sandbox::new();
    let aim = "--target nvptx --lang ir --focus bswap,i32,vectors --tune other_cpu_odds=0";
    let running = sandbox.start(&format!(
        "fuzz --time 10m --toolchain 22 --baseline 19 --out out {aim}"
    ));
    let is_swap = |id: &String| {
        sandbox
            .read(&format!("out/findings/{id}/stderr.txt"))
            .contains("v2i32 = bswap")
    };
    wait_until("the swap is found", || {
        sandbox.list("out/findings").iter().any(is_swap)
    });
    running.signal(Signal::TERM).exits(130);
}

#[test]
fn a_campaign_compares_the_families_that_lead_its_ranking() {
    let sandbox = Sandbox::with_modf();
    let elsewhere = format!("--mcpu sm_80 --focus add,i32 {FOCUS_ALONE} {BRIEFLY}");
    let night = format!("fuzz --toolchain 22 --out out {elsewhere} --tune longest_comparison=600");
    sandbox.warpsmith(&night).exits(0);
    let cells = &sandbox.json(&format!("{MODF_FOLDER}/finding.json"))["comparison"]["cells"];
    let mut toolchains = cells
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| &cell["toolchain"]);
    assert!(toolchains.any(|toolchain| toolchain["name"] != "llvm-22"));
}
