//! What campaigns have learned about one build.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use warpsmith_driver::Identity;
use warpsmith_ir::{Construct, Language, Target};

use crate::{FORMAT, Pairs};

/// Something to leave out of programs, because it is known to fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rule {
    /// The target that it holds for.
    pub target: Target,
    /// The source language that it holds for, or `None` for IR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<Language>,
    /// It holds only for commands that have all of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// What must not occur together.
    pub constructs: Vec<Construct>,
    /// The failure or refusal that it was learned from.
    pub reason: String,
}

/// What is avoided, and where: `llvm.modf on half, with -global-isel`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.constructs.iter().format(" and "))?;
        self.language
            .iter()
            .try_for_each(|language| write!(f, ", in {language}"))?;
        if self.flags.is_empty() {
            Ok(())
        } else {
            write!(f, ", with {}", self.flags.join(" "))
        }
    }
}

/// The worst that has come of trying an operation on a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tried {
    /// It compiled.
    Compiles,
    /// The compiler declined.
    Refused,
    /// The compiler failed.
    Crashes,
}

/// Results by target, operation and class of types. What is missing is untried.
pub type Coverage = BTreeMap<Target, BTreeMap<String, BTreeMap<String, Tried>>>;

/// What is known about one build: the content of a file in `learned/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Learned {
    /// See [`FORMAT`].
    pub format: u32,
    /// The build.
    pub toolchain: Identity,
    /// When a campaign last added to it.
    pub updated: Timestamp,
    /// What is being avoided.
    pub rules: BTreeSet<Rule>,
    /// What was tried.
    pub coverage: Coverage,
    /// The pairs of choices that have been compiled, on this build or an earlier one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pairs: BTreeMap<Target, Pairs>,
}

impl Learned {
    /// Nothing yet.
    pub fn new(toolchain: Identity, updated: Timestamp) -> Self {
        Self {
            format: FORMAT,
            toolchain,
            updated,
            rules: BTreeSet::new(),
            coverage: Coverage::new(),
            pairs: BTreeMap::new(),
        }
    }

    /// Notes a result, unless a worse one is known.
    pub fn note(&mut self, target: Target, operation: String, class: String, result: Tried) {
        let known = self
            .coverage
            .entry(target)
            .or_default()
            .entry(operation)
            .or_default()
            .entry(class)
            .or_insert(result);
        *known = result.max(*known);
    }

    pub(crate) fn merged(mut self, other: Self) -> Self {
        self.toolchain = other.toolchain.min(self.toolchain.clone());
        self.updated = other.updated.max(self.updated);
        self.rules.extend(other.rules);
        for (target, pairs) in &other.pairs {
            self.pairs.entry(*target).or_default().merge(pairs);
        }
        for (target, operations) in other.coverage {
            for (operation, classes) in operations {
                for (class, result) in classes {
                    self.note(target, operation.clone(), class, result);
                }
            }
        }
        self
    }
}
