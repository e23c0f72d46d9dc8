//! `warpsmith triage` takes what people have, and trusts none of it.

use std::fs::File;

use serde_json::{Value, json};

use crate::sandbox::{
    MODF, MODF_AMDGCN_ID, MODF_FOLDER, MODF_ID, MODF_TITLE, Ran, Sandbox, each, texts,
};

const GFX1030: [&str; 2] = ["-mtriple=amdgcn", "-mcpu=gfx1030"];

/// Triages a file that asks for [`GFX1030`], and returns the notes.
#[track_caller]
fn notes_on(sandbox: &Sandbox, name: &str, text: &str) -> Value {
    sandbox.write(name, text);
    let result = sandbox.triage(name).json();
    assert_eq!(each(&result["findings"], "id"), [MODF_AMDGCN_ID], "{text}");
    assert_eq!(texts(&result["attempts"][0]["args"]), GFX1030, "{text}");
    result["notes"].clone()
}

#[test]
fn a_lit_test_is_run_with_the_flags_of_its_run_line() {
    for run in [
        "; RUN: not --crash llc < %s --mtriple=amdgcn -mcpu=gfx1030 | FileCheck %s",
        "; RUN: llc -mtriple=amdgcn \\\n; RUN:   -mcpu=gfx1030 -o - %s 2>&1|FileCheck %s",
        "; RUN: %if amdgpu-registered-target %{ llc -mtriple amdgcn -mcpu gfx1030 %s -o %t %}",
    ] {
        assert_eq!(
            notes_on(&Sandbox::new(), "test.ll", &format!("{run}\n{MODF}")),
            json!([])
        );
    }
}

#[test]
fn what_is_dangerous_in_a_run_line_is_dropped_with_a_note_and_never_run() {
    let sandbox = Sandbox::new();
    let mark = sandbox.path("mark").display().to_string();
    let run = format!(
        "; RUN: touch {mark}; llc -mtriple=amdgcn -mcpu=gfx1030 -load=x.so -pass-remarks-output={mark} %s -o {mark}\n\
         ; RUN: sh -c 'touch {mark}' && {mark}/llc -mtriple=amdgcn -mcpu=gfx1030 %s > {mark}"
    );
    assert_eq!(
        texts(&notes_on(&sandbox, "test.ll", &format!("{run}\n{MODF}"))),
        [
            "only compilers are run from the file's own commands, so not: touch, sh",
            &format!(
                "dropped from the file's own command, since it could load code or write files: \
                 -load=x.so -pass-remarks-output={mark}"
            )
        ]
    );
    assert!(!sandbox.has("mark"));
}

#[test]
fn a_run_line_for_a_cpu_target_is_left_out_with_a_note() {
    let run = "; RUN: llc -mtriple=x86_64 %s\n; RUN: llc -mtriple=amdgcn -mcpu=gfx1030 %s";
    assert_eq!(
        texts(&notes_on(
            &Sandbox::new(),
            "test.ll",
            &format!("{run}\n{MODF}")
        )),
        [
            "the file's own llc command is left out: the command is not for NVPTX, AMDGCN or SPIR-V; \
          name a GPU triple, or use `warpsmith reduce`"
        ]
    );
}

#[test]
fn a_pasted_issue_gives_its_code_and_its_command() {
    let command = "llc -mtriple=amdgcn -mcpu=gfx1030 bug.ll";
    let indented: String = MODF.lines().map(|line| format!("    {line}\n")).collect();
    for issue in [
        format!(
            "# Crash\n\n```llvm\n{MODF}```\n\nRun:\n\n```console\n$ build/bin/{command}\n```\n"
        ),
        format!(
            "`{command}` dies on\r\n~~~\r\n{}~~~",
            MODF.replace('\n', "\r\n")
        ),
        format!("Run:\n\n    {command}\n\non this:\n\n{indented}"),
    ] {
        assert_eq!(notes_on(&Sandbox::new(), "issue.md", &issue), json!([]));
    }
}

#[test]
fn an_issue_that_warpsmith_wrote_leads_to_the_same_finding() {
    let sandbox = Sandbox::with_modf();
    let result = sandbox.triage(&format!("{MODF_FOLDER}/issue.md")).json();
    assert_eq!(each(&result["findings"], "id"), [MODF_ID]);
}

#[test]
fn ir_is_known_by_its_content_as_text_as_bitcode_and_on_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("attachment.txt", MODF);
    sandbox.run("opt-22 modf.ll -o bitcode.txt").exits(0);
    let mut piped =
        sandbox.command("warpsmith triage - --toolchain 22 --target nvptx --no-compare --json");
    for ran in [
        sandbox.triage("attachment.txt --target nvptx"),
        sandbox.triage("bitcode.txt --target nvptx"),
        Ran::of(piped.stdin(File::open(sandbox.path("modf.ll")).unwrap())),
    ] {
        assert_eq!(each(&ran.json()["findings"], "id"), [MODF_ID]);
    }
}

#[test]
fn a_log_alone_is_classified_and_matched_with_stored_findings() {
    let sandbox = Sandbox::new();
    sandbox.triage("modf.ll").exits(0);
    let log = sandbox
        .run("llc-22 -mtriple=nvptx64 -mcpu=sm_80 modf.ll -o /dev/null")
        .stderr;
    let from_lit = log.lines().map(|line| format!("# | {line}\n")).collect();
    let coloured = log.replace("LLVM ERROR: ", "\x1b[0;1;31mLLVM ERROR: \x1b[0m\x1b[K");
    for log in [log, from_lit, coloured] {
        sandbox.write("crash.log", log);
        let result = sandbox.triage("crash.log").json();
        assert_eq!(
            [&result["kind"], &result["title"], &result["target"]],
            ["cannot-select", MODF_TITLE, "nvptx"]
        );
        assert_eq!(each(&result["matches"], "id"), [MODF_ID]);
    }
}

#[test]
fn a_folder_is_triaged_file_by_file_and_grouped_by_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("bugs/a.ll", MODF);
    sandbox.write("bugs/broken.ll", "hello");
    sandbox.write("bugs/fine.ll", sandbox.read("fp128-identity.ll"));
    sandbox.write("bugs/more/b.TXT", sandbox.read("modf.ll"));
    let result = sandbox.triage("bugs --target nvptx").json();
    assert_eq!(
        each(&result["files"], "verdict"),
        ["fails", "unchecked", "ok", "fails"]
    );
    assert_eq!(
        result["files"][1]["reason"],
        "line 1 is not LLVM IR: `hello`; give IR, bitcode, GPU source or a crash log"
    );
    assert_eq!(
        each(&result["attempts"], "verdict"),
        ["failed", "ok", "failed"]
    );
    assert_eq!(
        each(&result["findings"], "input"),
        ["bugs/a.ll", "bugs/more/b.TXT"]
    );
    assert_eq!(sandbox.list("out/findings"), [MODF_ID]);
}
