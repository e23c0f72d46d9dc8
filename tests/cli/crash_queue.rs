//! A campaign loses no crash, whether it is slow to reduce, a hang, or behind a wrapper script.

use rustix::process::Signal;

use crate::campaigns::fuzz_until;
use crate::sandbox::{BRIEFLY, FOCUS_ALONE, Sandbox, texts, wait_until};

const ON_SDIV: &str =
    "--toolchain ./fake/llc --lang ir --target nvptx --focus sdiv,add,i32 --seed 1";

/// Writes `./fake/llc`, which is llc 22 but for doing `fault` first when its input has this many divisions.
fn failing_on_divisions(count: u32, fault: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let has_enough = format!(r#"[ -f "$arg" ] && [ "$(grep -c '= sdiv ' "$arg")" -ge {count} ]"#);
    let body = format!("for arg; do if {has_enough}; then\n{fault}\nfi; done\nexec llc-22 \"$@\"");
    sandbox.script("fake/llc", &body);
    sandbox
}

fn notes(sandbox: &Sandbox) -> String {
    texts(&sandbox.json("out/summary.json")["latest_run"]["notes"]).join("\n")
}

#[test]
fn a_crash_that_one_run_cannot_reduce_is_kept_counted_merged_and_taken_up_by_the_next() {
    let sandbox = failing_on_divisions(
        40,
        "echo 'LLVM ERROR: ran out of division slots' >&2; exit 134",
    );
    let divisions: String = (0..45)
        .map(|n| format!("  %v{} = sdiv i32 %v{n}, %b\n", n + 1))
        .collect();
    let function = format!("define i32 @f(i32 %v0, i32 %b) {{\n{divisions}  ret i32 %v45\n}}\n");
    sandbox.write("seeds/long.ll", function);
    let hurried =
        "--toolchain ./fake/llc --target nvptx --focus add,i32 --tune ir_reduction_time=0.2";

    let first = sandbox.start(&format!(
        "fuzz {hurried} --tune slow_reduction_share=0 --corpus seeds --time 10m --out first"
    ));
    let has_had_a_try = |id: &String| {
        let record = std::fs::read_to_string(sandbox.path(&format!("first/queue/{id}/crash.json")));
        record.is_ok_and(|record| {
            record.contains("division slots") && record.contains("\"attempts\": 1")
        })
    };
    wait_until("a reduction has run out of time", || {
        sandbox.list("first/queue").iter().any(has_had_a_try)
    });
    assert!(
        first
            .signal(Signal::TERM)
            .stdout
            .contains("Not yet reduced: ")
    );
    assert_ne!(
        sandbox.json("first/summary.json")["latest_run"]["queued"],
        0
    );

    sandbox.warpsmith("merge first --out out").exits(0);
    fuzz_until(&sandbox, hurried, |records| {
        let mut titles = records.iter().map(|record| record["title"].to_string());
        titles.any(|title| title.contains("division slots"))
    });
}

#[test]
fn a_hang_that_is_met_at_once_becomes_a_finding() {
    let sandbox = failing_on_divisions(1, "kill -XCPU $$");
    fuzz_until(&sandbox, &format!("{ON_SDIV} --timeout 1s"), |records| {
        records.iter().any(|record| record["kind"] == "hang")
    });
}

#[test]
fn a_wrapper_script_sees_every_input_and_the_run_says_that_it_had_no_fork_server() {
    let sandbox = failing_on_divisions(
        1,
        "echo 'LLVM ERROR: Cannot select: t7: i32 = sdiv t2, t4' >&2; exit 134",
    );
    sandbox
        .run("sed -i 1s,/bin/sh,/bin/bash, fake/llc")
        .exits(0);
    fuzz_until(&sandbox, ON_SDIV, |records| {
        records
            .iter()
            .any(|record| record["signature"]["what"] == "sdiv")
    });
    assert!(notes(&sandbox).contains("it is a script"));
}

#[test]
fn a_variant_whose_first_run_gives_no_verdict_is_tried_again() {
    let sandbox = Sandbox::new();
    let once = r#"if mkdir "$0.killed"; then kill -KILL $$; else touch "$0.again"; fi"#;
    sandbox.script(
        "fake/llc",
        &format!("case $* in *-mtriple=nvptx-*) {once} ;; esac\nexec llc-22 \"$@\""),
    );
    fuzz_until(&sandbox, ON_SDIV, |_| sandbox.has("fake/llc.again"));
    assert!(notes(&sandbox).contains("some runs were ignored"));
}

#[test]
fn a_failure_stays_queued_when_the_compiler_can_no_longer_be_run() {
    for trouble in ["kill -KILL $$", "exec no-such-llc"] {
        let sandbox = Sandbox::new();
        let is_queued = format!("ls '{}'/*/crash.json", sandbox.path("out/queue").display());
        let crash = r#"grep -qs -e '= sdiv ' -- "$arg" && { echo 'LLVM ERROR: no divider' >&2; exit 134; }"#;
        let body = format!(
            "if {is_queued} >/dev/null 2>&1; then {trouble}; fi\nfor arg; do {crash}; done"
        );
        sandbox.script("fake/llc", &format!("{body}\nexec llc-22 \"$@\""));
        // The script has to see the queue.
        let ran = sandbox.warpsmith(&format!(
            "fuzz {ON_SDIV} {FOCUS_ALONE} {BRIEFLY} --no-sandbox --jobs 1 -v --out out"
        ));
        assert!(ran.stderr.contains(": postponed"), "{}", ran.stderr);
        assert_ne!(sandbox.list("out/queue"), [""; 0]);
        let record = sandbox.json(&format!("out/runs/{}", sandbox.list("out/runs")[0]));
        assert_eq!(record["unconfirmed"], 0);
    }
}
