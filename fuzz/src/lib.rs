//! The campaign: what to try next, how to pack it, and what to avoid because it is known to fail.
//!
//! `campaign.rs` has the loop, and `docs/architecture.md` a map of the parts.
//!
//! ```
//! use std::time::Duration;
//!
//! use warpsmith_corpus::{Folder, KnownList};
//! use warpsmith_driver::{Limits, Runner, Toolchains};
//! use warpsmith_fuzz::{Settings, campaign};
//! use warpsmith_triage::{Archive, Triager};
//!
//! let runner = Runner::new(Limits::default())?;
//! let toolchains = Toolchains::new(&runner);
//! let out = tempfile::tempdir()?;
//! let archive = Archive::open(Folder::create(out.path())?, KnownList::default(), |_| Vec::new())?;
//!
//! let mut settings = Settings {
//!     time: Duration::from_secs(600),
//!     toolchains: vec![toolchains.resolve("llc-22")?],
//!     cpus: vec!["sm_80".to_owned()],
//!     focus: vec!["modf".to_owned(), "f32".to_owned()],
//!     ..Settings::default()
//! };
//! settings.tuning.set("most_functions=10")?;
//! settings.tuning.set("longest_comparison=0")?;
//! campaign(&Triager::new(&runner, &toolchains), &archive, &settings, &|_| {})?;
//! assert!(archive.findings().iter().any(|finding| finding.title.contains("fmodf")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod campaign;
mod error;
mod explore;
mod focus;
mod guided;
mod history;
mod model;
mod pack;
mod pairs;
mod parts;
mod patch;
mod program;
mod queue;
mod record;
mod reduce;
mod sample;
mod scheduler;
mod seeds;
mod settings;
mod setup;
mod source;
mod stats;
mod target;
#[cfg(test)]
mod testing;
mod tuning;
mod wrong_code;

pub use campaign::{Progress, campaign};
pub use error::Error;
pub use guided::{Guided, Step};
pub use patch::Patch;
pub use sample::sample;
pub use seeds::Seed;
pub use settings::{Lang, Settings, Shard};
pub use tuning::Tuning;
