//! `warpsmith upgrade`, and `triage` of a folder or a database, which shares its verdicts.

use serde_json::{Value, json};

use crate::sandbox::{MODF, MODF_ID, Ran, Sandbox, each, texts};

const NVPTX: &str = "target triple = \"nvptx64-nvidia-cuda\"\n";
const FINE: &str = "define i32 @f(i32 %a) {\n  %r = mul i32 %a, 3\n  ret i32 %r\n}\n";
/// LLVM 19 selects this, and 22 does not.
const WIDEN: &str = "target triple = \"amdgcn-amd-amdhsa\"
define <5 x float> @widen(ptr %p) {
  %x = load <5 x half>, ptr %p
  %r = fpext <5 x half> %x to <5 x float>
  ret <5 x float> %r
}
";
const CUDA: &str =
    "-x cuda -nocudainc -nocudalib --cuda-gpu-arch=sm_80 --cuda-feature=+ptx70 -O2 -c";
const FILL: &str = "#include \"config.h\"\nextern \"C\" __attribute__((global)) void fill(int *p) { *p = VALUE; }\n";

fn result_of(ran: Ran, status: i32) -> Value {
    serde_json::from_str(&ran.exits(status).stdout).unwrap()
}

/// Each file's name without its folder, and its verdict.
fn verdicts(result: &Value) -> Vec<String> {
    let names = each(&result["files"], "file").into_iter();
    let pairs = names.zip(each(&result["files"], "verdict"));
    pairs
        .map(|(file, verdict)| format!("{} {verdict}", file.rsplit('/').next().unwrap()))
        .collect()
}

/// Writes `build/compile_commands.json`, with a `command` for each file under `src`.
fn write_database(sandbox: &Sandbox, commands: &[(&str, &str)]) {
    let entry = |(file, command): &(&str, &str)| {
        let file = format!("../src/{file}");
        json!({ "directory": sandbox.path("build"), "file": file, "command": format!("{command} {file} -o out.o") })
    };
    sandbox.write(
        "build/compile_commands.json",
        commands.iter().map(entry).collect::<Value>().to_string(),
    );
}

#[test]
fn each_file_gets_its_verdict_and_files_with_one_cause_are_listed_together() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        (
            "both.ll",
            "define float @f(float %a) {\n  %r = call float @llvm.sin.f32(float %a)\n  ret float %r\n}\ndeclare float @llvm.sin.f32(float)\n",
        ),
        ("fine.ll", FINE),
        (
            "fixed.ll",
            "define fp128 @f(fp128 %x) {\n  ret fp128 %x\n}\n",
        ),
        ("invalid.ll", "define void @f() {\n  ret i32 0\n}\n"),
        ("shift.ll", &sandbox.read("shift.ll")),
    ] {
        sandbox.write(&format!("ir/{name}"), format!("{NVPTX}{text}"));
    }
    sandbox.write("ir/widen.ll", WIDEN);
    sandbox.write("ir/README.md", "No input.");
    sandbox.write("ir/main.cpp", "int main() {}\n");
    sandbox
        .run("llvm-as-19 ir/widen.ll -o ir/widen.bc")
        .exits(0);
    let upgrade = "upgrade --from 19 --to 22 ir --no-compare --out out";
    let result = result_of(sandbox.warpsmith(&format!("{upgrade} --json")), 1);
    assert_eq!(
        verdicts(&result),
        [
            "both.ll fails-on-both",
            "fine.ll same",
            "fixed.ll fixed",
            "invalid.ll unchecked",
            "main.cpp unchecked",
            "shift.ll breaks",
            "widen.bc breaks",
            "widen.ll breaks"
        ]
    );
    let files = &result["files"];
    assert_eq!(texts(&files[6]["findings"]).len(), 1);
    assert_eq!(files[6]["findings"], files[7]["findings"]);
    assert!(each(&result["findings"], "kind").contains(&"wrong-code"));
    assert_eq!(files[1]["kernels"], json!({ "run": 1, "only_compiled": 0 }));

    let text = sandbox.warpsmith(upgrade).exits(1).stdout;
    assert!(text.starts_with("Breaks (3 files)\n"), "{text}");
    assert!(
        text.contains("\n    ir/widen.bc, function widen\n    ir/widen.ll, function widen\n"),
        "{text}"
    );
    assert!(
        text.contains("6 files unchanged since the last run"),
        "{text}"
    );

    sandbox.warpsmith("report out").exits(0);
    let junit = sandbox.read("out/junit.xml");
    assert!(
        junit.contains(r#"tests="8" failures="3" errors="0" skipped="3""#),
        "{junit}"
    );
    assert_eq!(junit.matches("<failure").count(), 3);
    for report in ["out/index.html", "out/summary.md"] {
        assert!(
            sandbox.read(report).contains("widen.bc, function widen"),
            "{report}"
        );
    }
}

