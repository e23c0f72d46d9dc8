//! A first look at a file on both toolchains of an upgrade, which costs little more than compiling the file.
//!
//! The full checks run each front end three times and llc once, to tell the optimiser's faults from the back end's. A
//! screen runs what each command emits, on fewer launches, against the IR that the old optimiser makes. That covers all
//! of the new compiler. A screen only ever clears a file: what looks wrong gets the full checks.

use warpsmith_driver::{Options, Runner};

use super::first_run::FirstRun;
use super::plan::Plan;
use crate::{Checks, Compilation, Execution, FunctionRun, Reason, Verdict};

/// Why a screen has not cleared a file.
enum Suspicion {
    /// A compiler has failed, or gives no IR.
    Failure,
    /// This function has other results than the old IR allows.
    Difference(String),
}

/// The first run of each compilation, of which the oldest comes last. If one fails, all get the `full` checks, so that no
/// toolchain looks better for having been run less.
pub(super) fn screen<'a>(
    runner: &'a Runner,
    full: Checks,
    plan: &Plan,
    all: &[Compilation],
) -> Vec<FirstRun<'a>> {
    let lacks_launches = |first: &FirstRun<'_>| {
        let is_idle = |run: &FunctionRun| run.values == 0 && !run.lacks_model;
        first
            .latest
            .verdict
            .executed()
            .is_some_and(|executed| executed.functions.iter().any(is_idle))
    };
    let [few, more] = Execution::SCREENS;
    let screened = match screen_with(few, runner, plan, all) {
        Ok(runs) if runs.iter().any(lacks_launches) => screen_with(more, runner, plan, all),
        screened => screened,
    };
    screened.unwrap_or_else(|suspicion| {
        let mut runs: Vec<_> = all.iter().map(|planned| FirstRun::of(runner, full, plan, planned)).collect();
        if let Suspicion::Difference(function) = suspicion
            && runs.iter().all(|first| first.latest.verdict.signature().is_none())
        {
            let doubt = format!("@{function} has other results than before, though each compiler's code agrees with its own IR; the source may be undefined, or the front ends differ");
            runs[0].latest.verdict = Verdict::Unchecked(Reason::NoAnswer(doubt));
        }
        runs
    })
}

fn screen_with<'a>(
    launches: Execution,
    runner: &'a Runner,
    plan: &Plan,
    all: &[Compilation],
) -> Result<Vec<FirstRun<'a>>, Suspicion> {
    let invocation = &all[0].invocation;
    let runs_own_output = invocation.input.language().is_some()
        && !invocation.emits_ir()
        && runner.stages(invocation).len() == 1;
    let checks = if runs_own_output {
        Checks::OUTPUT
    } else {
        Checks::OUTPUT.executing(launches)
    };
    let mut runs = Vec::new();
    for planned in all {
        if runs
            .push_mut(FirstRun::of(runner, checks, plan, planned))
            .latest
            .verdict
            .signature()
            .is_some()
        {
            return Err(Suspicion::Failure);
        }
    }
    let oldest = runs.iter().rfind(|first| first.latest.verdict.is_pass());
    let Some(oldest) = oldest.filter(|_| runs_own_output) else {
        return Ok(runs);
    };
    let ir = oldest
        .latest
        .compilation
        .back_end(runner)
        .ok_or(Suspicion::Failure)?;
    for judgement in runs.iter_mut().map(|first| &mut first.latest) {
        let Verdict::Passed(checked) = &mut judgement.verdict else {
            continue;
        };
        let object = judgement
            .compilation
            .for_binary_readers()
            .map(|object| object.run(runner, Options::default()));
        checked.executed = launches.run(
            runner,
            &ir,
            &ir.text(),
            &object.as_ref().unwrap_or(&judgement.run).output,
        );
        checked.gaps.execution = checked.executed.gap();
        if let Some(wrong) = checked.executed.wrong.first() {
            return Err(Suspicion::Difference(wrong.function.clone()));
        }
    }
    if runner.is_stopped() {
        Err(Suspicion::Failure)
    } else {
        Ok(runs)
    }
}
