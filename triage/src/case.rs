//! A compilation with its command as words, for programs that were written before [`Compilation`].

use std::sync::Arc;

use warpsmith_driver::{Command, Toolchain};
use warpsmith_ir::Target;

use crate::Compilation;

/// A [`Compilation`] with its command as words.
#[derive(Clone, Debug)]
pub struct Case {
    /// The toolchain that [`Case::command`] belongs to.
    pub toolchain: Arc<Toolchain>,
    /// The compiler and its arguments.
    pub command: Command,
    /// The back end that it runs.
    pub target: Target,
    /// IR or source.
    pub text: Arc<str>,
}

impl From<&Compilation> for Case {
    fn from(compilation: &Compilation) -> Self {
        let Compilation {
            toolchain,
            invocation,
            target,
            ..
        } = compilation;
        Self {
            toolchain: Arc::clone(toolchain),
            command: invocation.into(),
            target: *target,
            text: compilation.text().into(),
        }
    }
}

impl From<&Case> for Compilation {
    fn from(case: &Case) -> Self {
        Self::new(
            Arc::clone(&case.toolchain),
            (&case.command).into(),
            case.target,
            &*case.text,
        )
    }
}
