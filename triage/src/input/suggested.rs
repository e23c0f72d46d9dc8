//! The commands that a file suggests for itself, and what each of them reads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use warpsmith_driver::{Flag, Format, Invocation, Program, Tool};

use super::shell::{self, Simple};

/// Programs that only look at a result. Nobody expects triage to run them.
const CHECKERS: &[&str] = &[
    "FileCheck",
    "ptxas-verify",
    "count",
    "grep",
    "diff",
    "cmp",
    "llvm-objdump",
    "llvm-readobj",
    "llvm-readelf",
    "llvm-dwarfdump",
];

/// A command that a file says it is for. Its program is only a name: our own toolchains run in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SuggestedCommand {
    /// Without inputs and outputs, and not yet restricted.
    pub(crate) invocation: Invocation,
    /// The program as the file names it.
    pub(crate) program: PathBuf,
    /// What it reads.
    pub(crate) input: Origin,
}

/// Where a command's input comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The part of a split file, or else the whole file.
    pub(crate) part: Option<String>,
    /// The tools that it has been through since.
    pub(crate) steps: Vec<Invocation>,
}

/// The commands in a script, and the programs in it that we do not run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Suggestions {
    pub(crate) commands: Vec<SuggestedCommand>,
    pub(crate) skipped: Vec<String>,
}

impl SuggestedCommand {
    /// The command with only the flags that are safe to take from a stranger, if it reads the whole file as it is.
    pub fn invocation(&self) -> Option<Invocation> {
        (self.input == Origin::default()).then(|| self.invocation.restricted().0)
    }

    /// The command that `words` are, with its files among its flags. `None` if they start with no tool of ours.
    fn parse(words: &[String]) -> Option<Self> {
        let (first, args) = words.split_first()?;
        let (name, mode): (_, &[&str]) = match program_name(first) {
            "clang_cc1" => ("clang", &["-cc1"]),
            "clang_dxc" | "clang-dxc" => ("clang", &["--driver-mode=dxc"]),
            "clangxx" => ("clang++", &[]),
            "hipcc" => ("clang", &["-x", "hip"]),
            name => (name, &[]),
        };
        let args: Vec<String> = mode
            .iter()
            .map(|&word| word.to_owned())
            .chain(args.iter().cloned())
            .collect();
        let invocation = Invocation::parse(Program::by_name(name.into()), &args, Format::Ir);
        (invocation.tool != Tool::Other).then(|| Self {
            invocation,
            program: first.into(),
            input: Origin::default(),
        })
    }

    /// A compiler's command from a build, whose relative paths start from `folder`. Its operands are dropped.
    pub(super) fn of_build(words: Vec<String>, folder: Option<&Path>) -> Option<Self> {
        let mut command = Self::parse(&Simple::of(words).without_launchers().words)?;
        let invocation = &mut command.invocation;
        invocation.take_output();
        invocation.flags.retain(|flag| !flag.is_operand());
        for flag in invocation.flags.iter_mut().filter(|flag| flag.is_include()) {
            if let Some((folder, path)) = folder.zip(flag.value()) {
                *flag = flag.with_path(&folder.join(path));
            }
        }
        invocation.tool.is_compiler().then_some(command)
    }
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    name.trim_start_matches('%').trim_end_matches(".exe")
}

/// The files of a script so far, each with its origin. `None` is for one that we cannot make.
#[derive(Default)]
struct Files(HashMap<String, Option<Origin>>);

impl Files {
    fn origin(&self, name: &str) -> Option<Origin> {
        match self.0.get(name) {
            Some(origin) => origin.clone(),
            // People call their file anything, but in a lit test only `%s` is the test itself.
            None => (name == "%s" || !name.contains('%')).then(Origin::default),
        }
    }
}

