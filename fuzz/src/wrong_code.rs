//! Runs the output, and compares its results with the reference evaluator's.

use warpsmith_driver::{Run, Runner};
use warpsmith_triage::Execution;

use crate::setup::Setup;
use crate::stats::Stats;

/// Looks at a run on `text` that has passed. If its output is wrong, this sets the run's verdict, adds to its log, and
/// names the function.
pub(crate) fn judge(runner: &Runner, stats: &Stats, setup: &Setup<'_>, text: &str, run: &mut Run) {
    let execution = Execution::QUICK.with_gpu(runner.has_gpu());
    let compilation = setup.compilation(text);
    let executed = if setup.config.is_optimiser() {
        execution.run_optimised(runner, &compilation, text, &run.output_text())
    } else {
        execution.run(runner, &compilation, text, &run.output)
    };
    executed.amend(runner, run);
    let not_modelled = || executed.functions.iter().filter(|run| run.lacks_model);
    // The rest of a pack with a wrong function comes again, and is counted then.
    if executed.wrong.is_empty() {
        let skipped = not_modelled().count();
        stats.executed.add(executed.functions.len() - skipped);
        stats.not_modelled.add(skipped);
        stats.gpu_agreements.add(executed.agreements);
    }
    for run in not_modelled() {
        let (function, reason) = (&run.function, run.skipped.as_deref().unwrap_or_default());
        tracing::debug!("@{function} skipped: {reason}");
    }
    if !executed.disagreements.is_empty() {
        stats.gpu_disagreements.add(executed.disagreements.len());
        stats.note("the GPU and the interpreter differed without proving a fault; -v shows where");
    }
}
