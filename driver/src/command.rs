//! Command lines, with their input and output left open.

use std::path::{Path, PathBuf};

use warpsmith_ir::{Language, Target};

use crate::{Validator, backend};

/// A program that compiles, and how it wants to be called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Program {
    /// `llc`.
    Llc(PathBuf),
    /// `opt`.
    Opt(PathBuf),
    /// `clang`, or a driver that is built on it.
    Clang(PathBuf),
    /// A clang that stands in for a missing llc. It is given llc's arguments.
    ClangAsLlc(PathBuf),
    /// The LLVM inside a Triton package. It is given llc's arguments.
    Triton {
        /// An interpreter that can load the library.
        python: PathBuf,
        /// `libtriton.so`.
        library: PathBuf,
    },
    /// Anything else. It is told its input, but no output.
    Other(PathBuf),
}

pub(crate) const TRITON_SCRIPT: &str = include_str!("../helpers/triton_llc.py");

impl Program {
    /// The kind of program that a file's name suggests.
    pub fn by_name(path: PathBuf) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '.')) {
            "llc" => Self::Llc(path),
            "opt" => Self::Opt(path),
            "clang" | "clang++" | "amdclang" | "amdclang++" | "icx" | "icpx" | "dpcpp" => {
                Self::Clang(path)
            }
            _ => Self::Other(path),
        }
    }

    /// The file that holds the compiler.
    pub fn path(&self) -> &Path {
        match self {
            Self::Llc(path)
            | Self::Opt(path)
            | Self::Clang(path)
            | Self::ClangAsLlc(path)
            | Self::Other(path) => path,
            Self::Triton { library, .. } => library,
        }
    }

    /// Whether it takes llc's arguments.
    pub fn is_back_end(&self) -> bool {
        matches!(
            self,
            Self::Llc(_) | Self::ClangAsLlc(_) | Self::Triton { .. }
        )
    }
}

/// A compiler with its arguments.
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

impl Command {
    /// Stands for the input file among [`Command::args`].
    pub const INPUT: &str = "{input}";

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
    pub fn reading(self, language: Language) -> Self {
        Self {
            extension: language.extension().to_owned(),
            ..self
        }
    }

    /// The same program with other arguments.
    pub fn with_args(&self, args: Vec<String>) -> Self {
        Self {
            args,
            ..self.clone()
        }
    }

    /// Whether its input is IR.
    pub fn reads_ir(&self) -> bool {
        self.extension == "ll"
    }

    /// The first argument that the program has no way to honour.
    pub fn ignored_arg(&self) -> Option<&str> {
        let honoured = ["-mtriple=", "-mcpu=", "-mattr=", "-filetype=", "-O2", "-O3"];
        let ignored = self
            .args
            .iter()
            .find(|arg| !honoured.iter().any(|start| arg.starts_with(start)));
        ignored
            .filter(|_| matches!(self.program, Program::Triton { .. }))
            .map(String::as_str)
    }

    /// clang's command for the IR that it would hand to its back end.
    pub fn emitting_ir(&self) -> Self {
        self.with_action(if self.is_cc1() {
            &["-emit-llvm"]
        } else {
            &["-S", "-emit-llvm"]
        })
    }

    /// clang's command for the preprocessed source.
    pub fn preprocessing(&self) -> Self {
        self.with_action(&["-E", "-P"])
    }

    /// clang's command without the passes that come before the back end.
    pub fn without_optimiser(&self) -> Self {
        let flags = ["-Xclang", "-disable-llvm-passes"]
            .into_iter()
            .skip(self.is_cc1().into());
        self.with_args(
            self.args
                .iter()
                .cloned()
                .chain(flags.map(str::to_owned))
                .collect(),
        )
    }

    /// Whether a validator is installed that can check this output.
    pub fn has_validator_for(&self, output: &[u8]) -> bool {
        Validator::for_output(self, output)
            .is_some_and(|(validator, _)| validator.find(self.program.path()).is_some())
    }

