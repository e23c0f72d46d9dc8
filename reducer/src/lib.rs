//! Makes LLVM IR, source and command lines smaller while an [`Oracle`] still finds them interesting.
//!
//! The crate starts no processes. Each reducer first jumps to where the compiler's log points, and only
//! then searches. Results do not depend on how many candidates are tested at once.
//!
//! ```
//! use warpsmith_ir::Module;
//! use warpsmith_reducer::{Hints, reduce_ir};
//!
//! let module = Module::parse(
//!     "define void @kernel(ptr %p, <4 x half> %x) {
//!        %y = fmul fast <4 x half> %x, %x
//!        %z = frem <4 x half> %y, %x
//!        store <4 x half> %z, ptr %p, align 8
//!        ret void
//!      }",
//! )?;
//! let reduced = reduce_ir(module, &Hints::default(), &|text: &str| text.contains("frem half") || text.contains("frem <"));
//! assert!(reduced.to_string().contains("%r = frem half %a, %b"));
//! # Ok::<(), warpsmith_ir::ParseError>(())
//! ```

mod ir;
mod list;
mod search;
mod source;

pub use ir::reduce_ir;
pub use list::reduce_list;
pub use search::{Hints, Oracle, Outcome};
pub use source::{line_nested_beyond, reduce_source};
