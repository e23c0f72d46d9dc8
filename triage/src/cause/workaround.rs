//! Tries other flags and other compilers on the user's whole input.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpsmith_corpus::Finding;
use warpsmith_driver::{
    Flag, Invocation, OptLevel, Program, Runner, Signature, Tool, Toolchain, Toolchains,
};
use warpsmith_ir::Target;

use super::limit::{self, Dependence, with_llvm_option};
use crate::nearest::{Nearest, Versions, extension_flag};
use crate::{Compilation, Failure, Verdict};

/// How long to go on starting runs, for each of the two searches: for the pass, and for what compiles.
const TIME: Duration = Duration::from_secs(45);

/// clang's own switches for passes, by the passes' names.
const CLANG_SWITCHES: &[(&str, &str)] = &[
    ("slp-vectorizer", "-fno-slp-vectorize"),
    ("SLPVectorizerPass", "-fno-slp-vectorize"),
    ("loop-vectorize", "-fno-vectorize"),
    ("LoopVectorizePass", "-fno-vectorize"),
    ("loop-unroll", "-fno-unroll-loops"),
    ("loop-unroll-full", "-fno-unroll-loops"),
    ("LoopUnrollPass", "-fno-unroll-loops"),
    ("LoopFullUnrollPass", "-fno-unroll-loops"),
    ("inline", "-fno-inline-functions"),
    ("InlinerPass", "-fno-inline-functions"),
];
/// LLVM's options that turn a pass off, by its names. Before `-opt-disable` there were only these.
#[rustfmt::skip]
const LLVM_SWITCHES: &[(&[&str], &[&str])] = &[
    (&["vector-combine", "VectorCombinePass"], &["-disable-vector-combine"]),
    (&["loop-idiom", "LoopIdiomRecognizePass"], &["-disable-loop-idiom-all"]),
    (&["loop-reduce", "Loop Strength Reduction"], &["-disable-lsr"]),
    (&["codegenprepare", "CodeGen Prepare"], &["-disable-cgp"]),
    (&["load-store-vectorizer", "GPU Load and Store Vectorizer"],
     &["-amdgpu-load-store-vectorizer=0", "-disable-nvptx-load-store-vectorizer"]),
    (&["amdgpu-promote-alloca", "AMDGPU Promote Alloca", "amdgpu-promote-alloca-to-vector", "AMDGPUPromoteAllocaToVectorPass"],
     &["-disable-promote-alloca-to-vector"]),
    (&["amdgpu-atomic-optimizer", "AMDGPU Atomic Optimizer"], &["-amdgpu-atomic-optimizer-strategy=None"]),
    (&["machine-sink", "Machine code sinking"], &["-disable-machine-sink"]),
    (&["machine-cse", "Machine Common Subexpression Elimination"], &["-disable-machine-cse"]),
    (&["peephole-opt", "Peephole Optimizations"], &["-disable-peephole"]),
];

/// A change with which the whole input was seen to compile and, as far as it can be run, to run right.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Workaround {
    /// More flags, after the user's own.
    Flags {
        /// Their words.
        flags: Vec<String>,
        /// What they give up.
        cost: String,
    },
    /// Another level, in the place of the user's own.
    Level {
        /// Its flag.
        level: String,
    },
    /// The same command with another compiler.
    Toolchain {
        /// Its name.
        name: String,
        /// Its version of LLVM.
        version: String,
        /// What to run.
        program: String,
    },
}

impl fmt::Display for Workaround {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flags { flags, cost } => write!(f, "add {} ({cost})", flags.join(" ")),
            Self::Level { level } => write!(f, "use {level}"),
            Self::Toolchain {
                version, program, ..
            } => write!(f, "use {program} (LLVM {version})"),
        }
    }
}

#[derive(Default)]
pub(super) struct Results {
    pub(super) leading_pass: Option<String>,
    /// The least costly first.
    pub(super) workarounds: Vec<Workaround>,
    /// Whether there was time to try every change.
    pub(super) is_complete: bool,
}

/// Changes of one sort, from the best to the worst. Only the first that compiles is worth a line.
type Choices = Vec<(Workaround, Compilation)>;

pub(super) fn search(
    runner: &Runner,
    failure: &Failure,
    finding: &Finding,
    others: &[Arc<Toolchain>],
) -> Results {
    let given = &failure.compilation;
    // Each run of a hang takes the whole time limit.
    // Source is run through llc, which would count its passes from the start again.
    let counts_twice = failure.checks().executes() && given.invocation.tool.is_clang();
    let dependence = if finding.kind.is_slow() || finding.flaky || counts_twice {
        Dependence::Unknown
    } else {
        limit::dependence(runner, failure, Instant::now() + TIME)
    };
    let leading_pass = match dependence {
        Dependence::On(pass) => Some(pass),
        _ => None,
    };
    let culprit = finding.diagnosis().and_then(|diagnosis| diagnosis.culprit);
    let passes = (leading_pass.iter().cloned())
        .chain(culprit.map(|culprit| culprit.pass))
        .unique();
    let (high, none): (Vec<_>, Vec<_>) =
        other_levels(given).partition(|(_, other)| other.invocation.level != Some(OptLevel::O0));
    let Versions { older, newer, same } = Versions::around(&given.toolchain, others);
    let mut sorts: Vec<Choices> = passes.map(|pass| without_pass(given, &pass)).collect();
    sorts.extend([
        with_extension(given, &failure.signature),
        without_builtins(given),
        high,
        other_selector(given),
        on_toolchains(given, &[same, newer].concat()),
        on_toolchains(given, &older),
        none,
    ]);

    let deadline = Instant::now() + TIME;
    let nearest = Nearest::judged_by(runner, given, |changed| {
        Instant::now() < deadline && passes_every_check(runner, changed, failure, finding.flaky)
    });
    let found = sorts
        .into_par_iter()
        .filter_map(|choices| nearest.first(choices));
    Results {
        leading_pass,
        workarounds: found.collect(),
        is_complete: Instant::now() < deadline && !runner.is_stopped(),
    }
}

