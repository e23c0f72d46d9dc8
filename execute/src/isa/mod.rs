//! Interpreters for what a back end emits.

mod device;
mod executable;
pub(crate) mod ptx;
mod spirv;

pub(crate) use self::device::{Definition, Device, Line, Record};
pub(crate) use self::executable::Entry;
pub use self::executable::Executable;
