//! From the user's settings to target configs, or to an error that says what is missing.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use warpsmith_driver::{Format, Invocation, Machine, Runner, Tool, Toolchain, Toolchains, backend};
use warpsmith_ir::Target;

use super::{
    ClangConfig, CpuConfig, Material, TargetConfig, Unavailable, generator_for, modes, optimiser,
};
use crate::focus::{Focus, check_known, is_part_of};
use crate::stats::Stats;
use crate::{Error, Lang, Settings};

/// AMDGCN's claim against another target's. It has several times the code, and is that much slower to yield.
const AMDGCN_WEIGHT: f64 = 3.0;

/// Every target config that the settings ask for. `stats` gets a note for what had to be left out.
pub(crate) fn plan(
    runner: &Runner,
    toolchains: &Toolchains<'_>,
    settings: &Settings,
    stats: &Stats,
) -> Result<Vec<TargetConfig>, Error> {
    let (targets, langs) = (targets(settings)?, langs(settings));
    let focus = Focus::new(&settings.focus);

    if settings.coverage {
        let tested = iproduct!(&targets, &langs)
            .flat_map(|(&target, &lang)| serving(toolchains, settings, target, lang));
        let programs = iproduct!(tested, [Tool::Llc, Tool::Opt, Tool::Clang])
            .filter_map(|(toolchain, tool)| toolchain.program(tool));
        runner
            .record_coverage(programs.collect())
            .map_err(warpsmith_triage::Error::from)?;
    }
    let mut configs = Vec::new();
    for (&target, &lang) in iproduct!(&targets, &langs) {
        for toolchain in &serving(toolchains, settings, target, lang) {
            let Some(language) = lang.language() else {
                let mut own =
                    with_optimiser(ir_configs(toolchain, target, settings)?, &focus, settings);
                Material {
                    runner,
                    toolchains,
                    settings,
                    stats,
                    toolchain,
                    target,
                }
                .add_to(&mut own)?;
                configs.extend(own);
                continue;
            };
            configs.push(TargetConfig {
                clang: ClangConfig::new(toolchain, language, target, &settings.focus),
                ..TargetConfig::new(toolchain, target, lang)
            });
        }
    }
    let has_intrinsics =
        |config: &TargetConfig| !config.intrinsics.is_empty() && !config.intrinsic_cpus.is_empty();
    configs.retain(|config| {
        config.lang != Lang::Ir || !config.cpus.is_empty() || has_intrinsics(config)
    });
    // A wrong word is an error even where no IR is generated.
    for word in &focus.intrinsics {
        let mut intrinsics = configs.iter().flat_map(|config| &*config.intrinsics);
        if !intrinsics.any(|intrinsic| is_part_of(word, intrinsic.name())) {
            check_known(word)?;
        }
    }
    for &target in &targets {
        let is_tested = configs.iter().any(|config| config.target == target);
        if !is_tested && serving(toolchains, settings, target, Lang::Ir).is_empty() {
            let error = no_back_end(settings, target);
            if !settings.targets.is_empty() || configs.is_empty() {
                return Err(error);
            }
            stats.note(format!("skipped {target}: {error}"));
        }
    }
    if configs.is_empty() {
        let mut wanted = settings
            .focus
            .iter()
            .cloned()
            .chain(langs.iter().map(Lang::to_string));
        let (wanted, targets) = (wanted.join(" or "), targets.iter().join(" or "));
        return Err(Error::Nothing(format!(
            "no toolchain has {wanted} for {targets}"
        )));
    }
    for config in configs.iter().filter(|config| config.variant.is_empty()) {
        let asked_for = if settings.cpus.is_empty() {
            1
        } else {
            usize::MAX
        };
        for cpu in config.cpus.iter().take(asked_for) {
            check(runner, &config.toolchain, cpu)?;
        }
    }
    super::wrong_code::for_what_is_wanted(configs, settings)
}

/// Adds the config for opt to those for llc, or puts it in their place, as the focus says.
fn with_optimiser(
    mut configs: Vec<TargetConfig>,
    focus: &Focus,
    settings: &Settings,
) -> Vec<TargetConfig> {
    let is_aimed_elsewhere = (!focus.is_open() && settings.patch.is_none())
        || !settings.llc_args.is_empty()
        || settings.corpus_only;
    let default = configs.iter().find(|config| config.variant.is_empty());
    let optimiser = default.and_then(optimiser::config);
    if focus.is_on_optimiser {
        return Vec::from_iter(optimiser);
    }
    if !is_aimed_elsewhere {
        configs.extend(optimiser);
    }
    configs
}

