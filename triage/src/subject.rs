//! A submission in the forms in which compilers and the reducer take it.

use std::sync::Arc;

use warpsmith_driver::{Flag, Format, Invocation, Runner, Tool, Toolchain, Toolchains};
use warpsmith_ir::{MAX_NESTING, Module};
use warpsmith_reducer::line_nested_beyond;

use crate::compilation::disassemble;
use crate::{Error, Submission};

/// What is to be compiled.
pub(crate) struct Subject {
    pub(crate) submission: Submission,
    /// Its clean text. For bitcode, that is its disassembly.
    pub(crate) text: String,
    /// The same, if it is IR.
    pub(crate) module: Option<Module>,
    /// For bitcode, the toolchain that has read it.
    pub(crate) reader: Option<Arc<Toolchain>>,
}

impl Subject {
    /// Reads a submission as `format`. Bitcode is read by `compiler`, or else by the oldest toolchain that can.
    pub(crate) fn new(
        runner: &Runner,
        toolchains: &Toolchains<'_>,
        submission: &Submission,
        format: Format,
        compiler: Option<&Arc<Toolchain>>,
    ) -> Result<Self, Error> {
        let (text, reader) = match submission.text() {
            Some(text) => (text.to_owned(), None),
            None => {
                let others = std::iter::once_with(|| toolchains.all().iter().rev()).flatten();
                let (text, reader) =
                    read_bitcode(runner, submission, compiler.into_iter().chain(others))?;
                (text, Some(reader))
            }
        };
        if format.language().is_some()
            && let Some(line) = line_nested_beyond(&text, MAX_NESTING)
        {
            let reason = format!(
                "line {line} nests deeper than the limit of {MAX_NESTING} levels; use C-Vise for this file"
            );
            return Err(Error::Unusable(submission.name.clone(), reason));
        }
        let module = matches!(format, Format::Ir | Format::Bitcode)
            .then(|| submission.parse(&text))
            .transpose()?;
        Ok(Self {
            submission: submission.clone(),
            text,
            module,
            reader,
        })
    }

    /// `invocation` as it must be to read a copy of the input: clang has to be told where the original's headers are.
    pub(crate) fn with_own_headers(&self, mut invocation: Invocation) -> Invocation {
        let is_source = invocation.tool.is_clang() && invocation.input.language().is_some();
        if is_source
            && (self.text.contains("include") || self.text.contains("embed"))
            && let Some(folder) = &self.submission.folder
        {
            let name = if invocation.tool == Tool::Dxc {
                "-I"
            } else {
                "-iquote"
            };
            invocation
                .flags
                .push(Flag::pair(name, &folder.to_string_lossy()));
            invocation.readable.push(folder.clone());
        }
        invocation
    }
}

fn read_bitcode<'t>(
    runner: &Runner,
    submission: &Submission,
    readers: impl Iterator<Item = &'t Arc<Toolchain>>,
) -> Result<(String, Arc<Toolchain>), Error> {
    let mut complaint = None;
    for toolchain in readers {
        match disassemble(runner, toolchain, &submission.bytes) {
            Some(Ok(text)) => return Ok((text, Arc::clone(toolchain))),
            Some(Err(verdict)) => complaint = Some(verdict),
            None => {}
        }
    }
    Err(match complaint {
        Some(verdict) => Error::Unusable(
            submission.name.clone(),
            format!(
                "no toolchain reads this bitcode ({verdict}); give the output of its own llvm-dis"
            ),
        ),
        None => Error::NoCompiler("llvm-dis or clang to read bitcode".to_owned()),
    })
}
