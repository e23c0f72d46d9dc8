//! `warpsmith.toml`.

use rustix::process::Signal;

use crate::sandbox::{MODF_ID, Sandbox, wait_until};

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
