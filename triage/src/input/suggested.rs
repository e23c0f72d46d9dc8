//! The commands that a file suggests for itself, and what each of them reads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use warpsmith_driver::{Flag, Format, Invocation, Program, Tool};

use super::shell::{self, Simple};

/// How many inputs of one link step are followed.
const MOST_INPUTS: usize = 16;
/// Programs that only move files about or look at a result. Nobody expects triage to run them.
const UNREMARKABLE: &[&str] = &[
    "cat",
    "cd",
    "mkdir",
    "rm",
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
    /// Whether the file runs it under lit's `not`.
    pub is_expected_to_fail: bool,
}

/// Where a command's input comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    /// The part of a split file, or else the whole file.
    pub(crate) part: Option<String>,
    /// The tools that it has been through since.
    pub(crate) steps: Vec<Invocation>,
    /// The parts that `-include` or `-include-pch` put before it. `None` is the whole file.
    pub(crate) headers: Vec<Option<String>>,
    /// A flag that was taken out, since only an earlier command makes its file.
    pub(crate) missing_file: Option<Flag>,
}

/// The commands in a script, and the programs in it that we do not run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Suggestions {
    pub(crate) commands: Vec<SuggestedCommand>,
    pub(crate) skipped: Vec<String>,
    /// Whether some command links several files, which are tried one by one.
    pub(crate) has_several_inputs: bool,
}

impl SuggestedCommand {
    /// The commands that its input goes through and then the command itself, with only the flags that are safe to
    /// take from a stranger.
    pub fn pipeline(&self) -> Vec<Invocation> {
        let steps = self.input.steps.iter().chain([&self.invocation]);
        steps.map(|step| step.restricted().0).collect()
    }

    /// The name of the part of a split file that the pipeline starts from.
    pub fn part(&self) -> Option<&str> {
        self.input.part.as_deref()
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
            is_expected_to_fail: false,
        })
    }

    /// A compiler's command from a build, whose relative paths start from `folder`. Its operands are dropped.
    pub(super) fn of_build(words: Vec<String>, folder: Option<&Path>) -> Option<Self> {
        let mut command = Self::parse(&Simple::of(words).without_launchers().words)?;
        let invocation = &mut command.invocation;
        invocation.take_output();
        invocation.flags.retain(|flag| !flag.is_operand());
        for flag in invocation
            .flags
            .iter_mut()
            .filter(|flag| flag.names_build_input())
        {
            if let Some(path) = folder
                .zip(flag.value())
                .map(|(folder, path)| folder.join(path))
            {
                *flag = if flag.is_include() {
                    flag.with_path(&path)
                } else {
                    flag.with_value(&path.to_string_lossy())
                };
            }
        }
        invocation.tool.is_compiler().then_some(command)
    }
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    name.trim_start_matches('%').trim_end_matches(".exe")
}

/// The files of a script so far, each with its origins. What is linked from several files has one for each of them.
#[derive(Default)]
struct Files(HashMap<String, Vec<Origin>>);

impl Files {
    fn origins(&self, name: &str) -> Vec<Origin> {
        match self.0.get(name) {
            Some(origins) => origins.clone(),
            // People call their file anything, but in a lit test only `%s` is the test itself.
            None if name == "%s"
                || (!name.contains('%') && Path::new(name).extension().is_some()) =>
            {
                vec![Origin::default()]
            }
            None => Vec::new(),
        }
    }

    fn origins_of_all<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Origin> {
        names
            .flat_map(|name| self.origins(name))
            .unique()
            .take(MOST_INPUTS)
            .collect()
    }
}

impl Suggestions {
    /// Follows the data through a script. `parts` are the names of what split-file would make of the file.
    pub(super) fn of_script(script: &str, parts: &[&str]) -> Self {
        let (mut found, mut files) = (Self::default(), Files::default());
        for pipeline in shell::pipelines(script) {
            let mut piped = vec![Origin::default()];
            for simple in pipeline {
                let is_negated = simple.words.first().is_some_and(|word| word == "not");
                let simple = simple.without_launchers();
                if let Some(file) = &simple.stdin {
                    piped = files.origins(file);
                }
                piped = match SuggestedCommand::parse(&simple.words) {
                    Some(mut command) => {
                        command.is_expected_to_fail = is_negated;
                        found.follow_tool(command, piped, &mut files)
                    }
                    None => found.follow_other(&simple.words, piped, &mut files, parts),
                };
                if let Some(file) = simple.stdout {
                    files.0.insert(file, std::mem::take(&mut piped));
                }
            }
        }
        found
    }

