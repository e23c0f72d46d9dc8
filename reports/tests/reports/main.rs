//! The reports, checked with the programs that will read them.

mod assembler;
mod attachments;
mod browser;
mod explorer;
mod fixtures;
mod overview;
mod page;
