//! `warpsmith.toml`.

use rustix::process::Signal;

use crate::sandbox::{MODF_ID, Sandbox, members, wait_until};

#[test]
fn the_file_holds_the_settings_and_flags_override_it() {
    let sandbox = Sandbox::new();
    let settings = "toolchain = 22\nlang = 'ir'\ntarget = ['nvptx']\nfocus = ['modf', 'f32']\nout = 'nightly'\nseed = 1";
    sandbox.write(
        "ci/warpsmith.toml",
        format!("\u{feff}time = '10m'\r\n{settings}"),
    );
    let running = sandbox.start("fuzz --config ci/warpsmith.toml --seed 2");
    wait_until("there is a finding", || {
        sandbox.has(&format!("ci/nightly/findings/{MODF_ID}"))
    });
    running.signal(Signal::TERM).exits(130);
    assert_eq!(
        sandbox.json("ci/nightly/summary.json")["latest_run"]["seed"],
        2
    );
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_remedy() {
    for (text, message) in [
        (
            "tagret = 'nvptx'",
            "unknown key `tagret`; did you mean `target`?",
        ),
        (
            "fail_on = 'new'",
            "unknown key `fail_on`; did you mean `fail-on`?",
        ),
        (
            "time = 'soon'",
            "invalid value 'soon' for '--time <TIME>': write a time such as 90s, 10m or 1h30m",
        ),
        (
            "seed = 1\nseed = 2",
            "line 2: duplicate key; correct the file",
        ),
        (
            "format = 2",
            "it has format 2, and this warpsmith reads up to format 1; upgrade warpsmith",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("warpsmith.toml", text);
        sandbox
            .warpsmith("fuzz")
            .refuses_with(&format!("warpsmith.toml: {message}"));
    }
}

#[test]
fn other_commands_take_the_folder_the_toolchain_and_the_known_list_from_the_file() {
    let sandbox = Sandbox::new();
    let settings =
        "toolchain = 19\ntarget = 'spirv'\ntime = '1ms'\nout = 'nightly'\nknown = 'team.toml'";
    sandbox.write("warpsmith.toml", settings);
    sandbox.write("team.toml", "");
    let triaged = sandbox.warpsmith("triage fp128-identity.ll --target nvptx --no-compare --json");
    let finding = &triaged.json()["findings"][0];
    assert_eq!(finding["toolchain"]["name"], "llvm-19");

    let id = finding["id"].as_str().unwrap();
    sandbox.warpsmith(&format!("known add {id}")).exits(0);
    assert!(sandbox.read("team.toml").contains(id));
    let report = sandbox.warpsmith("report --json").json();
    assert_eq!(members(&report)[0]["known"]["status"], "ignored");
    let checked = sandbox.warpsmith("check nightly --json").json();
    assert_eq!(checked["results"][0]["toolchain"]["name"], "llvm-19");
}

#[test]
fn a_compiler_command_overrides_the_toolchain_of_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("warpsmith.toml", "toolchain = 19");
    let triage = "triage modf.ll --no-compare --json -- llc-22 -mtriple=nvptx64 -mcpu=sm_80";
    let finding = &sandbox.warpsmith(triage).json()["findings"][0];
    assert_eq!(finding["toolchain"]["name"], "llvm-22");
}
