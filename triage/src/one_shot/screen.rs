//! A first look at a file on both toolchains of an upgrade, which costs little more than compiling the file.
//!
//! The full checks run each front end three times and llc once, to tell the optimiser's faults from the back end's. A
//! screen runs what each command emits, on fewer launches, against the IR that the old optimiser makes. That covers all
//! of the new compiler. A screen only ever clears a file: what looks wrong gets the full checks.

use warpsmith_driver::{Options, Runner};

use super::first_run::FirstRun;
use super::plan::Plan;
use crate::{Checks, Compilation, Executed, Execution, FunctionRun, Judgement, Verdict};

/// The first run of each compilation, of which the oldest comes last. `None` if any may have failed.
pub(super) fn screen<'a>(
    runner: &'a Runner,
    plan: &Plan,
    all: &[Compilation],
) -> Option<Vec<FirstRun<'a>>> {
    let lacks_launches = |run: &FunctionRun| run.values == 0 && !run.lacks_model;
    let [few, more] = Execution::SCREENS;
    let runs = screen_with(few, runner, plan, all)?;
    let executed = runs
        .iter()
        .filter_map(|first| first.latest.verdict.executed());
    if executed
        .flat_map(|executed| &executed.functions)
        .any(lacks_launches)
    {
        return screen_with(more, runner, plan, all);
    }
    Some(runs)
}

fn screen_with<'a>(
    launches: Execution,
    runner: &'a Runner,
    plan: &Plan,
    all: &[Compilation],
) -> Option<Vec<FirstRun<'a>>> {
    let invocation = &all.first()?.invocation;
    let runs_own_output = invocation.input.language().is_some()
        && !invocation.emits_ir()
        && runner.stages(invocation).len() == 1;
    let checks = if runs_own_output {
        Checks::OUTPUT
    } else {
        Checks::OUTPUT.executing(launches)
    };
    let first_run = |planned| {
        Some(FirstRun::of(runner, checks, plan, planned))
            .filter(|first| first.latest.verdict.signature().is_none())
    };
    let mut runs: Vec<_> = all.iter().map(first_run).collect::<Option<_>>()?;
    let has_passed = |first: &&mut FirstRun<'_>| first.latest.verdict.is_pass();
    if runs_own_output && let Some(oldest) = runs.iter_mut().rfind(has_passed) {
        let ir = oldest.latest.compilation.back_end(runner)?;
        for first in runs.iter_mut().filter(has_passed) {
            let executed = run_output(launches, runner, &first.latest, &ir)?;
            if let Verdict::Passed(checked) = &mut first.latest.verdict {
                checked.gaps.execution = executed.gap();
                checked.executed = executed;
            }
        }
    }
    (!runner.is_stopped()).then_some(runs)
}

/// Runs what clang has emitted against `ir`. `None` if the result is wrong.
fn run_output(
    launches: Execution,
    runner: &Runner,
    Judgement {
        compilation, run, ..
    }: &Judgement,
    ir: &Compilation,
) -> Option<Executed> {
    let object = compilation
        .for_binary_readers()
        .map(|object| object.run(runner, Options::default()));
    let executed = launches.run(
        runner,
        ir,
        &ir.text(),
        &object.as_ref().unwrap_or(run).output,
    );
    executed.wrong.is_empty().then_some(executed)
}
