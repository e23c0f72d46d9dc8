//! From a crash to a finding: confirm it, hand it from clang to llc, reduce it, compare versions and
//! targets, group it with its kin and rank it.
//!
//! ```
//! use warpsmith_driver::{Limits, Runner, Toolchains};
//! use warpsmith_ir::Target;
//! use warpsmith_triage::{Lab, Request, Submission};
//!
//! let runner = Runner::new(Limits::default())?;
//! let toolchains = Toolchains::new(&runner);
//! let request = Request { toolchains: vec![toolchains.resolve("llc-19")?], targets: vec![Target::Nvptx], ..Request::default() };
//!
//! let submission = Submission::of_text("identity.ll", "define fp128 @f(fp128 %x) { ret fp128 %x }")?;
//! let result = Lab::new(&runner, &toolchains).triage(submission, &request)?;
//! assert!(result.findings[0].title.starts_with("Crash in NVPTX"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod analysis;
mod archive;
mod assemble;
mod check;
mod compare;
mod error;
mod flags;
mod from_ir;
mod from_source;
mod input;
mod judge;
mod just_reduce;
mod lab;
mod one_shot;
mod plan;
mod trend;
mod unmask;

use judge::{Reduced, Reducing};

pub use analysis::{Entry, Family, Gap, Origin, Overview, newer_compiler_advice};
pub use archive::Archive;
pub use check::{Change, Checked};
pub use error::Error;
pub use input::{Content, Submission, decode, llc_style, user_command};
pub use just_reduce::{Shrunk, Test};
pub use lab::{Case, Crash, Lab};
pub use one_shot::{Attempt, Triaged};
pub use plan::Request;
pub use trend::Trend;
