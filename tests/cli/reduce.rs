//! `warpsmith reduce`.

use std::fs::File;
use std::os::unix::fs::symlink;

use rustix::process::Signal;

use crate::sandbox::{MODF, MODF_TITLE, Sandbox, texts, wait_until};

const LLC: &str = "llc-22 -mtriple=nvptx64 -mcpu=sm_80";
const SITOFP: &str = r#"target triple = "amdgcn-amd-amdhsa"

define bfloat @f(i1 %a) {
  %r = sitofp i1 %a to bfloat
  ret bfloat %r
}
"#;

/// The result of `warpsmith reduce -o small.ll ARGS`.
#[track_caller]
fn reduced(sandbox: &Sandbox, args: &str) -> String {
    sandbox
        .warpsmith(&format!("reduce -o small.ll {args}"))
        .exits(0);
    sandbox.read("small.ll")
}

#[test]
fn clangs_output_reduces_to_what_a_maintainer_would_write_whatever_the_number_of_jobs() {
    for jobs in [1, 2] {
        let sandbox = Sandbox::new();
        let args = format!(
            "reduce clang-output.ll -o small.ll -j{jobs} --json -- llc-19 -O2 -mcpu=gfx90a"
        );
        let result = sandbox.warpsmith(&args).json();
        assert_eq!(sandbox.read("small.ll"), SITOFP);
        assert_eq!(result["title"], "Cannot select sint_to_fp for bf16");
        assert_eq!(
            texts(&result["command"]),
            ["llc-19", "-mcpu=gfx90a", "small.ll", "-o", "/dev/null"]
        );
        assert_eq!(result["flaky"], false);
    }
}

#[test]
fn two_inputs_with_one_cause_give_one_text() {
    let sandbox = Sandbox::new();
    let flags = "-x cl -cl-std=CL2.0 --target=nvptx64-nvidia-cuda -march=sm_50 -nogpulib -O2 -g";
    sandbox
        .run(&format!(
            "clang-22 {flags} -S -emit-llvm modf.cl -o kernel.ll"
        ))
        .exits(0);
    let triple = "target triple = \"nvptx64-nvidia-cuda\"\n\n";
    sandbox.write(
        "function.ll",
        format!("{triple}{}", sandbox.read("modf.ll")),
    );
    for file in ["function.ll", "kernel.ll"] {
        let text = reduced(&sandbox, &format!("{file} -- {LLC}"));
        assert_eq!(text, format!("{triple}{MODF}"), "{file}");
    }
}

#[test]
fn bitcode_reduces_to_text() {
    let sandbox = Sandbox::new();
    sandbox.run("opt-19 clang-output.ll -o big.bc").exits(0);
    assert_eq!(
        reduced(&sandbox, "big.bc -- llc-19 -mcpu=gfx90a big.bc"),
        SITOFP
    );
}

#[test]
fn the_way_that_a_file_was_saved_or_named_makes_no_difference() {
    let sandbox = Sandbox::new();
    let clean = sandbox.read("modf.ll");
    for (name, bytes) in [
        ("crlf.ll", clean.replace('\n', "\r\n").into_bytes()),
        ("bom.ll", format!("\u{feff}{clean}").into_bytes()),
        ("unended.ll", clean.trim_end().into()),
        ("latin1.ll", [b"; caf\xE9\n", clean.as_bytes()].concat()),
        (
            "my \"big\" folder/it's $(here).ll",
            clean.clone().into_bytes(),
        ),
    ] {
        sandbox.write(name, bytes);
        let file = shlex::try_quote(name).unwrap();
        assert_eq!(
            reduced(&sandbox, &format!("{file} -- {LLC} {file}")),
            MODF,
            "{name}"
        );
    }
}

#[test]
fn a_command_can_be_pasted_in_quotes_or_from_a_run_line() {
    for command in [
        format!("'{LLC}'"),
        format!("not --crash {LLC} modf.ll -o -"),
    ] {
        assert_eq!(
            reduced(&Sandbox::new(), &format!("modf.ll -- {command}")),
            MODF
        );
    }
}

