//! Reads a finding's comparison as a story: is it a regression, and is it fixed? It says only what the cells show.

use std::cmp::Ordering;
use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::{Cell, Finding, Input, Outcome};
use warpsmith_driver::{Identity, Kind};

/// How a finding's failure comes and goes over the toolchains that it was compared with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trend {
    /// The last toolchain that compiles it, and the first after that which fails.
    pub regression: Option<(Identity, Identity)>,
    /// The major version that fails, if the release before it was tried and is `ok`: the tracker's `regression:N`.
    pub introduced_in: Option<u32>,
    /// The toolchain from which on it compiles.
    pub fixed_in: Option<Identity>,
    /// The oldest and the newest toolchain that have this failure, if others than its own could be compared.
    pub fails_from: Option<(Identity, Identity)>,
    /// All of that in words.
    #[serde(skip)]
    text: String,
}

impl Trend {
    /// The trend of the source where there is one that tells of a regression, or of a fix for a user's own program.
    /// Else it is that of the IR.
    pub fn of(finding: &Finding) -> Self {
        let (source, ir) = (
            Column::of(finding, Input::Source),
            Column::of(finding, Input::Ir),
        );
        // A user's IR is what an old front end made, and that may have been the bug. Generated IR stands by itself.
        let tells_more = |source: &Self| {
            source.regression.is_some() || (source.fixed_in.is_some() && !finding.is_generated())
        };
        let Some(mut trend) = source.trend().filter(tells_more) else {
            return ir.trend().or_else(|| source.trend()).unwrap_or_default();
        };
        if let Some(fixed) = &trend.fixed_in {
            let mut failing = ir.cells.clone();
            failing.retain(|cell| {
                ir.fails(cell)
                    && finding
                        .order_of(&cell.toolchain, fixed)
                        .is_some_and(Ordering::is_ge)
            });
            if !failing.is_empty() {
                trend.text += &format!(
                    "; the IR that it used to give still fails on {}",
                    ir.list(&failing)
                );
            }
        }
        trend
    }

    /// Whether it used to compile, and the newest toolchain has not mended that.
    pub(crate) fn is_open_regression(&self) -> bool {
        self.regression.is_some() && self.fixed_in.is_none()
    }
}

/// `regression: 20 compiles it, 21 fails; fixed in 23`, `fails on 14 to 16, 19 and 22`.
impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.text.is_empty() {
            "not compared with another version"
        } else {
            &self.text
        })
    }
}

/// The cells of one input on a finding's own target that say something, oldest first.
struct Column<'a> {
    finding: &'a Finding,
    cells: Vec<&'a Cell>,
}

/// Neighbouring cells that all fail, oldest first.
struct Episode<'a> {
    /// Those with the finding's own failure.
    same: Vec<&'a Cell>,
    others: Vec<&'a Cell>,
    /// The pass just before the first of `same`.
    good: Option<&'a Cell>,
}

impl<'a> Episode<'a> {
    /// The newest cell with any failure.
    fn last(&self, column: &Column<'_>) -> &'a Cell {
        let own = self.same[self.same.len() - 1];
        let other = self
            .others
            .last()
            .filter(|other| column.is_older(own, other));
        other.unwrap_or(&own)
    }
}

impl<'a> Column<'a> {
    fn of(finding: &'a Finding, input: Input) -> Self {
        let says_something = |cell: &&Cell| {
            !matches!(
                cell.outcome,
                Outcome::NotComparable { .. } | Outcome::NoTarget
            )
        };
        let cells = finding
            .comparison
            .column(input, finding.target)
            .filter(says_something);
        Self {
            finding,
            cells: cells
                .sorted_by_cached_key(|cell| finding.listing_order(&cell.toolchain))
                .collect(),
        }
    }

    fn fails(&self, cell: &Cell) -> bool {
        cell.outcome.is_failure() || (self.finding.kind == Kind::NewlyRejected && is_refusal(cell))
    }

