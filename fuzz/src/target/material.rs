//! What a toolchain brings to its own testing: its intrinsics, its newest CPUs and its device libraries.

use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Catalog, Format, Machine, Runner, Toolchain, Toolchains, backend};
use warpsmith_generator::{Config, Intrinsic};
use warpsmith_ir::{Target, Type};

use super::plan::cpu_config;
use super::{IntrinsicCpu, TargetConfig};
use crate::focus::{Focus, Kind};
use crate::stats::Stats;
use crate::{Error, Settings};

/// Finds the material for the configs of one toolchain and target.
pub(crate) struct Material<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) toolchains: &'a Toolchains<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) stats: &'a Stats,
    pub(crate) toolchain: &'a Arc<Toolchain>,
    pub(crate) target: Target,
}

impl Material<'_> {
    pub(super) fn add_to(&self, configs: &mut [TargetConfig]) -> Result<(), Error> {
        let focus = Focus::new(&self.settings.focus);
        if self.settings.corpus_only || self.target == Target::Spirv {
            return Ok(());
        }
        if focus.wants(Kind::Intrinsics) {
            let (intrinsics, catalog) = (
                self.intrinsics(&focus),
                self.toolchain.catalog(self.runner, self.target),
            );
            // A trial says nothing of shaders, which other triples have, and only the whole back end can fail it.
            let has_trials = |config: &TargetConfig| {
                !config.is_optimiser()
                    && !config.stops_early()
                    && !config
                        .variant
                        .iter()
                        .any(|flag| flag.starts_with("-mtriple"))
            };
            for config in configs.iter_mut().filter(|config| has_trials(config)) {
                config.intrinsic_cpus = self.intrinsic_cpus(&catalog, config.variant)?;
                config.intrinsics = Arc::clone(&intrinsics);
            }
        }
        let default = configs.iter_mut().find(|config| config.variant.is_empty());
        if let (Some(config), true) = (default, focus.wants(Kind::Libraries)) {
            config.libraries = self.toolchain.device_libraries(self.target);
            if !config.libraries.is_empty() {
                config.converters = self
                    .nearest()
                    .filter_map(|other| other.converter(Format::Ir))
                    // A clang that stands in for llvm-dis would put the host's triple into the library.
                    .map(|converter| converter.with_machine(Machine::new(self.target, None)))
                    .collect();
            }
        }
        let lacking = self.lacking_types();
        for config in configs {
            let for_intrinsics = config.intrinsic_cpus.iter_mut().map(|cpu| &mut cpu.config);
            for cpu in config
                .cpus
                .iter_mut()
                .chain(&mut config.modes)
                .chain(for_intrinsics)
            {
                cpu.generator.lacking_types.clone_from(&lacking);
            }
        }
        Ok(())
    }

    /// The types that the generator could use, and that the toolchain lacks altogether.
    pub(crate) fn lacking_types(&self) -> Vec<Type> {
        let Self {
            toolchain, target, ..
        } = *self;
        let earlier = || {
            let all = self.toolchains.all().iter();
            let older = all.filter(|other| other.identity.order() < toolchain.identity.order());
            older.chain(&self.settings.baseline).cloned().collect()
        };
        let types = Config::new(target, toolchain.ir_version()).optional_types();
        let lacking =
            toolchain.lacking_types(self.runner, &Machine::default_of(target), &types, earlier);
        for ty in &lacking {
            let (name, label) = (toolchain.name(), backend(target).label);
            self.stats.note(format!(
                "{name} has no `{ty}` for {label} at all, so that is left out"
            ));
        }
        lacking
    }

    /// The other toolchains, the nearest in version first, after the one under test.
    fn nearest(&self) -> impl Iterator<Item = &Arc<Toolchain>> {
        let distance = |other: &&Arc<Toolchain>| other.major().abs_diff(self.toolchain.major());
        // Finding the others takes time, and the first is usually enough.
        let others = std::iter::once(())
            .flat_map(move |()| self.toolchains.all().iter().sorted_by_key(distance));
        std::iter::once(self.toolchain).chain(others)
    }

    /// The intrinsics that the focus asks for. A toolchain that cannot list its own borrows the list of another,
    /// and trials then weed out what it lacks.
    pub(crate) fn intrinsics(&self, focus: &Focus) -> Arc<[Intrinsic]> {
        let (name, label) = (self.toolchain.name(), backend(self.target).label);
        let listed = self
            .nearest()
            .find_map(|lister| Some((lister, lister.intrinsics(self.runner, self.target)?)));
        let Some((lister, declarations)) = listed else {
            self.stats.note(format!(
                "{name} cannot list its {label} intrinsics, so only the commonest are used; `warpsmith toolchains add llvm@22` would lend it a list"
            ));
            return Arc::default();
        };
        if lister.identity != self.toolchain.identity {
            tracing::info!(
                "{name} cannot list its {label} intrinsics, and uses those of {}",
                lister.name()
            );
        }
        let all = Intrinsic::all_in(&declarations).into_iter();
        all.filter(|intrinsic| focus.wants_intrinsic(intrinsic.name()))
            .collect()
    }

    /// The CPUs that were asked for. Otherwise the usual ones, and those of the toolchain's that may have more
    /// intrinsics: the newer ones, and NVIDIA's with the suffix `a`.
    pub(crate) fn intrinsic_cpus(
        &self,
        catalog: &Catalog,
        variant: &[&str],
    ) -> Result<Vec<IntrinsicCpu>, Error> {
        let row = backend(self.target);
        let is_usual = |name: &String| row.cpus.iter().any(|cpu| cpu.name == name);
        let mut names = self
            .settings
            .cpus
            .iter()
            .filter(|cpu| row.owns_cpu(cpu))
            .collect_vec();
        if names.is_empty() {
            let newest_usual = catalog.cpus.iter().rposition(is_usual);
            let is_kept = |&(at, name): &(usize, &String)| {
                is_usual(name) || name.ends_with('a') || Some(at) > newest_usual
            };
            names.extend(
                catalog
                    .cpus
                    .iter()
                    .enumerate()
                    .filter(is_kept)
                    .map(|(_, name)| name),
            );
        }
        let has_own_ptx = self
            .settings
            .llc_args
            .iter()
            .any(|arg| arg.contains("+ptx"));
        let newest_ptx = if has_own_ptx {
            None
        } else {
            catalog.ptx_versions().pop()
        };
        let types = Focus::new(&self.settings.focus).types;

        let mut cpus = Vec::new();
        for name in names {
            let Some(mut config) = cpu_config(
                self.toolchain,
                self.target,
                Some(name),
                variant,
                &types,
                self.settings,
            )?
            else {
                continue;
            };
            let mut llc = config.invocation.clone();
            if newest_ptx.is_some() {
                llc.machine = llc.machine.with_ptx_version(newest_ptx);
                config.invocation = llc.clone();
            }
            let baseline = self
                .settings
                .baseline
                .as_ref()
                .and_then(|baseline| baseline.adopt(&llc).ok());
            cpus.push(IntrinsicCpu { config, baseline });
        }
        Ok(cpus)
    }
}
