//! What a campaign is asked to do.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use warpsmith_driver::Toolchain;
use warpsmith_ir::{Language, Target};

use crate::tuning::Tuning;
use crate::{Patch, Seed};

/// What programs are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lang {
    /// LLVM IR, for llc.
    Ir,
    /// Source, for clang.
    Source(Language),
}

impl Lang {
    pub(crate) fn all() -> Vec<Self> {
        let languages = Language::ALL.iter().copied().chain([Language::OpenMp]);
        std::iter::once(Self::Ir)
            .chain(languages.map(Self::Source))
            .collect()
    }

    pub(crate) fn language(self) -> Option<Language> {
        if let Self::Source(language) = self {
            Some(language)
        } else {
            None
        }
    }
}

impl FromStr for Lang {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::all()
            .into_iter()
            .find(|lang| lang.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| "the languages are ir, sycl, cuda, hip, opencl and openmp".to_owned())
    }
}

impl fmt::Display for Lang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ir => f.write_str("ir"),
            Self::Source(language) => language.fmt(f),
        }
    }
}

/// One of several parts of a campaign that do not overlap. Written `K/N`, with K from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The whole campaign.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The campaign-wide number of this shard's `nth` item.
    pub(crate) fn number(self, nth: u64) -> u64 {
        nth.wrapping_mul(self.count).wrapping_add(self.index)
    }

    pub(crate) fn owns(self, number: u64) -> bool {
        number % self.count == self.index
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| k.parse::<u64>().ok().zip(n.parse().ok()));
        let (k, count) = numbers
            .filter(|(k, n)| (1..=*n).contains(k))
            .ok_or("write K/N with K from 1 to N, such as 2/4")?;
        Ok(Self {
            index: k - 1,
            count,
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

/// A campaign's settings. An empty list means everything that is there.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How long it may take in all.
    pub time: Duration,
    /// The back ends.
    pub targets: Vec<Target>,
    /// The languages.
    pub langs: Vec<Lang>,
    /// The builds to test. With none, the newest that serves each target and language.
    pub toolchains: Vec<Arc<Toolchain>>,
    /// A build that is known to be good.
    pub baseline: Option<Arc<Toolchain>>,
    /// Decides which programs are generated.
    pub seed: u64,
    /// This run's part of the campaign.
    pub shard: Shard,
    /// The operations, families and types to keep to.
    pub focus: Vec<String>,
    /// The CPUs to keep to.
    pub cpus: Vec<String>,
    /// Flags for every llc run.
    pub llc_args: Vec<String>,
    /// Files to mutate, besides generating. Each runs under its own RUN lines.
    pub seeds: Vec<Arc<Seed>>,
    /// The patch that sets the builds under test apart from the baseline. [`Patch::aim`] sets it.
    pub patch: Option<Arc<Patch>>,
    /// Whether to generate nothing, and only mutate.
    pub corpus_only: bool,
    /// Whether to record what runs in the builds under test, for [`warpsmith_driver::Runner::coverage`].
    pub coverage: bool,
    /// Whether to leave crashes and bad output unreported.
    pub ignores_crashes: bool,
    /// Whether to run what compiles, to look for wrong code.
    pub finds_wrong_code: bool,
    /// The numbers that an experiment changes.
    pub tuning: Tuning,
}

#[cfg(test)]
mod tests {
    use super::Shard;

    #[test]
    fn every_number_belongs_to_exactly_one_shard() {
        let shards: Vec<Shard> = ["1/3", "2/3", "3/3"]
            .iter()
            .map(|text| text.parse().unwrap())
            .collect();
        let mut numbers: Vec<u64> = shards
            .iter()
            .flat_map(|shard| (0..10).map(|nth| shard.number(nth)))
            .collect();
        numbers.sort_unstable();
        assert_eq!(numbers, (0..30).collect::<Vec<_>>());
        assert!(
            (0..30).all(|number| shards.iter().filter(|shard| shard.owns(number)).count() == 1)
        );
        assert!(
            ["0/3", "4/3", "1/0", "1", "a/b"]
                .iter()
                .all(|text| text.parse::<Shard>().is_err())
        );
    }
}
