//! Compiles generated modules with real back ends, and steers towards machine code not seen before.
//!
//! ```text
//! WARPSMITH_TOOLCHAIN=22 WARPSMITH_OUT=findings cargo fuzz run -s none --features libfuzzer backends
//! ```
//!
//! `WARPSMITH_TOOLCHAIN` takes what `--toolchain` does, and defaults to the newest llc. `WARPSMITH_OUT`
//! is an ordinary findings folder, `warpsmith-out` by default. A compiler's crash goes there and does not
//! stop the run, so an input that libFuzzer itself reports is a bug in warpsmith.

#![no_main]

#[path = "../entropy.rs"]
mod entropy;
mod feedback;

use std::env;
use std::error::Error;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use libfuzzer_sys::{Corpus, fuzz_target};
use warpsmith_corpus::{Folder, KnownList};
use warpsmith_driver::{Limits, Runner, Toolchains};
use warpsmith_fuzz::{Guided, Lang, Settings, Step};
use warpsmith_reports::{attachments, write_overview};
use warpsmith_triage::{Archive, Triager};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

static FUZZER: LazyLock<(Guided, &Archive)> = LazyLock::new(|| start().unwrap_or_else(give_up));

/// libFuzzer never returns, so all of this lives for good. The runner cleans up however the process ends.
fn start() -> Result<(Guided, &'static Archive)> {
    let runner = &*Box::leak(Box::new(Runner::new(Limits::default())?));
    let toolchains = &*Box::leak(Box::new(Toolchains::new(runner)));
    let toolchain = match env::var("WARPSMITH_TOOLCHAIN") {
        Ok(name) => toolchains.resolve(&name)?,
        Err(_) => {
            let newest = toolchains
                .all()
                .iter()
                .find(|toolchain| toolchain.has_llc());
            Arc::clone(newest.ok_or("found no llc; name a toolchain in WARPSMITH_TOOLCHAIN")?)
        }
    };
    let settings = Settings {
        toolchains: vec![toolchain],
        langs: vec![Lang::Ir],
        ..Settings::default()
    };

    let out = env::var_os("WARPSMITH_OUT").unwrap_or_else(|| "warpsmith-out".into());
    let known = KnownList::load(Path::new("warpsmith-known.toml"))?;
    let archive = Archive::open(Folder::create(Path::new(&out))?, known, attachments)?;
    let archive = &*Box::leak(Box::new(archive));
    Ok((
        Guided::new(Triager::new(runner, toolchains), archive, settings)?,
        archive,
    ))
}

fn run(bytes: &[u8]) -> Result<Corpus> {
    let (guided, archive) = &*FUZZER;
    match guided.step(bytes)? {
        Step::Compiled(assembly) => {
            feedback::record(&assembly);
            return Ok(Corpus::Keep);
        }
        Step::Failed(findings) if !findings.is_empty() => {
            for finding in findings {
                eprintln!(
                    "FINDING {} [{}] {}",
                    finding.id, finding.target, finding.title
                );
            }
            write_overview(archive.folder().path(), &archive.overview())?;
        }
        _ => {}
    }
    // Most mutants of a module that does not compile would stop at the same place.
    Ok(Corpus::Reject)
}

/// Ends the run as the `warpsmith` command would. A panic would be blamed on the input.
fn give_up<T>(error: Box<dyn Error>) -> T {
    eprintln!("error: {error}");
    std::process::exit(2)
}

fuzz_target!(init: { LazyLock::force(&FUZZER); }, |bytes: &[u8]| -> Corpus {
    run(&entropy::padded(bytes)).unwrap_or_else(give_up)
});
