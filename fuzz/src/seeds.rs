//! The user's corpus: files to mutate, and what became of each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_driver::{Format, Invocation, Runner, Tool, Toolchain};
use warpsmith_ir::Module;
use warpsmith_triage::{Content, Submission};

use crate::target::Compiler;

/// Mutating a vector means writing out its lanes.
const MOST_LANES: u32 = 4096;
/// How many files the summary names for each reason.
const EXAMPLES: usize = 3;

/// What has become of a file. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    NotIr,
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
    /// `None` if the file cannot be mutated.
    pub(crate) module: Option<Module>,
    /// Its RUN lines for llc and opt, with only the flags that are safe to take from a stranger.
    pub(crate) commands: Vec<Invocation>,
    fate: Mutex<Fate>,
}

impl Seed {
    /// Reads those of `files` that are named as IR or bitcode. The first of `toolchains` that can turns bitcode
    /// into text.
    pub fn read_all(
        files: &[PathBuf],
        runner: &Runner,
        toolchains: &[Arc<Toolchain>],
    ) -> Vec<Arc<Self>> {
        let is_named_as_ir = |path: &&PathBuf| {
            let extension = path.extension().unwrap_or_default();
            extension.eq_ignore_ascii_case("ll") || extension.eq_ignore_ascii_case("bc")
        };
        let converters = toolchains
            .iter()
            .filter_map(|toolchain| toolchain.converter(Format::Ir))
            .collect_vec();
        let read = |path: &PathBuf| {
            Self::new(path.display().to_string(), parse(path, runner, &converters))
        };
        files.par_iter().filter(is_named_as_ir).map(read).collect()
    }

    pub(crate) fn new(name: String, content: Result<(Module, Vec<Invocation>), Fate>) -> Arc<Self> {
        let (module, commands, fate) = match content {
            Ok((module, _)) if has_absurd_vector(&module) => (None, Vec::new(), Fate::AbsurdVector),
            Ok((module, commands)) => (Some(module), commands, Fate::OtherTarget),
            Err(fate) => (None, Vec::new(), fate),
        };
        let fate = Mutex::new(fate);
        Arc::new(Self {
            name,
            module,
            commands,
            fate,
        })
    }

    pub(crate) fn note(&self, fate: Fate) {
        let mut known = self.fate.lock();
        *known = fate.max(*known);
    }
}

fn parse(
    path: &Path,
    runner: &Runner,
    converters: &[Invocation],
) -> Result<(Module, Vec<Invocation>), Fate> {
    let submission = Submission::read(path).map_err(|_| Fate::NotIr)?;
    let module = match &submission.content {
        Content::Ir(text) => submission.parse(text),
        Content::Bitcode(bytes) => {
            let text = converters
                .iter()
                .find_map(|converter| runner.disassemble(converter, bytes));
            submission.parse(&text.ok_or(Fate::UnreadableBitcode)?)
        }
        _ => return Err(Fate::NotIr),
    };
    let module = module.map_err(|_| Fate::NotIr)?;
    let commands = (submission.commands().iter())
        .filter_map(|command| command.invocation())
        .filter(|command| matches!(command.tool, Tool::Llc | Tool::Opt))
        .map(|command| command.for_module(&module))
        .unique()
        .collect();
    Ok((module, commands))
}

fn has_absurd_vector(module: &Module) -> bool {
    let is_absurd = |lanes| lanes == 0 || lanes > MOST_LANES;
    module
        .types_used()
        .iter()
        .any(|ty| ty.lanes().is_some_and(is_absurd))
}

/// How many of the files were used, and why the others were not.
pub(crate) fn summary(seeds: &[Arc<Seed>]) -> String {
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
        "used {used} of the corpus's {} files{}",
        seeds.len(),
        left_out.format("")
    )
}
