//! Runs PTX on a real GPU, to confirm what the interpreter says and to catch NVIDIA's assembler out.

mod batch;
mod connection;
mod cuda;
mod launcher;
mod protocol;
#[cfg(test)]
mod tests;

pub use self::batch::GpuOutcome;
pub use self::connection::{Gpu, GpuError, serve};
