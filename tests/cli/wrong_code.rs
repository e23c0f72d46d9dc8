//! Wrong code, from triage and from a campaign. `tests/verdicts` has the plain cases.

use crate::sandbox::{BRIEFLY, Ran, Sandbox, each};

const TRIAGE: &str = "triage shift.ll --find wrong-code --toolchain 22 --no-compare --out out";

#[test]
fn a_report_has_the_input_both_values_and_the_code_and_can_be_replayed() {
    let sandbox = Sandbox::new();
    let findings = &sandbox
        .warpsmith(&format!("{TRIAGE} --target nvptx --json"))
        .json()["findings"];
    assert_eq!(
        each(findings, "title"),
        ["Wrong code for shl nsw i16, sext i16 to i32"]
    );
    let folder = format!("out/findings/{}", each(findings, "id")[0]);
    let issue = sandbox.read(&format!("{folder}/issue.md"));
    for part in [
        " = -1\n",
        "expected: -32768",
        "actual:   32768",
        "hardware: not tried",
        "mul.wide.s16",
        "`miscompilation`",
    ] {
        assert!(issue.contains(part), "no {part} in {issue}");
    }
    assert_eq!(
        sandbox.json(&format!("{folder}/finding.json"))["mismatch"]["actual"],
        "32768 (0x8000)"
    );

    let change = |toolchain: &str| {
        let results = sandbox
            .warpsmith(&format!("check out --json --toolchain {toolchain}"))
            .json();
        each(&results["results"], "change")[0].to_owned()
    };
    assert_eq!([change("22"), change("19")], ["still-failing", "passing"]);
    let script = || sandbox.command(&format!("sh {folder}/repro.sh"));
    Ran::of(&mut script()).exits(1);
    Ran::of(script().env("LLC", "llc-19")).exits(0);
    Ran::of(script().env("LLC", "no-such-llc")).exits(125);
}

#[test]
fn a_kernel_in_source_is_run_and_reduced_as_ir() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "__attribute__((global)) void k(float *p) { p[0] = __builtin_elementwise_fmod(p[1], p[2]); }\n");
    let triage = "triage k.cu --find wrong-code --toolchain 22 --target nvptx --no-compare --json";
    let findings = &sandbox.warpsmith(triage).json()["findings"];
    assert_eq!(each(findings, "kind"), ["wrong-code"]);
    assert!(
        each(findings, "title")[0].contains("frem float"),
        "{findings}"
    );
}

#[test]
fn no_failure_suggests_wrong_code_and_says_what_was_not_run() {
    let sandbox = Sandbox::new();
    let plain = sandbox
        .warpsmith("triage shift.ll --toolchain 22 --target nvptx")
        .exits(1);
    assert!(
        plain.stderr.contains("add --find wrong-code") && plain.stderr.contains("with assertions")
    );

    sandbox.write(
        "shift.ll",
        "declare i32 @g()\ndefine i32 @f() {\n%r = call i32 @g()\nret i32 %r\n}\n",
    );
    let skipped = sandbox
        .warpsmith(&format!("{TRIAGE} --target nvptx"))
        .exits(1);
    assert!(
        skipped
            .stdout
            .contains("a function without a body, is not modelled")
    );
    assert!(skipped.stderr.contains("None of the code could be run"));
}

#[test]
fn amdgcn_has_no_runner_and_says_so() {
    let sandbox = Sandbox::new();
    for call in [TRIAGE, "fuzz --find wrong-code --toolchain 22"] {
        let ran = sandbox
            .warpsmith(&format!("{call} --target amdgcn"))
            .exits(2);
        assert!(
            ran.stderr.contains("no runner for AMDGPU code yet"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn asking_for_a_gpu_without_one_is_an_error() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("warpsmith {TRIAGE} --gpu"));
    let ran = Ran::of(command.env("CUDA_VISIBLE_DEVICES", "")).exits(2);
    assert!(
        ran.stderr.starts_with("error: --gpu needs an NVIDIA GPU"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_campaign_finds_wrong_code_and_avoids_it_only_where_code_is_run() {
    let sandbox = Sandbox::new();
    let aim = "--seed 1 --find wrong-code --toolchain 22 --target nvptx --focus frem,f32 --out out";
    sandbox.warpsmith(&format!("fuzz {aim} {BRIEFLY}")).exits(0);
    let record = |id: &String| sandbox.json(&format!("out/findings/{id}/finding.json"));
    let findings: Vec<_> = sandbox.list("out/findings").iter().map(record).collect();
    assert!(
        findings
            .iter()
            .all(|finding| finding["kind"] == "wrong-code")
    );
    assert!(
        findings
            .iter()
            .any(|finding| finding["title"] == "Wrong code for frem float"),
        "{findings:?}"
    );

    let learned = sandbox.json(&format!("out/learned/{}", sandbox.list("out/learned")[0]));
    let rules = learned["rules"].as_array().unwrap();
    assert!(
        !rules.is_empty()
            && rules.iter().all(|rule| rule["flags"]
                .as_array()
                .unwrap()
                .contains(&"executed".into()))
    );
}
