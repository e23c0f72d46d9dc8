//! Shows findings to people and machines: as an issue, a lit test, a script and an archive for each
//! finding, and as a page, a job summary, JSON and JUnit XML for a whole folder.
//!
//! A findings folder may come from a stranger, so every stored text is escaped for the place where it goes.
//! Nothing here reads the clock: the same findings give the same bytes.
//!
//! ```
//! use warpsmith_corpus::{Folder, KnownList};
//! use warpsmith_reports::{attachments, summary, write_overview};
//! use warpsmith_triage::Overview;
//!
//! let place = tempfile::tempdir()?;
//! let folder = Folder::create(place.path())?;
//! let overview = Overview::new(folder.contents()?, &KnownList::default());
//!
//! for entry in overview.entries() {
//!     folder.save(&entry.finding, &attachments(entry))?;
//! }
//! write_overview(folder.path(), &overview)?;
//!
//! assert!(folder.path().join("index.html").exists());
//! assert_eq!(summary(&overview)["counts"]["new"], 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attachments;
mod comparison;
mod escape;
mod files;
mod overview;
mod privacy;
mod support;
mod templates;
mod terminal;

pub use attachments::attachments;
pub use escape::shell_word;
pub use files::files_text;
pub use overview::{aim_text, describe, patch_text, summary, write_overview};
pub use terminal::{aligned, changes_text, comparison_text, table_text};
