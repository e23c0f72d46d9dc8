//! One file for each command.

pub(crate) mod bisect;
pub(crate) mod check;
pub(crate) mod fuzz;
pub(crate) mod generate;
pub(crate) mod gpu_worker;
pub(crate) mod known;
pub(crate) mod llc;
pub(crate) mod merge;
pub(crate) mod promote;
pub(crate) mod reduce;
pub(crate) mod report;
pub(crate) mod toolchains;
pub(crate) mod triage;
pub(crate) mod upgrade;
