//! The entries of a known list, and which findings they match.

use serde::{Deserialize, Serialize};
use warpsmith_driver::{Kind, Signature};
use warpsmith_ir::Target;

use crate::Finding;

/// What has been decided about a bug.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Disposition {
    /// It is in a tracker.
    Reported,
    /// Its maintainers will not fix it.
    WontFix,
    /// The user does not care.
    Ignored,
}

/// One entry of a known list. It matches a finding if every field that is set does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    /// The finding's ID, or one of its aliases.
    pub id: Option<String>,
    /// Its target.
    pub target: Option<Target>,
    /// Its kind.
    pub kind: Option<Kind>,
    /// A part of its title or of the compiler's message.
    pub title: Option<String>,
    /// Texts that its reproducer holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reproducer: Vec<String>,
    /// What has been decided.
    pub status: Disposition,
    /// Where it is reported.
    pub link: Option<String>,
    /// Anything else for people.
    pub note: Option<String>,
}

impl Known {
    pub(super) fn fits(&self, target: Option<Target>, signature: &Signature, title: &str) -> bool {
        self.target
            .zip(target)
            .is_none_or(|(own, given)| own == given)
            && self.kind.is_none_or(|kind| kind == signature.kind)
            && self
                .title
                .as_ref()
                .is_none_or(|part| holds(title, part) || holds(&signature.what, part))
    }

    /// Whether it speaks of this finding.
    pub fn matches(&self, finding: &Finding) -> bool {
        let fits = |title: &str| self.fits(Some(finding.target), &finding.signature, title);
        self.id
            .as_ref()
            .is_none_or(|id| *id == finding.id || finding.aliases.contains(id))
            && (fits(&finding.title)
                || fits(&finding.general_title())
                || finding.plain_title().is_some_and(fits))
            && self
                .reproducer
                .iter()
                .all(|part| holds(&finding.texts.reproducer, part))
    }
}

/// Whether `text` holds a part that a person has typed, or copied from a web page with its no-break spaces.
fn holds(text: &str, part: &str) -> bool {
    text.contains(part) || text.contains(&part.replace('\u{a0}', " "))
}

/// An entry for a whole family. It also matches the members that are found later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFamily {
    /// What the family's members share, in full.
    pub cause: String,
    /// The target. A bug in generic code has none.
    pub target: Option<Target>,
    /// What has been decided.
    pub status: Disposition,
    /// Where it is reported.
    pub link: Option<String>,
    /// Anything else for people.
    pub note: Option<String>,
}

impl KnownFamily {
    /// The entry that says of a family what `decision` says in its status, link and note.
    pub fn new(cause: String, target: Option<Target>, decision: &Known) -> Self {
        Self {
            cause,
            target,
            status: decision.status,
            link: decision.link.clone(),
            note: decision.note.clone(),
        }
    }

    /// Whether it speaks of the findings with this cause and target.
    pub fn matches(&self, cause: &str, target: Target) -> bool {
        self.cause == cause && self.target.is_none_or(|own| own == target)
    }

    pub(super) fn for_member(&self, finding: &Finding) -> Known {
        Known {
            id: Some(finding.id.clone()),
            target: self.target,
            kind: None,
            title: None,
            reproducer: Vec::new(),
            status: self.status,
            link: self.link.clone(),
            note: self.note.clone(),
        }
    }
}

/// An entry of either form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listed {
    /// A `[[known]]` table.
    Findings(Known),
    /// A `[[family]]` table.
    Family(KnownFamily),
}

impl Listed {
    /// Whether the two match the same findings, whatever they say about them.
    pub fn has_subject_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Findings(a), Self::Findings(b)) => {
                (&a.id, a.target, a.kind, &a.title, &a.reproducer)
                    == (&b.id, b.target, b.kind, &b.title, &b.reproducer)
            }
            (Self::Family(a), Self::Family(b)) => (&a.cause, a.target) == (&b.cause, b.target),
            _ => false,
        }
    }
}
