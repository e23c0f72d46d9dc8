//! Bytes and a config in, a valid LLVM IR module or GPU kernel out.
//!
//! The crate does no I/O and knows no compiler. The same bytes always give the same program, and any
//! bytes, even none, give a valid module. A kernel is valid too, or else an error if nothing fits its config.
//!
//! ```
//! use arbitrary::Unstructured;
//! use warpsmith_generator::Config;
//! use warpsmith_ir::Target;
//!
//! let mut bytes = Unstructured::new(b"any bytes will do, and more bytes give more variety");
//! let config = Config::new(Target::Nvptx, 22).swarm(&mut bytes);
//! let module = config.generate(&mut bytes, 7, &|_| false);
//! assert!(module.to_string().contains("@f7_("));
//! ```

mod defined;
mod kernel;
mod module;
mod near_miss;

pub use defined::DefinedConfig;
pub use kernel::{Kernel, KernelConfig, Scalar};
pub use module::{Config, Form, Intrinsic, Probe, UnknownFocus, excerpt, excerpts};
pub use near_miss::near_miss;
