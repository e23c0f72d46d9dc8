//! The user's corpus: files to mutate, and what became of each.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_driver::{Flag, Format, Invocation, Options, Runner, Tool, Toolchain};
use warpsmith_ir::Module;
use warpsmith_triage::{Content, Submission, SuggestedCommand};

use crate::target::Compiler;

/// Mutating a vector means writing out its lanes.
const MOST_LANES: u32 = 4096;
/// How many files the summary names for each reason.
const EXAMPLES: usize = 3;

/// What has become of a file. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    NotIr,
    Missing,
    UnreadableBitcode,
    AbsurdVector,
    OtherTarget,
    NotReached,
    FailsUnchanged,
    Used,
}

impl Fate {
    fn reason(self) -> &'static str {
        match self {
            Self::NotIr => "not readable as IR",
            Self::Missing => "with no whole function in the patch, and not in --repo",
            Self::UnreadableBitcode => "bitcode that no toolchain here reads",
            Self::AbsurdVector => "with a vector of no lanes or of thousands",
            Self::OtherTarget => "for no target of this run",
            Self::NotReached => "not reached in time",
            Self::FailsUnchanged => "failing or refused before any change",
            Self::Used => "used",
        }
    }
}

/// One file of a corpus.
#[derive(Debug)]
pub struct Seed {
    name: String,
    /// One for each input of its RUN lines: the file, a part of a split file, or what opt makes of either.
    pub(crate) tests: Vec<Test>,
    /// Whether a patch has changed its IR, and not only what it checks.
    pub(crate) is_new: bool,
    fate: Mutex<Fate>,
}

/// A module, and how its file compiles it.
#[derive(Debug)]
pub(crate) struct Test {
    pub(crate) module: Module,
    /// The RUN lines for llc and opt, with only the flags that are safe to take from a stranger.
    pub(crate) commands: Vec<Invocation>,
}

/// Makes tests of files.
pub(crate) struct Reader<'a> {
    pub(crate) runner: &'a Runner,
    /// The first of these that can do so turns bitcode into text, or runs the opt at the start of a pipe.
    pub(crate) toolchains: &'a [Arc<Toolchain>],
}

impl Seed {
    /// Reads those of `files` that are named as IR or bitcode, with the tools of the first of `toolchains` that has them.
    pub fn read_all(
        files: &[PathBuf],
        runner: &Runner,
        toolchains: &[Arc<Toolchain>],
    ) -> Vec<Arc<Self>> {
        let is_named_as_ir = |path: &&PathBuf| {
            let extension = path.extension().unwrap_or_default();
            extension.eq_ignore_ascii_case("ll") || extension.eq_ignore_ascii_case("bc")
        };
        let reader = Reader { runner, toolchains };
        let read = |path: &PathBuf| {
            let file = Submission::read(path).map_err(|_| Fate::NotIr);
            let tests = file.and_then(|file| reader.tests(&file));
            Arc::new(Self::new(path.display().to_string(), tests))
        };
        files.par_iter().filter(is_named_as_ir).map(read).collect()
    }

    pub(crate) fn new(name: String, tests: Result<Vec<Test>, Fate>) -> Self {
        let (tests, fate) = match tests {
            Ok(tests) if tests.iter().any(|test| has_absurd_vector(&test.module)) => {
                (Vec::new(), Fate::AbsurdVector)
            }
            Ok(tests) => (tests, Fate::OtherTarget),
            Err(fate) => (Vec::new(), fate),
        };
        Self {
            name,
            tests,
            is_new: false,
            fate: Mutex::new(fate),
        }
    }

    pub(crate) fn note(&self, fate: Fate) {
        let mut known = self.fate.lock();
        *known = fate.max(*known);
    }

    pub(crate) fn is_used(&self) -> bool {
        *self.fate.lock() == Fate::Used
    }
}

