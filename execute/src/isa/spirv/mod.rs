//! An interpreter for the SPIR-V kernels that LLVM emits, written from Khronos's specifications of SPIR-V, of its
//! OpenCL environment and of `OpenCL.std`.
//!
//! Where those allow an error in a result, as in a division, the interpreter makes none.

mod accesses;
mod annotations;
mod elementwise;
mod entry;
mod module;
mod opencl;
mod scope;
mod show;
mod thread;
mod values;

pub(crate) use self::entry::Entry;
pub(crate) use self::module::Module;
