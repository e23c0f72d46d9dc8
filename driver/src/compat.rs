//! Commands as lists of words, for programs that were written before [`Invocation`].

#![expect(deprecated, reason = "these items use each other")]

use std::path::PathBuf;

use warpsmith_ir::{Language, Target};

use crate::{Format, Invocation, Job, Options, Program, Run, Runner, Tool, Toolchain, Validator};

/// A compiler with its arguments, as words. [`Invocation::parse`] gives them their meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    /// What to run.
    pub program: Program,
    /// Its arguments, without the output. The input goes where [`Command::INPUT`] is, or else last.
    pub args: Vec<String>,
    /// The extension that its input must have.
    pub extension: String,
    /// Where to run it, if its arguments hold relative paths.
    pub folder: Option<PathBuf>,
}

impl From<&Command> for Invocation {
    fn from(command: &Command) -> Self {
        let input = Format::of_extension(&command.extension).unwrap_or(Format::Output);
        let mut invocation = match &command.program {
            Program::Other(path) => Self::verbatim(path.clone(), &command.args, input),
            program => Self::parse(program.clone(), &command.args, input),
        };
        invocation.folder.clone_from(&command.folder);
        invocation
    }
}

impl From<&Invocation> for Command {
    fn from(invocation: &Invocation) -> Self {
        Self {
            program: invocation.program.clone(),
            args: invocation.args(),
            extension: invocation.input.extension().to_owned(),
            folder: invocation.folder.clone(),
        }
    }
}

impl Command {
    /// Stands for the input file among [`Command::args`].
    pub const INPUT: &str = crate::invocation::INPUT;

    /// A command that reads IR.
    pub fn new(program: Program, args: Vec<String>) -> Self {
        Self {
            program,
            args,
            extension: "ll".to_owned(),
            folder: None,
        }
    }

    /// The same command for source in `language`.
    #[deprecated = "use `Invocation::reading`"]
    pub fn reading(self, language: Language) -> Self {
        Self {
            extension: language.extension().to_owned(),
            ..self
        }
    }

    /// The same program with other arguments.
    #[deprecated = "use `Invocation`"]
    pub fn with_args(&self, args: Vec<String>) -> Self {
        Self {
            args,
            ..self.clone()
        }
    }

    /// Whether its input is IR.
    #[deprecated = "use `Invocation::input`"]
    pub fn reads_ir(&self) -> bool {
        self.extension == "ll"
    }

    /// The first argument that the program has no way to honour.
    #[deprecated = "use `Invocation::ignored_flag`"]
    pub fn ignored_arg(&self) -> Option<&str> {
        let flag = Invocation::from(self).ignored_flag()?;
        self.args
            .iter()
            .map(String::as_str)
            .find(|arg| flag.starts_with(arg) || arg.ends_with(&flag))
    }

    /// clang's command for the IR that it would hand to its back end.
    #[deprecated = "use `Invocation::emitting_ir`"]
    pub fn emitting_ir(&self) -> Self {
        Self::from(&Invocation::from(self).emitting_ir())
    }

    /// clang's command for the preprocessed source.
    #[deprecated = "use `Invocation::preprocessing`"]
    pub fn preprocessing(&self) -> Self {
        Self::from(&Invocation::from(self).preprocessing())
    }

    /// clang's command without the passes that come before the back end.
    #[deprecated = "use `Invocation::without_optimiser`"]
    pub fn without_optimiser(&self) -> Self {
        Self::from(&Invocation::from(self).without_optimiser())
    }

    /// Whether a validator is installed that can check this output.
    #[deprecated = "use `Run::validator`"]
    pub fn has_validator_for(&self, output: &[u8]) -> bool {
        Validator::for_output(self, output)
            .is_some_and(|(validator, _)| validator.find(self.program.path()).is_some())
    }

    /// Becomes the compiler, with no limits. Returns only if that fails.
    #[deprecated = "use `Invocation::exec`"]
    pub fn exec(&self, input: &str, output: &str) -> std::io::Error {
        Invocation::from(self).exec(input, output)
    }

    /// The full command line.
    #[deprecated = "use `Invocation::argv`"]
    pub fn argv(&self, input: &str, output: &str) -> Vec<String> {
        Invocation::from(self).argv(input, output)
    }
}