    fn is_cc1(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    fn with_action(&self, action: &[&str]) -> Self {
        let is_action = |arg: &str| {
            matches!(
                arg,
                "-S" | "-c" | "-emit-obj" | "-emit-llvm" | "-emit-llvm-bc"
            )
        };
        let kept = self
            .args
            .iter()
            .map(String::as_str)
            .filter(|arg| !is_action(arg));
        self.with_args(
            kept.chain(action.iter().copied())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// Becomes the compiler, with no limits. Returns only if that fails.
    pub fn exec(&self, input: &str, output: &str) -> std::io::Error {
        use std::os::unix::process::CommandExt;
        let argv = self.argv(input, output);
        std::process::Command::new(&argv[0]).args(&argv[1..]).exec()
    }

    /// The full command line.
    pub fn argv(&self, input: &str, output: &str) -> Vec<String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let value = |name| option(&self.args, name).unwrap_or_default().to_owned();
        let mut argv = vec![text(self.program.path())];
        match &self.program {
            Program::Triton { python, library } => {
                let start = [
                    text(python),
                    "-S".into(),
                    "-E".into(),
                    "-c".into(),
                    TRITON_SCRIPT.into(),
                    text(library),
                ];
                let options = ["mtriple", "mcpu", "mattr", "filetype"].map(value);
                return start
                    .into_iter()
                    .chain(options)
                    .chain([input.into(), output.into()])
                    .collect();
            }
            Program::ClangAsLlc(_) => argv.extend(llc_args_for_clang(&self.args)),
            _ => argv.extend(self.args.iter().map(|arg| arg.replace(Self::INPUT, input))),
        }
        if matches!(self.program, Program::Clang(_)) && !self.is_cc1() {
            argv.push("-fno-crash-diagnostics".into());
        }
        if !self.args.iter().any(|arg| arg.contains(Self::INPUT)) {
            argv.push(input.into());
        }
        if !matches!(self.program, Program::Other(_)) {
            argv.extend(["-o".into(), output.into()]);
        }
        argv
    }
}

/// Makes clang's compiler proper do just what llc would: verify, skip the optimiser, and generate code.
fn llc_args_for_clang(args: &[String]) -> Vec<String> {
    let action = if option(args, "filetype") == Some("obj") {
        "-emit-obj"
    } else {
        "-S"
    };
    let mut result = vec![
        "-cc1",
        action,
        "-O2",
        "-disable-llvm-passes",
        "-Wno-override-module",
    ];
    for arg in args {
        match arg.split_once('=') {
            Some(("-mtriple", triple)) => result.extend(["-triple", triple]),
            Some(("-mcpu", cpu)) => result.extend(["-target-cpu", cpu]),
            Some(("-mattr", features)) => {
                result.extend(features.split(',').flat_map(|one| ["-target-feature", one]))
            }
            Some(("-filetype", _)) => {}
            _ if arg.starts_with("-O") => result.push(arg),
            _ => result.extend(["-mllvm", arg]),
        }
    }
    result
        .into_iter()
        .chain(["-x", "ir"])
        .map(str::to_owned)
        .collect()
}

/// The last value of an option, whether it is written `-name=value`, `--name=value` or `-name value`.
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
pub fn target_of(args: &[String]) -> Option<Target> {
    let triples = [
        "mtriple",
        "triple",
        "target",
        "march",
        "offload",
        "fsycl-targets",
    ];
    let cpus = ["mcpu", "march", "offload-arch", "cuda-gpu-arch"];
    let by_cpu = |cpu: &str| {
        Target::ALL
            .iter()
            .copied()
            .find(|&target| backend(target).owns_cpu(cpu))
    };
    (triples
        .iter()
        .find_map(|name| Target::of_triple(option(args, name)?)))
    .or_else(|| cpus.iter().find_map(|name| by_cpu(option(args, name)?)))
    .or_else(|| {
        args.iter()
            .any(|arg| arg == "-fsycl")
            .then_some(Target::Spirv)
    })
}
