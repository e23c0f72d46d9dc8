//! Finds the nearest change with which a program compiles: a flag, a PTX version, a CPU or a toolchain.

use std::iter::once;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_driver::{Catalog, Flag, Invocation, Machine, Runner, Tool, Toolchain, backend};
use warpsmith_ir::Target;

use crate::{Checks, Compilation};

/// Features that are a mode of a CPU. Turning on any other would give instructions that the CPU does not have.
const WAVE_SIZES: &[&str] = &["wavefrontsize32", "wavefrontsize64"];

/// A search around one compilation.
pub(crate) struct Nearest<'a> {
    runner: &'a Runner,
    given: &'a Compilation,
    compiles: Box<dyn Fn(&Compilation) -> bool + Sync + 'a>,
}

/// Which CPUs to try.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cpus {
    /// The few that campaigns use.
    Usual,
    /// All that the toolchain lists.
    All,
}

impl<'a> Nearest<'a> {
    /// A search for a change whose output passes `checks`.
    pub(crate) fn new(runner: &'a Runner, given: &'a Compilation, checks: Checks) -> Self {
        Self::judged_by(runner, given, move |changed| checks.pass(runner, changed))
    }

    /// A search with a stricter test of its own.
    pub(crate) fn judged_by(
        runner: &'a Runner,
        given: &'a Compilation,
        compiles: impl Fn(&Compilation) -> bool + Sync + 'a,
    ) -> Self {
        Self {
            runner,
            given,
            compiles: Box::new(compiles),
        }
    }

    /// The description of the first change that compiles.
    pub(crate) fn first<T: Clone + Send + Sync>(
        &self,
        changes: impl IntoIterator<Item = (T, Compilation)>,
    ) -> Option<T> {
        let changes = Vec::from_iter(changes);
        first_of(&changes, |(change, changed)| {
            (self.compiles)(changed).then(|| change.clone())
        })
    }

    /// The first of `toolchains` that compiles the program.
    pub(crate) fn toolchain<'t>(
        &self,
        toolchains: impl IntoIterator<Item = &'t Arc<Toolchain>>,
    ) -> Option<&'t Arc<Toolchain>> {
        let moved = |other| Some((other, self.given.on(other).ok()?));
        self.first(toolchains.into_iter().filter_map(moved))
    }

    /// `flag`, if the program compiles with that flag.
    pub(crate) fn flag(&self, flag: Flag) -> Option<String> {
        let changed = self
            .given
            .with(self.given.invocation.with_flag(flag.clone()));
        self.first([(flag.to_string(), changed)])
    }

    /// The compilation with the least PTX version that compiles, if it names a version at all.
    pub(crate) fn ptx_version(&self) -> Option<Compilation> {
        let Compilation {
            toolchain,
            invocation,
            target,
            ..
        } = self.given;
        // clang's driver gets the version as a flag for its front end.
        let flag = (invocation.flags.iter()).find(|flag| flag.name() == "-target-feature");
        let mut own = invocation.machine.clone();
        own.features
            .extend(flag.and_then(Flag::value).map(str::to_owned));
        own.ptx_version()?;
        let with = |machine: &Machine| {
            self.given.with(match flag {
                Some(flag) => invocation.with_flag(flag.with_value(&machine.features.join(","))),
                None => invocation.with_machine(machine.clone()),
            })
        };
        let catalog = toolchain.catalog(self.runner, *target);
        with_least_ptx_version(&own, &catalog, |machine| (self.compiles)(&with(machine)))
            .map(|least| with(&least))
    }

    /// llc's flags for the least change of machine: of the PTX version, the wave size or the extensions, and else of the CPU.
    pub(crate) fn machine(&self, cpus: Cpus) -> Option<String> {
        let Compilation {
            toolchain,
            invocation,
            target,
            ..
        } = self.given;
        if invocation.tool != Tool::Llc {
            return None;
        }
        if *target == Target::Spirv {
            return self.flag(Flag::new("-spirv-ext=all"));
        }
        let (own, catalog) = (&invocation.machine, toolchain.catalog(self.runner, *target));
        let machines = machines_around(own, *target, &catalog, cpus);
        let works = |machine: &Machine| {
            (self.compiles)(&self.given.with(invocation.with_machine(machine.clone())))
        };
        let mut nearest = first_of(&machines, |machine| {
            with_least_ptx_version(machine, &catalog, works)
        })?;
        // The user's assembler knows their PTX version, and may not know a newer version.
        if nearest.cpu != own.cpu
            && own
                .ptx_version()
                .is_some_and(|own| nearest.ptx_version() != Some(own))
        {
            nearest = first_of(&machines, |machine| works(machine).then(|| machine.clone()))
                .unwrap_or(nearest);
        }
        Some(nearest.changes_from(&own.in_old_spelling())).filter(|flags| !flags.is_empty())
    }
}

