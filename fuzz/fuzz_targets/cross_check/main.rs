//! What the generator means by a module is what LLVM reads in its text.
//!
//! ```text
//! cargo fuzz run -s none --features libfuzzer cross_check
//! ```

#![no_main]

mod check;
#[path = "../entropy.rs"]
mod entropy;
mod outline;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check::cross_check(&entropy::padded(bytes)));