/// The toolchains that serve a target and a language: all that were named, or else the newest and DPC++.
pub(crate) fn serving(
    toolchains: &Toolchains<'_>,
    settings: &Settings,
    target: Target,
    lang: Lang,
) -> Vec<Arc<Toolchain>> {
    let serves = |toolchain: &&Arc<Toolchain>| match lang {
        Lang::Ir => toolchain.targets.contains(&target) && !toolchain.is_dpcpp(),
        Lang::Source(language) => toolchain.compiler_for(language, target).is_ok(),
    };
    if !settings.toolchains.is_empty() {
        return settings.toolchains.iter().filter(serves).cloned().collect();
    }
    let dpcpp = toolchains.dpcpp();
    let newest = toolchains.all().iter().find(serves);
    let chosen = newest.into_iter().chain(dpcpp.iter().filter(serves));
    chosen.cloned().collect()
}

pub(crate) fn targets(settings: &Settings) -> Result<Vec<Target>, Error> {
    let allowed = match &settings.targets[..] {
        [] => Target::ALL.to_vec(),
        asked => asked.iter().copied().unique().collect(),
    };
    let owner = |cpu: &String| {
        let owner = allowed
            .iter()
            .find(|&&target| backend(target).owns_cpu(cpu));
        owner.copied().ok_or_else(|| Error::UnknownCpu(cpu.clone()))
    };
    let owners: Vec<Target> = settings.cpus.iter().map(owner).try_collect()?;
    if settings.targets.is_empty() && !owners.is_empty() {
        Ok(owners.into_iter().unique().collect())
    } else {
        Ok(allowed)
    }
}

fn langs(settings: &Settings) -> Vec<Lang> {
    // clang's commands have their own CPUs and take no flags of llc's.
    let focus = Focus::new(&settings.focus);
    let is_aimed_at_llc =
        !(settings.cpus.is_empty() && settings.llc_args.is_empty() && settings.seeds.is_empty())
            || focus.is_on_optimiser
            || !focus.wants(crate::focus::Kind::Operations);
    match &settings.langs[..] {
        [] if is_aimed_at_llc => vec![Lang::Ir],
        [] => Lang::all(),
        asked => asked.iter().copied().unique().collect(),
    }
}

/// One config for each variant of a back end that the toolchain can run.
pub(crate) fn ir_configs(
    toolchain: &Arc<Toolchain>,
    target: Target,
    settings: &Settings,
) -> Result<Vec<TargetConfig>, Error> {
    let row = backend(target);
    let asked = settings
        .cpus
        .iter()
        .filter(|cpu| row.owns_cpu(cpu))
        .collect_vec();
    let cpus = match (&asked[..], row.cpus) {
        ([], []) => vec![None],
        ([], all) => {
            let of_patch = settings.patch.iter().flat_map(|patch| &patch.cpus);
            let of_patch = of_patch.map(String::as_str).filter(|cpu| row.owns_cpu(cpu));
            // Half of the draws, and the first place, go to the CPUs that a patch names.
            let of_patch = of_patch.collect_vec().into_iter().cycle().take(all.len());
            of_patch
                .chain(all.iter().map(|cpu| cpu.name))
                .map(Some)
                .collect()
        }
        _ => asked.iter().map(|cpu| Some(cpu.as_str())).collect(),
    };
    let focus = Focus::new(&settings.focus);
    let mut user_flags = Invocation::named(Tool::Llc, &settings.llc_args, Format::Ir).args();
    if let [only] = &asked[..] {
        user_flags.push(format!("-mcpu={only}"));
    }
    let mut configs = Vec::new();
    for variant in row.variants {
        let mut config = TargetConfig {
            variant: variant.flags,
            user_flags: user_flags.clone(),
            weight: variant.weight.into(),
            ..TargetConfig::new(toolchain, target, Lang::Ir)
        };
        // The user's flags, or a patch, may be about any pass.
        if config.stops_early() && (!settings.llc_args.is_empty() || settings.patch.is_some()) {
            continue;
        }
        let words = focus.generators_words();
        for &cpu in &cpus {
            config.cpus.extend(cpu_config(
                toolchain,
                target,
                cpu,
                variant.flags,
                &words,
                settings,
            )?);
        }
        // Whoever gives llc flags has chosen a mode.
        let modes = modes::of(target, toolchain.major()).filter(|_| settings.llc_args.is_empty());
        for mode in modes {
            let flags = [variant.flags, &[mode.flag]].concat();
            for &cpu in mode.cpus.iter().filter(|&&cpu| cpus.contains(&Some(cpu))) {
                let in_mode = cpu_config(toolchain, target, Some(cpu), &flags, &words, settings)?;
                config.modes.extend(in_mode.map(|config| CpuConfig {
                    mode: Some(mode.flag),
                    ..config
                }));
            }
        }
        // The toolchain may have intrinsics for a word that the generator has nothing for.
        if !config.cpus.is_empty() || !focus.intrinsics.is_empty() {
            configs.push(config);
        }
    }
    // A target's claim does not depend on how many variants it has.
    let total: f64 = configs.iter().map(|config| config.weight).sum();
    let claim = match target {
        Target::Amdgcn => AMDGCN_WEIGHT,
        _ => 1.0,
    };
    for config in &mut configs {
        config.weight *= claim / total;
    }
    Ok(configs)
}

