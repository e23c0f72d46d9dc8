//! The evaluator and the interpreters, against the specifications and against real compilers.

mod compiled;
mod launches;
mod ptx;
mod reference;
mod spirv;
