//! From the user's settings to target configs, or to an error that says what is missing.

use std::sync::{Arc, OnceLock};

use itertools::{Itertools, iproduct};
use warpsmith_driver::{Runner, Toolchain, Toolchains, backend, option, set_option};
use warpsmith_generator::Config;
use warpsmith_ir::Target;

use super::{ClangConfig, CpuConfig, TargetConfig, Unavailable};
use crate::stats::Stats;
use crate::{Error, Lang, Settings};

/// Every target config that the settings ask for. `stats` gets a note for what had to be left out.
pub(crate) fn plan(
    runner: &Runner,
    toolchains: &Toolchains<'_>,
    settings: &Settings,
    stats: &Stats,
) -> Result<Vec<TargetConfig>, Error> {
    let (targets, langs) = (targets(settings)?, langs(settings));
    // A wrong word is an error even where no IR is generated.
    Config::new(Target::Nvptx, u32::MAX).focus(&settings.focus)?;

    let mut configs = Vec::new();
    for (&target, &lang) in iproduct!(&targets, &langs) {
        for toolchain in serving(toolchains, settings, target, lang) {
            match lang.language() {
                None => configs.extend(ir_configs(&toolchain, target, settings)?),
                Some(language) => configs.push(TargetConfig {
                    clang: ClangConfig::new(&toolchain, language, target, &settings.focus),
                    toolchain,
                    target,
                    lang,
                    variant: &[],
                    user_flags: Vec::new(),
                    weight: 1.0,
                    cpus: Vec::new(),
                }),
            }
        }
    }
    for &target in &targets {
        if serving(toolchains, settings, target, Lang::Ir).is_empty() {
            let error = no_back_end(settings, target);
            if !settings.targets.is_empty() || configs.is_empty() {
                return Err(error.into());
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
    Ok(configs)
}

/// The toolchains that serve a target and a language: all that were named, or else the newest.
pub(crate) fn serving(
    toolchains: &Toolchains<'_>,
    settings: &Settings,
    target: Target,
    lang: Lang,
) -> Vec<Arc<Toolchain>> {
    let serves = |toolchain: &&Arc<Toolchain>| match lang {
        Lang::Ir => toolchain.targets.contains(&target),
        Lang::Source(language) => toolchain.clang_for(language, target).is_some(),
    };
    match &settings.toolchains[..] {
        [] => toolchains
            .all()
            .iter()
            .filter(serves)
            .take(1)
            .cloned()
            .collect(),
        named => named.iter().filter(serves).cloned().collect(),
    }
}

fn targets(settings: &Settings) -> Result<Vec<Target>, Error> {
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
    let is_aimed_at_llc =
        !(settings.cpus.is_empty() && settings.llc_args.is_empty() && settings.corpus.is_empty());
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
        ([], all) => all.iter().map(|cpu| Some(cpu.name)).collect(),
        _ => asked.iter().map(|cpu| Some(cpu.as_str())).collect(),
    };
    let llc_args = with_features_joined(&settings.llc_args);
    let mut user_flags = llc_args.clone();
    if let [only] = &asked[..] {
        user_flags.push(format!("-mcpu={only}"));
    }
    let mut configs = Vec::new();
    for variant in row.variants {
        let mut config = TargetConfig {
            toolchain: Arc::clone(toolchain),
            target,
            lang: Lang::Ir,
            variant: variant.flags,
            user_flags: user_flags.clone(),
            weight: variant.weight.into(),
            cpus: Vec::new(),
            clang: None,
        };
        for &cpu in &cpus {
            let mut args = row.args_for(cpu);
            for flag in variant
                .flags
                .iter()
                .copied()
                .chain(llc_args.iter().map(String::as_str))
            {
                set_option(&mut args, flag);
            }
            let [triple, cpu] =
                ["mtriple", "mcpu"].map(|name| option(&args, name).unwrap_or_default());
            let generator = Config::for_machine(target, toolchain.ir_version(), triple, cpu)
                .focus(&settings.focus)?;
            let command = toolchain.llc_for(args, "ptr");
            let is_honoured = variant.flags.is_empty() || command.ignored_arg().is_none();
            if let (Some(generator), true) = (generator, is_honoured) {
                config.cpus.push(CpuConfig {
                    command,
                    generator,
                    trial: OnceLock::new(),
                });
            }
        }
        if !config.cpus.is_empty() {
            configs.push(config);
        }
    }
    // Each target has the same claim, however many variants it has.
    let total: f64 = configs.iter().map(|config| config.weight).sum();
    configs.iter_mut().for_each(|config| config.weight /= total);
    Ok(configs)
}

/// llc adds up its `-mattr` flags, so they become one.
fn with_features_joined(args: &[String]) -> Vec<String> {
    let features = |arg: &String| {
        Some(
            arg.trim_start_matches('-')
                .strip_prefix("mattr=")?
                .to_owned(),
        )
    };
    let (features, mut others): (Vec<_>, Vec<_>) = args
        .iter()
        .map(|arg| features(arg).ok_or_else(|| arg.clone()))
        .partition_result();
    if !features.is_empty() {
        others.push(format!("-mattr={}", features.join(",")));
    }
    others
}

fn no_back_end(settings: &Settings, target: Target) -> warpsmith_triage::Error {
    match settings.toolchains.first() {
        Some(toolchain) => warpsmith_triage::Error::no_back_end(toolchain, target),
        None => {
            let label = backend(target).label;
            warpsmith_triage::Error::NoCompiler(format!("llc or clang with the {label} back end"))
        }
    }
}

/// A configuration error must not pass for thousands of findings.
fn check(runner: &Runner, toolchain: &Toolchain, cpu: &CpuConfig) -> Result<(), Error> {
    let misconfigured = |complaint| {
        let command = format!("{} {}", toolchain.name(), cpu.command.args.join(" "));
        Err(Error::Misconfigured(command, complaint))
    };
    if let Some(flag) = cpu.command.ignored_arg() {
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
    use crate::testing::nvptx_configs;

    #[test]
    fn repeated_feature_flags_all_reach_every_command() {
        let configs = nvptx_configs(&["-mattr=+a", "-mattr=+b"]);
        for cpu in configs.iter().flat_map(|config| &config.cpus) {
            assert!(cpu.command.args.join(" ").contains("+a,+b"));
        }
    }
}