impl Reader<'_> {
    pub(crate) fn tests(&self, file: &Submission) -> Result<Vec<Test>, Fate> {
        let is_ours = |command: &&SuggestedCommand| match &command.pipeline()[..] {
            [earlier @ .., last] => {
                let is_opt = |step: &Invocation| step.tool == Tool::Opt;
                matches!(last.tool, Tool::Llc | Tool::Opt) && earlier.iter().all(is_opt)
            }
            [] => false,
        };
        let ours = file.commands().iter().filter(is_ours);
        let (failing, passing): (Vec<_>, Vec<_>) =
            ours.partition(|command| command.is_expected_to_fail);
        if passing.is_empty() {
            let (module, commands) = (self.module(file)?, Vec::new());
            let is_error_test = !failing.is_empty();
            return if is_error_test {
                Err(Fate::FailsUnchanged)
            } else {
                Ok(vec![Test { module, commands }])
            };
        }
        let input = |command: &SuggestedCommand| {
            let mut earlier = command.pipeline();
            earlier.pop();
            (command.part().map(str::to_owned), earlier)
        };
        let test = |first: &&SuggestedCommand| -> Result<Test, Fate> {
            let part = file.input_of(first).map_err(|_| Fate::NotIr)?;
            let (_, earlier) = input(first);
            let module = (earlier.iter()).fold(self.module(&part)?, |module, opt| {
                self.optimised(&module, opt).unwrap_or(module)
            });
            let alike = passing.iter().filter(|other| input(other) == input(first));
            let commands = alike.filter_map(|command| command.pipeline().pop());
            let commands = commands.map(|command| command.for_module(&module));
            Ok(Test {
                commands: commands.unique().collect(),
                module,
            })
        };
        let firsts = passing.iter().unique_by(|command| input(command));
        let (tests, fates): (Vec<_>, Vec<Fate>) = firsts.map(test).partition_result();
        match fates.first() {
            Some(&fate) if tests.is_empty() => Err(fate),
            _ => Ok(tests),
        }
    }

    fn module(&self, file: &Submission) -> Result<Module, Fate> {
        let module = match &file.content {
            Content::Ir(text) => file.parse(text),
            Content::Bitcode(bytes) => {
                let text = self.toolchains.iter().find_map(|toolchain| {
                    (self.runner).disassemble(&toolchain.converter(Format::Ir)?, bytes)
                });
                file.parse(&text.ok_or(Fate::UnreadableBitcode)?)
            }
            _ => return Err(Fate::NotIr),
        };
        module.map_err(|_| Fate::NotIr)
    }

    /// What `opt` hands on to the next command of a pipe, unless it fails.
    fn optimised(&self, module: &Module, opt: &Invocation) -> Option<Module> {
        let (text, opt) = (module.to_string(), opt.with_flag(Flag::new("-S")));
        // The first toolchain is to compile the result, and may not read the IR of a newer opt.
        let version = self.toolchains.first()?.major();
        let mut readable = self.toolchains.iter().filter(|own| own.major() <= version);
        let opt = readable.find_map(|own| Some(own.reading(&own.adopt(&opt).ok()?, &text)))?;
        let run = self.runner.compile(&opt, text, Options::PLAIN);
        run.has_passed()
            .then(|| Module::parse(&run.output_text()).ok())?
    }
}

fn has_absurd_vector(module: &Module) -> bool {
    let is_absurd = |lanes| lanes == 0 || lanes > MOST_LANES;
    module
        .types_used()
        .iter()
        .any(|ty| ty.lanes().is_some_and(is_absurd))
}

/// How many of the files of a corpus or a patch were used, and why the others were not.
pub(crate) fn summary(seeds: &[Arc<Seed>], owner: &str) -> String {
    let mut names: BTreeMap<Fate, Vec<&str>> = BTreeMap::new();
    for seed in seeds {
        names.entry(*seed.fate.lock()).or_default().push(&seed.name);
    }
    let used = names.remove(&Fate::Used).map_or(0, |used| used.len());
    let left_out = names.iter().map(|(fate, names)| {
        let more = if names.len() > EXAMPLES { ", ..." } else { "" };
        let examples = names.iter().take(EXAMPLES).join(", ");
        format!(
            "; left out {} {} ({examples}{more})",
            names.len(),
            fate.reason()
        )
    });
    format!(
        "used {used} of the {owner}'s {} files{}",
        seeds.len(),
        left_out.format("")
    )
}
