//! Makes a command shorter and plainer.

use warpsmith_driver::{Flag, Invocation, Machine, Tool};
use warpsmith_ir::Module;
use warpsmith_reducer::reduce_list;

use super::reduction::Reduction;
use crate::Compilation;

/// Flags that say which machine is meant or what to make. A report should have them even if they do not matter.
#[rustfmt::skip]
const ESSENTIAL: &[&str] = &[
    "-mcpu", "-march", "-target", "--target", "--offload", "--cuda-", "-x", "-S", "-emit-", "-nocuda", "-nogpu", "-fsycl",
    "-fcuda-is-device", "-opaque-pointers", "-std", "-cl-std", "-spirv", "-T", Flag::INPUT,
];

fn is_essential(tool: Tool, flag: &Flag) -> bool {
    let is_of_llc =
        tool == Tool::Llc && flag.name() != "-opaque-pointers" && !names_extensions(flag);
    !is_of_llc
        && (flag.name() == "-c" || ESSENTIAL.iter().any(|start| flag.name().starts_with(start)))
}

/// Without the SPIR-V extensions that a command names, other versions would refuse what they can compile.
fn names_extensions(flag: &Flag) -> bool {
    flag.name() == "-spirv-ext" && flag.value().is_some_and(|value| value.contains("SPV_"))
}

/// The same without the flags and the level that it fails without.
pub(super) fn fewest(reduction: &Reduction<'_>, compilation: &Compilation) -> Compilation {
    let invocation = &compilation.invocation;
    let flags = &invocation.flags;
    let mut optional: Vec<usize> = (0..flags.len())
        .filter(|&at| !is_essential(invocation.tool, &flags[at]))
        .collect();
    // The level goes by the position after the flags. Triton's is not ours to choose, and clang's changes the IR.
    let level = flags.len();
    if invocation.level.is_some() && !invocation.is_triton() && !invocation.tool.is_clang() {
        optional.push(level);
    }
    let with = |kept: &[usize]| {
        let stays = |at: &usize| !optional.contains(at) || kept.contains(at);
        let mut shorter = invocation.clone();
        shorter.flags = (0..flags.len())
            .filter(stays)
            .map(|at| flags[at].clone())
            .collect();
        shorter.level.take_if(|_| !stays(&level));
        compilation.with(shorter)
    };
    with(&reduce_list(&optional, |kept| reduction.holds(&with(kept))))
}

/// The plainest command that fails in the same way. With `prefers_default`, that is for the target's default machine.
pub(super) fn plainest(
    reduction: &Reduction<'_>,
    compilation: &Compilation,
    prefers_default: bool,
) -> Compilation {
    let Compilation {
        toolchain,
        invocation,
        target,
        ..
    } = compilation;
    if invocation.tool != Tool::Llc {
        return fewest(reduction, compilation);
    }
    let readable = |invocation: &Invocation| {
        compilation.with(toolchain.reading(invocation, &compilation.text()))
    };
    let holds = |other: &Compilation| other.invocation == *invocation || reduction.holds(other);
    let default = Machine::default_of(*target);
    // A machine that lacks a target's intrinsic can fail on it in the same words, and that would be misuse.
    let moves = prefers_default
        && !Module::parse(&compilation.text())
            .is_ok_and(|module| module.target_of_intrinsics().is_some());
    if moves
        && let Ok(plain) = toolchain.adopt(&Invocation::llc(default.clone()))
        && let Some(plain) = Some(readable(&plain)).filter(holds)
    {
        return plain;
    }
    let own = Some(readable(invocation)).filter(holds);
    let mut best = fewest(reduction, own.as_ref().unwrap_or(compilation));
    let mut try_machine = |change: &dyn Fn(&mut Machine)| {
        let mut changed = best.clone();
        change(&mut changed.invocation.machine);
        if changed.invocation != best.invocation && reduction.holds(&changed) {
            best = changed;
        }
    };
    let is_mode = |feature: &String| !feature.starts_with("+ptx");
    if prefers_default {
        try_machine(&|machine| machine.features.retain(|feature| !is_mode(feature)));
    }
    // Maintainers ask for the exact GPU, so a failure that does not depend on its absence gets one.
    if moves || invocation.machine.effective_cpu().is_none() {
        try_machine(&|machine| {
            // The default CPU may lack a feature that the failure needs.
            if machine.cpu.is_some() && machine.features.iter().any(is_mode) {
                return;
            }
            machine.cpu.clone_from(&default.cpu);
            if let Some(version) = default.ptx_version() {
                *machine = machine.with_ptx_version(Some(version));
            }
        });
    }
    if moves {
        try_machine(&|machine| machine.triple.clone_from(&default.triple));
    }
    best
}
