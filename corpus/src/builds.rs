//! Tells builds of one version apart, and says which came first.

use std::cmp::Ordering;

use jiff::{SignedDuration, Timestamp};
use warpsmith_driver::{Identity, Toolchain};

use crate::{Cell, Finding, Outcome};

/// Compilers whose dates are closer than this were unpacked together, so their dates say nothing.
const LEAST_GAP: SignedDuration = SignedDuration::from_mins(1);

impl Finding {
    /// Notes when a toolchain was built.
    pub fn note_build(&mut self, toolchain: &Toolchain) {
        let time = toolchain
            .built()
            .and_then(|time| Timestamp::try_from(time).ok());
        if let Some(time) = time.and_then(|time| Timestamp::from_second(time.as_second()).ok()) {
            self.built.insert(toolchain.identity.build.clone(), time);
        }
    }

    fn built(&self, toolchain: &Identity) -> Option<Timestamp> {
        self.built.get(&toolchain.build).copied()
    }

    fn first_tried(&self, toolchain: &Identity) -> Option<Timestamp> {
        let sighting = self
            .history
            .iter()
            .find(|sighting| sighting.toolchain.build == toolchain.build)?;
        Some(sighting.time)
    }

    /// Which of two builds is the older: by their versions, else by their dates, else by the nights on which they
    /// were tried. `None` if nothing tells.
    pub fn order_of(&self, a: &Identity, b: &Identity) -> Option<Ordering> {
        let by_version = a.order().0.cmp(&b.order().0);
        if by_version.is_ne() || a.build == b.build {
            return Some(by_version);
        }
        let dates = self
            .built(a)
            .zip(self.built(b))
            .filter(|(a, b)| a.duration_since(*b).abs() >= LEAST_GAP);
        let nights = || {
            self.first_tried(a)
                .zip(self.first_tried(b))
                .filter(|(a, b)| a != b)
        };
        dates.or_else(nights).map(|(a, b)| a.cmp(&b))
    }

    /// A key that lists builds from old to new, as far as [`Finding::order_of`] knows.
    pub fn listing_order(&self, toolchain: &Identity) -> impl Ord + use<> {
        (
            toolchain.order().0,
            self.built(toolchain)
                .or_else(|| self.first_tried(toolchain)),
        )
    }

    /// What the newest build that has something to say makes of the reproducer, if that is newer than the finding's own.
    pub fn newest_cell(&self) -> Option<&Cell> {
        let column = self.comparison.column(self.primary_input(), self.target);
        let is_silent = |cell: &&Cell| {
            matches!(
                cell.outcome,
                Outcome::NotComparable { .. } | Outcome::NoTarget
            )
        };
        let newest = column
            .filter(|cell| !is_silent(cell))
            .max_by_key(|cell| self.listing_order(&cell.toolchain))?;
        let is_newer = self.order_of(&newest.toolchain, &self.toolchain) == Some(Ordering::Greater);
        (is_newer && !newest.baseline).then_some(newest)
    }

    /// What tells a build from the others of its name and version in the comparison, if there are any.
    pub fn distinction(&self, toolchain: &Identity) -> Option<String> {
        let is_twin = |other: &&Identity| {
            (&other.name, &other.version) == (&toolchain.name, &toolchain.version)
                && other.build != toolchain.build
        };
        let twins: Vec<&Identity> = self
            .comparison
            .cells
            .iter()
            .map(|cell| &cell.toolchain)
            .filter(is_twin)
            .collect();
        let date =
            |build: &Identity| Some(self.built(build)?.strftime("%Y-%m-%d %H:%M").to_string());
        match date(toolchain) {
            _ if twins.is_empty() => None,
            Some(own) if twins.iter().all(|twin| date(twin).as_ref() != Some(&own)) => {
                Some(format!("built {own}"))
            }
            _ => Some(format!("build {}", toolchain.build)),
        }
    }
}