#[test]
fn a_database_is_checked_for_each_gpu_and_names_what_it_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("include/config.h", "#define VALUE 1\n");
    for name in ["fill.cu", "missing.cu", "nvcc.cu"] {
        sandbox.write(&format!("src/{name}"), FILL);
    }
    sandbox.write(
        "src/fill.cl",
        "kernel void fill(global int *p) { *p = 1; }\n",
    );
    // A template's code has a section of its own.
    sandbox.write("src/fill.hip", "template <int N> __attribute__((global)) void fill(int *p) { *p = N; }\ntemplate __attribute__((global)) void fill<1>(int *);\n");
    sandbox.write("src/main.cpp", "int main() {}\n");
    sandbox.write("src/modf.cu", sandbox.read("modf.cu"));
    let hip = "hipcc -I../include -nogpuinc -nogpulib -fgpu-rdc --offload-arch=gfx90a --offload-arch=gfx1100 -O2 -c";
    write_database(
        &sandbox,
        &[
            ("fill.cu", &format!("ccache clang++ -I ../include {CUDA}")),
            ("fill.hip", hip),
            ("fill.cl", "clang --target=spirv64 -O2 -c"),
            ("main.cpp", "g++ -O2 -c"),
            ("missing.cu", &format!("clang++ {CUDA}")),
            ("modf.cu", &format!("clang++ {CUDA}")),
            ("nvcc.cu", "nvcc -c"),
        ],
    );
    let result = sandbox
        .warpsmith("upgrade --from 22 --to 22 build --no-compare --json")
        .json();
    assert_eq!(
        verdicts(&result),
        [
            "fill.cu same",
            "fill.hip same",
            "fill.cl same",
            "main.cpp unchecked",
            "missing.cu unchecked",
            "modf.cu fails-on-both",
            "nvcc.cu unchecked"
        ]
    );
    let files = &result["files"];
    assert_eq!(result["kernels"], json!({ "run": 3, "only_compiled": 0 }));
    assert_eq!(files[1]["reason"], Value::Null, "it is validated, and run");
    assert_eq!(files[3]["reason"], "it is host code");
    assert_eq!(files[4]["reason"], "llvm-22: 'config.h' file not found");
    assert_eq!(files[5]["guidance"][MODF_ID]["location"]["line"], 3);
}

