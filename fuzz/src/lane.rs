//! A lane is one compiler on one target in one language: the unit that time is shared out to.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use itertools::{Itertools, iproduct};
use warpsmith_driver::{Command, Options, Runner, Toolchain, Verdict, backend, option, set_option};
use warpsmith_generator::{Config, Kernel, KernelConfig, Probe, Scalar};
use warpsmith_ir::{Language, Target};
use warpsmith_triage::Lab;

use crate::{Error, Lang, Settings};

/// The share of time that source gets beside IR.
const SOURCE_SHARE: f64 = 0.2;

/// One CPU of a lane.
pub(crate) struct Machine {
    pub(crate) command: Command,
    pub(crate) config: Config,
    works: OnceLock<Verdict>,
}

pub(crate) enum Generator {
    Ir {
        /// The default first.
        machines: Vec<Machine>,
        sweep: OnceLock<Vec<Probe>>,
        swept: AtomicU64,
    },
    Source {
        command: Command,
        language: Language,
        config: OnceLock<Option<KernelConfig>>,
    },
}

pub(crate) struct Lane {
    pub(crate) toolchain: Arc<Toolchain>,
    pub(crate) target: Target,
    pub(crate) lang: Lang,
    /// The flags that set it apart from the target's first lane.
    pub(crate) flags: &'static [&'static str],
    pub(crate) weight: f64,
    pub(crate) generator: Generator,
}

impl Machine {
    /// What the compiler makes of an empty function: an old one does not know new CPUs.
    pub(crate) fn trial(&self, runner: &Runner) -> &Verdict {
        // A shader can export nothing, and LLVM 19's AMDGCN crashes on an internal function that nothing calls.
        let linkage = if self.command.args.iter().any(|arg| arg.contains("vulkan")) {
            "internal "
        } else {
            ""
        };
        let empty = format!("define {linkage}void @f() {{\n  ret void\n}}\n");
        self.works
            .get_or_init(|| runner.run(&self.command, empty, Options::default()).verdict)
    }
}

/// The config for the types that `command` accepts, which only trying tells.
pub(crate) fn probed_config(
    runner: &Runner,
    command: &Command,
    language: Language,
    target: Target,
    version: u32,
) -> Option<KernelConfig> {
    let (all, front_end) = (
        KernelConfig::new(language, target, version, Scalar::ALL),
        command.emitting_ir(),
    );
    let is_accepted = |scalar: &Scalar| {
        runner
            .run(
                &front_end,
                Kernel::unit(&[&Kernel::probe(&all, *scalar, 0)]),
                Options::default(),
            )
            .verdict
            == Verdict::Ok
    };
    let types = Scalar::ALL
        .iter()
        .copied()
        .filter(is_accepted)
        .collect_vec();
    // An old clang has a SPIR-V target that it cannot generate code for.
    let simplest = Kernel::unit(&[&Kernel::probe(&all, *types.first()?, 0)]);
    let is_served = !matches!(
        runner.run(command, simplest, Options::default()).verdict,
        Verdict::Invalid(_)
    );
    is_served.then(|| KernelConfig::new(language, target, version, &types))
}

fn ir_lanes(
    toolchain: &Arc<Toolchain>,
    target: Target,
    settings: &Settings,
) -> Result<Vec<Lane>, Error> {
    let row = backend(target);
    let asked = settings
        .cpus
        .iter()
        .map(String::as_str)
        .filter(|cpu| row.owns_cpu(cpu))
        .collect_vec();
    let cpus = if asked.is_empty() {
        row.cpus.iter().map(|cpu| cpu.name).collect()
    } else {
        asked
    };
    let cpus = if cpus.is_empty() {
        vec![None]
    } else {
        cpus.into_iter().map(Some).collect()
    };
    let mut lanes = Vec::new();
    for variant in row.variants {
        let mut machines = Vec::new();
        for &cpu in &cpus {
            let mut args = row.args_for(cpu);
            variant
                .flags
                .iter()
                .copied()
                .chain(settings.llc_args.iter().map(String::as_str))
                .for_each(|flag| set_option(&mut args, flag));
            let [triple, cpu] =
                ["mtriple", "mcpu"].map(|name| option(&args, name).unwrap_or_default());
            let config = Config::for_machine(target, toolchain.ir_version(), triple, cpu)
                .focus(&settings.focus)?;
            let command = toolchain.llc_for(args, "ptr");
            let is_honoured = variant.flags.is_empty() || command.ignored_arg().is_none();
            machines.extend(config.filter(|_| is_honoured).map(|config| Machine {
                command,
                config,
                works: OnceLock::new(),
            }));
        }
        let generator = (!machines.is_empty()).then(|| Generator::Ir {
            machines,
            sweep: OnceLock::new(),
            swept: AtomicU64::new(0),
        });
        let (toolchain, weight) = (Arc::clone(toolchain), f64::from(variant.weight));
        lanes.extend(generator.map(|generator| Lane {
            toolchain,
            target,
            lang: Lang::Ir,
            flags: variant.flags,
            weight,
            generator,
        }));
    }
    let total: f64 = lanes.iter().map(|lane| lane.weight).sum();
    lanes.iter_mut().for_each(|lane| lane.weight /= total);
    Ok(lanes)
}

