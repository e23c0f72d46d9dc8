//! What a shell or a batch system does to warpsmith: signals, limits and temporary folders.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Ran, Sandbox, wait_until};

const TRIAGE: &str = "triage modf.ll --toolchain ./fake/llc --target nvptx --no-compare --out out";

fn under_ulimit(sandbox: &Sandbox, kib: u32, args: &str) -> Ran {
    sandbox.run(&format!("sh -c 'ulimit -v {kib}; exec warpsmith {args}'"))
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc(r#"touch "$0.started"; until [ -e "$0.go" ]; do sleep 0.05; done"#);
    let child = sandbox
        .command(&format!("nohup warpsmith {TRIAGE}"))
        .spawn()
        .unwrap();
    wait_until("the compiler runs", || sandbox.has("fake/llc.started"));
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    sandbox.write("fake/llc.go", "");
    Ran::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn the_first_signal_ends_a_wait_for_standard_input() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("env --default-signal warpsmith triage -");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // This is more than a pipe holds, so it returns only once warpsmith is reading.
    std::io::Write::write_all(&mut stdin, &vec![b' '; 2 << 20]).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    sandbox.is_left_clean();
}

#[test]
fn a_finding_has_the_memory_limit_that_the_shell_has_left() {
    let sandbox = Sandbox::new();
    let array = "[700000000 x i8]";
    sandbox.write(
        "mem.ll",
        format!("@g = addrspace(1) global {{ i8, {array} }} {{ i8 1, {array} zeroinitializer }}\n"),
    );
    let triage = "triage mem.ll --toolchain 22 --target nvptx --no-compare --out out";
    let ran = under_ulimit(&sandbox, 800_000, triage).exits(0);
    assert!(
        ran.stderr
            .contains("`ulimit -v` is below --memory, so compilers get 781 MiB")
    );
    let id = &sandbox.list("out/findings")[0];
    assert_eq!(
        sandbox.json(&format!("out/findings/{id}/finding.json"))["limit"],
        781
    );
}

#[test]
fn a_tight_memory_limit_gives_an_answer_or_an_error() {
    let sandbox = Sandbox::new();
    let triage = "triage modf.ll --target nvptx --toolchain 22 --no-compare";
    under_ulimit(&sandbox, 300_000, triage).refuses_with(
        "the shell's `ulimit -v` leaves 292 MiB, and compilers need 384 or more; raise it",
    );
    under_ulimit(&sandbox, 400_000, triage).exits(0);
    let ran = under_ulimit(&sandbox, 400_000, &format!("{triage} --jobs 500")).exits(2);
    assert!(ran.stderr.contains("cannot start threads"));
}

#[test]
fn what_a_wrapper_starts_under_timeout_ends_with_its_run_or_with_warpsmith() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc(r#"timeout 600 sh -c 'echo $$ >"$0"; exec sleep 600' "$0.pid" & until [ -s "$0.pid" ]; do :; done; exit 0"#);
    sandbox.warpsmith(TRIAGE).exits(2);
    sandbox.is_left_clean();

    sandbox.fake_llc(r#"timeout 600 sh -c 'touch "$0"; exec sleep 600' "$0.started""#);
    let running = sandbox.start(TRIAGE);
    wait_until("the compiler runs", || sandbox.has("fake/llc.started"));
    running.signal(Signal::KILL);
    sandbox.is_left_clean();
}

#[test]
fn a_temporary_folder_that_is_cleared_out_or_has_an_odd_name_is_named() {
    let sandbox = Sandbox::new();
    sandbox.fake_llc(r#"rm "$arg""#);
    let ran = sandbox.warpsmith(TRIAGE).exits(2);
    assert!(
        ran.stderr
            .contains("removed files from the temporary folder"),
        "{ran:?}"
    );

    let odd = sandbox.path("").join(OsStr::from_bytes(b"\xff"));
    std::fs::create_dir(&odd).unwrap();
    let ran = Ran::of(
        sandbox
            .command(&format!("warpsmith {TRIAGE}"))
            .env("TMPDIR", odd),
    )
    .exits(2);
    assert!(
        ran.stderr
            .contains("its name is not UTF-8; point TMPDIR to another")
    );
}
