//! What has happened to a finding from run to run.

use jiff::Timestamp;
use warpsmith_driver::Identity;

use crate::{Finding, Sighting, Status};

impl Finding {
    /// Notes whether the finding fails on `toolchain` in the run that started at `time`.
    pub fn record(&mut self, toolchain: &Identity, time: Timestamp, fails: bool) {
        let status = match self
            .history
            .iter()
            .rfind(|earlier| earlier.time < time)
            .map(|earlier| earlier.status)
        {
            _ if !fails => Status::Fixed,
            None => Status::New,
            Some(Status::Fixed) => Status::BackAgain,
            Some(_) => Status::StillFailing,
        };
        // A run that saw the stored reproducer pass may go on to find the bug with another.
        self.history
            .retain(|earlier| (earlier.time, &earlier.toolchain) != (time, toolchain));
        self.add_sightings([Sighting {
            time,
            status,
            toolchain: toolchain.clone(),
        }]);
    }

    pub(crate) fn add_sightings(&mut self, sightings: impl IntoIterator<Item = Sighting>) {
        self.history.extend(sightings);
        // One run may try several builds. The newest has the last word.
        self.history.sort_by_cached_key(|sighting| {
            (sighting.time, sighting.toolchain.order(), sighting.clone())
        });
        self.history.dedup();
    }

    /// What the latest run that tried it says.
    pub fn status(&self) -> Status {
        let Some(last) = self.history.last() else {
            return Status::New;
        };
        // Shards of one night each call it new. A shard that started from an empty folder does so even
        // if an earlier night had it.
        let earlier = self.history.iter().rfind(|other| {
            other.status != Status::New
                || (other.toolchain.build != last.toolchain.build && other.time < last.time)
        });
        match (last.status, earlier.map(|other| other.status)) {
            (Status::New, Some(Status::Fixed)) => Status::BackAgain,
            (Status::New, Some(_)) => Status::StillFailing,
            (status, _) => status,
        }
    }

    /// The status if all sightings from `time` on count as one run, and whether that run has fixed the finding.
    pub fn change_since(&self, time: Timestamp) -> (Status, bool) {
        let before = self.history.iter().rfind(|earlier| earlier.time < time);
        let failed_before = before.map(|earlier| earlier.status != Status::Fixed);
        match (failed_before, self.status() == Status::Fixed) {
            (_, true) => (Status::Fixed, failed_before == Some(true)),
            (None, false) => (Status::New, false),
            (Some(false), false) => (Status::BackAgain, false),
            (Some(true), false) => (Status::StillFailing, false),
        }
    }

    /// When a run last tried the finding, whether or not that run could tell anything.
    pub fn last_tried(&self) -> Option<Timestamp> {
        let last_sighting = self.history.last().map(|last| last.time);
        last_sighting.max(self.last_replayed)
    }

    /// Whether the run that started at `time` has the last word on it.
    pub fn was_tried_at(&self, time: Timestamp) -> bool {
        self.history.last().is_some_and(|last| last.time == time)
    }

    /// The first and the last time that it was seen failing.
    pub fn seen(&self) -> Option<(&Sighting, &Sighting)> {
        let mut failures = self
            .history
            .iter()
            .filter(|sighting| sighting.status != Status::Fixed);
        let first = failures.next()?;
        Some((first, failures.next_back().unwrap_or(first)))
    }

    /// Whether the latest run that tried it found it fixed, and the one before did not.
    pub fn is_newly_fixed(&self) -> bool {
        let Some(last) = self
            .history
            .last()
            .filter(|last| last.status == Status::Fixed)
        else {
            return false;
        };
        self.history
            .iter()
            .rfind(|other| other.time < last.time)
            .is_some_and(|other| other.status != Status::Fixed)
    }
}
