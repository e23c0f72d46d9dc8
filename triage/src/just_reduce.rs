//! Reduces one file for one command or script, and nothing else.

use std::time::Instant;

use warpsmith_driver::{Command, Options, Program, Run, Runner, Signature, Verdict};
use warpsmith_reducer::{Hints, Oracle, Outcome, reduce_ir, reduce_source};

use crate::plan::{Subject, with_own_headers};
use crate::{Error, Lab, Reducing, Submission};

/// What makes a candidate interesting.
#[derive(Clone, Debug)]
pub enum Test {
    /// This compiler fails on it as it does on the input.
    Fails(Command),
    /// This script exits 0 for it, as llvm-reduce's interestingness scripts do.
    Script(Command),
}

/// How a reduction ended.
#[derive(Clone, Debug)]
pub enum Shrunk {
    /// The input is not interesting. This is what the compiler or the script made of it.
    Not(Verdict),
    /// It was reduced. Each better text has gone to the caller, the result last.
    #[non_exhaustive]
    Done {
        /// The failure, unless a script judged.
        signature: Option<Signature>,
        /// Whether the symptom varies, or does not always show.
        flaky: bool,
        /// The compiler's command without the flags that do not matter.
        command: Option<Command>,
    },
}

type Improved<'a> = &'a (dyn Fn(&str) + Sync);

impl Lab<'_> {
    /// Reduces a submission until nothing more can go, or until `deadline`. `improved` hears of the input
    /// once that is known to be interesting, and then of each better text.
    pub fn reduce(
        &self,
        submission: &Submission,
        test: Test,
        deadline: Option<Instant>,
        improved: Improved<'_>,
    ) -> Result<Shrunk, Error> {
        let (Test::Fails(command) | Test::Script(command)) = &test;
        let is_log = || {
            Error::Unusable(
                submission.name.clone(),
                "it is a log, with nothing to reduce; give the file that was compiled".to_owned(),
            )
        };
        let subject = self
            .subject(
                submission,
                Some(command.program.path()).filter(|_| matches!(test, Test::Fails(_))),
            )?
            .ok_or_else(is_log)?;
        let command = match (&subject.form, &command.program) {
            (Err(language), Program::Clang(_)) => {
                with_own_headers(command.clone().reading(*language), submission)
            }
            (Err(language), _) => command.clone().reading(*language),
            (Ok(_), _) => command.clone(),
        };
        Ok(match test {
            Test::Fails(_) => self.reduce_failure(&subject, &command, deadline, improved),
            Test::Script(_) => Script {
                runner: self.runner,
                command: &command,
                jobs: self.jobs,
                deadline,
                improved,
            }
            .reduce(&subject),
        })
    }

    /// The first run that fails, and whether another did not fail like it.
    fn first_failure(&self, command: &Command, text: &str) -> (Run, bool) {
        const MORE_TRIES: usize = 3;
        // Each thread needs a fork server anyway, so the second opinion is free.
        let run = |options| self.runner.run(command, text, options);
        let (first, second) = rayon::join(|| run(Options::default()), || run(Options::default()));
        if first.verdict.signature().is_some() {
            let is_flaky = first.verdict != second.verdict;
            return (first, is_flaky);
        }
        let checked = Options {
            symbols: true,
            validate: true,
            ..Options::PLAIN
        };
        let more = std::iter::repeat_with(|| run(checked)).take(if first.verdict == Verdict::Ok {
            MORE_TRIES
        } else {
            0
        });
        match std::iter::once(second)
            .chain(more)
            .find(|run| run.verdict.signature().is_some())
        {
            Some(run) => {
                let is_flaky = run
                    .verdict
                    .signature()
                    .is_some_and(|signature| !signature.kind.is_bad_output());
                (run, is_flaky)
            }
            None => (first, false),
        }
    }

    fn reduce_failure(
        &self,
        subject: &Subject<'_>,
        command: &Command,
        deadline: Option<Instant>,
        improved: Improved<'_>,
    ) -> Shrunk {
        let (run, flaky) = self.first_failure(command, &subject.text);
        let Verdict::Failed(signature) = &run.verdict else {
            return Shrunk::Not(run.verdict);
        };
        improved(&subject.text);
        let mut reducing = Reducing::new(self.runner, command, signature);
        (
            reducing.function,
            reducing.jobs,
            reducing.deadline,
            reducing.flaky,
        ) = (run.function.clone(), self.jobs, deadline, flaky);
        reducing.improved = improved;

        let includes = subject.form.is_err()
            && subject.text.contains("#include")
            && matches!(command.program, Program::Clang(_));
        let preprocessed = includes.then(|| {
            self.runner
                .run(&command.preprocessing(), &*subject.text, Options::PLAIN)
                .output_text()
                .into_owned()
        });
        let text = preprocessed
            .as_deref()
            .filter(|text| reducing.holds(command, text))
            .unwrap_or(&subject.text);
        let reduced = reducing.reduce(text, subject.form.as_ref().ok());
        if let Some(reduced) = &reduced {
            improved(&reduced.text);
        }
        let is_known_program = !matches!(command.program, Program::Other(_));
        Shrunk::Done {
            command: reduced
                .as_ref()
                .filter(|_| is_known_program)
                .map(|reduced| reducing.fewest_flags(command, &reduced.text)),
            flaky: reduced.map_or(!self.runner.is_stopped(), |reduced| reduced.flaky),
            signature: Some(signature.clone()),
        }
    }
}

struct Script<'a> {
    runner: &'a Runner,
    command: &'a Command,
    jobs: usize,
    deadline: Option<Instant>,
    improved: Improved<'a>,
}

impl Script<'_> {
    fn reduce(&self, subject: &Subject<'_>) -> Shrunk {
        let run = self
            .runner
            .run(self.command, &*subject.text, Options::PLAIN);
        if run.status != Some(0) {
            return Shrunk::Not(run.verdict);
        }
        (self.improved)(&subject.text);
        match &subject.form {
            Ok(module) => drop(reduce_ir(module.clone(), &Hints::default(), self)),
            Err(_) => drop(reduce_source(&subject.text, &Hints::default(), self)),
        }
        Shrunk::Done {
            signature: None,
            flaky: false,
            command: None,
        }
    }
}

impl Oracle for Script<'_> {
    fn test(&self, text: &str) -> Outcome {
        Outcome {
            interesting: self.runner.run(self.command, text, Options::PLAIN).status == Some(0),
            function: None,
        }
    }

    fn improved(&self, text: &str) {
        (self.improved)(text);
    }

    fn should_stop(&self) -> bool {
        self.runner.is_stopped()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn jobs(&self) -> usize {
        self.jobs
    }
}