#[test]
fn the_output_is_never_the_input_or_anything_but_a_file() {
    let sandbox = Sandbox::new();
    let before = sandbox.read("modf.ll");
    symlink("modf.ll", sandbox.path("link.ll")).unwrap();
    sandbox.write("folder/keep", "");
    for (out, message) in [
        (
            "./modf.ll",
            "./modf.ll is the input, which is never changed; give -o another name",
        ),
        (
            "link.ll",
            "link.ll is the input, which is never changed; give -o another name",
        ),
        (
            "folder",
            "folder is not a regular file; give -o the name of one",
        ),
        (
            "absent/small.ll",
            "there is no folder absent; make it, or give -o another name",
        ),
    ] {
        sandbox
            .warpsmith(&format!("reduce modf.ll -o {out} -- {LLC}"))
            .refuses_with(message);
    }
    sandbox.script("test.sh", "true");
    sandbox
        .warpsmith("reduce modf.ll -o test.sh --test test.sh")
        .refuses_with("test.sh is the input, which is never changed; give -o another name");
    assert_eq!(sandbox.read("modf.ll"), before);
}

#[test]
fn an_input_that_compiles_exits_with_1_and_leaves_the_output_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("small.ll", "mine");
    let ran = sandbox
        .warpsmith(&format!("reduce fp128-identity.ll -o small.ll -- {LLC}"))
        .exits(1);
    assert_eq!(ran.stdout, "no failure: ok\n");
    assert_eq!(sandbox.read("small.ll"), "mine");
}

#[test]
fn a_script_for_llvm_reduce_works_unchanged() {
    let sandbox = Sandbox::new();
    // It takes its own arguments first, and finds its files in the folder where it was started.
    sandbox.write("pattern", "f32 = fmodf\n");
    sandbox.script(
        "interesting.sh",
        r#"llc-22 "$1" "$2" -o /dev/null 2>&1 | grep -qf pattern"#,
    );
    assert_eq!(
        reduced(
            &sandbox,
            "modf.ll --test interesting.sh --test-arg=-mtriple=nvptx64"
        ),
        MODF
    );
}

#[test]
fn a_script_that_cannot_be_run_is_told_from_one_that_says_no() {
    let sandbox = Sandbox::new();
    let with = |test: &str| sandbox.warpsmith(&format!("reduce modf.ll -o small.ll {test}"));
    sandbox.script("no.sh", "exit 1");
    assert_eq!(
        with("--test no.sh").exits(1).stdout,
        "no failure: the script does not exit 0 for the input\n"
    );

    sandbox.write("windows.sh", "#!/bin/sh\r\nexit 0\r\n");
    with("--test windows.sh").refuses_with("./windows.sh is not executable; run `chmod +x` on it");
    sandbox.run("install -m 755 windows.sh crlf.sh").exits(0);
    let stderr = with("--test crlf.sh").exits(2).stderr;
    assert!(
        stderr
            .contains("its #! line names a program that is missing, or ends in a carriage return"),
        "{stderr}"
    );

    with("").refuses_with(
        "nothing says what fails; give the compiler's command after `--`, or a script with --test",
    );
}

#[test]
fn a_hang_reduces_to_what_causes_it() {
    let sandbox = Sandbox::new();
    // The signal that ends a run when its CPU time is up, without the wait.
    sandbox.fake_llc("kill -XCPU $$");
    let result = sandbox
        .warpsmith("reduce modf.ll -o small.ll --json -- fake/llc -mtriple=nvptx64")
        .json();
    assert_eq!(result["kind"], "hang");
    assert_eq!(sandbox.read("small.ll"), MODF);
}

#[test]
fn a_compiler_that_spins_is_a_hang_after_the_timeout() {
    let sandbox = Sandbox::new();
    // No candidate has the comment, so only the input takes its time.
    sandbox.write("spin.ll", format!("; spin\n{MODF}"));
    sandbox.fake_llc_on("; spin", "while :; do :; done");
    let args = "reduce spin.ll -o small.ll --timeout 1s --json -- fake/llc -mtriple=nvptx64";
    assert_eq!(sandbox.warpsmith(args).json()["kind"], "hang");
}

#[test]
fn a_flaky_failure_is_reduced_and_labelled() {
    let sandbox = Sandbox::new();
    // Every other run passes.
    sandbox.fake_llc(r#"rmdir "$0.turn" 2>/dev/null || { mkdir "$0.turn"; exec llc-19 "$@"; }"#);
    let result = sandbox
        .warpsmith("reduce modf.ll -o small.ll -j1 --json -- fake/llc -mtriple=nvptx64")
        .json();
    assert_eq!(result["title"], MODF_TITLE);
    assert_eq!(result["flaky"], true);
    assert_eq!(sandbox.read("small.ll"), MODF);
}

#[test]
fn when_time_is_up_the_output_holds_the_best_so_far() {
    let sandbox = Sandbox::new();
    assert_eq!(
        reduced(&sandbox, &format!("modf.ll --time 1ns -- {LLC}")),
        sandbox.read("modf.ll")
    );
}

#[test]
fn time_ends_even_the_first_run_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.script("test.sh", "sleep 600");
    let ran = sandbox.warpsmith("reduce modf.ll -o small.ll --time 1ns --test test.sh");
    assert_eq!(
        ran.exits(0).messages(),
        [
            "warning: stopped during the first run, so small.ll is the whole input, and untested; give it more time"
        ]
    );
    assert_eq!(sandbox.read("small.ll"), sandbox.read("modf.ll"));
    sandbox.is_left_clean();
}

