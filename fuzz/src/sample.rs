//! One program of the kind that a campaign compiles, for people to look at.

use std::sync::Arc;

use arbitrary::Unstructured;
use fastrand::Rng;
use itertools::Itertools;
use warpsmith_driver::{Toolchain, backend};
use warpsmith_generator::{Config, Kernel};
use warpsmith_ir::{Language, Module, Target};
use warpsmith_triage::Triager;

use crate::focus::{Focus, Kind, check_known};
use crate::source::{legal_forms, random_bytes, tiled_kernel, trial_order};
use crate::stats::Stats;
use crate::target::{ClangConfig, Material, Unavailable, serving, targets};
use crate::{Error, Lang, Settings};

const NEWEST_TESTED: u32 = 22;
/// How many intrinsics have their trials together, and how many of those that pass a sample calls.
const TRIED_TOGETHER: usize = 16;
const CALLED: usize = 3;

/// The program that `settings.seed` stands for, in the first target, CPU and language of the settings.
pub fn sample(triager: &Triager<'_>, settings: &Settings) -> Result<String, Error> {
    let sampler = Sampler {
        triager,
        settings,
        target: targets(settings)?.first().copied().unwrap_or(Target::Nvptx),
        focus: Focus::new(&settings.focus),
        stats: Stats::default(),
    };
    let random = &mut Rng::with_seed(settings.seed);
    match settings.langs.first() {
        Some(&Lang::Source(language)) => sampler.kernel(language, random),
        _ if sampler.focus.wants(Kind::Operations) || sampler.focus.intrinsics.is_empty() => {
            sampler.function(random)
        }
        _ => sampler.around_intrinsics(random),
    }
}

struct Sampler<'a> {
    triager: &'a Triager<'a>,
    settings: &'a Settings,
    target: Target,
    focus: Focus,
    stats: Stats,
}

impl Sampler<'_> {
    fn nothing(&self, what: &str) -> Error {
        Error::Nothing(format!("there is no {what} for {}", self.target))
    }

    fn material<'a>(&'a self, toolchain: &'a Arc<Toolchain>) -> Material<'a> {
        Material {
            runner: self.triager.runner,
            toolchains: self.triager.toolchains,
            settings: self.settings,
            stats: &self.stats,
            toolchain,
            target: self.target,
        }
    }

    fn text(&self, module: Module) -> String {
        let triple = Some(self.target.triple().to_owned());
        Module { triple, ..module }.to_string()
    }

    fn function(&self, random: &mut Rng) -> Result<String, Error> {
        let Self {
            settings, target, ..
        } = *self;
        // Without a toolchain the text must not depend on what is installed.
        let version = settings
            .toolchains
            .first()
            .map_or(NEWEST_TESTED, |toolchain| toolchain.ir_version());
        let default = backend(target).cpus.first().map_or("", |cpu| cpu.name);
        let cpu = settings.cpus.first().map_or(default, String::as_str);
        let mut config = Config::for_machine(target, version, target.triple(), cpu)
            .focus(&self.focus.generators_words())?
            .ok_or_else(|| self.nothing("such operation"))?;
        if let Some(toolchain) = settings.toolchains.first() {
            config.lacking_types = self.material(toolchain).lacking_types();
        }
        let module = if self.focus.wants(Kind::Operations) {
            let bytes = random_bytes(random);
            let bytes = &mut Unstructured::new(&bytes);
            config.swarm(bytes).generate(bytes, 0, &|_| false)
        } else {
            tiled_kernel(&config, &[], random, 0, &|_| false)
                .ok_or_else(|| self.nothing("tiled kernel"))?
        };
        Ok(self.text(module))
    }

    /// A function around some of the toolchain's intrinsics, after a comment with the flags that it needs.
    fn around_intrinsics(&self, random: &mut Rng) -> Result<String, Error> {
        let Self {
            triager,
            settings,
            target,
            ..
        } = *self;
        let toolchains = serving(triager.toolchains, settings, target, Lang::Ir);
        let toolchain = toolchains
            .first()
            .ok_or_else(|| self.nothing("toolchain"))?;
        let material = self.material(toolchain);
        let intrinsics = material.intrinsics(&self.focus);
        if intrinsics.is_empty() {
            self.focus
                .intrinsics
                .iter()
                .try_for_each(|word| check_known(word))?;
        }
        let order = trial_order(&intrinsics, random)
            .into_iter()
            .map(|at| &intrinsics[at])
            .collect_vec();
        let cpus = material.intrinsic_cpus(&toolchain.catalog(triager.runner, target), &[])?;
        for (some, cpu) in order.chunks(TRIED_TOGETHER).cartesian_product(&cpus) {
            let legal = cpu
                .config
                .checked(triager.runner)
                .and_then(|_| legal_forms(triager.runner, cpu, some, random));
            let legal = match legal {
                Err(Unavailable::Inconclusive(reason)) => return Err(Error::Machine(reason)),
                other => other.unwrap_or_default(),
            };
            let forms = legal
                .iter()
                .take(CALLED)
                .filter_map(|forms| random.choice(forms.iter()))
                .collect_vec();
            if !forms.is_empty() {
                let module = cpu.config.generator.around(
                    &forms,
                    &mut Unstructured::new(&random_bytes(random)),
                    0,
                    &|_| false,
                );
                return Ok(format!(
                    "; llc {}\n{}",
                    cpu.config.invocation.args().join(" "),
                    self.text(module)
                ));
            }
        }
        let (words, cpus) = (
            self.focus.intrinsics.join("` or `"),
            cpus.iter().map(|cpu| cpu.name()).join(", "),
        );
        Err(Error::Nothing(format!(
            "{} compiles no intrinsic with `{words}` in its name for {cpus}",
            toolchain.name()
        )))
    }

    fn kernel(&self, language: Language, random: &mut Rng) -> Result<String, Error> {
        let Self {
            triager,
            settings,
            target,
            ..
        } = *self;
        let probed = |toolchain: Arc<_>| {
            let clang = ClangConfig::new(&toolchain, language, target, &settings.focus)?;
            match clang.generator(triager.runner) {
                Ok(config) => Some(Some(config.clone())),
                Err(Unavailable::Exhausted) => Some(None),
                Err(_) => None,
            }
        };
        let toolchains = serving(triager.toolchains, settings, target, Lang::Source(language));
        let config = toolchains.into_iter().find_map(probed);
        let config =
            config.ok_or_else(|| self.nothing(&format!("clang that compiles {language}")))?;
        let bytes = random_bytes(random);
        let bytes = &mut Unstructured::new(&bytes);
        let swarm = config.and_then(|config| config.swarm(bytes).ok());
        let kernel = swarm.and_then(|config| Kernel::generate(bytes, &config, 0, &|_| false).ok());
        Ok(Kernel::unit(&[
            &kernel.ok_or_else(|| self.nothing("such operation"))?
        ]))
    }
}
