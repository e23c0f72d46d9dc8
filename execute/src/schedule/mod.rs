//! Runs a launch to its end: barriers, collectives and the order of threads.

pub(crate) mod lanes;
mod run;

pub(crate) use self::run::{Gathering, Machine, Meeting, Yield, run};
