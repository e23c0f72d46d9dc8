//! From a crash to a finding: confirm it, hand it from clang to llc, reduce it, compare versions and
//! targets, group it with its kin and rank it.
//!
//! ```
//! use warpsmith_driver::{Limits, Runner, Toolchains};
//! use warpsmith_ir::Target;
//! use warpsmith_triage::{Triager, Request, Submission};
//!
//! let runner = Runner::new(Limits::default())?;
//! let toolchains = Toolchains::new(&runner);
//! let request = Request { toolchains: vec![toolchains.resolve("llc-19")?], targets: vec![Target::Nvptx], ..Request::default() };
//!
//! let submission = Submission::of_text("identity.ll", "define fp128 @f(fp128 %x) { ret fp128 %x }")?;
//! let result = Triager::new(&runner, &toolchains).triage(submission, &request)?;
//! assert!(result.findings[0].title.starts_with("Crash in NVPTX"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysis;
mod archive;
mod bisect;
mod cause;
mod compare;
mod compilation;
mod control;
mod edit;
mod error;
mod input;
mod judge;
mod minimize;
mod nearest;
mod one_shot;
mod subject;
mod survey;
mod sweep;
mod text;
mod tracker;
mod triager;

pub use analysis::{
    Entry, Family, Gap, Night, Origin, Overview, PatchReview, PatchVerdict, Tier, Trend,
    newer_compiler_advice,
};
pub use archive::Archive;
pub use bisect::{BisectError, Bisected, Commits, History};
pub use cause::{FailingFunction, Guidance, Location, Workaround};
pub use compare::{Change, Replayed};
pub use compilation::{Compilation, Failure};
pub use error::Error;
pub use input::{Content, ProjectFile, Submission, SuggestedCommand, read_text, user_command};
pub use judge::{
    Checked, Checks, Evidence, Executed, Execution, FunctionRun, Judgement, Reason, Verdict,
    find_gpu,
};
pub use minimize::{Shrunk, Test};
pub use one_shot::{Attempt, Request, Triaged};
pub use survey::Survey;
pub use sweep::{FileList, FileResult, FileVerdict, Kernels};
pub use text::decode;
pub use tracker::TrackerReport;
pub use triager::Triager;
