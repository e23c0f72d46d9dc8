//! Runs a launch to its end: barriers, collectives and the order of threads.

mod copies;
pub(crate) mod lanes;
mod run;

pub(crate) use self::copies::{CopyOrder, PendingCopies};
pub(crate) use self::run::{Gathering, Machine, Meeting, Yield, run};
