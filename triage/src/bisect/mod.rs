//! Finds the commit or the build with which a finding came or went.

mod builds;
mod commits;
mod git;
mod journal;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warpsmith_corpus::{Boundary, Cell, Direction, Finding, Input, Outcome, Revision};
use warpsmith_driver::{Kind, Tool, Toolchain};

pub use self::commits::Commits;
use crate::{Triager, compare};

/// What to search.
#[derive(Clone, Debug)]
pub enum History {
    /// A git repository, whose commits have to be built.
    Commits(Commits),
    /// A folder with a ready-made build in each entry.
    Builds(PathBuf),
}

/// What a bisection has found.
#[derive(Clone, Debug, Serialize)]
pub struct Bisected {
    /// From old to new. There is at least one.
    pub boundaries: Vec<Boundary>,
    /// How many revisions were built or tried, those before an interruption included.
    pub steps: usize,
}

/// Why a bisection has no answer. Each names the next step.
#[derive(Debug, thiserror::Error)]
pub enum BisectError {
    /// A file or a program is out of reach.
    #[error("cannot use {0}: {1}; check the path and its permissions")]
    Io(PathBuf, io::Error),
    /// The call or the history does not allow a search.
    #[error("{0}")]
    Refused(String),
    /// The user has interrupted it.
    #[error("stopped; the same command goes on from here")]
    Stopped,
}

impl BisectError {
    fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io(path.into(), error)
    }
}

/// What one revision makes of the reproducer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    /// It does not have the failure. It may give this diagnostic instead.
    Good(Option<String>),
    Bad,
    /// It cannot tell, for this reason.
    Skipped(String),
}

impl State {
    /// Whether it has the failure, if it can tell.
    fn is_bad(&self) -> Option<bool> {
        match self {
            Self::Good(_) => Some(false),
            Self::Bad => Some(true),
            Self::Skipped(_) => None,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Good(_) => "good".to_owned(),
            Self::Bad => "bad".to_owned(),
            Self::Skipped(reason) => format!("skipped: {reason}"),
        }
    }
}

fn boundary(
    input: Input,
    (before, old): (Revision, &State),
    (after, new): (Revision, &State),
    untested: Vec<String>,
) -> Boundary {
    let (direction, good) = match new {
        State::Bad => (Direction::Introduced, old),
        _ => (Direction::Fixed, new),
    };
    let refusal = match good {
        State::Good(refusal) => refusal.clone(),
        _ => None,
    };
    Boundary {
        direction,
        input,
        before,
        after,
        untested,
        refusal,
    }
}

/// One search.
struct Bisection<'a> {
    triager: &'a Triager<'a>,
    finding: &'a Finding,
    /// The reproducer that the user has asked for.
    input: Option<Input>,
}

impl Triager<'_> {
    /// Finds where in a history a finding comes or goes. Without an `input` it runs the source, if there is one and
    /// the builds have clang. [`Triager::progress`] hears of each step.
    pub fn bisect(
        &self,
        finding: &Finding,
        history: &History,
        input: Option<Input>,
    ) -> Result<Bisected, BisectError> {
        let is_missing = |input| match input {
            Input::Ir => finding.primary_input() != Input::Ir,
            Input::Source => finding.source.is_none(),
        };
        if input.is_some_and(is_missing) {
            return Err(BisectError::Refused(format!(
                "{} has only {}; leave out --input",
                finding.id, finding.reproducer
            )));
        }
        let bisection = Bisection {
            triager: self,
            finding,
            input,
        };
        match history {
            History::Builds(folder) => builds::search(&bisection, folder),
            History::Commits(recipe) => commits::search(&bisection, recipe),
        }
    }
}

/// Whether a failure that is not the finding's own is likely to be the same bug.
fn is_symptom(finding: &Finding, kind: Kind, title: &str) -> bool {
    let is_on_record =
        |cell: &Cell| matches!(&cell.outcome, Outcome::Failed { title: seen, .. } if seen == title);
    let mut own_target = finding
        .comparison
        .cells
        .iter()
        .filter(|cell| cell.target == finding.target);
    // Frames change from build to build, and an assertion is a segfault in a build without assertions.
    let is_crash = |kind: Kind| kind == Kind::Signal || kind.needs_assertions();
    let are_crashes = is_crash(kind) && is_crash(finding.kind);
    (are_crashes && [kind, finding.kind].contains(&Kind::Signal))
        || (kind.found_by() == finding.kind.found_by() && own_target.any(is_on_record))
}

impl Bisection<'_> {
    /// Source comes first, since a front end's change may be what exposes the back end's bug.
    fn input_for<'t>(&self, toolchains: impl IntoIterator<Item = &'t Arc<Toolchain>>) -> Input {
        let has_clang = |toolchain: &Arc<Toolchain>| toolchain.program(Tool::Clang).is_some();
        match self.input {
            Some(input) => input,
            None if self.finding.source.is_some() && toolchains.into_iter().all(has_clang) => {
                Input::Source
            }
            None => self.finding.primary_input(),
        }
    }

    fn judge(&self, toolchain: &Arc<Toolchain>, input: Input) -> Result<State, BisectError> {
        let (runner, finding) = (self.triager.runner, self.finding);
        let outcome = compare::outcome(runner, finding, input, toolchain);
        if runner.is_stopped() {
            return Err(BisectError::Stopped);
        }
        let is_blind = finding.kind.needs_assertions() && !toolchain.identity.assertions;
        Ok(match outcome {
            Some(Outcome::Ok | Outcome::Refused { .. }) if is_blind => {
                State::Skipped("it takes a build with assertions to see this".to_owned())
            }
            Some(Outcome::Ok) => State::Good(None),
            Some(Outcome::Refused { message }) => State::Good(Some(message)),
            Some(Outcome::Failed { same: true, .. }) => State::Bad,
            Some(Outcome::Failed { kind, title, .. }) if is_symptom(finding, kind, &title) => {
                State::Bad
            }
            Some(Outcome::Failed { title, .. }) => {
                State::Skipped(format!("it fails in another way: {title}"))
            }
            Some(Outcome::NotComparable { reason }) => State::Skipped(reason),
            Some(Outcome::NoTarget) => {
                State::Skipped("it lacks the back end or the tool".to_owned())
            }
            None => State::Skipped("the run gave no verdict".to_owned()),
        })
    }
}
