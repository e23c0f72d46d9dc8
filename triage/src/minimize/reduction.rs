//! Decides whether a candidate still shows the same bug, and drives a reduction with that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpsmith_driver::{Kind, Options, Run, Runner, Signature, Toolchain};
use warpsmith_ir::Module;
use warpsmith_reducer::{Hints, Oracle, Outcome, reduce_ir, reduce_source};

use crate::{Checks, Compilation, Failure, Judgement, Verdict, control};

/// How often a flaky failure is given the chance to show.
const FLAKY_TRIES: usize = 4;
/// While a hang is reduced, a candidate counts as hanging after this part of the real limit.
const HANG_DIVISOR: u32 = 20;
/// How many other failures one reduction remembers.
const MOST_OTHERS: usize = 8;

/// What a candidate must do to count, and how long to look for one.
#[derive(Clone)]
pub(super) struct Reduction<'a> {
    runner: &'a Runner,
    signature: &'a Signature,
    /// The function in which the compiler failed.
    function: Option<String>,
    /// A toolchain that compiles the input, and so must compile each candidate.
    pub(super) witness: Option<Arc<Toolchain>>,
    /// An operation that must stay in the IR that each candidate compiles to.
    pub(super) emits: Option<&'a str>,
    pub(super) allows_retyping: bool,
    /// How many candidates to try at once.
    jobs: usize,
    /// When to settle for the best so far.
    pub(super) deadline: Option<Instant>,
    /// The CPU time that any one run may take.
    most_cpu: Duration,
    /// Hears of each better candidate.
    pub(super) improved: &'a (dyn Fn(&str) + Sync),
    /// Whether the symptom is known to vary.
    pub(super) flaky: bool,
    /// The CPU time after which a candidate counts as hanging, if the failure is a hang.
    hang_limit: Option<Duration>,
    /// Whether candidates need plain runs, since a fork server has misled the search.
    is_plain: bool,
    /// How many launches of whole blocks a candidate gets.
    grids: usize,
}

/// A compilation that a plain run has confirmed to fail.
#[derive(Clone, Debug)]
pub(super) struct Confirmed {
    pub(super) compilation: Compilation,
    pub(super) run: Run,
    /// Whether the symptom varies, or does not always show.
    pub(super) flaky: bool,
    /// Candidates that failed in other ways on the way here.
    pub(super) others: Vec<Failure>,
}

impl<'a> Reduction<'a> {
    pub(super) fn new(runner: &'a Runner, failure: &'a Failure, jobs: usize) -> Self {
        let signature = &failure.signature;
        Self {
            runner,
            signature,
            function: failure.function.clone(),
            witness: failure.accepted_by.clone(),
            emits: None,
            allows_retyping: true,
            jobs,
            deadline: None,
            // A large input may take long to reach its crash.
            most_cpu: if signature.kind.is_slow() {
                runner.limits().cpu
            } else {
                control::raised_limit(runner, &failure.compilation)
            },
            improved: &|_| {},
            flaky: false,
            grids: grids_needed(runner, failure),
            hang_limit: (signature.kind == Kind::Hang).then(|| runner.limits().cpu / HANG_DIVISOR),
            is_plain: false,
        }
    }

