//! The jobs into which a compiler driver splits a command.

use std::path::PathBuf;

use warpsmith_ir::Target;

use crate::{Format, Invocation, Program, Tool};

/// One process of a compiler driver's pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    argv: Vec<String>,
    /// Of the tool that does the work, without its output, and without [`Job::input`].
    invocation: Invocation,
    input: Option<String>,
}

impl Job {
    /// The jobs in the output of `clang -###`.
    pub fn parse_all(listing: &str) -> Vec<Self> {
        let lines = listing.lines().filter(|line| line.starts_with(" \""));
        lines.filter_map(shlex::split).map(Self::new).collect()
    }

    pub(crate) fn new(argv: Vec<String>) -> Self {
        // DPC++ wraps some jobs in `llvm-foreach ... -- TOOL ARGS`.
        let inner = match argv.iter().position(|arg| arg == "--") {
            Some(at) if argv[0].ends_with("llvm-foreach") && at + 1 < argv.len() => &argv[at + 1..],
            _ => &argv[..],
        };
        let (path, args) = (PathBuf::from(&inner[0]), &inner[1..]);
        let is_cc1 = args.first().is_some_and(|first| first == "-cc1");
        let program = if is_cc1 {
            Program::Clang(path)
        } else {
            Program::by_name(path)
        };
        let mut invocation = Invocation::parse(program, args, Format::Bitcode);
        invocation.take_output();
        let input = if is_cc1 {
            invocation.flags.pop_if(|flag| flag.is_operand())
        } else {
            None
        };
        Self {
            argv,
            invocation,
            input: input.map(|operand| operand.to_string()),
        }
    }

    pub(crate) fn argv(&self) -> &[String] {
        &self.argv
    }

    /// What it runs. A linker's inputs are among its flags.
    pub fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    /// The file that it compiles, if it is the compiler proper.
    pub(crate) fn input(&self) -> Option<&str> {
        self.input.as_deref()
    }

    /// The GPU target that it compiles for, if it is the compiler proper.
    pub fn target(&self) -> Option<Target> {
        match self.invocation.tool {
            Tool::Cc1 => self.invocation.machine.target(),
            _ => None,
        }
    }

    /// Its name for people: `device cc1`, `host cc1`, or the tool's, such as `llvm-spirv`.
    pub fn stage(&self) -> &str {
        match (self.invocation.tool, self.target()) {
            (Tool::Cc1, Some(_)) => "device cc1",
            (Tool::Cc1, None) => "host cc1",
            _ => self
                .invocation
                .program
                .path()
                .file_name()
                .and_then(|name| name.to_str())
                .unwrap_or_default(),
        }
    }
}
