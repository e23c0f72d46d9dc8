//! What a campaign can be aimed at: a toolchain's intrinsics, lit tests, opt and OpenMP.

use crate::campaigns::fuzz_until;
use crate::sandbox::{PLANTED, Ran, Sandbox, members, texts};

fn is_refused(ran: Ran, reason: &str) {
    let complaint = ran.exits(2).stderr;
    assert!(complaint.contains(reason), "{complaint}");
}

fn has_planted_bug(records: &[serde_json::Value]) -> bool {
    records
        .iter()
        .any(|record| record["signature"]["what"] == PLANTED)
}

#[test]
fn a_sample_calls_the_toolchain_s_intrinsics_and_compiles_with_the_flags_that_it_names() {
    let sandbox = Sandbox::new();
    for (word, cpu) in [("mfma", "gfx942"), ("tcgen05", "sm_100a")] {
        let args = format!("generate --seed 1 --focus {word} --mcpu {cpu} --toolchain 22");
        let text = sandbox.warpsmith(&args).exits(0).stdout;
        assert!(
            text.lines()
                .any(|line| line.contains("call ") && line.contains(word)),
            "{text}"
        );
        let flags = text.lines().next().unwrap().strip_prefix("; llc ").unwrap();
        sandbox.write("sample.ll", &text);
        sandbox.run(&format!("llc-22 {flags} sample.ll")).exits(0);
    }
}

#[test]
fn a_focus_on_intrinsics_that_the_cpu_or_the_toolchain_lacks_is_refused() {
    let sandbox = Sandbox::new();
    for command in ["generate --seed 1", "fuzz --time 10m"] {
        let on = |focus| {
            sandbox.warpsmith(&format!(
                "{command} --toolchain 22 --mcpu gfx1030 --focus {focus}"
            ))
        };
        is_refused(
            on("mfma.f64"),
            "compiles no intrinsic with `mfma.f64` in its name for gfx1030",
        );
        is_refused(on("mfmfa"), "cannot focus on `mfmfa`");
    }
}

#[test]
fn a_bug_that_needs_an_intrinsic_in_a_loop_is_found_by_a_part_of_its_name() {
    let sandbox = Sandbox::new();
    sandbox.plant_bug(
        "fake/llc",
        r#"grep -q 'call .*idp4a' "$input" && grep -q ' = phi ' "$input""#,
    );
    let args = "--toolchain ./fake/llc --mcpu sm_80 --focus dp4a.u.u --seed 1";
    fuzz_until(&sandbox, args, has_planted_bug);
}

#[test]
fn a_lit_test_is_mutated_under_its_run_line_and_the_other_files_are_accounted_for() {
    let sandbox = Sandbox::new();
    let is_retyped = r#"grep -q 'call .*ctpop\.i16' "$input""#;
    sandbox.plant_bug(
        "fake/llc",
        &format!("echo \"$*\" | grep -q nvptx-sched4reg && {is_retyped}"),
    );
    let test = "; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 -nvptx-sched4reg | FileCheck %s\n\
                define i32 @f(i32 %x) {\n  %y = call i32 @llvm.ctpop.i32(i32 %x)\n  ret i32 %y\n}\n";
    sandbox.write("tests/NVPTX/COUNT.LL", test);
    sandbox.write("tests/prose.ll", "This is no IR.\n");
    sandbox.write(
        "tests/amd.ll",
        "target triple = \"amdgcn-amd-amdhsa\"\ndefine void @f() {\n  ret void\n}\n",
    );
    sandbox.write(
        "plain.ll",
        "define i32 @f(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}\n",
    );
    sandbox
        .run("llvm-as-22 plain.ll -o tests/plain.BC")
        .exits(0);

    let args = "--toolchain ./fake/llc --target nvptx --corpus tests --corpus-only --seed 1";
    fuzz_until(&sandbox, args, has_planted_bug);
    let notes = texts(&sandbox.json("out/summary.json")["latest_run"]["notes"]).join("\n");
    for part in [
        "of the corpus's 4 files",
        "1 not readable as IR (tests/prose.ll)",
        "1 for no target of this run (tests/amd.ll)",
    ] {
        assert!(notes.contains(part), "{notes}");
    }
}

#[test]
fn a_test_that_expects_a_crash_is_no_seed() {
    let sandbox = Sandbox::new();
    let test = format!(
        "; RUN: not --crash llc -mtriple=nvptx64 -mcpu=sm_80 < %s\n{}",
        sandbox.read("modf.ll")
    );
    sandbox.write("tests/error.ll", test);
    let ran = sandbox
        .warpsmith("fuzz --time 10m --toolchain 22 --target nvptx --corpus tests --corpus-only");
    is_refused(ran, "1 failing or refused before any change");
}

