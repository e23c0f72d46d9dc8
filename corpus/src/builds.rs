//! Tells builds of one version apart, and says which came first.

use std::cmp::Ordering;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value};
use warpsmith_driver::{Identity, Toolchain};

use crate::Finding;

/// The field of a record that maps each build in its grid to the date of that build's compiler.
const BUILT: &str = "built";
/// Compilers whose dates are closer than this were unpacked together, so their dates say nothing.
const LEAST_GAP: SignedDuration = SignedDuration::from_mins(1);

impl Finding {
    /// Notes when a toolchain was built.
    pub fn note_build(&mut self, toolchain: &Toolchain) {
        if let Some(time) = toolchain
            .built()
            .and_then(|time| Timestamp::try_from(time).ok())
        {
            self.note_dates([(
                toolchain.identity.build.clone(),
                format!("{time:.0}").into(),
            )]);
        }
    }

    /// Takes over the dates that another record knows.
    pub(crate) fn note_builds_of(&mut self, other: &Self) {
        self.note_dates(
            other
                .other
                .get(BUILT)
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default(),
        );
    }

    fn note_dates(&mut self, dates: impl IntoIterator<Item = (String, Value)>) {
        for (build, date) in dates {
            let all = self.other.entry(BUILT).or_insert_with(|| Map::new().into());
            if let Some(all) = all.as_object_mut() {
                all.insert(build, date);
            }
        }
    }

    fn built(&self, toolchain: &Identity) -> Option<Timestamp> {
        self.other
            .get(BUILT)?
            .get(&toolchain.build)?
            .as_str()?
            .parse()
            .ok()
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

    /// What tells a build from the others of its name and version in the grid, if there are any.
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
