//! Reads a finding's grid as a story: is it a regression, and is it fixed?

use std::fmt;

use serde::Serialize;
use warpsmith_corpus::{Cell, Finding, Input, Outcome};
use warpsmith_driver::{Identity, Kind};

/// How a finding's failure comes and goes over the toolchains that it was compared with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Trend {
    /// The last toolchain that compiles it, and the first after that which fails.
    pub regression: Option<(Identity, Identity)>,
    /// The toolchain from which on it no longer fails.
    pub fixed_in: Option<Identity>,
    /// The oldest and the newest toolchain that fail, if others than its own could be compared.
    pub fails_from: Option<(Identity, Identity)>,
    /// Whether it has been run on every toolchain at hand, and not only on those of a campaign.
    #[serde(skip)]
    is_complete: bool,
    /// Whether the good side of the regression gives a diagnostic.
    #[serde(skip)]
    was_refused: bool,
}

impl Trend {
    /// The trend of the source where there is one that tells of a regression, else of the IR.
    pub fn of(finding: &Finding) -> Self {
        let [source, ir] = [Input::Source, Input::Ir].map(|input| Self::of_column(finding, input));
        if source.regression.is_some() || ir == Self::default() {
            source
        } else {
            ir
        }
    }

    /// Whether it used to compile, and the newest toolchain has not mended that.
    pub(crate) fn is_open_regression(&self) -> bool {
        self.regression.is_some() && self.fixed_in.is_none()
    }

    fn of_column(finding: &Finding, input: Input) -> Self {
        let column: Vec<&Cell> = finding.comparison.column(input, finding.target).collect();
        let shows_without_assertions = column
            .iter()
            .any(|cell| cell.outcome.is_failure() && !cell.toolchain.assertions);
        let fails = |cell: &Cell| {
            cell.outcome.is_failure()
                || (finding.kind == Kind::NewlyRejected
                    && matches!(cell.outcome, Outcome::Refused { .. }))
        };
        let can_tell = |cell: &&Cell| match cell.outcome {
            Outcome::NotComparable { .. } | Outcome::NoTarget => false,
            // Triton's LLVM does not verify the IR between its passes.
            Outcome::Ok if cell.toolchain.name.starts_with("triton") => {
                !finding.signature.what.starts_with("Broken ")
            }
            Outcome::Ok => {
                cell.toolchain.assertions
                    || shows_without_assertions
                    || !finding.kind.needs_assertions()
            }
            _ => true,
        };
        let cells: Vec<&Cell> = column.iter().copied().filter(can_tell).collect();
        let Some(last_failure) = cells
            .iter()
            .rposition(|cell| fails(cell))
            .filter(|_| cells.len() > 1)
        else {
            return Self::default();
        };
        // Versions may flip more than once, so this looks back from the latest failure, not from the start.
        let good = cells[..last_failure]
            .iter()
            .rposition(|cell| cell.outcome == Outcome::Ok);
        let first_failure = cells[good.unwrap_or(0)..]
            .iter()
            .find(|cell| fails(cell))
            .unwrap_or(&cells[last_failure]);
        // A build that crashes where its baseline gives a diagnostic has got worse too.
        let baseline = cells.iter().find(|cell| cell.baseline && !fails(cell));
        let pair = |a: &Cell, b: &Cell| (a.toolchain.clone(), b.toolchain.clone());
        Self {
            regression: match baseline {
                Some(baseline) => Some((baseline.toolchain.clone(), finding.toolchain.clone())),
                None => good.map(|good| pair(cells[good], first_failure)),
            },
            // A baseline is the past, whatever its version number says, and so is all that follows it.
            fixed_in: cells
                .get(last_failure + 1)
                .map(|cell| cell.toolchain.clone())
                .filter(|_| {
                    baseline.is_none_or(|baseline| {
                        baseline.toolchain.order() < cells[last_failure].toolchain.order()
                    })
                }),
            fails_from: Some(pair(first_failure, cells[last_failure])),
            was_refused: baseline.is_some_and(|cell| cell.outcome != Outcome::Ok),
            is_complete: finding.kind.is_slow()
                || finding
                    .comparison
                    .cells
                    .iter()
                    .any(|cell| cell.target != finding.target),
        }
    }
}

/// A release by its number, and anything else by its name too.
fn name(toolchain: &Identity) -> String {
    match toolchain.name.strip_prefix("llvm-") {
        Some(major) if !toolchain.version.contains("git") => major.to_owned(),
        _ => format!("{} ({})", toolchain.version, toolchain.name),
    }
}

/// `regression: 20 compiles it, 21 fails; fixed in 23`, `never worked: fails on 14 to 22`.
impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let accepts = if self.was_refused {
            "refuses it cleanly"
        } else {
            "compiles it"
        };
        match (&self.regression, &self.fails_from) {
            (Some((good, bad)), _) if name(good) == name(bad) => {
                write!(
                    f,
                    "regression: build {} of {} {accepts}, build {} fails",
                    good.build,
                    name(good),
                    bad.build
                )?;
            }
            (Some((good, bad)), _) => write!(
                f,
                "regression: {} {accepts}, {} fails",
                name(good),
                name(bad)
            )?,
            (None, Some((first, last))) => {
                let span = if first == last {
                    name(first)
                } else {
                    format!("{} to {}", name(first), name(last))
                };
                write!(
                    f,
                    "{}fails on {span}",
                    if self.is_complete && self.fixed_in.is_none() {
                        "never worked: "
                    } else {
                        ""
                    }
                )?;
            }
            (None, None) => return f.write_str("not compared with another version"),
        }
        self.fixed_in
            .iter()
            .try_for_each(|fixed| write!(f, "; fixed in {}", name(fixed)))
    }
}
