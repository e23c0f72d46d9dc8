//! Asks the build without the patch: which programs come out otherwise, and which failures are old.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use warpsmith_corpus::QueuedCrash;
use warpsmith_driver::{
    Check, Flag, Invocation, Kind, Options, Run, Runner, Signature, Tool, Toolchain,
};
use warpsmith_triage::{Checks, Compilation, Executed, Reason, Verdict};

use super::{Effect, output};
use crate::parts::Parts;
use crate::program::{TestProgram, text_of};
use crate::setup::Setup;
use crate::stats::Stats;
use crate::{Error, Settings, wrong_code};

/// A baseline that takes this many times as long, and a second more, is given up on.
const SLOWEST_BASELINE: u32 = 5;
/// How many failures that are still queued at the end are confirmed and named.
const MOST_UNREDUCED: usize = 3;
/// A queued hang counts if it outlasts this part of the time limit, and the baseline is [`HANG_FACTOR`] times as quick.
const HANG_SHARE: f64 = 0.2;
const HANG_FACTOR: u32 = 2;

pub(crate) struct Baseline<'a> {
    runner: &'a Runner,
    pub(crate) toolchain: &'a Arc<Toolchain>,
    effect: &'a Effect,
}

/// The same run with text for its output.
fn as_text(invocation: &Invocation) -> Invocation {
    match invocation.tool {
        Tool::Opt => invocation.with_flag(Flag::new("-S")),
        _ => invocation.without(|flag| flag.name() == "-filetype"),
    }
}

impl<'a> Baseline<'a> {
    /// `None` unless the settings have both a patch and a baseline.
    pub(crate) fn of(runner: &'a Runner, settings: &'a Settings) -> Option<Self> {
        Some(Self {
            runner,
            toolchain: settings.baseline.as_ref()?,
            effect: &settings.patch.as_ref()?.effect,
        })
    }

    /// Compares a `run` that has compiled a pack with the baseline's, and runs only the programs that differ. Returns
    /// how many those are, and what came of running them.
    pub(crate) fn compare(
        &self,
        stats: &Stats,
        setup: &Setup<'_>,
        pack: &[TestProgram],
        text: &str,
        run: &Run,
    ) -> (usize, Executed) {
        let mut executed = Executed::default();
        let Some(names) = self.differences(setup, text, run) else {
            return (0, executed);
        };
        let owns = |program: &TestProgram, name: &str| pack.len() == 1 || program.defines(name);
        let is_named = |program: &&TestProgram| names.iter().any(|name| owns(program, name));
        let affected = pack.iter().filter(is_named).collect_vec();
        // What cannot be put down to one program counts once, and any of them may be wrong.
        let count = affected.len().max(names.len().min(1));
        if setup.config.executes && count > 0 {
            let is_unclear = affected.is_empty() || names.iter().any(String::is_empty);
            let text = if is_unclear {
                text
            } else {
                &text_of(&affected)
            };
            executed = wrong_code::judge(self.runner, stats, setup, text, &run.output);
        }
        let has_run = |program: &&&TestProgram| {
            let mut checked = executed
                .functions
                .iter()
                .filter(|run| run.skipped.is_none());
            checked.any(|run| owns(program, &run.function))
        };
        // Wrong programs are counted when the baseline is asked about them.
        let (ran, wrong) = (
            affected.iter().filter(has_run).count(),
            executed.wrong.len().min(count),
        );
        self.effect.update(|counts| {
            counts.compared += (pack.len() - wrong) as u64;
            counts.affected += (count - wrong) as u64;
            counts.affected_run += ran.saturating_sub(wrong) as u64;
        });
        for program in affected {
            (self.effect).keep(program, &setup.invocation, setup.config.executes);
        }
        (count, executed)
    }

