//! Reduces programs.

mod search;

pub use search::{Hints, Oracle, Outcome};
