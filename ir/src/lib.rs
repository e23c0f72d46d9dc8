//! Textual LLVM IR as data: parse it, edit it and print it for LLVM 14 to 24.
//!
//! The model knows as much as the generator and the reducer need. Everything else, from debug info to
//! instructions that do not exist yet, is kept as [`Text`], which still knows the names that it mentions.
//!
//! ```
//! use warpsmith_ir::Module;
//!
//! let mut module = Module::parse(
//!     "define half @root(half %x) {
//!        %y = call half @llvm.sqrt.f16(half %x)
//!        ret half %y
//!      }",
//! )?;
//! assert_eq!(module.instruction_count(), 2);
//!
//! module.adapt_to(19); // LLVM 19 needs its intrinsics declared.
//! assert!(module.to_string().contains("declare half @llvm.sqrt.f16(half)"));
//! # Ok::<(), warpsmith_ir::ParseError>(())
//! ```

mod adapt;
mod cfg;
mod construct;
mod edit;
mod inst;
mod language;
mod lex;
mod link;
mod module;
mod names;
mod operation;
mod parse;
mod print;
mod prune;
mod retype;
mod rules;
mod target;
mod text;
mod types;

pub use construct::{Construct, Shape};
pub use inst::{Call, Inst, Op, Operand, Value};
pub use language::Language;
pub use module::{Block, Entity, Function, Global, Module, Param};
pub use operation::{Fact, Operation};
pub use parse::{MAX_BYTES, MAX_NESTING, ParseError};
pub use rules::{Misuse, Rules};
pub use target::{Target, is_convention};
pub use text::{Name, Text};
pub use types::{Float, Type};
