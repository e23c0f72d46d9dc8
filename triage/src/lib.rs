//! Triage.

mod family;
mod overview;
mod rank;
mod trend;

pub use overview::{Entry, Family, Overview};
pub use trend::Trend;
