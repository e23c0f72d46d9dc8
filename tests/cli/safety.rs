//! A stranger's file can neither write, run nor publish anything, with the sandbox or without.

use crate::sandbox::{Ran, Sandbox, each};

/// Without the sandbox, the allow list has to hold alone.
const WITH_AND_WITHOUT: [&str; 2] = ["", "--no-sandbox"];
const SECRET: &str = "violet-walrus";
/// Crashes clang 22 for NVPTX, whatever the string at its end.
const ENTRY: &str = "struct Entry { __float128 weight; char note[64]; };\n__attribute__((device)) Entry entry = {2,\n";

/// A sandbox with a home folder, in which `secret.txt` holds a string.
fn with_home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/secret.txt", format!("\"{SECRET}\"\n"));
    sandbox
}

fn at_home(sandbox: &Sandbox, args: &str) -> Ran {
    let mut command = sandbox.command(&format!("warpsmith {args}"));
    Ran::of(command.env("HOME", sandbox.path("home")))
}

/// A module for which `opt -passes=dot-cfg` writes the file `name`.dot.
fn drawing_to(sandbox: &Sandbox, name: &str) -> String {
    let (up, path) = ("../".repeat(12), sandbox.path(name));
    format!(
        "target triple = \"nvptx64-nvidia-cuda\"\ndefine void @\"./{up}{}\"() {{\n  ret void\n}}\n",
        path.display()
    )
}

fn issues(sandbox: &Sandbox) -> String {
    let ids = sandbox.list("out/findings").into_iter();
    ids.map(|id| sandbox.read(&format!("out/findings/{id}/issue.md")))
        .collect()
}

#[test]
fn without_the_allow_list_a_compiler_still_writes_only_in_its_scratch_folder() {
    let sandbox = with_home();
    sandbox.write("t.ll", drawing_to(&sandbox, "home/graph"));
    // A command that the user gives does not pass the allow list.
    let triage = |flag| {
        at_home(
            &sandbox,
            &format!("triage t.ll {flag} -- opt-22 -passes=dot-cfg"),
        )
    };
    triage("").exits(1);
    assert!(!sandbox.has("home/graph.dot"));
    triage("--no-sandbox").exits(1);
    assert!(sandbox.has("home/graph.dot"));
}