#[test]
fn ctrl_c_leaves_a_valid_and_interesting_output_and_nothing_else() {
    let sandbox = Sandbox::new();
    // It stalls once the output has become smaller than the input.
    let is_smaller = "[ -f small.ll ] && ! cmp -s small.ll clang-output.ll";
    sandbox.script(
        "test.sh",
        &format!("if {is_smaller}; then touch stalled; sleep 600; fi\ngrep -q sitofp \"$1\""),
    );
    let running = sandbox.start("reduce clang-output.ll -o small.ll --test test.sh");
    wait_until("the script stalls", || sandbox.has("stalled"));
    running.signal(Signal::INT).exits(130);
    let small = sandbox.read("small.ll");
    assert!(small.contains("sitofp") && small.len() < sandbox.read("clang-output.ll").len());
    sandbox
        .run("opt-19 -passes=verify -disable-output small.ll")
        .exits(0);
    sandbox.is_left_clean();
}

#[test]
fn an_input_past_the_limits_of_size_or_nesting_is_refused() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.ll"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    sandbox
        .warpsmith(&format!("reduce huge.ll -o small.ll -- {LLC}"))
        .refuses_with(
            "huge.ll is larger than the limit of 64 MiB; cut it down with llvm-extract first",
        );
    sandbox.write(
        "deep.ll",
        format!(
            "@g = global {}i8{} zeroinitializer\n",
            "[1 x ".repeat(100_000),
            "]".repeat(100_000)
        ),
    );
    sandbox.warpsmith(&format!("reduce deep.ll -o small.ll -- {LLC}")).refuses_with(
        "deep.ll: line 1 nests deeper than the limit of 200 levels; use llvm-reduce for this file",
    );
}

#[test]
fn source_past_the_limit_of_nesting_is_refused_before_any_compiler_runs() {
    let sandbox = Sandbox::new();
    sandbox.script("test.sh", "touch ran");
    for (open, close) in [("(", ")"), ("{", "}"), ("a[", "]"), ("A<", ">")] {
        let nested = format!("{}1{}", open.repeat(201), close.repeat(201));
        sandbox.write("deep.cu", format!("int shallow;\nauto deep = {nested};\n"));
        for command in [
            "reduce deep.cu -o small.cu --test test.sh",
            "triage deep.cu",
        ] {
            sandbox.warpsmith(command).refuses_with(
                "deep.cu: line 2 nests deeper than the limit of 200 levels; use C-Vise for this file",
            );
        }
    }
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_minimal_input_stays_as_it_is() {
    let sandbox = Sandbox::new();
    let minimal = "define <5 x float> @f(ptr %p) {\n  %x = load <5 x half>, ptr %p\n  \
        %r = fpext <5 x half> %x to <5 x float>\n  ret <5 x float> %r\n}\n";
    sandbox.write("minimal.ll", minimal);
    sandbox
        .warpsmith(
            "reduce minimal.ll -o small.ll -- llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a",
        )
        .exits(0);
    assert_eq!(sandbox.read("small.ll"), minimal);
}

#[test]
fn machine_ir_is_reduced_for_a_compiler_or_a_script() {
    let sandbox = Sandbox::new();
    let function = |name, first| {
        format!("---\nname: {name}\nbody: |\n  bb.0:\n    {first}\n    S_ENDPGM 0\n...\n")
    };
    sandbox.write(
        "t.mir",
        function("fine", "S_NOP 0") + &function("broken", "G_INTRINSIC"),
    );
    sandbox.script("test.sh", r#"grep -q G_INTRINSIC "$1""#);
    for test in [
        "-- llc-22 -mtriple=amdgcn -mcpu=gfx1200 -run-pass=none -verify-machineinstrs",
        "--test test.sh",
    ] {
        sandbox
            .warpsmith(&format!("reduce t.mir -o small.mir {test}"))
            .exits(0);
        let small = sandbox.read("small.mir");
        assert!(
            small.contains("G_INTRINSIC") && !small.contains("S_"),
            "{small}"
        );
    }
}