/// Whether the input compiles as it is, to output that passes every check, and does so each time.
fn passes_every_check(
    runner: &Runner,
    changed: &Compilation,
    failure: &Failure,
    is_flaky: bool,
) -> bool {
    const TRIES_IF_FLAKY: usize = 4;
    let checks = failure.checks().and_all_others();
    let once = || {
        let judgement = checks.judge_up_to_linker(runner, changed);
        let Verdict::Passed(checked) = &judgement.verdict else {
            return false;
        };
        // IR that had to be respelled for an older version is not the user's file.
        judgement.compilation.input == changed.input
            && checks.doubt(checked, failure.function.as_deref()).is_none()
    };
    (0..if is_flaky { TRIES_IF_FLAKY } else { 1 }).all(|_| once())
}

fn adding(given: &Compilation, flag: &str, cost: &'static str) -> (Workaround, Compilation) {
    let flags = vec![flag.to_owned()];
    let changed = given.with(given.invocation.clone().with_args(&flags));
    (
        Workaround::Flags {
            flags,
            cost: cost.to_owned(),
        },
        changed,
    )
}

fn adding_llvm_option(
    given: &Compilation,
    option: &str,
    cost: &'static str,
) -> Option<(Workaround, Compilation)> {
    let changed: Invocation = with_llvm_option(&given.invocation, option)?;
    let flags = changed.flags.last().map(Flag::words)?;
    Some((
        Workaround::Flags {
            flags,
            cost: cost.to_owned(),
        },
        given.with(changed),
    ))
}

fn without_pass(given: &Compilation, pass: &str) -> Choices {
    const COST: &str = "turns one pass off";
    let of_clang = CLANG_SWITCHES
        .iter()
        .filter(|(name, _)| *name == pass && given.invocation.tool.is_driver())
        .map(|(_, flag)| adding(given, flag, COST));
    let of_llvm = LLVM_SWITCHES
        .iter()
        .filter(|(names, _)| names.contains(&pass))
        .flat_map(|(_, options)| options.iter().map(|&option| option.to_owned()));
    let by_name = (!pass.contains(' ')).then(|| format!("-opt-disable={pass}"));
    let options = of_llvm.chain(by_name);
    of_clang
        .chain(options.filter_map(|option| adding_llvm_option(given, &option, COST)))
        .collect()
}

fn with_extension(given: &Compilation, signature: &Signature) -> Choices {
    const COST: &str = "the device must have the extension";
    let flag = extension_flag(&given.invocation, &signature.what);
    let choice = flag.and_then(|flag| adding_llvm_option(given, &flag.to_string(), COST));
    choice.into_iter().collect()
}

/// clang turns calls of the C library into intrinsics, which a back end may lack.
fn without_builtins(given: &Compilation) -> Choices {
    let is_source = given.invocation.input.language().is_some();
    let choice = || adding(given, "-fno-builtin", "library calls stay calls");
    is_source.then(choice).into_iter().collect()
}

/// The nearest lower level comes first. A higher one may help too, by optimising the cause away.
fn other_levels(given: &Compilation) -> impl Iterator<Item = (Workaround, Compilation)> {
    use OptLevel::{O0, O1, O2, O3, Ofast, Og};
    let invocation = &given.invocation;
    let has_levels = invocation.tool == Tool::Llc || invocation.tool.is_clang();
    let others: &[OptLevel] = match invocation.level {
        _ if !has_levels || invocation.is_triton() => &[],
        Some(O0) => &[O1, O2, O3],
        Some(O1 | Og) => &[O2, O3, O0],
        Some(O3 | Ofast) => &[O2, O1, O0],
        Some(O2) => &[O1, O3, O0],
        _ => &[O1, O2, O3, O0],
    };
    others.iter().map(move |&level| {
        let changed = given.with(invocation.with_level(Some(level)));
        let level = format!("-{level}");
        (Workaround::Level { level }, changed)
    })
}

/// Only AMDGPU has two instruction selectors.
fn other_selector(given: &Compilation) -> Choices {
    if given.target != Target::Amdgcn || given.invocation.tool == Tool::Opt {
        return Vec::new();
    }
    let choices = [
        ("-global-isel", "selects instructions with GlobalISel"),
        ("-global-isel=0", "selects instructions with SelectionDAG"),
    ];
    choices
        .into_iter()
        .filter_map(|(option, cost)| adding_llvm_option(given, option, cost))
        .collect()
}

fn on_toolchains(given: &Compilation, toolchains: &[Arc<Toolchain>]) -> Choices {
    let choice = |toolchain: &Arc<Toolchain>| {
        let mut moved = given.on(toolchain).ok()?;
        // The user is told to change the program and nothing else, so no flag may be adapted.
        moved.invocation = given.invocation.with_program(moved.invocation.program);
        let program = match &moved.invocation.program {
            // It takes no flags, and has a level of its own.
            Program::Triton { .. } => return None,
            Program::ClangAsLlc(_) => format!("warpsmith llc --toolchain {}", toolchain.name()),
            program => Toolchains::short_name(program.path()),
        };
        let workaround = Workaround::Toolchain {
            name: toolchain.name().to_owned(),
            version: toolchain.identity.version.clone(),
            program,
        };
        Some((workaround, moved))
    };
    toolchains.iter().filter_map(choice).collect()
}
