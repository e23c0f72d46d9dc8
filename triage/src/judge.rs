//! Decides whether a candidate still shows the same bug, and drives a reduction with that.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpsmith_driver::{Command, Kind, Options, Run, Runner, Signature, Verdict};
use warpsmith_ir::Module;
use warpsmith_reducer::{Hints, Oracle, Outcome, reduce_ir, reduce_source};

/// How often a flaky failure is given the chance to show.
const FLAKY_TRIES: usize = 4;
const CONFIRMING_TRIES: usize = 8;
/// While a hang is reduced, a candidate counts as hanging after this part of the real limit.
const HANG_DIVISOR: u32 = 20;
/// How many other crashes one reduction remembers.
const MOST_OTHERS: usize = 8;

/// A reduction to be done: a text, and the way in which a command fails on it.
#[derive(Clone)]
pub(crate) struct Reducing<'a> {
    runner: &'a Runner,
    command: &'a Command,
    signature: &'a Signature,
    /// A command that must go on accepting each candidate.
    pub(crate) accepted_by: Option<&'a Command>,
    /// An operation that must stay in the IR that each candidate compiles to.
    pub(crate) emits: Option<&'a str>,
    /// The function in which the compiler failed.
    pub(crate) function: Option<String>,
    /// How many candidates to try at once.
    pub(crate) jobs: usize,
    /// When to settle for the best so far.
    pub(crate) deadline: Option<Instant>,
    /// The CPU time that any one run may take.
    most_cpu: Duration,
    /// Hears of each better candidate.
    pub(crate) improved: &'a (dyn Fn(&str) + Sync),
    /// Whether the symptom is known to vary.
    pub(crate) flaky: bool,
    options: Options,
}

/// A reduced text that a plain run has confirmed.
#[derive(Clone, Debug)]
pub(crate) struct Reduced {
    /// The text.
    pub(crate) text: String,
    /// The run that confirmed it.
    pub(crate) run: Run,
    /// Whether the symptom varies, or does not always show.
    pub(crate) flaky: bool,
    /// Candidates that failed in other ways.
    pub(crate) others: Vec<(String, Run)>,
}

impl<'a> Reducing<'a> {
    /// A reduction that keeps `command` failing with `signature`.
    pub(crate) fn new(runner: &'a Runner, command: &'a Command, signature: &'a Signature) -> Self {
        let cpu = (signature.kind == Kind::Hang).then(|| runner.limits().cpu / HANG_DIVISOR);
        let options = Options {
            cpu,
            ..Options::default()
        }
        .seeing(signature.kind);
        Self {
            runner,
            command,
            signature,
            accepted_by: None,
            emits: None,
            function: None,
            jobs: 1,
            deadline: None,
            most_cpu: runner.limits().cpu,
            improved: &|_| {},
            flaky: false,
            options,
        }
    }

    /// Settles for the best after `time`. No one run gets longer, unless taking long is the failure.
    pub(crate) fn limit_to(&mut self, time: Duration) {
        self.deadline = Some(Instant::now() + time);
        if !self.signature.kind.is_slow() {
            self.most_cpu = self.most_cpu.min(time);
        }
    }

    fn is_same(&self, run: &Run) -> bool {
        match (&run.verdict, self.signature.kind) {
            (Verdict::Refused(diagnostic), Kind::NewlyRejected) => {
                Signature::newly_rejected(diagnostic) == *self.signature
            }
            // Where time runs out depends on the limit, and where a corrupted heap strikes on chance.
            (Verdict::Failed(other), Kind::Hang) => other.kind == Kind::Hang,
            (Verdict::Failed(other), Kind::Signal) if self.flaky => {
                other.kind == Kind::Signal && other.pass == self.signature.pass
            }
            (Verdict::Failed(other), _) => other.matches(self.signature),
            _ => false,
        }
    }

    fn run(&self, command: &Command, text: &str, options: Options, tries: usize) -> (bool, Run) {
        let options = Options {
            cpu: Some(
                options
                    .cpu
                    .map_or(self.most_cpu, |cpu| cpu.min(self.most_cpu)),
            ),
            ..options
        };
        let mut run = self.runner.run(command, text, options);
        for _ in 1..tries {
            let is_slow = run
                .verdict
                .signature()
                .is_some_and(|other| other.kind.is_slow());
            if self.is_same(&run) || is_slow || matches!(run.verdict, Verdict::Invalid(_)) {
                break;
            }
            run = self.runner.run(command, text, options);
        }
        let is_accepted =
            |other| self.runner.run(other, text, Options::default()).verdict == Verdict::Ok;
        let is_emitted = |operation| {
            self.runner
                .run(&command.emitting_ir(), text, Options::default())
                .output_text()
                .contains(operation)
        };
        (
            self.is_same(&run)
                && self.accepted_by.is_none_or(is_accepted)
                && self.emits.is_none_or(is_emitted),
            run,
        )
    }

    /// Whether `command` fails on `text` in the same way.
    pub(crate) fn holds(&self, command: &Command, text: &str) -> bool {
        self.run(
            command,
            text,
            self.options,
            if self.flaky { FLAKY_TRIES } else { 1 },
        )
        .0
    }

