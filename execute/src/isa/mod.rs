//! Interpreters for what a back end emits.

pub(crate) mod amdgcn;
mod device;
mod executable;
pub(crate) mod ptx;
mod spirv;

pub(crate) use self::amdgcn::Features;
pub(crate) use self::device::{Definition, Device, Line, Record, Results};
pub(crate) use self::executable::Entry;
pub use self::executable::Executable;
