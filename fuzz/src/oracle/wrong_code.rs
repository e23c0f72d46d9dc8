//! Runs the output, and compares its results with the reference evaluator's.

use warpsmith_driver::{Kind, Run, Runner};
use warpsmith_triage::Execution;

use super::Oracle;
use crate::setup::Setup;
use crate::stats::Stats;
use crate::tuning::Tuning;

/// It judges every batch of a config that [executes](crate::target::TargetConfig::executes), and no other.
pub(crate) struct WrongCode<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) stats: &'a Stats,
}

impl Oracle for WrongCode<'_> {
    fn kind(&self) -> Kind {
        Kind::WrongCode
    }

    fn odds(&self, _: &Tuning) -> f32 {
        0.0
    }

    fn prepare(&self, _: &mut Setup<'_>) {}

    fn judge(&self, setup: &Setup<'_>, text: &str, run: &mut Run) {
        let execution = Execution::QUICK.with_gpu_of(self.runner);
        let executed = execution.judge(
            self.runner,
            &setup.invocation,
            setup.config.target,
            text,
            run,
        );
        // The rest of a pack with a wrong function comes again, and is counted then.
        let not_modelled = || executed.functions.iter().filter(|run| run.lacks_model);
        if executed.wrong.is_empty() {
            let skipped = not_modelled().count();
            self.stats.executed.add(executed.functions.len() - skipped);
            self.stats.not_modelled.add(skipped);
            self.stats.gpu_agreements.add(executed.agreements);
        }
        for run in not_modelled() {
            let (function, reason) = (&run.function, run.skipped.as_deref().unwrap_or_default());
            tracing::debug!("@{function} skipped: {reason}");
        }
        if !executed.disagreements.is_empty() {
            self.stats
                .gpu_disagreements
                .add(executed.disagreements.len());
            self.stats.note(
                "the GPU and the interpreter differed without proving a fault; -v shows where",
            );
        }
    }
}