    /// Runs `text` as a user would. A failure that takes several tries to show again is flaky.
    pub(crate) fn confirm(&self, command: &Command, text: &str) -> Option<Reduced> {
        let options = Options::PLAIN.seeing(self.signature.kind);
        let reduced = |run, flaky| Reduced {
            text: text.to_owned(),
            run,
            flaky,
            others: Vec::new(),
        };
        match self.run(command, text, options, 1) {
            (true, run) => Some(reduced(run, self.flaky)),
            _ if self.signature.kind == Kind::Hang => None,
            _ => {
                let (holds, run) = Self {
                    flaky: true,
                    ..self.clone()
                }
                .run(command, text, options, CONFIRMING_TRIES);
                holds.then(|| reduced(run, true))
            }
        }
    }

    /// Reduces `text`, which is IR if `module` is given. `None` if the failure cannot be confirmed.
    pub(crate) fn reduce(&mut self, text: &str, module: Option<&Module>) -> Option<Reduced> {
        // A fork server always has the same addresses, so it takes a new process to see memory corruption wander.
        if self.signature.kind == Kind::Signal && !self.flaky {
            self.flaky = self.confirm(self.command, text)?.flaky;
        }
        let (steps, others) = self.search(text, module);
        let confirmed = self.confirm(self.command, steps.last().map_or(text, String::as_str));
        let reduced = match confirmed {
            Some(reduced) if reduced.flaky == self.flaky || self.runner.is_stopped() => reduced,
            // Candidates were dropped by chance, so there is more to gain with retries.
            Some(reduced) => {
                self.flaky = true;
                let module = module.and_then(|_| Module::parse(&reduced.text).ok());
                self.reduce(&reduced.text, module.as_ref())
                    .unwrap_or(reduced)
            }
            None if self.signature.kind == Kind::Hang => self.last_true_hang(text, &steps)?,
            None if self.options.plain || self.runner.is_stopped() => return None,
            None => {
                self.options.plain = true;
                self.reduce(text, module)?
            }
        };
        Some(Reduced { others, ..reduced })
    }

    /// Under the short limit a hang may have become something that is merely slow. Finds the last step before that.
    fn last_true_hang(&self, original: &str, steps: &[String]) -> Option<Reduced> {
        let (mut best, mut open) = (None, &steps[..steps.len().checked_sub(1)?]);
        while let Some((step, later)) = open[open.len() / 2..].split_first() {
            match self.confirm(self.command, step) {
                Some(reduced) => (best, open) = (Some(reduced), later),
                None => open = &open[..open.len() / 2],
            }
        }
        best.or_else(|| self.confirm(self.command, original))
    }

    /// The better and better candidates (for anything but a hang, only the best), and the other crashes.
    fn search(&self, text: &str, module: Option<&Module>) -> (Vec<String>, Vec<(String, Run)>) {
        let words = [&self.signature.what, &self.signature.types]
            .map(|part| part.split([' ', ',', ':']).map(str::to_owned));
        let words = words
            .into_iter()
            .flatten()
            .filter(|word| !word.is_empty() && !self.signature.kind.is_mute());
        let is_prose = self.signature.what.contains(' ');
        let hints = Hints {
            function: self.function.clone(),
            words: words.filter(|_| !is_prose).collect(),
        };
        let judge = Judge {
            reducing: self,
            steps: Mutex::default(),
            others: Mutex::default(),
            slowest: Mutex::default(),
        };
        match module {
            Some(module) => drop(reduce_ir(module.clone(), &hints, &judge)),
            None => drop(reduce_source(text, &hints, &judge)),
        }
        (judge.steps.into_inner(), judge.others.into_inner())
    }
}

struct Judge<'r, 'a> {
    reducing: &'r Reducing<'a>,
    steps: Mutex<Vec<String>>,
    others: Mutex<Vec<(String, Run)>>,
    /// The longest that the failure has taken to show.
    slowest: Mutex<Option<Duration>>,
}

impl Judge<'_, '_> {
    /// Far more than a candidate needs to fail, and far less than the wait for a hang that an edit brought in.
    fn patience(&self) -> Option<Duration> {
        const LEAST: Duration = Duration::from_millis(200);
        const FACTOR: u32 = 5;
        Some(LEAST + (*self.slowest.lock())? * FACTOR)
    }
}

impl Oracle for Judge<'_, '_> {
    fn test(&self, text: &str) -> Outcome {
        let Reducing {
            command,
            options,
            flaky,
            ..
        } = *self.reducing;
        let options = Options {
            cpu: options.cpu.or_else(|| self.patience()),
            ..options
        };
        let (interesting, run) =
            self.reducing
                .run(command, text, options, if flaky { FLAKY_TRIES } else { 1 });
        if interesting {
            let mut slowest = self.slowest.lock();
            *slowest = Some(run.elapsed).max(*slowest);
        }
        let function = run.function.clone();
        if let Some(other) = run
            .verdict
            .signature()
            .filter(|other| !interesting && other.kind != Kind::Hang)
        {
            let mut others = self.others.lock();
            if others.len() < MOST_OTHERS
                && others
                    .iter()
                    .all(|(_, known)| known.verdict.signature() != Some(other))
            {
                others.push((text.to_owned(), run));
            }
        }
        Outcome {
            interesting,
            function,
        }
    }

    fn improved(&self, text: &str) {
        let mut steps = self.steps.lock();
        if self.reducing.signature.kind != Kind::Hang {
            steps.clear();
        }
        steps.push(text.to_owned());
        (self.reducing.improved)(text);
    }

    fn should_stop(&self) -> bool {
        self.reducing.runner.is_stopped()
            || self
                .reducing
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn jobs(&self) -> usize {
        self.reducing.jobs
    }
}