impl Suggestions {
    /// Follows the data through a script. `parts` are the names of what split-file would make of the file.
    pub(super) fn of_script(script: &str, parts: &[&str]) -> Self {
        let (mut found, mut files) = (Self::default(), Files::default());
        for pipeline in shell::pipelines(script) {
            let mut piped = Some(Origin::default());
            for simple in pipeline {
                let simple = simple.without_launchers();
                if let Some(file) = &simple.stdin {
                    piped = files.origin(file);
                }
                piped = found.follow(&simple.words, piped, &mut files, parts);
                if let Some(file) = simple.stdout {
                    files.0.insert(file, piped.take());
                }
            }
        }
        found
    }

    /// Notes one command, and returns the origin of its standard output.
    fn follow(
        &mut self,
        words: &[String],
        stdin: Option<Origin>,
        files: &mut Files,
        parts: &[&str],
    ) -> Option<Origin> {
        let Some(mut command) = SuggestedCommand::parse(words) else {
            match (program_name(words.first()?), words.last()) {
                ("split-file", Some(folder)) => {
                    let origin = |part: &str| {
                        Some(Origin {
                            part: Some(part.to_owned()),
                            steps: Vec::new(),
                        })
                    };
                    let names = parts.iter().flat_map(|part| {
                        [format!("{folder}/{part}"), (*part).to_owned()]
                            .map(|name| (name, origin(part)))
                    });
                    files.0.extend(names);
                }
                ("cat", Some(file)) if words.len() == 2 => return files.origin(file),
                ("rm" | "mkdir" | "cd", _) => {}
                (name, _) => self
                    .skipped
                    .extend((!CHECKERS.contains(&name)).then(|| name.to_owned())),
            }
            return None;
        };
        let invocation = &mut command.invocation;
        let output = invocation.take_output().filter(|file| file != "-");
        let is_file = |flag: &mut Flag| flag.is_operand() && !flag.name().starts_with('@');
        let operands: Vec<Flag> = invocation.flags.extract_if(.., is_file).collect();
        let input = match operands.iter().map(Flag::name).collect::<Vec<_>>()[..] {
            [] | ["-"] => stdin,
            [only] => files.origin(only),
            // The others are lit's substitutions for flags, or files that we do not have.
            ref several => several
                .iter()
                .find(|name| **name == "%s" || Path::new(name).extension().is_some())
                .and_then(|name| files.origin(name)),
        };
        let result = match (invocation.tool, input) {
            (Tool::LlvmAs | Tool::LlvmDis, input) => input,
            (tool, Some(input)) if tool.is_compiler() => {
                let mut result = input.clone();
                result.steps.push(invocation.clone());
                let makes_ir = invocation.emits_ir();
                self.commands.push(SuggestedCommand { input, ..command });
                makes_ir.then_some(result)
            }
            _ => None,
        };
        match output {
            Some(file) => files.0.insert(file, result).and(None),
            None => result,
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn chains(script: &str) -> Vec<String> {
        let chain = |command: SuggestedCommand| {
            let tools = command
                .input
                .steps
                .iter()
                .chain([&command.invocation])
                .map(|step| step.tool.to_string());
            command.input.part.iter().cloned().chain(tools).join(" > ")
        };
        Suggestions::of_script(script, &["a.ll"])
            .commands
            .into_iter()
            .map(chain)
            .collect()
    }

    #[test]
    fn a_command_reads_what_the_one_before_it_wrote() {
        assert_eq!(
            chains("llvm-as < %s | opt -O2 -o %t.bc\nllc %t.bc | FileCheck %s"),
            ["opt", "opt > llc"]
        );
        assert_eq!(chains("split-file %s %t\nllc < %t/a.ll"), ["a.ll > llc"]);
    }

    #[test]
    fn a_command_whose_input_we_cannot_make_is_left_out() {
        assert_eq!(
            chains("sed s/A/B/ %s | llc\nllc %S/Inputs/other.ll\nsed s/A/B/ %s > x.ll; llc x.ll"),
            [""; 0]
        );
    }
}
