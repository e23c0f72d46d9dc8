//! Chooses a campaign's targets, languages, CPUs and focus from the paths and the words of a patch.

use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Invocation, backend};
use warpsmith_generator::Config;
use warpsmith_ir::{Fact, Inst, Operation, Target};

use super::diff::File;
use crate::seeds::{Reader, Seed};
use crate::{Lang, Settings};

/// A patch that names more operations than this is about none of them.
const MOST_WORDS: usize = 16;
const MOST_CPUS: usize = 4;

/// How the paths of llvm-project name each target, in lower case.
#[rustfmt::skip]
const IN_PATHS: &[(&str, Target)] = &[
    ("amdgpu", Target::Amdgcn), ("amdgcn", Target::Amdgcn), ("nvptx", Target::Nvptx), ("nvvm", Target::Nvptx),
    ("spirv", Target::Spirv),
];

/// What stands before an operation's name in LLVM's C++.
const QUALIFIERS: &[&str] = &[
    "ISD::",
    "G_",
    "Instruction::",
    "Intrinsic::",
    "AtomicRMWInst::",
    "m_c_",
    "m_",
    "int_",
];

/// The nodes that are not named after the operation that they come from, in lower case and without underscores.
#[rustfmt::skip]
const NODES: &[(&str, &str)] = &[
    ("mulhs mulhu smulh umulh smullohi umullohi", "mul"), ("rotl", "fshl"), ("rotr", "fshr"), ("fmad", "fmuladd"),
    ("vselect selectcc", "select"), ("signextendinreg sextinreg sextload", "sext"), ("anyext zextload", "zext"),
    ("truncate", "trunc"), ("sdivrem", "sdiv"), ("udivrem", "udiv"), ("ctlzzeroundef", "ctlz"), ("cttzzeroundef", "cttz"),
    ("uaddo uaddocarry uadde", "uadd.with.overflow"), ("usubo usubocarry usube", "usub.with.overflow"),
    ("saddo", "sadd.with.overflow"), ("ssubo", "ssub.with.overflow"), ("smulo", "smul.with.overflow"),
    ("umulo", "umul.with.overflow"), ("fptosintsat", "fptosi.sat"), ("fptouintsat", "fptoui.sat"),
    ("vectorshuffle concatvectors extractsubvector", "shufflevector"), ("fminnumieee", "minnum"), ("fmaxnumieee", "maxnum"),
];

pub(super) fn target_of_path(path: &str) -> Option<Target> {
    let path = path.to_ascii_lowercase();
    let row = IN_PATHS.iter().find(|(name, _)| path.contains(name))?;
    Some(row.1)
}

/// Fills in what `settings` leave open. Returns the CPUs that the patch names.
pub(super) fn choose(
    files: &[File<'_>],
    tests: &[Arc<Seed>],
    reader: &Reader<'_>,
    settings: &mut Settings,
) -> Vec<String> {
    let is_source = |file: &&File<'_>| {
        let extensions = [".cpp", ".h", ".td", ".def", ".inc"];
        !file.is_test() && extensions.iter().any(|end| file.path.ends_with(end))
    };
    let sources = files.iter().filter(is_source).collect_vec();
    // Tests that were written for the patch say more about it than those whose checks it had to update.
    let tests = tests.iter().max_set_by_key(|test| test.is_new);
    let tests = tests.iter().flat_map(|seed| &seed.tests).collect_vec();
    let commands = tests.iter().flat_map(|test| &test.commands).collect_vec();

    if settings.targets.is_empty() && settings.cpus.is_empty() {
        let of_tests = files.iter().filter(|file| file.is_test());
        let of_tests = of_tests.filter_map(|file| target_of_path(&file.path));
        let of_tests = of_tests.chain(commands.iter().filter_map(|command| command.target()));
        // Code that belongs to no one target can change them all.
        let of_sources = sources.iter().map(|file| target_of_path(&file.path));
        settings.targets = match of_sources.collect::<Option<Vec<_>>>() {
            Some(own) if own.is_empty() => of_tests.sorted().dedup().collect(),
            own => own.into_iter().flatten().sorted().dedup().collect(),
        };
    }
    let targets = crate::target::targets(settings).unwrap_or_default();
    if settings.langs.is_empty() {
        let touches_clang = sources.iter().any(|file| file.is_in(&["clang"]));
        settings.langs = if touches_clang {
            Lang::all()
        } else {
            vec![Lang::Ir]
        };
    }
    if settings.focus.is_empty() {
        let insts = tests.iter().flat_map(|test| test.module.insts());
        settings.focus = focus(&sources, insts, &targets, reader);
    }
    if !settings.cpus.is_empty() {
        return settings.cpus.clone();
    }
    cpus(&sources, &commands, &targets, reader)
}

