//! What is remembered: findings, the folder that holds them, known lists, and what campaigns learn.
//!
//! Everything is stored as plain files and written atomically, because people attach, grep, commit and
//! merge them.
//!
//! ```
//! use warpsmith_corpus::{Folder, built_in_cases};
//!
//! let place = tempfile::tempdir()?;
//! let folder = Folder::create(place.path())?;
//! for case in built_in_cases()? {
//!     folder.save(&case, &[])?;
//! }
//! assert!(folder.contents()?.findings.iter().any(|finding| finding.title.contains("fmodf")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builds;
mod cases;
mod comparison;
mod contents;
mod diagnosis;
mod error;
mod files;
mod finding;
mod finding_folder;
mod folder;
mod history;
mod known;
mod learned;
mod merge;
mod miscompile;
mod pairs;
mod patch;
mod queue;
mod run;
mod title;
mod tree;
mod version;

pub use cases::{built_in_cases, promote};
pub use comparison::{Cell, Comparison, Gaps, Input, Outcome, Setting};
pub use contents::Contents;
pub use diagnosis::{Boundary, Culprit, Diagnosis, Direction, Fault, PassTest, Revision};
pub use error::Error;
pub use files::write_atomically;
pub use finding::{Finding, Source, Texts};
pub use finding_folder::Attachment;
pub use folder::Folder;
pub use known::{
    Disposition, Imported, Known, KnownFamily, KnownFile, KnownList, Listed, Resemblance,
};
pub use learned::{Coverage, Learned, Rule, Tried};
pub use miscompile::Miscompile;
pub use pairs::{Choice, Dimension, Pairs};
pub use patch::PatchRecord;
pub use queue::QueuedCrash;
pub use run::{RunRecord, Sighting, Status};
pub use version::FORMAT;
pub use warpsmith_driver::Tool;
