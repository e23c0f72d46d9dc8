//! One program of the kind that a campaign compiles, for people to look at.

use arbitrary::Unstructured;
use warpsmith_driver::backend;
use warpsmith_generator::{Config, Kernel};
use warpsmith_ir::Target;
use warpsmith_triage::Lab;

use crate::source::random_bytes;
use crate::target::{ClangConfig, Unavailable, serving};
use crate::{Error, Lang, Settings};

/// The program that `settings.seed` stands for, in the first target and language of the settings.
pub fn sample(lab: &Lab<'_>, settings: &Settings) -> Result<String, Error> {
    const NEWEST_TESTED: u32 = 22;
    let target = settings.targets.first().copied().unwrap_or(Target::Nvptx);
    let bytes = random_bytes(&mut fastrand::Rng::with_seed(settings.seed));
    let bytes = &mut Unstructured::new(&bytes);
    let nothing = |what: &str| Error::Nothing(format!("there is no {what} for {target}"));
    let Some(&Lang::Source(language)) = settings.langs.first() else {
        // Without a toolchain the text must not depend on what is installed.
        let version = settings
            .toolchains
            .first()
            .map_or(NEWEST_TESTED, |toolchain| toolchain.ir_version());
        let cpu = backend(target).cpus.first().map_or("", |cpu| cpu.name);
        let config = Config::for_machine(target, version, target.triple(), cpu)
            .focus(&settings.focus)?
            .ok_or_else(|| nothing("such operation"))?;
        let module = config.swarm(bytes).generate(bytes, 0, &|_| false);
        return Ok(warpsmith_ir::Module {
            triple: Some(target.triple().to_owned()),
            ..module
        }
        .to_string());
    };
    let probed = |toolchain: std::sync::Arc<_>| {
        let clang = ClangConfig::new(&toolchain, language, target, &settings.focus)?;
        match clang.generator(lab.runner) {
            Ok(config) => Some(Some(config.clone())),
            Err(Unavailable::Exhausted) => Some(None),
            Err(_) => None,
        }
    };
    let toolchains = serving(lab.toolchains, settings, target, Lang::Source(language));
    let config = toolchains.into_iter().find_map(probed);
    let config = config.ok_or_else(|| nothing(&format!("clang that compiles {language}")))?;
    let swarm = config.and_then(|config| config.swarm(bytes).ok());
    let kernel = swarm.and_then(|config| Kernel::generate(bytes, &config, 0, &|_| false).ok());
    Ok(Kernel::unit(&[
        &kernel.ok_or_else(|| nothing("such operation"))?
    ]))
}
