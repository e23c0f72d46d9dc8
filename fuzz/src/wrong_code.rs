//! Runs the output, and compares its results with the reference evaluator's.

use warpsmith_driver::Runner;
use warpsmith_triage::{Executed, Execution};

use crate::setup::Setup;
use crate::stats::Stats;

/// Runs the `output` of a run on `text` that has passed.
pub(crate) fn judge(
    runner: &Runner,
    stats: &Stats,
    setup: &Setup<'_>,
    text: &str,
    output: &[u8],
) -> Executed {
    let execution = Execution::QUICK.with_gpu(runner.has_gpu());
    let executed = execution.run(runner, &setup.compilation(text), text, output);
    let not_modelled = || executed.functions.iter().filter(|run| run.lacks_model);
    let skipped = not_modelled().count();
    stats.executed.add(executed.functions.len() - skipped);
    stats.not_modelled.add(skipped);
    stats.gpu_agreements.add(executed.agreements);
    for run in not_modelled() {
        let (function, reason) = (&run.function, run.skipped.as_deref().unwrap_or_default());
        tracing::debug!("@{function} skipped: {reason}");
    }
    if !executed.disagreements.is_empty() {
        stats.gpu_disagreements.add(executed.disagreements.len());
        stats.note("the GPU and the interpreter differed without proving a fault; -v shows where");
    }
    executed
}