    fn is_older(&self, a: &Cell, b: &Cell) -> bool {
        self.finding
            .order_of(&a.toolchain, &b.toolchain)
            .is_some_and(|order| order.is_lt())
    }

    /// The cells around `latest` that fail without a pass between them, and the pass before them. Versions may flip more
    /// than once, so this looks back from `latest`, and not from the start.
    fn episode(&self, latest: &'a Cell) -> Episode<'a> {
        let mut episode = Episode {
            same: vec![latest],
            others: Vec::new(),
            good: None,
        };
        let is_same = |cell: &Cell| {
            matches!(cell.outcome, Outcome::Failed { same: true, .. })
                || cell.outcome == latest.outcome
        };
        let (mut blind, mut is_hidden) = (Vec::<&Cell>::new(), false);
        for &cell in self
            .cells
            .iter()
            .rev()
            .filter(|cell| self.is_older(cell, latest))
        {
            let first = episode.same[0];
            match cell.outcome {
                // A pass in between has shown this failure to be gone, so it is not the one of today.
                _ if self.fails(cell) && blind.iter().any(|pass| could_show(pass, cell)) => break,
                _ if self.fails(cell) && is_same(cell) => {
                    episode.same.insert(0, cell);
                    is_hidden = false;
                }
                _ if self.fails(cell) => {
                    episode.others.insert(0, cell);
                    // Another failure hides whether this one was there. With assertions, the same bug looks different.
                    is_hidden |= cell.toolchain.assertions == first.toolchain.assertions;
                }
                Outcome::Ok if could_show(cell, first) && self.is_older(cell, first) => {
                    episode.good = (!is_hidden).then_some(cell);
                    break;
                }
                Outcome::Ok => blind.push(cell),
                _ => {}
            }
        }
        let until_pass = self
            .newer_than(latest)
            .take_while(|cell| cell.outcome != Outcome::Ok);
        for cell in until_pass.filter(|cell| self.fails(cell)) {
            if is_same(cell) {
                &mut episode.same
            } else {
                &mut episode.others
            }
            .push(cell);
        }
        episode
    }

    fn newer_than(&self, old: &Cell) -> impl DoubleEndedIterator<Item = &'a Cell> {
        self.cells
            .iter()
            .copied()
            .filter(|cell| self.is_older(old, cell) && !cell.baseline)
    }

    fn trend(&self) -> Option<Trend> {
        let is_own = |cell: &&&Cell| matches!(cell.outcome, Outcome::Failed { same: true, .. });
        let latest = *self
            .cells
            .iter()
            .rfind(is_own)
            .or_else(|| self.cells.iter().rfind(|cell| self.fails(cell)))?;
        let episode = self.episode(latest);
        let (first, last) = (episode.same[0], episode.last(self));

        // A baseline is the past, whatever its version says. A crash where it gives a diagnostic is worse too.
        let is_good = |cell: &&&Cell| {
            cell.baseline && !self.fails(cell) && (is_refusal(cell) || could_show(cell, latest))
        };
        let baseline = self.cells.iter().find(is_good).copied();
        let own = self
            .cells
            .iter()
            .copied()
            .find(|cell| cell.toolchain == self.finding.toolchain && self.fails(cell));
        let regression = match baseline {
            Some(baseline) => Some((baseline, own.unwrap_or(latest))),
            None => episode.good.map(|good| (good, first)),
        };
        let passes_to_the_end = self
            .newer_than(latest)
            .rev()
            .take_while(|cell| cell.outcome == Outcome::Ok);
        let fix = passes_to_the_end
            .filter(|cell| could_show(cell, last) && self.is_older(last, cell))
            .last();
        let is_before_baseline = baseline.is_some_and(|baseline| self.is_older(last, baseline));
        let fix = if is_before_baseline { None } else { fix };
        if self.cells.len() == 1 {
            return None;
        }
        let pair = |a: &Cell, b: &Cell| (a.toolchain.clone(), b.toolchain.clone());
        Some(Trend {
            regression: regression.map(|(good, bad)| pair(good, bad)),
            introduced_in: (episode.good)
                .and_then(|good| Some(release(&good.toolchain)? + 1))
                .filter(|&next| next == first.toolchain.major()),
            fixed_in: fix.map(|cell| cell.toolchain.clone()),
            fails_from: Some(pair(first, episode.same[episode.same.len() - 1])),
            text: self.story(regression, &episode, fix),
        })
    }

