//! An emulator of AMDGCN waves, from gfx9 to gfx12. It reads llc's assembly text, and is written from AMD's manuals.
//!
//! A disagreement with the reference is the emulator's fault until a manual's words show otherwise. No row may be
//! changed merely to make LLVM's output right, since that would hide LLVM's bugs.

mod access;
mod alu;
mod convention;
mod counters;
mod cpu;
mod data;
mod entry;
mod instruction;
mod kernel;
mod lanes;
mod machine;
mod module;
mod operand;
mod transfer;
mod wave;

pub(crate) use self::alu::evaluate;
pub(crate) use self::cpu::{Cpu, Features};
pub(crate) use self::entry::Entry;
pub(crate) use self::module::Module;
