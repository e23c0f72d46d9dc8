//! What `warpsmith triage` makes of source.

use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::json;
use warpsmith_driver::Toolchains;

use crate::sandbox::{
    MODF_AMDGCN_ID, MODF_FINDING, MODF_FOLDER, MODF_ID, Sandbox, each, wait_until,
};

const CUDA: &str = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_86 -O2 -S \
    -Xclang -target-feature -Xclang +ptx71";
const REDUCED: &str = "\
__attribute__((global)) void k(float *p) {
  float whole;
  p[0] = __builtin_modff(p[0], &whole);
}
";

#[test]
fn invalid_bitcode_between_openmp_s_jobs_is_clang_s_fault() {
    let sandbox = Sandbox::new();
    let vector = |element| format!("{element} __attribute__((ext_vector_type(2)))");
    let (halves, bfloats) = (vector("_Float16"), vector("__bf16"));
    sandbox.write("k.c", format!(
        "typedef {halves} H;\ntypedef {bfloats} B;\nvoid k(H *in, B *out) {{\n#pragma omp target\n*out = __builtin_convertvector(*in, B);\n}}\n"
    ));
    let findings = &sandbox.triage("k.c --target amdgcn").json()["findings"];
    assert!(
        each(findings, "title")[0].contains("cannot read its own bitcode"),
        "{findings}"
    );
}

#[test]
fn a_back_end_crash_gives_a_source_and_an_ir_reproducer_that_both_fail() {
    let (sandbox, place) = (Sandbox::new(), format!("out/findings/{MODF_ID}"));
    assert_eq!(
        each(
            &sandbox.triage("modf.cu --target nvptx").json()["findings"],
            "id"
        ),
        [MODF_ID]
    );
    assert_eq!(sandbox.read(&format!("{place}/reduced.cu")), REDUCED);
    assert_eq!(sandbox.read(&format!("{place}/reduced.ll")), MODF_FINDING);
    let record = sandbox.json(&format!("{place}/finding.json"));
    assert_eq!(record["source"]["stage"], "device cc1, back end");
    for command in [&record["command"], &record["source"]["command"]] {
        assert!(
            sandbox
                .replay(&place, command)
                .stderr
                .contains("f32,f32 = fmodf"),
            "{command}"
        );
    }
}

#[test]
fn ctrl_c_while_source_is_reduced_leaves_the_best_so_far() {
    let sandbox = Sandbox::new();
    let unused = "__attribute__((global)) void unused(int *p) { *p = 0; }\n";
    sandbox.write("k.cu", format!("{unused}{}", sandbox.read("modf.cu")));
    // It stalls at the first candidate after the one that has lost the unused kernel.
    sandbox.script(
        "fake/clang",
        r#"for arg; do
  case $arg in *.cu) ;; *) continue ;; esac
  [ -e "$0.smaller" ] && touch "$0.stalled" && sleep 600
  grep -q modf "$arg" && ! grep -q unused "$arg" && touch "$0.smaller"
done
exec clang-22 "$@""#,
    );
    symlink(
        Toolchains::program("llc-22").unwrap().path(),
        sandbox.path("fake/llc"),
    )
    .unwrap();
    let running = sandbox.start(&format!(
        "triage k.cu -j1 --out out -- fake/clang {CUDA} k.cu"
    ));
    wait_until("clang stalls", || sandbox.has("fake/clang.stalled"));
    let stderr = running.signal(Signal::INT).exits(130).stderr;
    let (_, rest) = stderr.split_once("the best so far is ").expect(&stderr);
    let best = sandbox.read(rest.lines().next().unwrap());
    assert!(
        best.contains("__builtin_modff") && !best.contains("unused"),
        "{best}"
    );
}

#[test]
fn a_bug_has_the_same_id_from_opencl_as_from_ir() {
    let result = Sandbox::new().triage("modf.cl --target amdgcn").json();
    assert_eq!(each(&result["findings"], "id"), [MODF_AMDGCN_ID]);
}

#[test]
fn a_real_command_with_a_response_file_and_headers_gives_a_reproducer_that_needs_neither() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my include/kernel.h",
        "#define KERNEL __attribute__((global))\n",
    );
    sandbox.write(
        "k.cu",
        sandbox
            .read("modf.cu")
            .replace("__attribute__((global))", "#include <kernel.h>\nKERNEL"),
    );
    sandbox.write("flags.rsp", format!("{CUDA}\n-I 'my include'\n"));
    let before = sandbox.list(".").len();
    sandbox
        .triage("k.cu -- clang-22 @flags.rsp -MD -MF k.d k.cu -o k.s")
        .exits(0);
    assert_eq!(sandbox.read(&format!("{MODF_FOLDER}/reduced.cu")), REDUCED);
    assert_eq!(
        sandbox.list(".").len(),
        before + 1,
        "only the findings folder is new"
    );
}