/// The identifiers of some lines of C++ or TableGen, each with its qualifiers and the `(` just before it.
fn identifiers<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let code = lines.map(|line| line.split("//").next().unwrap_or_default());
    let words = code
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_:(".contains(c)));
    words.flat_map(|word| {
        let starts = word.match_indices('(').map(|(at, _)| at);
        let bounds = [0].into_iter().chain(starts).chain([word.len()]);
        bounds.tuple_windows().map(|(start, end)| &word[start..end])
    })
}

/// The name of the node, opcode or intrinsic that an identifier stands for. In TableGen's patterns, a node follows a `(`.
fn node<'a>(identifier: &'a str, file: &File<'_>) -> Option<&'a str> {
    let is_pattern = file.path.ends_with(".td") && identifier.starts_with('(');
    let identifier = identifier.trim_start_matches('(');
    let last = identifier
        .strip_prefix("TargetOpcode::")
        .or(identifier.strip_prefix("AMDGPU::"));
    let mut qualifiers = QUALIFIERS.iter();
    let qualified = qualifiers.find_map(|start| last.unwrap_or(identifier).strip_prefix(start));
    qualified.or(is_pattern.then_some(identifier))
}

/// The generator's operations that become a node.
fn operations(node: &str) -> Vec<&'static str> {
    let node = node
        .to_ascii_lowercase()
        .replace("vecreduce", "vectorreduce")
        .replace('_', "");
    let listed = NODES
        .iter()
        .filter(|(nodes, _)| nodes.split(' ').contains(&&*node));
    let named = |node: &str| {
        let becomes_node = |name: &&str| {
            name.replace(['.', '_'], "") == node || Operation(name).nodes().contains(&node)
        };
        Config::operation_names().filter(becomes_node).collect_vec()
    };
    match (named(&node), node.strip_prefix('f')) {
        // `ISD::FSQRT` is `llvm.sqrt`.
        (none, Some(rest)) if none.is_empty() && !named(rest).is_empty() => named(rest),
        (found, _) => found.into_iter().chain(listed.map(|row| row.1)).collect(),
    }
}

/// The operations and intrinsics of the changed code, and then those of the tests as far as there is room.
fn focus<'a>(
    sources: &[&File<'_>],
    insts: impl Iterator<Item = &'a Inst>,
    targets: &[Target],
    reader: &Reader<'_>,
) -> Vec<String> {
    let nodes = |lines: &dyn for<'f> Fn(&'f File<'_>) -> Vec<&'f str>| {
        let of_file = |file: &&File<'_>| {
            let nodes = identifiers(lines(file).into_iter()).filter_map(|word| node(word, file));
            nodes.map(str::to_owned).collect_vec()
        };
        sources.iter().flat_map(of_file).unique().collect_vec()
    };
    let of_inst = |inst: &Inst| {
        let name = inst.intrinsic().unwrap_or(inst.keyword());
        let is_incidental = [Fact::Plumbing, Fact::Glue]
            .iter()
            .any(|&fact| Operation(name).is(fact));
        // Kernels ask for their thread's number whatever they test.
        let is_position = name.contains(".id.") || name.contains(".sreg.");
        (!is_incidental && !is_position).then(|| name.trim_start_matches("llvm.").replace('.', "_"))
    };
    let changed = nodes(&|file| file.changed_lines().collect());
    let around = nodes(&|file| file.context().collect());
    let tested = insts.filter_map(of_inst).unique().collect_vec();

    let listed = std::cell::LazyCell::new(|| {
        let list = |target| {
            reader
                .toolchains
                .iter()
                .find_map(|toolchain| toolchain.intrinsics(reader.runner, target))
        };
        let lists = targets
            .iter()
            .copied()
            .filter(|&target| target != Target::Spirv)
            .filter_map(list);
        lists
            .flat_map(|list| list.functions)
            .map(|function| function.name.clone())
            .collect_vec()
    });
    let words_for = |node: &String| {
        let name = node.trim_end_matches('_').replace('_', ".");
        match Target::of_intrinsic(&format!("llvm.{name}")) {
            Some(_) => Vec::from_iter(listed.iter().any(|own| own.contains(&name)).then_some(name)),
            None => operations(node).into_iter().map(str::to_owned).collect(),
        }
    };
    // The lines around a change say what it is about only if its own lines do not.
    let names_nothing = changed.iter().all(|node| words_for(node).is_empty());
    let of_sources = if names_nothing { around } else { changed };
    let mut focus = Vec::new();
    for nodes in [of_sources, tested] {
        let more = nodes.iter().flat_map(words_for);
        let wider = focus.iter().cloned().chain(more).unique().collect_vec();
        if wider.len() > MOST_WORDS {
            break;
        }
        focus = wider;
    }
    focus
}