/// llc for one CPU and variant. `None` if it cannot take the variant's flags, or has nothing that `words` name.
pub(super) fn cpu_config(
    toolchain: &Toolchain,
    target: Target,
    cpu: Option<&str>,
    variant: &[&str],
    words: &[String],
    settings: &Settings,
) -> Result<Option<CpuConfig>, Error> {
    let of_user = Invocation::named(Tool::Llc, &settings.llc_args, Format::Ir);
    let Ok(invocation) = toolchain.adopt(&llc(Machine::new(target, cpu), variant, &of_user)) else {
        return Ok(None);
    };
    // All generated IR has opaque pointers.
    let invocation = toolchain.reading(&invocation, "ptr");
    if !variant.is_empty() && invocation.ignored_flag().is_some() {
        return Ok(None);
    }
    let generator = generator_for(toolchain, target, &invocation.machine).focus(words)?;
    Ok(generator.map(|generator| CpuConfig::new(invocation, generator)))
}

/// llc with the flags of a variant and of the user. Where both set the same thing, the user has the last word.
fn llc(mut machine: Machine, variant: &[&str], of_user: &Invocation) -> Invocation {
    if !of_user.machine.features.is_empty() {
        machine.features.clear();
    }
    let variant = variant.iter().map(|&flag| flag.to_owned()).collect_vec();
    let base = Invocation::llc(machine).with_args(&variant);
    base.without(|flag| of_user.has(flag.name()))
        .with_args(&of_user.args())
}

fn no_back_end(settings: &Settings, target: Target) -> Error {
    match settings.toolchains.iter().find(|named| !named.is_dpcpp()) {
        Some(toolchain) => warpsmith_triage::Error::no_back_end(toolchain, target).into(),
        None if !settings.toolchains.is_empty() => Error::DpcppAlone,
        None => {
            let label = backend(target).label;
            warpsmith_triage::Error::NoCompiler(format!("llc or clang with the {label} back end"))
                .into()
        }
    }
}

/// A configuration error must not pass for thousands of findings.
fn check(runner: &Runner, toolchain: &Toolchain, cpu: &CpuConfig) -> Result<(), Error> {
    let misconfigured = |complaint| {
        let command = format!("{} {}", toolchain.name(), cpu.invocation.args().join(" "));
        Err(Error::Misconfigured(command, complaint))
    };
    if let Some(flag) = cpu.invocation.ignored_flag() {
        return misconfigured(format!("{} cannot take {flag}", toolchain.name()));
    }
    // A second try keeps one slow start from ending the campaign.
    match cpu.checked(runner).or_else(|_| cpu.checked(runner)) {
        _ if runner.is_stopped() => Ok(()),
        Err(Unavailable::Inconclusive(reason)) => Err(Error::Machine(reason)),
        Err(Unavailable::Unsupported(complaint)) => misconfigured(complaint),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setup::Setup;
    use crate::testing::{configs_for, nvptx_configs};

    #[test]
    fn a_run_that_stops_early_goes_to_triage_as_a_whole_one() {
        let configs = configs_for(Target::Amdgcn, &[]);
        let early = configs.iter().find(|config| config.stops_early()).unwrap();
        let setup = Setup::new(0, early, early.cpus[0].invocation.clone());
        assert_eq!(
            setup.compilation("").invocation,
            configs[0].cpus[0].invocation
        );
    }

    #[test]
    fn the_user_s_flags_turn_off_modes_and_early_stops() {
        assert!(!configs_for(Target::Amdgcn, &[])[0].modes.is_empty());
        for config in configs_for(Target::Amdgcn, &["-enable-misched=0"]) {
            assert!(config.modes.is_empty() && !config.stops_early());
        }
    }

    #[test]
    fn repeated_feature_flags_all_reach_every_command() {
        let configs = nvptx_configs(&["-mattr=+a", "-mattr=+b"]);
        for cpu in configs.iter().flat_map(|config| &config.cpus) {
            assert!(cpu.invocation.args().join(" ").contains("+a,+b"));
        }
    }
}
