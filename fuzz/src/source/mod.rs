//! Where programs come from. A source makes batches: one command, and programs of one kind for it.
//!
//! To add a source, write a file beside this one and add a line to [`ALL`]. `operations.rs` is the shortest.

mod batch;
mod corpus;
mod functions;
mod kernels;
mod operations;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use self::batch::{Batch, Draw, random_bytes};
use crate::Settings;
use crate::stats::Stats;
use crate::target::{TargetConfig, Unavailable};

/// Every source. Each target config gets its own instance of those that serve it.
#[rustfmt::skip]
pub(crate) const ALL: &[Registration] = &[
    Registration { name: "sweep", weight: 1.0, create: sweep::create },
    Registration { name: "operations", weight: 0.4, create: operations::create },
    Registration { name: "functions", weight: 0.6, create: functions::create },
    Registration { name: "proven functions", weight: 0.6, create: functions::create_proven },
    Registration { name: "corpus", weight: 2.0, create: corpus::create },
    Registration { name: "kernels", weight: 1.0, create: kernels::create },
];

pub(crate) struct Registration {
    /// What `-v` calls it.
    pub(crate) name: &'static str,
    /// Its claim on a target config's time, until its yield is known.
    pub(crate) weight: f64,
    /// Makes the source for a target config, or says with `None` that it has nothing for that one.
    pub(crate) create: fn(&Context<'_>) -> Option<Box<dyn ProgramSource>>,
}

/// What a source is made for.
pub(crate) struct Context<'a> {
    pub(crate) config: &'a TargetConfig,
    pub(crate) settings: &'a Settings,
    /// For a note to the user.
    pub(crate) stats: &'a Stats,
}

/// Makes programs for one target config. Several threads may call it at once.
pub(crate) trait ProgramSource: Send + Sync {
    /// The next batch. All its randomness, and what to avoid, comes from `draw`.
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable>;
}
