//! The stages of a real `icpx -fsycl -###` listing, so that they are tested where DPC++ is not installed.

use warpsmith_driver::{Format, Invocation, Job, Limits, Program, Runner};
use warpsmith_ir::Target;

fn jobs() -> Vec<Job> {
    Job::parse_all(include_str!("icpx-fsycl.txt"))
}

#[test]
fn each_job_of_dpcpp_is_named_for_the_tool_that_does_its_work() {
    let expected = [
        "device cc1",
        "host cc1",
        "llvm-link",
        "llvm-link",
        "sycl-post-link",
        "file-table-tform",
        "llvm-spirv",
        "file-table-tform",
        "clang-offload-wrapper",
        "clang",
        "ld",
    ];
    assert_eq!(jobs().iter().map(Job::stage).collect::<Vec<_>>(), expected);
}

#[test]
fn only_the_device_compiler_has_a_gpu_target() {
    let targets: Vec<_> = jobs().iter().map(Job::target).collect();
    assert_eq!(targets[0], Some(Target::Spirv));
    assert_eq!(targets[1..], [None; 10]);
}

#[test]
fn the_device_compiler_becomes_an_invocation_without_its_input_and_output() {
    let compiler = jobs()[0].invocation().clone();
    assert_eq!(
        compiler.program,
        Program::Clang("/opt/intel/oneapi/bin/compiler/clang".into())
    );
    let args = compiler.args();
    assert_eq!(args[..3], ["-cc1", "-triple", "spir64-unknown-unknown"]);
    assert_eq!(
        args[args.len() - 3..],
        ["-fintel-libimf-allowed", "-x", "c++"]
    );
}

#[test]
fn jobs_find_the_temporary_folder_that_their_driver_has_removed() {
    // What DPC++ does: it lists jobs that write into a folder which is gone by the time that they are run.
    let script = r#"echo " \"touch\" \"$TMPDIR/icpx-1/k.bc\""; echo ' "false"'"#;
    let driver = Invocation::verbatim("sh".into(), &["-c", script].map(str::to_owned), Format::Ir);
    let runner = Runner::new(Limits::default()).unwrap();
    let pipeline = runner.pipeline(&driver, b"").unwrap();
    assert_eq!(pipeline.first_failure().unwrap().stage(), "false");
}