    /// Notes a program that is none of our tools, and returns the origins of its standard output. It is not run, so
    /// what it reads is passed on as it is.
    fn follow_other(
        &mut self,
        words: &[String],
        stdin: Vec<Origin>,
        files: &mut Files,
        parts: &[&str],
    ) -> Vec<Origin> {
        let Some((program, args)) = words.split_first() else {
            return Vec::new();
        };
        match (program_name(program), args.last()) {
            ("split-file", Some(folder)) => {
                for &part in parts {
                    let origin = Origin {
                        part: Some(part.to_owned()),
                        ..Origin::default()
                    };
                    files.0.extend(
                        [format!("{folder}/{part}"), part.to_owned()]
                            .map(|name| (name, vec![origin.clone()])),
                    );
                }
            }
            (name, _) if !UNREMARKABLE.contains(&name) => self.skipped.push(name.to_owned()),
            _ => {}
        }
        let named = files.origins_of_all(
            args.iter()
                .map(String::as_str)
                .filter(|word| word.starts_with('%')),
        );
        if named.is_empty() { stdin } else { named }
    }

    /// Notes a run of one of our tools, once for each input, and returns the origins of its standard output.
    fn follow_tool(
        &mut self,
        mut command: SuggestedCommand,
        stdin: Vec<Origin>,
        files: &mut Files,
    ) -> Vec<Origin> {
        let invocation = &mut command.invocation;
        let output = invocation.take_output().filter(|file| file != "-");
        let is_file = |flag: &mut Flag| flag.is_operand() && !flag.name().starts_with('@');
        let operands: Vec<Flag> = invocation.flags.extract_if(.., is_file).collect();
        let is_piped = operands.iter().all(|operand| operand.name() == "-");
        let mut results = if is_piped {
            stdin
        } else {
            files.origins_of_all(operands.iter().map(Flag::name))
        };
        let reads_earlier_file =
            |flag: &mut Flag| flag.value().is_some_and(|file| files.0.contains_key(file));
        for flag in invocation.flags.extract_if(.., reads_earlier_file) {
            let sources = files.origins(flag.value().unwrap_or_default());
            for result in &mut results {
                if flag.name().starts_with("-include") {
                    for source in &sources {
                        result
                            .headers
                            .extend(source.headers.iter().chain([&source.part]).cloned());
                    }
                    result.headers.truncate(MOST_INPUTS);
                }
                // A header's text shows most failures, but not those in writing or reading its precompiled form.
                if flag.name() != "-include" {
                    result.missing_file = Some(flag.clone());
                }
            }
        }
        if invocation.tool.is_compiler() {
            self.has_several_inputs |= results.len() > 1;
            for result in &mut results {
                self.commands.push(SuggestedCommand {
                    input: result.clone(),
                    ..command.clone()
                });
                result.steps.push(command.invocation.clone());
            }
        }
        let is_precompiled = command.invocation.has("-emit-pch")
            || command
                .invocation
                .value_of("-x")
                .is_some_and(|language| language.ends_with("-header"));
        if !command.invocation.emits_ir() && !is_precompiled {
            results.clear();
        }
        if let Some(file) = output {
            files.0.insert(file, std::mem::take(&mut results));
        }
        results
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
        Suggestions::of_script(script, &["a.ll", "b.ll"])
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
    fn a_program_that_we_do_not_run_passes_its_input_on() {
        assert_eq!(
            chains("sed s/A/B/ %s | llc\nllc %S/Inputs/other.ll"),
            ["llc"]
        );
    }

    #[test]
    fn each_input_of_a_link_step_is_followed() {
        assert_eq!(
            chains("split-file %s %t\nllvm-link %t/a.ll %t/b.ll | llc"),
            [
                "a.ll > llvm-link",
                "b.ll > llvm-link",
                "a.ll > llvm-link > llc",
                "b.ll > llvm-link > llc"
            ]
        );
    }
}