#[test]
fn a_crash_in_opt_is_a_finding_with_opt_s_command() {
    let sandbox = Sandbox::new();
    sandbox.plant_bug("fake/llc", "false");
    sandbox.plant_bug("fake/opt", r#"grep -q ' = xor ' "$input""#);
    let args = "--toolchain ./fake/llc --target nvptx --focus opt,xor,i32 --seed 1";
    let records = fuzz_until(&sandbox, args, has_planted_bug);
    assert!(
        texts(&records[0]["command"])[0].ends_with("opt"),
        "{records:?}"
    );
}

#[test]
fn openmp_kernels_get_through_the_front_end_with_their_bodies() {
    const FLAGS: &str = "-fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc --offload-device-only";
    let sandbox = Sandbox::new();
    let args = "generate --seed 1 --lang openmp --target amdgcn --toolchain 22 --focus fdiv";
    sandbox.write("kernel.c", sandbox.warpsmith(args).exits(0).stdout);
    let ir = sandbox
        .run(&format!("clang-22 {FLAGS} -S -emit-llvm kernel.c -o -"))
        .exits(0)
        .stdout;
    assert!(
        ir.contains("amdgpu_kernel") && ir.contains(" = fdiv "),
        "{ir}"
    );
}

#[test]
fn a_finding_stays_on_the_machine_that_its_intrinsic_is_for() {
    let sandbox = Sandbox::new();
    sandbox.plant_bug("fake/llc", r#"grep -q 'call .*spv.thread.id' "$input""#);
    let args =
        "--toolchain ./fake/llc --target spirv --lang ir --find crashes --focus spv --seed 1";
    for record in fuzz_until(&sandbox, args, has_planted_bug) {
        assert!(record["command"].to_string().contains("vulkan"), "{record}");
    }
}

#[test]
fn a_crash_on_one_overload_of_an_intrinsic_is_a_finding_of_low_rank() {
    let sandbox = Sandbox::new();
    let args =
        "--toolchain 22 --mcpu gfx90a --find crashes --focus raw.ptr.buffer.atomic.add --seed 1";
    let is_narrow = |record: &serde_json::Value| record["signature"]["types"] == "i16";
    let records = fuzz_until(&sandbox, args, |records| records.iter().any(is_narrow));
    let id = &records.iter().find(|record| is_narrow(record)).unwrap()["id"];
    let members = members(&sandbox.json("out/summary.json"));
    let mut all = members.as_array().unwrap().iter();
    let member = all.find(|member| member["id"] == *id).unwrap();
    assert_eq!(member["state"], "open");
    assert!(
        member["reason"].to_string().contains("in an overload"),
        "{member}"
    );
}

#[test]
fn a_focus_on_intrinsics_says_how_many_it_reached() {
    let sandbox = Sandbox::new();
    let args = "fuzz --time 10m --toolchain 22 --mcpu sm_80 --find crashes --focus dp4a --seed 1";
    let ran = sandbox.warpsmith(&format!("{args} -j1 --tune most_functions=40"));
    let notes = ran.exits(0).stderr;
    assert!(
        notes.contains("`dp4a` in their names, the run reached 4 of 4 on sm_80"),
        "{notes}"
    );
}

#[test]
fn the_pairs_that_one_build_has_compiled_count_for_the_next() {
    let sandbox = Sandbox::new();
    let covered_after = |toolchain: &str, operation: &str| {
        let args = "fuzz --time 10m --target nvptx --lang ir --find crashes --out out --seed 1";
        let more =
            format!("--toolchain {toolchain} --focus {operation},i32 -j1 --tune most_functions=50");
        sandbox.warpsmith(&format!("{args} {more}")).exits(0);
        sandbox.json("out/summary.json")["pairs"][0]["covered"]
            .as_u64()
            .unwrap()
    };
    let first = covered_after("19", "udiv");
    assert!(covered_after("22", "xor") > first);
    assert!(
        sandbox
            .read("out/index.html")
            .contains("of the pairs of choices have been compiled")
    );
    let builds = sandbox.list("out/learned");
    assert_eq!(builds.len(), 2);
    for build in builds {
        let learned = sandbox.json(&format!("out/learned/{build}"));
        assert!(learned["pairs"]["nvptx"]["operation"]["udiv"].is_object());
    }
}
