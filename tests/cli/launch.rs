//! The launch that a user gives, and wrong code from the optimiser.

use rustix::process::Signal;

use crate::sandbox::{Sandbox, each, wait_until};

/// llc 22 gets the widened shift wrong, and no launch that is chosen for the kernel gets there.
const GUARDED: &str = "define ptx_kernel void @guarded(ptr %out, i32 %key, i16 %x) {
                         %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                         %hash = mul i32 %key, %key
                         %opens = icmp eq i32 %hash, 152399025
                         br i1 %opens, label %shift, label %end
                       shift:
                         %s = shl nsw i16 %x, 15
                         %w = sext i16 %s to i32
                         %at = getelementptr i32, ptr %out, i32 %t
                         store i32 %w, ptr %at
                         br label %end
                       end:
                         ret void
                       }
                       define i32 @other(i32 %x) {
                         ret i32 %x
                       }";
const TRIAGE: &str =
    "triage k.ll --target nvptx --toolchain 22 --no-compare --out out --find wrong-code";

#[test]
fn a_finding_keeps_the_launch_that_it_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("k.ll", GUARDED);
    let launch = "--kernel guarded --threads 4,1 --blocks 1 --arg key=12345";
    let right = sandbox
        .warpsmith(&format!("{TRIAGE} {launch} --arg 2=0 --json"))
        .exits(1);
    let right: serde_json::Value = serde_json::from_str(&right.stdout).unwrap();
    assert_eq!(each(&right["executed"], "function"), ["guarded"]);
    assert_eq!(right["executed"][0]["threads"], 4);

    let wrong = sandbox
        .warpsmith(&format!("{TRIAGE} {launch} --arg x=-1 --json"))
        .json();
    let id = &each(&wrong["findings"], "id")[0];
    let record = sandbox.json(&format!("out/findings/{id}/finding.json"));
    assert_eq!(record["given_launch"]["arguments"][0][1], "12345");
    let replayed = sandbox.warpsmith("check out --toolchain 22 --json").json();
    assert_eq!(each(&replayed["results"], "change"), ["still-failing"]);
}

#[test]
fn a_launch_that_cannot_run_is_refused_with_the_next_step() {
    let sandbox = Sandbox::new();
    sandbox.write("k.ll", GUARDED);
    for (flags, message) in [
        ("--kernel nothing", "give --kernel one of: guarded, other"),
        (
            "--arg size=3",
            "give a position from 0, or one of: out, key, x",
        ),
        (
            "--kernel guarded --arg out=3",
            "it is a pointer, so give a .npy file",
        ),
        ("--arg out=k.ll.npy", "cannot read k.ll.npy"),
        ("--threads 0", "up to three numbers above 0"),
        ("--threads 1024 --blocks 1000,1000", "65536 threads in all"),
    ] {
        let ran = sandbox.warpsmith(&format!("{TRIAGE} {flags}")).exits(2);
        assert!(ran.stderr.contains(message), "{flags}: {}", ran.stderr);
    }
}

#[test]
fn the_ir_that_opt_leaves_is_evaluated() {
    let sandbox = Sandbox::new();
    sandbox.write("k.ll", GUARDED);
    let call = "triage k.ll --find wrong-code --no-compare --out out -- opt-22 -mtriple=nvptx64 -passes=default<O2> k.ll";
    let ran = sandbox.warpsmith(call).exits(1);
    assert!(
        ran.stdout.contains("1 function ran right"),
        "{}",
        ran.stdout
    );
}

#[test]
fn the_evaluator_obeys_the_time_limit_and_a_signal() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.ll",
        "define ptx_kernel void @k() {\nbr label %a\na:\nbr label %a\n}",
    );
    let endless = format!("{TRIAGE} --threads 32 --timeout");
    let ran = sandbox.warpsmith(&format!("{endless} 1s")).exits(2);
    assert!(
        ran.stderr.contains("the time limit was reached"),
        "{}",
        ran.stderr
    );

    let running = sandbox.start(&format!("{endless} 10m --out signalled").replace("--out out", ""));
    wait_until("the triage has started", || sandbox.has("signalled"));
    running.signal(Signal::TERM).exits(130);
}