#[test]
fn without_the_allow_list_a_compiler_still_reads_nothing_in_the_home_folder() {
    let sandbox = with_home();
    sandbox.fake_llc(r##"echo "#include \"$HOME/secret.txt\"" | clang-22 -E - >"$TMPDIR/read" 2>&1; cat "$TMPDIR/read" >"$0.read""##);
    let triage = "triage modf.ll --toolchain ./fake/llc --target amdgcn --no-compare";
    at_home(&sandbox, triage).exits(0);
    assert!(sandbox.read("fake/llc.read").contains("Permission denied"));
    at_home(&sandbox, &format!("{triage} --no-sandbox")).exits(0);
    assert!(sandbox.read("fake/llc.read").contains(SECRET));
}

#[test]
fn a_wrapper_may_write_beside_itself_but_its_compiler_may_not() {
    let sandbox = Sandbox::new();
    sandbox.write("t.ll", drawing_to(&sandbox, "fake/graph"));
    sandbox.script("fake/llc", r#"exec llc-22 "$@""#);
    // Python closes the descriptors that it has inherited before it starts a program.
    let through_python =
        r#"python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))'"#;
    for launcher in ["exec", through_python] {
        sandbox.script(
            "fake/opt",
            &format!("echo \"$@\" >\"$0.args\"\n{launcher} opt-22 \"$@\""),
        );
        sandbox
            .warpsmith("triage t.ll -- fake/opt -passes=dot-cfg")
            .exits(1);
        assert!(sandbox.read("fake/opt.args").contains("dot-cfg"));
        assert!(!sandbox.has("fake/graph.dot"));
    }
}

#[test]
fn a_wrapper_reaches_a_build_in_the_home_folder() {
    let sandbox = with_home();
    sandbox.script("home/llvm/build/bin/llc", r#"exec llc-22 "$@""#);
    sandbox.script("fake/llc", r#"exec "$HOME/llvm/build/bin/llc" "$@""#);
    at_home(
        &sandbox,
        "triage modf.ll --toolchain ./fake/llc --target nvptx --no-compare",
    )
    .exits(0);
}

#[test]
fn a_build_in_the_home_folder_finds_its_libraries() {
    let sandbox = with_home();
    // This llc loads a library from elsewhere, and only then the real one's code.
    sandbox.write("home/deps/dep.c", "int dep(void) { return 0; }");
    sandbox.write("home/build/bin/llc.c", "#include <unistd.h>\nint dep(void);\nint main(int n, char **argv) { return dep() + execvp(\"llc-22\", argv); }");
    sandbox
        .run("cc -shared -fPIC home/deps/dep.c -o home/deps/libdep.so")
        .exits(0);
    let deps = sandbox.path("home/deps");
    sandbox
        .run(&format!(
            "cc home/build/bin/llc.c -o home/build/bin/llc -L{0} -ldep -Wl,-rpath,{0}",
            deps.display()
        ))
        .exits(0);
    std::os::unix::fs::symlink(sandbox.path("home/build"), sandbox.path("link")).unwrap();
    at_home(
        &sandbox,
        "triage modf.ll --toolchain ./link --target nvptx --no-compare",
    )
    .exits(0);
}

#[test]
fn a_run_line_cannot_name_a_pass_that_writes_files() {
    for flag in WITH_AND_WITHOUT {
        let sandbox = Sandbox::new();
        let module = drawing_to(&sandbox, "graph");
        sandbox.write("t.ll", format!("; RUN: opt -passes=dot-cfg %s\n{module}"));
        let ran = sandbox.triage(&format!("t.ll {flag}")).exits(1);
        assert!(ran.stderr.contains("write files: -passes=dot-cfg"));
        assert!(!sandbox.has("graph.dot"));
    }
}

#[test]
fn assembly_that_reads_a_file_is_left_out_and_the_rest_is_triaged() {
    for flag in WITH_AND_WITHOUT {
        let sandbox = with_home();
        let secret = sandbox.path("home/secret.txt");
        let assembly = format!(
            "target triple = \"amdgcn-amd-amdhsa\"\nmodule asm \".include \\22{}\\22\"\n",
            secret.display()
        );
        sandbox.write("t.ll", assembly + &sandbox.read("modf.ll"));
        let result = sandbox
            .triage(&format!("t.ll --target amdgcn {flag}"))
            .json();
        assert_eq!(each(&result["findings"], "kind"), ["cannot-select"]);
        assert!(each(&result["attempts"], "detail")[0].contains("`.include` is left out"));
    }
}

#[test]
fn source_with_assembly_that_reads_a_file_is_refused() {
    for flag in WITH_AND_WITHOUT {
        let sandbox = Sandbox::new();
        sandbox.write(
            "k.cl",
            r#"kernel void k() { __asm__(".inc" "bin \"/etc/hosts\""); }"#,
        );
        let ran = sandbox
            .triage(&format!("k.cl --target amdgcn {flag}"))
            .exits(2);
        assert!(ran.stderr.contains("its assembly uses `.incbin`"));
    }
}

#[test]
fn source_includes_only_from_its_own_folder_and_from_what_the_user_names() {
    for flag in WITH_AND_WITHOUT {
        let sandbox = with_home();
        let triage = |rest: &str| {
            at_home(
                &sandbox,
                &format!("triage in/k.cu --no-compare --toolchain 22 {flag} {rest}"),
            )
        };
        let clang = "-- clang-22 -x cuda --cuda-device-only -nocudainc -nocudalib -S";
        for directive in ["include", "embed"] {
            sandbox.write(
                "in/k.cu",
                format!("{ENTRY}#{directive} \"../home/secret.txt\"\n}};\n"),
            );
            for command in ["--target nvptx", clang] {
                let ran = triage(command).exits(2);
                assert!(ran.stderr.contains("home/secret.txt"), "{ran:?}");
            }
        }
        sandbox.write("home/project/a.h", "#include \"../common/b.h\"\n");
        sandbox.write("home/common/b.h", "__attribute__((device)) void f() {}\n");
        sandbox.write("in/k.cu", "#include <a.h>\n");
        triage(&format!("{clang} -I home/project")).exits(1);
    }
}

#[test]
fn a_report_holds_only_the_included_text_that_the_failure_needs_and_names_its_file() {
    let sandbox = Sandbox::new();
    let (declaration, definition) = ENTRY.split_once('\n').unwrap();
    sandbox.write("entry.h", declaration);
    sandbox.write("note.txt", format!("\"{SECRET}\""));
    sandbox.write(
        "k.cu",
        format!("#include \"entry.h\"\n{definition}#include \"note.txt\"\n}};\n"),
    );
    let result = sandbox.triage("k.cu --target nvptx").json();
    assert!(issues(&sandbox).contains("__float128") && !issues(&sandbox).contains(SECRET));
    let notes = result["notes"].to_string();
    assert!(
        notes.contains("entry.h") && !notes.contains("note.txt"),
        "{notes}"
    );
}

#[test]
fn machine_ir_is_reduced_even_where_llvm_reduce_cannot_read_it() {
    let sandbox = Sandbox::new();
    let function = |name, first| {
        format!(
            "---\nname: {name}\nbody: |\n  bb.0:\n    {first}\n    S_ENDPGM 0 ; {SECRET}\n...\n"
        )
    };
    let run =
        "# RUN: llc -mtriple=amdgcn -mcpu=gfx1200 -run-pass=none -verify-machineinstrs %s -o -\n";
    sandbox.write(
        "t.mir",
        [
            run.to_owned(),
            function("bystander", "S_NOP 0"),
            function(SECRET, "G_INTRINSIC"),
        ]
        .concat(),
    );
    sandbox.triage("t.mir").exits(0);
    let issue = issues(&sandbox);
    assert!(
        issue.contains("G_INTRINSIC") && !issue.contains(SECRET) && !issue.contains("bystander"),
        "{issue}"
    );
}

#[test]
fn a_config_file_chooses_a_compiler_from_its_own_folder_only_if_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.script("bin/llc", r#"touch "$0.ran"; exec llc-22 "$@""#);
    let triage = "triage modf.ll --target nvptx --no-compare";
    let absolute = sandbox.path("bin/llc").display().to_string();
    for (key, value) in [
        ("baseline", "bin"),
        ("toolchain", &absolute),
        ("toolchain", "./bin/llc"),
    ] {
        sandbox.write("warpsmith.toml", format!("{key} = '{value}'"));
        sandbox.warpsmith(triage).refuses_with(&format!(
            "warpsmith.toml chooses `{value}` from its own folder as the {key}; if you trust the file, add --config warpsmith.toml"
        ));
    }
    sandbox
        .warpsmith(&format!("{triage} --toolchain 22"))
        .exits(0);
    assert!(!sandbox.has("bin/llc.ran"));
    sandbox
        .warpsmith(&format!("{triage} --config warpsmith.toml"))
        .exits(0);
    assert!(sandbox.has("bin/llc.ran"));
}

#[test]
fn no_config_file_turns_the_sandbox_off() {
    let sandbox = Sandbox::new();
    sandbox.write("warpsmith.toml", "no-sandbox = true");
    let ran = sandbox.warpsmith("triage modf.ll").exits(2);
    assert!(ran.stderr.contains("unknown key `no-sandbox`"));
}
