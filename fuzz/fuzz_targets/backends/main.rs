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
mod fuzzer;

use std::sync::LazyLock;

use arbitrary::Unstructured;
use libfuzzer_sys::{Corpus, fuzz_target};

use self::fuzzer::Fuzzer;

static FUZZER: LazyLock<Fuzzer> =
    LazyLock::new(|| Fuzzer::from_environment().unwrap_or_else(give_up));

/// Ends the run as the `warpsmith` command would. A panic would be blamed on the input.
fn give_up<T>(error: Box<dyn std::error::Error>) -> T {
    eprintln!("error: {error}");
    std::process::exit(2)
}

fuzz_target!(init: { LazyLock::force(&FUZZER); }, |bytes: &[u8]| -> Corpus {
    FUZZER.run(&mut Unstructured::new(&entropy::padded(bytes))).unwrap_or_else(give_up)
});
