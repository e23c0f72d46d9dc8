//! The reports, checked with the programs that will read them.

mod attachments;
mod fixtures;
mod overview;