    fn story(
        &self,
        regression: Option<(&Cell, &Cell)>,
        episode: &Episode<'a>,
        fix: Option<&Cell>,
    ) -> String {
        let refusal = |is_wanted: &dyn Fn(&Cell) -> bool| {
            let refusals = self
                .cells
                .iter()
                .filter(|cell| is_refusal(cell) && !self.fails(cell) && is_wanted(cell));
            Some(self.list(&refusals.copied().collect_vec())).filter(|names| !names.is_empty())
        };
        let (first, last) = (episode.same[0], episode.last(self));
        let mut parts = vec![match regression {
            Some((good, bad)) if is_refusal(good) => format!(
                "regression: {} refuses it cleanly, {} fails",
                self.name(good),
                self.name(bad)
            ),
            Some((good, bad)) => format!(
                "regression: {} compiles it, {} fails",
                self.name(good),
                self.name(bad)
            ),
            None => format!("fails on {}", self.list(&episode.same)),
        }];
        if !episode.others.is_empty() {
            parts.push(format!("another failure on {}", self.list(&episode.others)));
        }
        if regression.is_none() {
            parts.extend(
                refusal(&|cell| self.is_older(cell, first) && could_show(cell, first))
                    .map(|names| format!("it was a diagnostic on {names}")),
            );
        }
        match fix {
            Some(fix) => {
                // Builds without assertions may have had the fix, but could not show it.
                let is_between =
                    |cell: &&Cell| self.is_older(last, cell) && self.is_older(cell, fix);
                let mut between = self.cells.iter().copied().filter(is_between);
                let bound =
                    if between.any(|cell| cell.outcome == Outcome::Ok && !could_show(cell, last)) {
                        " at the latest"
                    } else {
                        ""
                    };
                parts.push(format!("fixed in {}{bound}", self.name(fix)));
            }
            None => parts.extend(
                refusal(&|cell| self.is_older(last, cell))
                    .map(|names| format!("it is a diagnostic on {names}")),
            ),
        }
        parts.join("; ")
    }

    /// A release by its number, and anything else by its name too.
    fn name(&self, cell: &Cell) -> String {
        let toolchain = &cell.toolchain;
        match (release(toolchain), self.finding.distinction(toolchain)) {
            (Some(major), None) => major.to_string(),
            (_, None) => format!("{} ({})", toolchain.version, toolchain.name),
            (_, Some(distinction)) => format!("{} ({distinction})", toolchain.version),
        }
    }

