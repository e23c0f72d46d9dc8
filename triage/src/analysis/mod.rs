//! What stored findings mean: their causes, their order and what changed. Nothing here runs a compiler.

mod cause;
mod entry;
mod family;
mod gap;
mod nature;
mod newer;
mod night;
mod origin;
mod overview;
mod patch;
mod rank;
#[cfg(test)]
mod tests;
mod trend;

pub use entry::Entry;
pub use family::Family;
pub use gap::Gap;
pub use newer::newer_compiler_advice;
pub use night::Night;
pub use origin::Origin;
pub use overview::Overview;
pub use patch::{PatchReview, PatchVerdict};
pub use rank::Tier;
pub use trend::Trend;