    /// The functions for which the baseline does not give what `run` has. `None` if the baseline gives no answer.
    fn differences(&self, setup: &Setup<'_>, text: &str, run: &Run) -> Option<Vec<String>> {
        let options = Options {
            cpu: Some(Duration::from_secs(1) + run.elapsed * SLOWEST_BASELINE),
            ..Options::default()
        };
        let on_baseline = |invocation| {
            let adopted = self.toolchain.adopt(invocation).ok()?;
            let run = self
                .runner
                .compile(&self.toolchain.reading(&adopted, text), text, options);
            let has_answer = match Verdict::from(&run) {
                Verdict::Failed(evidence) => !evidence.signature.kind.is_slow(),
                verdict => !matches!(verdict, Verdict::Unchecked(_)),
            };
            has_answer.then_some(run)
        };
        let (mut new, mut old) = (run.clone(), on_baseline(&setup.invocation)?);
        if !old.has_passed() {
            // The baseline has no output for the other functions either.
            return Some(old.function.into_iter().chain([String::new()]).collect());
        }
        let textual = as_text(&setup.invocation);
        if textual != setup.invocation && (new.output != old.output || new.output.is_empty()) {
            (new, old) = (
                self.runner.compile(&textual, text, options),
                on_baseline(&textual)?,
            );
            (new.has_passed() && old.has_passed()).then_some(())?;
        }
        let (new, old) = (new.output_text(), old.output_text());
        let names = output::differences(&new, &old).into_iter();
        Some(names.map(str::to_owned).collect())
    }

    fn judge(&self, compilation: &Compilation, checks: Checks) -> Option<Verdict> {
        let moved = compilation.on(self.toolchain).ok()?;
        Some(checks.judge(self.runner, &moved).verdict)
    }

    /// Whether a failure may be the patch's. Another crash on the baseline is no better, but a crash in the place of
    /// wrong code, or the reverse, is new.
    pub(crate) fn lacks(&self, compilation: &Compilation, signature: &Signature) -> bool {
        let runs = |signature: &Signature| signature.kind.found_by() == Check::Execution;
        let checks = Checks::seeing(signature).within(self.hang_limit(signature, HANG_FACTOR));
        let is_new = match self.judge(compilation, checks) {
            None | Some(Verdict::Unchecked(Reason::NoAnswer(_))) => return false,
            Some(Verdict::Failed(old)) => runs(&old.signature) != runs(signature),
            Some(Verdict::Refused(old)) => {
                signature.kind != Kind::NewlyRejected && !signature.is_repeated_by(&old)
            }
            Some(Verdict::Passed(_)) => true,
            Some(_) => signature.kind != Kind::NewlyRejected,
        };
        // A program that only outlasted its pack's patience has not been shown to be any slower.
        let is_affected = is_new && !signature.kind.is_slow();
        self.effect.update(|counts| {
            counts.compared += 1;
            counts.affected += u64::from(is_affected);
            counts.old_failures += u64::from(!is_new);
        });
        is_new
    }

    fn hang_limit(&self, signature: &Signature, divisor: u32) -> Option<Duration> {
        (signature.kind == Kind::Hang)
            .then(|| self.runner.limits().cpu.mul_f64(HANG_SHARE) / divisor)
    }

    /// Notes the failures that the run had no time to reduce and that the baseline does not have. A gate needs those too.
    pub(crate) fn confirm_unreduced(&self, parts: &Parts<'_>) -> Result<(), Error> {
        let (queued, _) = QueuedCrash::read_all(parts.archive.folder().path())?;
        let is_confirmed = |crash: &&QueuedCrash| {
            let Some((config, invocation)) = parts.compiler_for(crash) else {
                return false;
            };
            let toolchain = parts.configs[config].toolchain.clone();
            let compilation = Compilation::new(toolchain, invocation, crash.target, &*crash.text);
            let checks = |divisor| {
                Checks::seeing(&crash.signature)
                    .plain()
                    .within(self.hang_limit(&crash.signature, divisor))
            };
            let is_blind =
                crash.signature.kind.needs_assertions() && !self.toolchain.identity.assertions;
            let fails = || match checks(1).judge(self.runner, &compilation).verdict {
                Verdict::Refused(_) => crash.signature.kind == Kind::NewlyRejected,
                verdict => verdict.signature().is_some(),
            };
            !is_blind
                && self
                    .judge(&compilation, checks(HANG_FACTOR))
                    .is_some_and(|old| old.is_pass())
                && fails()
        };
        let by_speed = queued
            .iter()
            .sorted_by_key(|crash| crash.signature.kind.is_slow());
        let different = by_speed.unique_by(|crash| &crash.signature);
        let confirmed = different.filter(is_confirmed).take(MOST_UNREDUCED);
        let unreduced = confirmed
            .map(|crash| format!("{} (queue/{})", crash.signature, crash.id))
            .collect();
        self.effect.update(|counts| counts.unreduced = unreduced);
        Ok(())
    }
}
