//! The target configs whose output is run.
//!
//! They are apart from the others, so that what is avoided for its wrong code is still tried for crashes.

use itertools::Itertools;
use warpsmith_driver::{Flag, Invocation, Tool, Triple};
use warpsmith_execute::Executable;
use warpsmith_ir::{Function, Module, Target};

use super::plan::ir_configs;
use super::{TargetConfig, optimiser};
use crate::setup::OBJECT;
use crate::{Error, Lang, Settings};

/// Stands among the flags of such a config, and of the rules that hold only there.
pub(crate) const EXECUTED: &str = "executed";

/// The configs that look for what the settings want found, given those that look for crashes.
pub(super) fn for_what_is_wanted(
    mut configs: Vec<TargetConfig>,
    settings: &Settings,
) -> Result<Vec<TargetConfig>, Error> {
    if !settings.finds_wrong_code {
        return Ok(configs);
    }
    let plain = configs.iter().filter(|config| {
        config.lang == Lang::Ir && (config.variant.is_empty() || config.is_optimiser())
    });
    let (mut executing, mut gaps) = (Vec::new(), Vec::new());
    for config in plain {
        let mut variants = ir_configs(&config.toolchain, config.target, settings)?;
        if config.is_optimiser() {
            let default = variants.iter().find(|llc| llc.variant.is_empty());
            variants = Vec::from_iter(default.and_then(optimiser::config));
        }
        executing.extend(
            variants
                .into_iter()
                .filter(|variant| !variant.stops_early())
                .map(|variant| executed(variant, &mut gaps))
                .filter(|variant| !variant.cpus.is_empty()),
        );
    }
    if !settings.ignores_crashes {
        configs.append(&mut executing);
        return Ok(configs);
    }
    if executing.is_empty() {
        let reason = gaps
            .into_iter()
            .next()
            .unwrap_or_else(|| "wrong code is looked for only in IR".to_owned());
        return Err(Error::Nothing(reason));
    }
    Ok(executing)
}

/// A command for `module` with an output that can be run, if there is one.
pub(crate) fn runnable(command: &Invocation, module: &Module) -> Option<Invocation> {
    /// Parts of the names of the passes that change how a function is called, or where its variables are.
    const CHANGING_INTERFACE: [&str; 5] = ["lower", "arg", "attributor", "internalize", "nvvm"];
    let target = command.target()?;
    Executable::check_cpu(target, &command.machine.effective_cpu().unwrap_or_default()).ok()?;
    let mut plain = command.without(|flag| ["-filetype", "-disable-output"].contains(&flag.name()));
    if command.tool == Tool::Opt {
        let flags = plain.flags.iter().join(" ");
        let keeps_interface = !CHANGING_INTERFACE.iter().any(|part| flags.contains(part));
        return keeps_interface.then(|| plain.with_flag(Flag::new("-S")));
    }
    // Most of AMDGPU's tests name no operating system, and only HSA says how a kernel is launched.
    let has = |kind: fn(&Function) -> bool| module.definitions().any(kind);
    if target == Target::Amdgcn && has(Function::is_kernel) && !has(Function::is_amd_shader) {
        plain.machine = plain.machine.in_old_spelling();
        plain.machine.triple = Some(Triple::of(target));
    }
    let starts_late = plain.has("-start-after") || plain.has("-start-before");
    match target {
        _ if starts_late || !plain.emits_assembly() => None,
        Target::Spirv => plain.emitting_object(),
        _ => Some(plain),
    }
}

/// Leaves out the CPUs whose code cannot be run, and adds the reasons to `gaps`.
fn executed(mut config: TargetConfig, gaps: &mut Vec<String>) -> TargetConfig {
    for cpus in [&mut config.cpus, &mut config.modes] {
        cpus.retain(|cpu| {
            let name = cpu.invocation.machine.effective_cpu().unwrap_or_default();
            let checked = Executable::check_cpu(config.target, &name);
            checked.map_err(|gap| gaps.push(gap.to_string())).is_ok()
        });
    }
    if config.is_optimiser() {
        // The other pipelines may change how a function is called.
        let is_default = |passes: &str| passes.starts_with("default<");
        config
            .cpus
            .retain(|cpu| cpu.invocation.value_of("-passes").is_some_and(is_default));
    } else if config.target == Target::Spirv {
        for cpu in config.cpus.iter_mut().chain(&mut config.modes) {
            cpu.invocation = cpu.invocation.with_flag(Flag::new(OBJECT));
        }
    }
    TargetConfig {
        executes: true,
        ..config
    }
}
