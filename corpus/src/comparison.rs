//! What other toolchains, targets and settings make of a reproducer.

use std::fmt;

use serde::{Deserialize, Serialize};
use warpsmith_driver::{Identity, Invocation, Kind};
use warpsmith_ir::Target;

/// Which of a finding's reproducers was run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// The reduced IR.
    #[strum(to_string = "IR")]
    Ir,
    /// The reduced source.
    #[strum(to_string = "source")]
    Source,
}

impl Input {
    /// The kind of input that `invocation` compiles.
    pub fn of(invocation: &Invocation) -> Self {
        let language = invocation.input.language();
        language.map_or(Self::Ir, |_| Self::Source)
    }
}

/// What one toolchain made of a reproducer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Outcome {
    /// It compiled it.
    Ok,
    /// It declined with a diagnostic.
    Refused {
        /// The diagnostic.
        message: String,
    },
    /// It failed.
    Failed {
        /// The way in which it failed.
        kind: Kind,
        /// The failure in a line.
        title: String,
        /// Whether the signature is the finding's own. If not, it may be another face of the bug, or another bug.
        same: bool,
    },
    /// It has not passed, though it did not fail: it cannot read the input, or ignores a part of it.
    NotComparable {
        /// Why not.
        reason: String,
    },
    /// It does not have the back end.
    NoTarget,
}

impl Outcome {
    /// Whether the toolchain failed, in the same way or in another.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed { .. })
    }

    /// One word for a cell of a table.
    pub fn word(&self) -> String {
        match self {
            Self::Ok => "ok".to_owned(),
            Self::Refused { .. } => "refused".to_owned(),
            Self::Failed { kind, .. } => kind.to_string(),
            Self::NotComparable { .. } => "n/a".to_owned(),
            Self::NoTarget => "-".to_owned(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("compiles"),
            Self::Refused { message } => write!(f, "refused: {message}"),
            Self::Failed { title, .. } => f.write_str(title),
            Self::NotComparable { reason } => write!(f, "not comparable: {reason}"),
            Self::NoTarget => f.write_str("no such back end"),
        }
    }
}

/// The checks that could not run on all of a program that compiles, each with the reason.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    /// Why no validator has accepted the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validator: Option<String>,
    /// Why some or all of the code has not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<String>,
}

impl Gaps {
    /// Whether every check has run.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What to put after `ok`, such as ` (not run)`.
    pub fn suffix(&self) -> &'static str {
        match (&self.validator, &self.execution) {
            (None, None) => "",
            (Some(_), None) => " (not validated)",
            (None, Some(_)) => " (not run)",
            (Some(_), Some(_)) => " (not validated or run)",
        }
    }
}

/// One cell of the comparison.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell {
    /// What was run.
    pub input: Input,
    /// For which target.
    pub target: Target,
    /// On which toolchain.
    pub toolchain: Identity,
    /// Whether the user named that toolchain as known to be good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    /// What came of it.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What is unknown about a pass.
    #[serde(default, skip_serializing_if = "Gaps::is_empty")]
    pub unchecked: Gaps,
}

impl Cell {
    /// Its text in a table.
    pub fn words(&self) -> String {
        match self.outcome {
            Outcome::Ok => format!("ok{}", self.unchecked.suffix()),
            _ => self.outcome.word(),
        }
    }
}

/// Whether the failure stays under another CPU or optimisation level.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Setting {
    /// The flags that were changed: `-mcpu=gfx900`, `-mcpu=sm_90 -mattr=+ptx80`, `-O0`.
    pub flag: String,
    /// Whether it fails in the same way. If not, it compiles.
    pub fails: bool,
}

/// The results on each toolchain and target, and the settings that were tried. Until a finding is compared, it
/// has only its own cell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    /// Ordered by input, target and version. Only [`Finding::order_of`](crate::Finding::order_of) knows the order
    /// of one version's builds.
    pub cells: Vec<Cell>,
    /// Tried on the finding's own toolchain.
    pub settings: Vec<Setting>,
}

impl Comparison {
    /// Adds cells. A build has one cell for each input and target, whichever order they come in.
    pub fn add(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let key = |cell: &Cell| {
            (
                cell.input,
                cell.target,
                cell.toolchain.order(),
                cell.toolchain.build.clone(),
            )
        };
        self.cells.extend(cells);
        self.cells.sort_by(|a, b| {
            key(a)
                .cmp(&key(b))
                .then(b.baseline.cmp(&a.baseline))
                .then(a.cmp(b))
        });
        self.cells.dedup_by_key(|cell| key(cell));
    }

    /// The cells of one input and target, oldest version first.
    pub fn column(&self, input: Input, target: Target) -> impl DoubleEndedIterator<Item = &Cell> {
        self.cells
            .iter()
            .filter(move |cell| (cell.input, cell.target) == (input, target))
    }
}