/// Tries as many choices at once as there are threads. The answer is the same for any number of threads.
fn first_of<T: Sync, U: Send>(
    choices: &[T],
    attempt: impl Fn(&T) -> Option<U> + Sync + Send,
) -> Option<U> {
    let blocks = choices
        .par_iter()
        .by_uniform_blocks(rayon::current_num_threads());
    blocks.find_map_first(attempt)
}

/// The toolchains on each side of one build, the nearest first.
pub(crate) struct Versions {
    pub(crate) older: Vec<Arc<Toolchain>>,
    pub(crate) newer: Vec<Arc<Toolchain>>,
    /// Other builds of the same version.
    pub(crate) same: Vec<Arc<Toolchain>>,
}

impl Versions {
    pub(crate) fn around(own: &Toolchain, all: &[Arc<Toolchain>]) -> Self {
        let others = all
            .iter()
            .filter(|other| other.identity.build != own.identity.build);
        let mut older = others
            .cloned()
            .sorted_by_key(|other| other.identity.order())
            .collect_vec();
        let version = own.identity.order().0;
        let newer =
            older.split_off(older.partition_point(|other| other.identity.order().0 <= version));
        let same =
            older.split_off(older.partition_point(|other| other.identity.order().0 < version));
        older.reverse();
        Self { older, newer, same }
    }
}

/// LLVM's option for the SPIR-V extension that a message names, besides those that `invocation` has.
pub(crate) fn extension_flag(invocation: &Invocation, message: &str) -> Option<Flag> {
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let wanted = format!("+{}", words.find(|word| word.starts_with("SPV_"))?);
    let mut all = invocation
        .value_of("-spirv-ext")
        .into_iter()
        .chain([&*wanted]);
    Some(Flag::new(&format!("-spirv-ext={}", all.join(","))))
}

pub(crate) fn has_two_wave_sizes(cpu: &str) -> bool {
    cpu.starts_with("gfx1")
}

/// `own`, then its other modes, then other CPUs with the nearest first.
fn machines_around(own: &Machine, target: Target, catalog: &Catalog, cpus: Cpus) -> Vec<Machine> {
    let (row, mut machines) = (backend(target), vec![own.clone()]);
    let cpu = own.effective_cpu().filter(|cpu| row.owns_cpu(cpu));
    if cpu.as_deref().is_some_and(has_two_wave_sizes) {
        for size in WAVE_SIZES {
            let mut machine = own.clone();
            machine
                .features
                .retain(|feature| !WAVE_SIZES.contains(&&feature[1..]));
            machine.features.push(format!("+{size}"));
            machines.push(machine);
        }
    }
    let cpu = cpu.unwrap_or_else(|| {
        let default = Machine::default_of(target).cpu.unwrap_or_default();
        machines.push(own.with_cpu(&default));
        default
    });
    let is_tried =
        |cpu: &&str| cpus == Cpus::All || row.cpus.iter().any(|usual| usual.name == *cpu);
    machines.extend(
        catalog
            .cpus_around(&cpu)
            .filter(is_tried)
            .map(|cpu| own.with_cpu(cpu)),
    );
    machines
}

/// `machine` with the least PTX version, from its own on, for which `works` holds. Other targets have only their own.
fn with_least_ptx_version(
    machine: &Machine,
    catalog: &Catalog,
    works: impl Fn(&Machine) -> bool,
) -> Option<Machine> {
    let versions = catalog.ptx_versions().into_iter().map(Some);
    let newer = versions
        .filter(|&version| version > machine.ptx_version())
        .map(|version| machine.with_ptx_version(version));
    let mut machines: Vec<Machine> = once(machine.clone()).chain(newer).collect();
    // What one version allows, the later ones do too, so the newest tells whether any will do.
    let newest = machines.pop().filter(&works)?;
    let least = match machines.split_first() {
        // A version may be too old for the CPU, but none at all stands for the least that the CPU needs.
        Some((own, newer)) if !works(own) => 1 + newer.partition_point(|other| !works(other)),
        _ => 0,
    };
    Some(machines.into_iter().nth(least).unwrap_or(newest))
}