#[test]
fn a_compilation_database_gives_the_command_of_the_file_that_is_asked_for() {
    let sandbox = Sandbox::new();
    let entry = |file: &str, flags: &str| json!({ "directory": sandbox.path("build"), "file": file, "command": format!("/ci/clang++ {flags} {file}") });
    sandbox.write(
        "build/db.json",
        json!([entry("../modf.cl", "-O0"), entry("../modf.cu", CUDA)]).to_string(),
    );
    let result = sandbox
        .triage("modf.cu --compile-commands build/db.json")
        .json();
    assert_eq!(each(&result["findings"], "id"), [MODF_ID]);
    assert_eq!(result["attempts"][0]["args"][5], "--cuda-gpu-arch=sm_86");
}

#[test]
fn a_database_entry_without_a_command_is_refused_as_that() {
    let sandbox = Sandbox::new();
    for command in [json!(null), json!(""), json!("clang++ 'modf.cu")] {
        let entry = json!({ "directory": "", "file": "modf.cu", "command": command });
        sandbox.write("db.json", json!([entry]).to_string());
        sandbox.triage("modf.cu --compile-commands db.json").refuses_with(
            "modf.cu: its entry has no `arguments`, and no `command` that a shell could read; give the command after `--`",
        );
    }
}

#[test]
fn the_script_that_clang_writes_when_it_crashes_is_enough() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!(
        "clang-22 {CUDA} -fcrash-diagnostics-dir=crash modf.cu -o /dev/null"
    ));
    let script = sandbox
        .list("crash")
        .into_iter()
        .find(|name| name.ends_with(".sh"))
        .unwrap();
    let result = sandbox.triage(&format!("crash/{script}")).json();
    assert_eq!(each(&result["findings"], "id"), [MODF_ID]);
    assert_eq!(result["attempts"][0]["args"][0], "-cc1");
    assert_eq!(result["notes"], json!([]));
}

#[test]
fn invalid_ir_from_the_front_end_is_not_blamed_on_the_back_end() {
    let sandbox = Sandbox::new();
    let findings = &sandbox
        .triage("front-end-emits-invalid-ir.cu --target nvptx")
        .json()["findings"];
    assert_eq!(
        each(findings, "title"),
        [
            "The front end emits invalid IR: invalid cast opcode for cast from '<2 x half>' to '<2 x bfloat>'"
        ]
    );
    let record = sandbox.json(&format!(
        "out/findings/{}/finding.json",
        each(findings, "id")[0]
    ));
    assert_eq!(record["source"]["stage"], "device cc1, front end");
    assert_eq!(record["reproducer"], "reduced.cu");
}

#[test]
fn an_undefined_function_of_the_device_library_is_an_unresolved_symbol() {
    let findings = &Sandbox::new()
        .triage("unresolved-devicelib.cu --target nvptx")
        .json()["findings"];
    assert_eq!(each(findings, "kind"), ["unresolved-symbol"]);
    assert!(
        each(findings, "title")[0].starts_with("Unresolved symbol __devicelib_ConvertFToBF16INTEL")
    );
}

#[test]
#[ignore = "needs clang 15 and 19; scripts/test --full runs it"]
fn what_the_baseline_accepts_and_a_toolchain_refuses_is_newly_rejected() {
    let args = "triage float16-rejected.cu --target nvptx --toolchain 15 --baseline 19 --no-compare --json";
    let findings = &Sandbox::with_every_toolchain().warpsmith(args).json()["findings"];
    assert_eq!(each(findings, "kind"), ["newly-rejected"]);
    assert_eq!(
        findings[0]["trend"]["text"],
        "regression: 19 compiles it, 15 fails"
    );
}

#[test]
#[ignore = "needs clang 20 and 21; scripts/test --full runs it"]
fn modf_in_source_is_a_regression_from_20_to_21() {
    let result = Sandbox::with_every_toolchain()
        .warpsmith("triage modf.cu --target nvptx --toolchain 22 --json")
        .json();
    let trend = result["findings"][0]["trend"]["text"].as_str().unwrap();
    assert!(
        trend.starts_with("regression: 20 compiles it, 21 fails"),
        "{trend}"
    );
}