/// The last value of an option, whether it is written `-name=value`, `--name=value` or `-name value`.
#[deprecated = "use `Invocation::machine` or `Invocation::value_of`"]
pub fn option<'a>(args: &'a [String], name: &str) -> Option<&'a str> {
    args.iter().enumerate().rev().find_map(|(at, arg)| {
        match arg
            .strip_prefix('-')?
            .trim_start_matches('-')
            .strip_prefix(name)?
        {
            "" => args.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}

/// Adds a flag such as `-mcpu=sm_90` or `-O0`, in the place of the one that sets the same thing.
#[deprecated = "use `Invocation::with_args`"]
pub fn set_option(args: &mut Vec<String>, flag: &str) {
    fn name(flag: &str) -> &str {
        if flag.starts_with("-O") {
            "O"
        } else {
            flag.split('=')
                .next()
                .unwrap_or(flag)
                .trim_start_matches('-')
        }
    }
    match args.iter_mut().find(|arg| name(arg) == name(flag)) {
        Some(old) => flag.clone_into(old),
        None => args.push(flag.to_owned()),
    }
}

/// The GPU target that llc's or clang's arguments ask for.
#[deprecated = "use `Invocation::target`"]
pub fn target_of(args: &[String]) -> Option<Target> {
    let parse = |tool| {
        Invocation::named(tool, args, Format::Ir)
            .for_module(&Default::default())
            .target()
    };
    [Tool::Llc, Tool::Clang, Tool::Cc1]
        .into_iter()
        .find_map(parse)
}

impl Runner {
    /// Compiles `input`.
    #[deprecated = "use `Runner::compile`"]
    pub fn run(&self, command: &Command, input: impl AsRef<[u8]>, options: Options) -> Run {
        self.compile(&command.into(), input, options)
    }

    /// The jobs that a compiler driver would run, and the name that they know the input by.
    #[deprecated = "use `Runner::pipeline`"]
    pub fn jobs(&self, command: &Command, input: &str) -> (Vec<Job>, String) {
        let pipeline = self.pipeline(&command.into(), input.as_bytes());
        pipeline
            .map(|pipeline| (pipeline.jobs().to_vec(), pipeline.input().to_owned()))
            .unwrap_or_default()
    }

    /// Runs a compiler driver's jobs one at a time. Returns the first that fails, and that job as a
    /// command of its own if it compiles the source.
    #[deprecated = "use `Pipeline::first_failure`"]
    pub fn failing_job(&self, command: &Command, input: &str) -> Option<(Job, Option<Command>)> {
        let pipeline = self.pipeline(&command.into(), input.as_bytes()).ok()?;
        let job = pipeline.first_failure()?;
        Some((job.clone(), job.as_command(pipeline.input(), command)))
    }
}

impl Job {
    /// The compiler proper as a command of its own, if this job compiles the source file named `input`.
    #[deprecated = "use `Pipeline::alone`"]
    pub fn as_command(&self, input: &str, driver: &Command) -> Option<Command> {
        let Command { program, args, .. } = self.invocation().into();
        (self.input() == Some(input)).then(|| Command {
            program,
            args,
            ..driver.clone()
        })
    }

    /// The arguments with which llc generates code as this job does.
    #[deprecated = "use `Invocation::as_llc`"]
    pub fn llc_args(&self) -> Option<Vec<String>> {
        Some(self.invocation().as_llc()?.args())
    }
}

impl Toolchain {
    /// The command that runs its back end like llc with `args`.
    #[deprecated = "use `Toolchain::adopt`"]
    pub fn llc(&self, args: Vec<String>) -> Command {
        Command::new(self.back_end(), args)
    }

    /// Like [`Toolchain::llc`], and with just the flags that this version needs to read `ir`.
    #[deprecated = "use `Toolchain::adopt`"]
    pub fn llc_for(&self, args: Vec<String>, ir: &str) -> Command {
        Command::from(&self.reading(&Invocation::from(&self.llc(args)), ir))
    }

    /// The command that runs its clang with `args`, if it has one.
    #[deprecated = "use `Toolchain::adopt`"]
    pub fn clang(&self, language: Language, args: Vec<String>) -> Option<Command> {
        Some(Command::new(self.program(Tool::Clang)?, args).reading(language))
    }

    /// The command that compiles `language` for `target` without an SDK, if it can.
    #[deprecated = "use `Toolchain::compiler_for`"]
    pub fn clang_for(&self, language: Language, target: Target) -> Option<Command> {
        self.targets.contains(&target).then_some(())?;
        self.clang(
            language,
            crate::backend(target).source_args(language, self.major())?,
        )
    }

    /// The command that runs its opt with `args`, if it has one.
    #[deprecated = "use `Toolchain::adopt`"]
    pub fn opt(&self, args: Vec<String>) -> Option<Command> {
        Some(Command::new(self.program(Tool::Opt)?, args))
    }

    /// The command that turns bitcode into text: its llvm-dis, or else its clang.
    #[deprecated = "use `Toolchain::converter`"]
    pub fn disassembler(&self) -> Option<Command> {
        let mut command = Command::from(&self.converter(Format::Ir)?);
        if let Program::Other(tool) = command.program {
            // llvm-dis takes its input and output as opt does.
            command.program = Program::Opt(tool);
        }
        Some(command)
    }
}

impl Validator {
    /// The validator that can read `output`, and the arguments that go before the file.
    #[deprecated = "use `Run::validator`"]
    pub fn for_output(command: &Command, output: &[u8]) -> Option<(Self, Vec<String>)> {
        let invocation = Invocation::from(command);
        let validator = Self::of(invocation.target()?);
        Some((validator, validator.args(&invocation.machine, output)?))
    }
}