    /// Their names. `14 to 16` is said only of releases that were each run.
    fn list(&self, cells: &[&Cell]) -> String {
        let follows = |a: &&Cell, b: &&Cell| {
            release(&a.toolchain).is_some_and(|major| release(&b.toolchain) == Some(major + 1))
        };
        let (releases, others): (Vec<&Cell>, Vec<&Cell>) = cells
            .iter()
            .partition(|cell| release(&cell.toolchain).is_some());
        let mut names = Vec::new();
        for run in releases.chunk_by(follows).chain(others.chunks(1)) {
            match run {
                [first, _, .., last] => {
                    names.push(format!("{} to {}", self.name(first), self.name(last)))
                }
                _ => names.extend(run.iter().map(|cell| self.name(cell))),
            }
        }
        match names.split_last() {
            Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
            _ => names.concat(),
        }
    }
}

/// The number of a release of LLVM itself.
fn release(toolchain: &Identity) -> Option<u32> {
    (toolchain.name.starts_with("llvm-") && !toolchain.version.contains("git"))
        .then(|| toolchain.major())
}

fn is_refusal(cell: &Cell) -> bool {
    matches!(cell.outcome, Outcome::Refused { .. })
}

/// Whether the build of `pass` could have shown the failure in `failure`.
fn could_show(pass: &Cell, failure: &Cell) -> bool {
    let needs_assertions =
        matches!(failure.outcome, Outcome::Failed { kind, .. } if kind.needs_assertions());
    pass.toolchain.assertions || !needs_assertions
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The trend of cells that are written `22=ok`, or `24!=assertion` for a build with assertions. `?` marks another failure.
    fn trend(cells: &str) -> Trend {
        let mut finding = warpsmith_corpus::built_in_cases()
            .unwrap()
            .into_iter()
            .find(|case| case.kind == Kind::CannotSelect)
            .unwrap();
        let own = finding.own_cell();
        let cell = |(at, text): (usize, &str)| {
            let (version, result) = text.split_once('=').unwrap();
            let major = version.trim_end_matches('!');
            let toolchain = Identity {
                name: format!("llvm-{major}"),
                version: format!("{major}.1.0"),
                build: format!("b{at}"),
                assertions: major != version,
            };
            let outcome = match result {
                "ok" => Outcome::Ok,
                "refused" => Outcome::Refused {
                    message: String::new(),
                },
                kind => Outcome::Failed {
                    kind: kind.trim_end_matches('?').parse().unwrap(),
                    title: String::new(),
                    same: !kind.ends_with('?'),
                },
            };
            Cell {
                toolchain,
                outcome,
                ..own.clone()
            }
        };
        finding.comparison.cells = cells.split(' ').enumerate().map(cell).collect();
        Trend::of(&finding)
    }

    fn story(cells: &str) -> String {
        trend(cells).to_string()
    }

    #[test]
    fn other_failures_are_listed_apart_and_hide_where_this_one_began() {
        assert_eq!(
            story("19=ok 20=wrong-code? 21=signal 22=signal 23=fatal-error?"),
            "fails on 21 and 22; another failure on 20 and 23"
        );
    }

    #[test]
    fn the_label_names_a_version_only_if_the_one_before_it_is_ok() {
        let labels = [
            "21=ok 22=signal",
            "19=ok 22=signal",
            "20=ok 21=refused 22=signal",
            "20=ok 21=hang? 22=signal",
        ];
        assert_eq!(
            labels.map(|cells| trend(cells).introduced_in),
            [Some(22), None, None, None]
        );
    }

    #[test]
    fn a_span_is_said_only_of_releases_that_were_each_run() {
        assert_eq!(story("14=signal 22=signal"), "fails on 14 and 22");
        assert_eq!(
            story("14=signal 15=signal 16=signal 19=signal 20=ok"),
            "fails on 14 to 16 and 19; fixed in 20"
        );
    }

    #[test]
    fn a_diagnostic_is_neither_a_fix_nor_a_pass() {
        assert_eq!(
            story("21=signal 22=refused"),
            "fails on 21; it is a diagnostic on 22"
        );
        assert_eq!(
            story("21=refused 22=signal"),
            "fails on 22; it was a diagnostic on 21"
        );
    }

    #[test]
    fn an_assertion_is_compared_only_with_builds_that_have_assertions() {
        assert_eq!(story("14=ok 15=signal 22=ok 24!=assertion"), "fails on 24");
        assert_eq!(
            story("19!=ok 22=ok 24!=assertion"),
            "regression: 19 compiles it, 24 fails"
        );
        assert_eq!(story("19!=assertion 22=ok"), "fails on 19");
        assert_eq!(
            story("19!=assertion 22=ok 24!=ok"),
            "fails on 19; fixed in 24 at the latest"
        );
    }

    #[test]
    fn builds_of_one_version_that_nothing_orders_show_no_fix_and_no_regression() {
        assert_eq!(story("25=ok 25=signal 25=ok"), "fails on 25.1.0 (build b1)");
    }

    #[test]
    fn a_regression_is_read_from_the_latest_failure_backwards() {
        assert_eq!(
            story("19=signal 20=ok 21=signal 22=signal 23=ok"),
            "regression: 20 compiles it, 21 fails; fixed in 23"
        );
    }
}
