//! The evaluator and the interpreters, against the specifications and against real compilers.

mod amdgcn;
mod compiled;
mod kernels;
mod launches;
mod libraries;
mod llc;
mod ptx;
mod reference;
mod spirv;
