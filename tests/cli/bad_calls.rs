//! Each mistake gets one line that names the cause and the next step, and exit status 2.

use crate::sandbox::Sandbox;

#[test]
fn a_missing_compiler_is_named_with_a_way_to_get_it() {
    let sandbox = Sandbox::new();
    for command in [
        "triage modf.ll",
        "fuzz",
        "check",
        "generate --seed 1 --target nvptx",
        "llc",
    ] {
        sandbox.warpsmith(&format!("{command} --toolchain 99")).refuses_with(
            "found no toolchain `99`; see `warpsmith toolchains`, or try `warpsmith toolchains add llvm@99`",
        );
    }
    for command in ["triage modf.ll", "reduce modf.ll -o small.ll"] {
        sandbox
            .warpsmith(&format!("{command} -- llc-99"))
            .refuses_with("found no program `llc-99`; install it, or give its full path");
    }
}

#[test]
fn an_unknown_target_gets_the_list_of_targets() {
    for command in ["triage modf.ll", "fuzz", "generate --seed 1"] {
        Sandbox::new().warpsmith(&format!("{command} --target x86")).refuses_with(
            "invalid value 'x86' for '--target <TARGET>': the targets are nvptx, amdgcn and spirv",
        );
    }
}

#[test]
fn a_toolchain_without_the_target_says_which_it_has() {
    for command in ["triage modf.ll", "fuzz"] {
        Sandbox::new().warpsmith(&format!("{command} --toolchain 19 --target spirv")).refuses_with(
            "llvm-19 has no SPIR-V back end (it has: nvptx, amdgcn); try `warpsmith toolchains add llvm@22`",
        );
    }
}

#[test]
fn a_file_with_nothing_to_compile_is_refused_for_what_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.ll", "");
    sandbox.write("prose.ll", "hello world\n");
    sandbox.write("attachment.zip", b"PK\x03\x04\x14\0\0\0");
    sandbox.write("issue.md", "It crashes:\n```\nsomehow\n```\n");
    for message in [
        "empty.ll is empty; give a file with LLVM IR, bitcode, GPU source or a crash log",
        "prose.ll: line 1 is not LLVM IR: `hello world`; give IR, bitcode, GPU source or a crash log",
        "attachment.zip: it is a binary file, but not bitcode; if it is an archive, unpack it first",
        "issue.md: no block of code in it is IR, GPU source or a crash log; give the file that was compiled",
    ] {
        let file = message.split([' ', ':']).next().unwrap();
        sandbox.triage(file).refuses_with(message);
        sandbox
            .warpsmith(&format!("reduce {file} -o small.ll -- llc-22"))
            .refuses_with(message);
    }
    sandbox.triage("absent.ll").refuses_with(
        "cannot read absent.ll: No such file or directory (os error 2); check the path and its permissions",
    );
}

#[test]
fn an_unwritable_output_folder_is_refused() {
    for command in [
        "triage modf.ll --toolchain 22",
        "fuzz --toolchain 22",
        "merge .",
    ] {
        Sandbox::new()
            .warpsmith(&format!("{command} --out modf.ll/out"))
            .refuses_with(
                "cannot write modf.ll/out: Not a directory (os error 20); choose another place",
            );
    }
}

#[test]
fn a_folder_with_a_page_of_the_users_is_not_written_to() {
    let sandbox = Sandbox::new();
    sandbox.write("out/index.html", "mine");
    sandbox.triage("modf.ll").refuses_with(
        "out has its own index.html, which would be replaced; choose a new or empty folder",
    );
    assert_eq!(sandbox.read("out/index.html"), "mine");
}

#[test]
fn an_unknown_cpu_is_neither_a_pass_nor_a_finding() {
    let complaint =
        "invalid: 'sm_999' is not a recognized processor for this target (ignoring processor)";
    let sandbox = Sandbox::new();
    sandbox
        .triage("modf.ll -- llc-22 -mtriple=nvptx64 -mcpu=sm_999")
        .refuses_with(&format!(
            "llvm-22 cannot compile modf.ll ({complaint}); correct the input or the command"
        ));
    sandbox.warpsmith("fuzz --toolchain 22 --lang ir --mcpu sm_999").refuses_with(&format!(
        "`llvm-22 -mtriple=nvptx64-nvidia-cuda -mcpu=sm_999` does not compile an empty kernel ({complaint}); \
         check the toolchain, --mcpu and --llc-arg"
    ));
}

#[test]
fn a_bad_value_gets_an_example_of_a_good_one() {
    let sandbox = Sandbox::new();
    sandbox.warpsmith("fuzz --time soon").refuses_with(
        "invalid value 'soon' for '--time <TIME>': write a time such as 90s, 10m or 1h30m",
    );
    sandbox.warpsmith("fuzz --shard 5/4").refuses_with(
        "invalid value '5/4' for '--shard <K/N>': write K/N with K from 1 to N, such as 2/4",
    );
}

#[test]
fn a_call_that_stores_nothing_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/notes.txt", "");
    let before = sandbox.list(".");
    sandbox
        .warpsmith("fuzz --toolchain 22 --focus nonsense --out deep/down")
        .exits(2);
    sandbox.warpsmith("merge absent --out mine").exits(2);
    sandbox.triage("fp128-identity.ll --target nvptx").exits(1);
    assert_eq!(sandbox.list("."), before);
    assert_eq!(sandbox.list("mine"), ["notes.txt"]);
    sandbox.is_left_clean();
}

#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    Sandbox::new().run("sh -c 'warpsmith generate --seed 1 --target nvptx >/dev/full'").refuses_with(
        "cannot write to standard output: No space left on device (os error 28); send it elsewhere",
    );
}
