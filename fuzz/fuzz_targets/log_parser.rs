//! Any text reads as a log, and gives a title that fits on a line.
//!
//! ```text
//! cargo fuzz run -s none --features libfuzzer log_parser
//! ```
//!
//! The files in `driver/tests/logs` make good seeds.

#![no_main]

use libfuzzer_sys::fuzz_target;
use warpsmith_driver::read_log;

fuzz_target!(|bytes: &[u8]| {
    let verdict = read_log(&String::from_utf8_lossy(bytes)).verdict;
    let title = verdict.to_string();
    assert!(
        !title.contains('\n'),
        "the title has several lines: {title:?}"
    );
    if let Some(signature) = verdict.signature() {
        assert!(
            signature.needles().iter().all(|needle| !needle.is_empty()),
            "{signature:?}"
        );
    }
});