    /// Settles for the best after `time`. No one run gets longer, unless taking long is the failure.
    pub(super) fn limit_to(&mut self, time: Duration) {
        self.deadline = Some(Instant::now() + time);
        if !self.signature.kind.is_slow() {
            self.most_cpu = self.most_cpu.min(time);
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn is_same(&self, verdict: &Verdict) -> bool {
        match (verdict.signature(), self.signature.kind) {
            (None, _) => self.witness.is_some() && verdict.repeats(self.signature),
            // Where time runs out depends on the limit, and where a corrupted heap strikes on chance.
            (Some(other), Kind::Hang) => other.kind == Kind::Hang,
            (Some(other), Kind::Signal) if self.flaky => {
                other.kind == Kind::Signal && other.pass == self.signature.pass
            }
            (Some(other), _) => other.matches(self.signature),
        }
    }

    /// The checks that it takes to see this kind of failure.
    pub(super) fn checks(&self) -> Checks {
        Checks::seeing(self.signature)
    }

    /// Whether `witness` compiles a candidate, as far as this kind of failure goes.
    pub(super) fn is_compiled_by(&self, witness: &Arc<Toolchain>, candidate: &Compilation) -> bool {
        candidate
            .on(witness)
            .is_ok_and(|moved| self.checks().pass(self.runner, &moved))
    }

    /// Whether a candidate counts, and the last judgement on it.
    fn judge(
        &self,
        candidate: &Compilation,
        is_plain: bool,
        cpu: Option<Duration>,
    ) -> (bool, Judgement) {
        let cpu = cpu.map_or(self.most_cpu, |cpu| cpu.min(self.most_cpu));
        let checks = self.checks().within(Some(cpu));
        let checks = if is_plain {
            checks.plain()
        } else {
            checks.with_grids(self.grids)
        };
        let mut last = checks.judge(self.runner, candidate);
        for _ in 1..if self.flaky { FLAKY_TRIES } else { 1 } {
            let is_slow = last
                .verdict
                .signature()
                .is_some_and(|other| other.kind.is_slow());
            if self.is_same(&last.verdict) || is_slow || matches!(last.verdict, Verdict::Invalid(_))
            {
                break;
            }
            last = checks.judge(self.runner, candidate);
        }
        let is_emitted = |operation| {
            let front_end = candidate.with(candidate.invocation.emitting_ir());
            front_end
                .run(self.runner, Options::default())
                .output_text()
                .contains(operation)
        };
        let counts = self.is_same(&last.verdict)
            && self
                .witness
                .as_ref()
                .is_none_or(|witness| self.is_compiled_by(witness, candidate))
            && self.emits.is_none_or(is_emitted);
        (counts, last)
    }

    /// Whether a candidate fails in the same way.
    pub(super) fn holds(&self, candidate: &Compilation) -> bool {
        self.judge(candidate, self.is_plain, self.hang_limit).0
    }

    /// Runs a candidate as a user would. A failure that takes several tries to show again is flaky.
    pub(super) fn confirm(&self, candidate: &Compilation) -> Option<Confirmed> {
        let attempt = |flaky_search, flaky| {
            let search = Self {
                flaky: flaky_search,
                ..self.clone()
            };
            let (
                holds,
                Judgement {
                    compilation, run, ..
                },
            ) = search.judge(candidate, true, None);
            holds.then(|| Confirmed {
                compilation,
                run,
                flaky,
                others: Vec::new(),
            })
        };
        let once = attempt(false, self.flaky);
        if self.signature.kind == Kind::Hang {
            return once;
        }
        once.or_else(|| attempt(true, true))
            .or_else(|| attempt(true, true))
    }

    /// Reduces the input of `start`, which is IR if `module` is given. `None` if the failure cannot be confirmed.
    pub(super) fn reduce(
        &mut self,
        start: &Compilation,
        module: Option<&Module>,
    ) -> Option<Confirmed> {
        // A fork server always has the same addresses, so it takes a new process to see memory corruption wander.
        if self.signature.kind == Kind::Signal && !self.flaky {
            self.flaky = self.confirm(start)?.flaky;
        }
        let (steps, others) = self.search(start, module);
        let reduced = match self.confirm(steps.last().unwrap_or(start)) {
            Some(reduced) if reduced.flaky == self.flaky || self.runner.is_stopped() => reduced,
            // Candidates were dropped by chance, so there is more to gain with retries.
            Some(reduced) => {
                self.flaky = true;
                let module = module.and_then(|_| Module::parse(&reduced.compilation.text()).ok());
                self.reduce(&reduced.compilation, module.as_ref())
                    .unwrap_or(reduced)
            }
            None if self.signature.kind == Kind::Hang => self.last_true_hang(start, &steps)?,
            None if self.is_plain || self.runner.is_stopped() => return None,
            None => {
                self.is_plain = true;
                self.reduce(start, module)?
            }
        };
        Some(Confirmed { others, ..reduced })
    }

    /// Under the short limit a hang may have become something that is merely slow. Finds the last step before that.
    fn last_true_hang(&self, start: &Compilation, steps: &[Compilation]) -> Option<Confirmed> {
        let (mut best, mut open) = (None, &steps[..steps.len().checked_sub(1)?]);
        while let Some((step, later)) = open[open.len() / 2..].split_first() {
            match self.confirm(step) {
                Some(reduced) => (best, open) = (Some(reduced), later),
                None => open = &open[..open.len() / 2],
            }
        }
        best.or_else(|| self.confirm(start))
    }

    /// The names of the operation and the types that the log gives, unless it is a sentence.
    fn hints(&self) -> Hints {
        let Signature {
            kind, what, types, ..
        } = self.signature;
        let mut words = Vec::new();
        if !kind.has_no_message() && !what.contains(' ') {
            let parts = [what, types]
                .into_iter()
                .flat_map(|part| part.split([' ', ',', ':']));
            words.extend(parts.filter(|word| !word.is_empty()).map(str::to_owned));
        }
        Hints {
            function: self.function.clone(),
            words,
        }
    }

    /// The better and better candidates (for anything but a hang, only the best), and the other failures.
    fn search(
        &self,
        start: &Compilation,
        module: Option<&Module>,
    ) -> (Vec<Compilation>, Vec<Failure>) {
        let search = Search {
            reduction: self,
            start,
            steps: Mutex::default(),
            others: Mutex::default(),
            slowest: Mutex::default(),
        };
        match module {
            Some(module) => drop(reduce_ir(module.clone(), &self.hints(), &search)),
            None => drop(reduce_source(&start.text(), &self.hints(), &search)),
        }
        (search.steps.into_inner(), search.others.into_inner())
    }
}

/// A reduction as the reducer's oracle, with what it gathers.
struct Search<'r, 'a> {
    reduction: &'r Reduction<'a>,
    start: &'r Compilation,
    steps: Mutex<Vec<Compilation>>,
    others: Mutex<Vec<Failure>>,
    /// The longest that the failure has taken to show.
    slowest: Mutex<Option<Duration>>,
}

impl Search<'_, '_> {
    /// Far more than a candidate needs to fail, and far less than the wait for a hang that an edit brought in.
    fn patience(&self) -> Option<Duration> {
        const LEAST: Duration = Duration::from_millis(200);
        const FACTOR: u32 = 5;
        Some(LEAST + (*self.slowest.lock())? * FACTOR)
    }

    fn remember(&self, other: Failure) {
        let mut others = self.others.lock();
        let is_new = others
            .iter()
            .all(|known| known.signature != other.signature);
        if is_new && others.len() < MOST_OTHERS && other.signature.kind != Kind::Hang {
            others.push(other);
        }
    }
}

impl Oracle for Search<'_, '_> {
    fn test(&self, text: &str) -> Outcome {
        let (reduction, candidate) = (self.reduction, self.start.with_input(text));
        let cpu = reduction.hang_limit.or_else(|| self.patience());
        let (interesting, Judgement { run, .. }) =
            reduction.judge(&candidate, reduction.is_plain, cpu);
        if interesting {
            let mut slowest = self.slowest.lock();
            *slowest = Some(run.elapsed).max(*slowest);
        } else if let Some(other) = Failure::of(candidate, &run) {
            self.remember(other);
        }
        Outcome {
            interesting,
            function: run.function,
        }
    }

    fn improved(&self, text: &str) {
        let mut steps = self.steps.lock();
        if self.reduction.signature.kind != Kind::Hang {
            steps.clear();
        }
        steps.push(self.start.with_input(text));
        (self.reduction.improved)(text);
    }

    fn should_stop(&self) -> bool {
        self.reduction.runner.is_stopped() || self.reduction.is_overdue()
    }

    fn allows_retyping(&self) -> bool {
        self.reduction.allows_retyping
    }

    fn jobs(&self) -> usize {
        self.reduction.jobs
    }
}

/// The few launches of whole blocks that show the wrong code of a large input. Most candidates pass, and so run on all
/// that they get.
fn grids_needed(runner: &Runner, failure: &Failure) -> usize {
    const LARGE_INPUT: usize = 2000;
    let (checks, input) = (failure.checks(), &failure.compilation);
    let shows = |grids: &usize| {
        checks
            .with_grids(*grids)
            .judge(runner, input)
            .failure()
            .is_some()
    };
    let is_worth_it = checks.executes() && input.input.len() > LARGE_INPUT;
    let few = is_worth_it.then(|| [2, 4, 8].into_iter().find(shows));
    few.flatten().unwrap_or(usize::MAX)
}