/// The CPUs that the changed code and the tests name, as far as the toolchain knows them.
fn cpus(
    sources: &[&File<'_>],
    commands: &[&Invocation],
    targets: &[Target],
    reader: &Reader<'_>,
) -> Vec<String> {
    let changed = sources
        .iter()
        .flat_map(|file| file.changed_lines())
        .join("")
        .to_ascii_lowercase();
    let numbers_after = |start: &'static str| {
        let rests = changed
            .split(start)
            .skip(1)
            .map(|rest| rest.trim_start_matches(['_', '<', '(', ')', ' ', '>', '=']));
        rests
            .map(|rest| {
                rest.split(|c: char| !c.is_ascii_digit())
                    .next()
                    .unwrap_or_default()
            })
            .filter(|number| !number.is_empty())
    };
    let of_amd = numbers_after("gfx").map(|number| format!("gfx{number}"));
    let of_nvidia = ["hassm", "smversion", "sm_"]
        .into_iter()
        .flat_map(numbers_after)
        .map(|number| format!("sm_{number}"));
    let of_tests = commands
        .iter()
        .filter_map(|command| command.machine.effective_cpu());
    let names = of_amd
        .chain(of_nvidia)
        .chain(of_tests)
        .unique()
        .collect_vec();
    let of_target = |&target: &Target| {
        let row = backend(target);
        let names = names.iter().filter(|name| row.owns_cpu(name)).collect_vec();
        let toolchain = reader.toolchains.first().filter(|_| !names.is_empty());
        let known = toolchain
            .map(|toolchain| toolchain.catalog(reader.runner, target).cpus)
            .unwrap_or_default();
        // Old tests name CPUs that lack much of what the generator writes.
        let is_usual = |name: &String| row.cpus.iter().any(|cpu| cpu.name == name);
        let known = known
            .into_iter()
            .skip_while(|cpu| !is_usual(cpu))
            .collect_vec();
        // A name may be a generation's, as in `isGFX12Plus`.
        let usual = row
            .cpus
            .iter()
            .map(|cpu| cpu.name.to_owned())
            .filter(|cpu| known.contains(cpu));
        let candidates = usual.chain(known.iter().cloned()).collect_vec();
        let cpu = |name: &&String| {
            let mut alike = candidates.iter().filter(|cpu| cpu.starts_with(*name));
            alike
                .clone()
                .find(|cpu| cpu == name)
                .or(alike.next())
                .cloned()
        };
        names
            .iter()
            .filter_map(cpu)
            .unique()
            .take(MOST_CPUS)
            .collect_vec()
    };
    targets.iter().flat_map(of_target).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_leads_to_the_operations_that_become_it() {
        for (node, operation) in [
            ("SRA", "ashr"),
            ("FSQRT", "sqrt"),
            ("FADD", "fadd"),
            ("UADDSAT", "uadd.sat"),
            ("VECREDUCE_SMIN", "vector.reduce.smin"),
            ("MULHS", "mul"),
            ("FP_ROUND", "fptrunc"),
        ] {
            assert_eq!(operations(node), [operation], "{node}");
        }
        assert_eq!(operations("TokenFactor"), [""; 0]);
        for (_, operation) in NODES {
            assert!(Config::operation_names().contains(operation), "{operation}");
        }
    }
}
