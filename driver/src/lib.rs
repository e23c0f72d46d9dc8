//! Compilers: finds them, builds their command lines, runs them under limits and judges each run.
//!
//! This is the only crate that starts processes.
//!
//! ```
//! use warpsmith_driver::{Invocation, Kind, Limits, Machine, Runner, Toolchains, Verdict};
//! use warpsmith_ir::Target;
//!
//! let runner = Runner::new(Limits::default())?;
//! let llvm = Toolchains::new(&runner).resolve("19")?;
//! let llc = llvm.adopt(&Invocation::llc(Machine::default_of(Target::Nvptx)))?;
//!
//! let run = runner.compile(&llc, "define fp128 @f(fp128 %x) { ret fp128 %x }", Default::default());
//! assert!(matches!(run.verdict, Verdict::Failed(signature) if signature.kind == Kind::Signal));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($text).expect("a pattern in the source is valid")
        });
        &*PATTERN
    }};
}

mod backend;
mod diagnostic;
mod error;
mod invocation;
mod log;
mod meaning;
mod message;
mod pipeline;
mod programs;
mod run;
mod signature;
mod symbols;
mod toolchain;
mod validator;
mod verdict;

pub use backend::{Backend, Cpu, Variant, backend};
pub use diagnostic::Diagnostic;
pub use error::Error;
pub use invocation::{
    Flag, Format, Invocation, Machine, OptLevel, Program, Tool, Triple, TritonOptions,
};
pub use log::{Reading, demangled, read_log};
pub use meaning::Meaning;
pub use pipeline::Job;
pub use run::{
    Admitted, Coverage, INTERRUPTED_STATUS, Limits, NotCompiled, Options, Pipeline, Reach, Run,
    Runner, Worker, catch_interruptions, ending_at_once, is_interrupted, spare_address_space,
};
pub use signature::{Check, Kind, Signature, digest};
pub use symbols::undefined_symbols;
pub use toolchain::{Catalog, Identity, Mismatch, Toolchain, Toolchains, install};
pub use validator::Validator;
pub use verdict::Verdict;
