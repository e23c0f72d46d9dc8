//! The commands that the README and the pages under `docs/` show.

use std::fs;
use std::path::Path;

use crate::sandbox::{MODF_ID, Ran, Sandbox};

/// The lines of a page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(str::to_owned)
        .collect()
}

fn commands(page: &str) -> Vec<String> {
    let blocks = blocks(page, "sh");
    let lines = blocks.iter().flat_map(|block| block.lines());
    lines
        .filter(|line| line.starts_with("warpsmith "))
        .map(str::to_owned)
        .collect()
}

/// A folder with the files that the manual speaks of, where `llc` is version 22.
fn reader() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "big.ll",
        format!(
            "target triple = \"nvptx64-nvidia-cuda\"\n{}",
            sandbox.read("modf.ll")
        ),
    );
    sandbox.write("kernel.ll", "define void @f() {\n  ret void\n}\n");
    sandbox.write("device.bc", "define void @f() {\n  ret void\n}\n");
    sandbox.write("issues.json", "[]");
    sandbox.write("kernel.cpp", "void f() {}\n");
    sandbox.script("interesting.sh", r#"grep -q 'call.*modf' "$1""#);
    sandbox.script("build-main/bin/llc", r#"exec llc-19 "$@""#);
    ["bin/llc", "build/bin/llc"]
        .into_iter()
        .for_each(|llc| sandbox.script(llc, r#"exec llc-22 "$@""#));
    sandbox
}

/// Runs a line as it stands, but for ending a campaign once it has compiled its first batch.
fn run(sandbox: &Sandbox, line: &str) -> Ran {
    let bound = if line.starts_with("warpsmith fuzz") {
        "--seed 1 --jobs 1 --tune most_functions=1 --tune ir_reduction_time=0 \
         --tune variant_share=0 --tune slow_share=0 --tune longest_comparison=0"
    } else {
        ""
    };
    let script = format!("PATH=$PWD/bin:$PATH; {line} {bound}");
    Ran::of(sandbox.command("sh -c").arg(script))
}

#[test]
fn the_documented_commands_work() {
    let pages = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap();
    let pages = pages.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    let pages = pages
        .filter(|page| page.ends_with(".md"))
        .chain(["README.md".to_owned()]);
    let lines: Vec<String> = pages.flat_map(|page| commands(&page)).collect();
    assert!(lines.len() >= 10, "{lines:?}");
    for line in lines {
        let sandbox = reader();
        // These need more than the tests install, so they get as far as saying what is missing.
        if ["icpx", "ld.lld", "toolchains add"]
            .iter()
            .any(|need| line.contains(need))
        {
            let bare = format!(
                "env PATH= WARPSMITH_HOME=empty {}",
                env!("CARGO_BIN_EXE_warpsmith")
            );
            let ran = sandbox.run(&line.replacen("warpsmith", &bare, 1)).exits(2);
            assert!(
                ["icpx", "ld.lld", "micromamba"]
                    .iter()
                    .any(|need| ran.stderr.contains(need)),
                "{line}\n{}",
                ran.stderr
            );
        } else {
            let ran = run(&sandbox, &line);
            assert_eq!(
                ran.status,
                Some(0),
                "{line}\n{}\n{}",
                ran.stdout,
                ran.stderr
            );
        }
    }
}

#[test]
fn the_readme_shows_the_reproducers_that_triage_gives() {
    let sandbox = reader();
    let shown = blocks("README.md", "console").remove(0);
    run(
        &sandbox,
        shown.lines().next().unwrap().trim_start_matches("$ "),
    )
    .exits(0);
    for file in ["reduced.cu", "reduced.ll"] {
        let reduced = sandbox.read(&format!("warpsmith-out/findings/{MODF_ID}/{file}"));
        assert!(
            reduced.lines().all(|line| shown.contains(line)),
            "{reduced}"
        );
    }
}

#[test]
fn the_documented_known_list_opens() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "warpsmith-known.toml",
        blocks("docs/formats.md", "toml").remove(0),
    );
    assert!(
        sandbox
            .warpsmith("known")
            .exits(0)
            .stdout
            .contains("issues/121122")
    );
}
