//! The jobs into which a compiler driver splits a command.

use std::path::PathBuf;

use warpsmith_ir::Target;

use crate::{Command, Program, option, target_of};

/// One process of a compiler driver's pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    argv: Vec<String>,
}

impl Job {
    /// The jobs in the output of `clang -###`.
    pub fn parse_all(listing: &str) -> Vec<Self> {
        let lines = listing.lines().filter(|line| line.starts_with(" \""));
        lines.filter_map(shlex::split).map(Self::new).collect()
    }

    pub(crate) fn new(argv: Vec<String>) -> Self {
        Self { argv }
    }

    pub(crate) fn argv(&self) -> &[String] {
        &self.argv
    }

    /// The job that does the work: DPC++ wraps some in `llvm-foreach ... -- TOOL ARGS`.
    fn inner(&self) -> &[String] {
        let wrapped = self
            .argv
            .iter()
            .position(|arg| arg == "--")
            .filter(|_| self.argv[0].ends_with("llvm-foreach"));
        wrapped
            .map(|at| &self.argv[at + 1..])
            .filter(|rest| !rest.is_empty())
            .unwrap_or(&self.argv)
    }

    fn is_cc1(&self) -> bool {
        self.inner().get(1).is_some_and(|first| first == "-cc1")
    }

    /// The GPU target that it compiles for.
    pub fn target(&self) -> Option<Target> {
        Target::of_triple(option(self.inner(), "triple")?)
    }

    /// Its name for people: `device cc1`, `host cc1`, or the tool's, such as `llvm-spirv`.
    pub fn stage(&self) -> &str {
        match (self.is_cc1(), self.target()) {
            (true, Some(_)) => "device cc1",
            (true, None) => "host cc1",
            (false, _) => self.inner()[0].rsplit('/').next().unwrap_or_default(),
        }
    }

    /// The compiler proper as a command of its own, if this job compiles the source file named `input`.
    pub fn as_command(&self, input: &str, driver: &Command) -> Option<Command> {
        let (last, args) = self.argv[1..].split_last().filter(|_| self.is_cc1())?;
        let output = args.iter().position(|arg| arg == "-o")?;
        let args = [&args[..output], args.get(output + 2..)?].concat();
        let program = Program::Clang(PathBuf::from(&self.argv[0]));
        (last == input).then(|| Command {
            program,
            args,
            ..driver.clone()
        })
    }

    /// The arguments with which llc generates code as this job does.
    pub fn llc_args(&self) -> Option<Vec<String>> {
        let args = self.inner();
        target_of(args)?;
        let after = |flag: &'static str| {
            args.windows(2)
                .filter(move |pair| pair[0] == flag)
                .map(|pair| pair[1].as_str())
        };
        let mut result = vec![format!("-mtriple={}", option(args, "triple")?)];
        result.extend(option(args, "target-cpu").map(|cpu| format!("-mcpu={cpu}")));
        // The driver's own PTX version comes first, and the user's after it.
        let (versions, mut features): (Vec<_>, Vec<_>) =
            after("-target-feature").partition(|f| f.starts_with("+ptx"));
        features.extend(versions.into_iter().max());
        result.extend((!features.is_empty()).then(|| format!("-mattr={}", features.join(","))));
        match args
            .iter()
            .rfind(|arg| arg.starts_with("-O"))
            .map(String::as_str)
        {
            None => result.push("-O0".to_owned()),
            Some(level @ ("-O0" | "-O1" | "-O3")) => result.push(level.to_owned()),
            Some(_) => {}
        }
        result.extend(after("-mllvm").map(str::to_owned));
        Some(result)
    }
}
