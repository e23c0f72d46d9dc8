//! Pipes, colours and completions.

use crate::sandbox::{MODF_ID, Ran, Sandbox};

#[test]
fn a_reader_that_has_gone_away_is_no_error() {
    let sandbox = Sandbox::new();
    for args in [
        "generate --seed 1 --target nvptx",
        "triage modf.ll --toolchain 22 --no-compare",
        "completions bash",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let ran = Ran::of(sandbox.command(&format!("warpsmith {args}")).stdout(closed)).exits(0);
        assert_eq!(ran.messages(), [""; 0]);
    }
    assert!(sandbox.has(&format!("warpsmith-out/findings/{MODF_ID}/issue.md")));
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let sandbox = Sandbox::new();
    let on_terminal = |no_color: &str| {
        let line = format!(
            "env -u NO_COLOR TERM=xterm {no_color} script -qec 'warpsmith triage absent.ll' /dev/null"
        );
        sandbox.run(&line).exits(2).stdout
    };
    assert!(on_terminal("").starts_with("\x1b[31m\x1b[1merror:"));
    assert!(on_terminal("NO_COLOR=1").starts_with("error: cannot read absent.ll"));
}

#[test]
fn text_from_a_file_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("escape.ll", "hello \x1b[2J");
    assert!(!sandbox.triage("escape.ll").exits(2).stderr.contains('\x1b'));
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "completions",
        sandbox.warpsmith("completions bash").exits(0).stdout,
    );
    let complete = |words: &str, at: usize| {
        let call = r#"_warpsmith warpsmith "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        let script = format!(
            ". ./completions; COMP_WORDS=({words}); COMP_CWORD={at}; {call}; echo ${{COMPREPLY[*]}}"
        );
        Ran::of(sandbox.command("bash -c").arg(script))
            .exits(0)
            .stdout
    };
    assert_eq!(complete("warpsmith tri", 1), "triage\n");
    assert_eq!(complete("warpsmith fuzz --fail", 2), "--fail-on\n");
}

#[test]
fn verbose_shows_the_confirming_runs_and_twice_every_run_with_its_verdict() {
    let sandbox = Sandbox::new();
    let [quiet, once, twice] = ["", "-v", "-vv --no-fork-server"].map(|flags| {
        let ran = sandbox.triage(&format!("modf.ll --target nvptx {flags}"));
        let is_run = |line: &&str| line.contains("-mtriple=nvptx64") && line.contains(" ms] ");
        ran.exits(0).stderr.lines().filter(is_run).count()
    });
    assert!(quiet == 0 && 0 < once && once < twice, "{once} {twice}");
}

#[test]
fn check_shows_its_progress_on_a_terminal() {
    let sandbox = Sandbox::with_modf();
    let line =
        "env TERM=xterm script -qec 'stty cols 100; warpsmith check out --toolchain 22' /dev/null";
    let shown = sandbox.run(line).exits(0).stdout;
    assert!(shown.contains("replaying 1 of 1: "), "{shown}");
}
