//! What a finding of wrong code has besides: a title from its reproducer, and the input that shows it.

use warpsmith_corpus::Finding;
use warpsmith_driver::Runner;
use warpsmith_execute::GivenLaunch;
use warpsmith_ir::Module;

use super::wrong_code_title as title;
use crate::control::fails_with;
use crate::{Checks, Compilation, Execution, Failure, Verdict};

/// The field that holds what the user has said about the launch, if the failure needs that.
const GIVEN_LAUNCH: &str = "given_launch";

/// The failure without the threads and the arguments that the user has given, if it does not need those.
pub(super) fn with_least_launch(runner: &Runner, failure: &Failure) -> Failure {
    let given = &failure.compilation;
    let plain = given.launched_by(given.launch.kernel_alone());
    let is_enough = plain.launch != given.launch && fails_with(runner, &plain, &failure.signature);
    Failure {
        compilation: if is_enough { plain } else { given.clone() },
        ..failure.clone()
    }
}

/// The launch that a finding needs.
pub(crate) fn given_launch(finding: &Finding) -> GivenLaunch {
    let stored = finding.other.get(GIVEN_LAUNCH).cloned();
    stored
        .and_then(|stored| serde_json::from_value(stored).ok())
        .unwrap_or_default()
}

/// Gives a finding its title, its input and its log, with a GPU's word if there is one.
pub(crate) fn describe(
    runner: &Runner,
    compilation: &Compilation,
    module: &Module,
    finding: &mut Finding,
) {
    finding.set_plain_title(title::plain(&finding.signature, module));
    let launch = &*compilation.launch;
    if *launch != launch.kernel_alone() {
        finding
            .other
            .extend(serde_json::to_value(launch).map(|value| (GIVEN_LAUNCH.to_owned(), value)));
    }
    let checks = Checks::LOG.executing(Execution::EXPLAINED.with_gpu(runner.has_gpu()));
    if let Verdict::Failed(evidence) = checks.judge(runner, compilation).verdict
        && evidence.signature == finding.signature
        && let Some(mismatch) = evidence.executed.wrong.first()
    {
        finding.texts.log = mismatch.to_string();
        finding.set_mismatch(mismatch);
        if !mismatch.blames_assembler() {
            finding.title = title::of(module, mismatch);
        }
    }
}
