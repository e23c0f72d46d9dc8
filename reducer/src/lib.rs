//! Reduces programs.

mod search;
mod source;

pub use search::{Hints, Oracle, Outcome};
pub use source::reduce_source;
