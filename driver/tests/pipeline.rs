//! The stages of a real `icpx -fsycl -###` listing, so that they are tested where DPC++ is not installed.

use warpsmith_driver::{Command, Format, Invocation, Job, Limits, Program, Runner};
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
#[expect(deprecated, reason = "the released way must go on working")]
fn the_device_compiler_becomes_a_command_without_its_input_and_output() {
    let (jobs, driver) = (
        jobs(),
        Command::new(Program::Clang("icpx".into()), Vec::new()),
    );
    let command = jobs[0].as_command("k.cpp", &driver).unwrap();
    assert_eq!(
        command.program,
        Program::Clang("/opt/intel/oneapi/bin/compiler/clang".into())
    );
    assert_eq!(
        command.args[..3],
        ["-cc1", "-triple", "spir64-unknown-unknown"]
    );
    assert_eq!(
        command.args[command.args.len() - 3..],
        ["-fintel-libimf-allowed", "-x", "c++"]
    );
    assert_eq!(jobs[0].as_command("other.cpp", &driver), None);
    assert_eq!(jobs[2].as_command("k.cpp", &driver), None);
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
