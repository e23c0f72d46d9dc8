//! The target configs whose output is run.
//!
//! They are apart from the others, so that what is avoided for its wrong code is still tried for crashes.

use itertools::Itertools;
use warpsmith_driver::Flag;
use warpsmith_ir::Target;
use warpsmith_triage::Execution;

use super::TargetConfig;
use super::plan::ir_configs;
use crate::setup::OBJECT;
use crate::stats::Stats;
use crate::{Error, Lang, Settings};

/// Stands among the flags of such a config, and of the rules that hold only there.
pub(crate) const EXECUTED: &str = "executed";

/// The configs that look for what the settings want found, given those that look for crashes.
pub(super) fn for_what_is_wanted(
    mut configs: Vec<TargetConfig>,
    settings: &Settings,
    stats: &Stats,
) -> Result<Vec<TargetConfig>, Error> {
    if !settings.finds_wrong_code {
        return Ok(configs);
    }
    let plain = configs
        .iter()
        .filter(|config| config.lang == Lang::Ir && config.variant.is_empty());
    let (runnable, others): (Vec<_>, Vec<_>) =
        plain.partition(|config| Execution::supports(config.target));
    let gaps = others
        .iter()
        .map(|config| Execution::no_runner(config.target))
        .unique()
        .collect_vec();
    let mut executing = Vec::new();
    for config in runnable {
        let variants = ir_configs(&config.toolchain, config.target, settings)?;
        executing.extend(
            variants
                .into_iter()
                .filter(|variant| !variant.stops_early())
                .map(executed),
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
    gaps.into_iter().for_each(|gap| stats.note(gap));
    Ok(executing)
}

fn executed(mut config: TargetConfig) -> TargetConfig {
    if config.target == Target::Spirv {
        for cpu in config.cpus.iter_mut().chain(&mut config.modes) {
            cpu.invocation = cpu.invocation.with_flag(Flag::new(OBJECT));
        }
    }
    TargetConfig {
        executes: true,
        ..config
    }
}
