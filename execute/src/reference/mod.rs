//! The reference evaluator: the results that the LangRef allows a function to have on a launch.
//!
//! Where it cannot tell, it errs towards allowing more. It may call a defined run undefined or an exact
//! value unknown, but never the reverse.

mod accesses;
mod addresses;
mod aliasing;
mod allocation;
mod assembly;
mod attributes;
mod bounds;
mod casts;
mod code;
mod collectives;
mod compute;
mod constants;
mod convergence;
#[cfg(all(test, target_arch = "x86_64"))]
mod cross_check;
mod descriptors;
mod evaluation;
mod flags;
mod floats;
mod frame;
mod inline_amdgcn;
mod integers;
mod library;
mod literals;
mod memory;
mod metadata;
mod operation;
mod program;
mod races;
mod target;
mod thread;
mod vectors;

pub(crate) use self::allocation::{Allocation, Byte};
pub(crate) use self::evaluation::{Evaluation, Evaluator, Expected, Skip};
pub(crate) use self::flags::Flags;
pub(crate) use self::program::Program;
pub(crate) use self::races::Place;
