//! An interpreter for the PTX that LLVM emits, written from NVIDIA's specification of the ISA.

mod abi;
mod collectives;
mod entry;
mod floats;
mod forms;
mod frame;
mod function;
mod instruction;
mod integers;
mod launcher;
mod module;
mod snippet;
mod thread;
mod tokens;

pub(crate) use self::entry::Entry;
pub(crate) use self::launcher::Launcher;
pub(crate) use self::module::Module;
pub(crate) use self::snippet::{Effect, FloatForm, Part, Snippet};