/// The toolchains that serve a target and a language: all that were named, or else the newest.
pub(crate) fn serving(
    lab: &Lab<'_>,
    settings: &Settings,
    target: Target,
    lang: Lang,
) -> Vec<Arc<Toolchain>> {
    let serves = |toolchain: &&Arc<Toolchain>| match lang {
        Lang::Ir => toolchain.targets.contains(&target),
        Lang::Source(language) => toolchain.clang_for(language, target).is_some(),
    };
    match &settings.toolchains[..] {
        [] => lab
            .toolchains
            .all()
            .iter()
            .find(serves)
            .cloned()
            .into_iter()
            .collect(),
        named => named.iter().filter(serves).cloned().collect(),
    }
}

/// Every lane that the settings ask for. `notes` hears of what had to be left out.
pub(crate) fn lanes(
    lab: &Lab<'_>,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Vec<Lane>, Error> {
    let owner = |cpu: &String| {
        Target::ALL
            .iter()
            .copied()
            .find(|&target| backend(target).owns_cpu(cpu))
    };
    let mut targets = settings.targets.iter().copied().unique().collect_vec();
    if let Some(cpu) = settings
        .cpus
        .iter()
        .find(|cpu| owner(cpu).is_none_or(|owner| !targets.is_empty() && !targets.contains(&owner)))
    {
        return Err(Error::UnknownCpu(cpu.clone()));
    }
    if targets.is_empty() {
        targets = if settings.cpus.is_empty() {
            Target::ALL.to_vec()
        } else {
            settings.cpus.iter().filter_map(owner).unique().collect()
        };
    }
    // clang's commands have their own CPUs and take no flags of llc's.
    let is_aimed_at_llc =
        !(settings.cpus.is_empty() && settings.llc_args.is_empty() && settings.corpus.is_empty());
    let langs = match &settings.langs[..] {
        [] if is_aimed_at_llc => vec![Lang::Ir],
        [] => Lang::all(),
        asked => asked.iter().copied().unique().collect(),
    };
    Config::new(Target::Nvptx, u32::MAX).focus(&settings.focus)?;

    let mut lanes = Vec::new();
    for (&target, &lang) in iproduct!(&targets, &langs) {
        for toolchain in serving(lab, settings, target, lang) {
            let Lang::Source(language) = lang else {
                lanes.extend(ir_lanes(&toolchain, target, settings)?);
                continue;
            };
            let generator =
                toolchain
                    .clang_for(language, target)
                    .map(|command| Generator::Source {
                        command,
                        language,
                        config: OnceLock::new(),
                    });
            lanes.extend(generator.map(|generator| Lane {
                toolchain,
                target,
                lang,
                flags: &[],
                weight: 1.0,
                generator,
            }));
        }
    }
    for &target in targets
        .iter()
        .filter(|&&target| serving(lab, settings, target, Lang::Ir).is_empty())
    {
        let error = match settings.toolchains.first() {
            Some(toolchain) => warpsmith_triage::Error::no_back_end(toolchain, target),
            None => warpsmith_triage::Error::NoCompiler(format!(
                "llc or clang with the {} back end",
                backend(target).label
            )),
        };
        if !settings.targets.is_empty() || lanes.is_empty() {
            return Err(error.into());
        }
        notes.push(format!("skipped {target}: {error}"));
    }
    if lanes.is_empty() {
        return Err(Error::Nothing(format!(
            "no toolchain has {} for {}",
            settings
                .focus
                .iter()
                .map(String::clone)
                .chain(langs.iter().map(Lang::to_string))
                .join(" or "),
            targets.iter().join(" or ")
        )));
    }
    check_machines(lab.runner, &lanes, !settings.cpus.is_empty())?;
    share_out(&mut lanes);
    Ok(lanes)
}

/// A configuration error must not pass for thousands of findings.
fn check_machines(runner: &Runner, lanes: &[Lane], all_must_work: bool) -> Result<(), Error> {
    for lane in lanes.iter().filter(|lane| lane.flags.is_empty()) {
        let Generator::Ir { machines, .. } = &lane.generator else {
            continue;
        };
        for machine in machines
            .iter()
            .take(if all_must_work { usize::MAX } else { 1 })
        {
            let ignored = machine
                .command
                .ignored_arg()
                .map(|flag| format!("{} cannot take {flag}", lane.toolchain.name()));
            let verdict = Some(machine.trial(runner))
                .filter(|verdict| **verdict != Verdict::Ok && !runner.is_stopped());
            if let Some(Verdict::Inconclusive(reason)) = verdict {
                return Err(Error::Machine(reason.clone()));
            }
            if let Some(complaint) = ignored.or_else(|| verdict.map(Verdict::to_string)) {
                return Err(Error::Misconfigured(
                    format!(
                        "{} {}",
                        lane.toolchain.name(),
                        machine.command.args.join(" ")
                    ),
                    complaint,
                ));
            }
        }
    }
    Ok(())
}

fn share_out(lanes: &mut [Lane]) {
    let total = |is_ir: bool| {
        lanes
            .iter()
            .filter(|lane| (lane.lang == Lang::Ir) == is_ir)
            .map(|lane| lane.weight)
            .sum::<f64>()
    };
    let (ir, source) = (
        (1.0 - SOURCE_SHARE) / total(true),
        SOURCE_SHARE / total(false),
    );
    lanes
        .iter_mut()
        .for_each(|lane| lane.weight *= if lane.lang == Lang::Ir { ir } else { source });
}