#[test]
fn a_second_run_notices_each_change_to_what_a_file_depends_on() {
    let sandbox = Sandbox::new();
    sandbox.write("include/config.h", "#define VALUE 1\n");
    sandbox.write("src/fill.cu", FILL);
    sandbox.write(
        "src/other.cu",
        "__attribute__((global)) void other(int *p) { *p = 2; }\n",
    );
    sandbox.script("new/clang", r#"exec clang-22 "$@""#);
    let set_flags = |flags: &str| {
        let commands = [
            format!("clang++ -I../first -I../include {flags} {CUDA}"),
            format!("clang++ {CUDA}"),
        ];
        write_database(
            &sandbox,
            &[("fill.cu", &commands[0]), ("other.cu", &commands[1])],
        );
    };
    let reused = || {
        sandbox
            .warpsmith("upgrade --from 22 --to new/clang build --json")
            .json()["reused"]
            .clone()
    };
    set_flags("");
    assert_eq!([reused(), reused()], [0, 2]);
    sandbox.write("src/unrelated.h", "");
    sandbox.write("include/config.h", "#define VALUE 1\n");
    assert_eq!(reused(), 2, "nothing that is read has changed");
    sandbox.write("include/config.h", "#define VALUE 2\n");
    assert_eq!(reused(), 1, "a header");
    sandbox.write("first/config.h", "#define VALUE 3\n");
    assert_eq!(reused(), 1, "a header that hides another");
    set_flags("-DMORE");
    assert_eq!(reused(), 1, "a flag");
    sandbox.write("src/fill.cu", format!("{FILL}\n"));
    assert_eq!(reused(), 1, "the source");
    sandbox.script("new/clang", r#"exec clang-22 "$@" # rebuilt"#);
    assert_eq!(reused(), 0, "the compiler");
    sandbox.write("warpsmith-out/.upgrade-cache.json", "{");
    assert_eq!(reused(), 0, "a damaged cache");
}

#[test]
fn source_that_only_the_new_compiler_rejects_breaks_and_nothing_checked_exits_2() {
    let sandbox = Sandbox::new();
    sandbox.script("new/clang", r#"exec clang-22 "$@" -DNEW"#);
    sandbox.write(
        "src/config.h",
        "#ifdef NEW\n#error too new\n#endif\n#define VALUE 1\n",
    );
    sandbox.write("src/fill.cu", FILL);
    let upgrade = || {
        sandbox.warpsmith(&format!(
            "upgrade --from 22 --to new/clang src --json -- clang-22 {CUDA}"
        ))
    };
    assert_eq!(verdicts(&result_of(upgrade(), 1)), ["fill.cu breaks"]);
    sandbox.run("rm src/config.h").exits(0);
    assert_eq!(verdicts(&result_of(upgrade(), 2)), ["fill.cu unchecked"]);
    sandbox
        .warpsmith("upgrade --from 19 --to 22 absent")
        .refuses_with("there is no file or folder absent; check the path");
}

#[test]
fn results_that_change_before_the_back_end_are_not_the_same() {
    let sandbox = Sandbox::new();
    sandbox.script("new/clang", r#"exec clang-22 "$@" -DNEW"#);
    sandbox.write(
        "config.h",
        "#ifdef NEW\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n",
    );
    sandbox.write("fill.cu", FILL);
    let result = result_of(
        sandbox.warpsmith("upgrade --from 22 --to new/clang fill.cu --json"),
        2,
    );
    let reason = result["files"][0]["reason"].to_string();
    assert!(
        reason.contains("@fill has other results than before"),
        "{reason}"
    );
}

#[test]
fn triage_of_a_folder_gives_each_file_its_verdict_against_the_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("ir/fine.ll", format!("{NVPTX}{FINE}"));
    sandbox.write("ir/widen.ll", WIDEN);
    let result = sandbox.triage("ir --baseline 19").json();
    assert_eq!(verdicts(&result), ["fine.ll same", "widen.ll breaks"]);
    sandbox.write("ir/widen.ll", &MODF[..20]);
    let text = sandbox
        .warpsmith("triage ir --toolchain 22")
        .exits(1)
        .stdout;
    assert!(text.contains("\n    ir/widen.ll\n"), "{text}");
    assert!(
        text.ends_with("no failure in the files that could be checked\n"),
        "{text}"
    );
}

#[test]
fn a_database_keeps_the_path_of_its_sdk() {
    let sandbox = Sandbox::new();
    sandbox.write("src/modf.cu", sandbox.read("modf.cu"));
    sandbox.write("sdk/include/cuda.h", "");
    write_database(
        &sandbox,
        &[(
            "modf.cu",
            &format!("clang++ --cuda-path=../sdk -fplugin=p.so --cuda-device-only {CUDA}"),
        )],
    );
    let result = sandbox.triage("build/compile_commands.json").json();
    let path = format!("--cuda-path={}", sandbox.path("build/../sdk").display());
    assert!(texts(&result["attempts"][0]["args"]).contains(&&*path));
    assert!(texts(&result["notes"])[0].ends_with("write files: -fplugin=p.so"));
}
