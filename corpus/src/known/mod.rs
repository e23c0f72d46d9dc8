//! Lists of bugs that are reported, will not be fixed, or are of no interest.

mod file;

use std::path::Path;

use serde::{Deserialize, Serialize};
use warpsmith_driver::{Kind, Signature};
use warpsmith_ir::Target;

pub use self::file::KnownFile;
use crate::{Error, Finding};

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
    fn fits(&self, target: Option<Target>, signature: &Signature, title: &str) -> bool {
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
            && (fits(&finding.title) || fits(&finding.general_title()))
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

    fn for_member(&self, finding: &Finding) -> Known {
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

/// The user's entries, then the ones that ship with warpsmith.
#[derive(Clone, Debug, Default)]
pub struct KnownList {
    entries: Vec<Known>,
    families: Vec<KnownFamily>,
}

impl KnownList {
    /// Reads the user's list, if that file exists, and adds the built-in one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let own = file::parse(path, &file::read_or_empty(path)?)?;
        let built_in = file::parse(Path::new("known.toml"), include_str!("../../known.toml"))?;
        Ok(Self {
            entries: [own.known, built_in.known].concat(),
            families: [own.family, built_in.family].concat(),
        })
    }

    /// Appends an entry to the user's list and leaves the rest, comments included, as it is.
    pub fn add(path: &Path, entry: Known) -> Result<(), Error> {
        let mut file = KnownFile::open(path)?;
        file.add(&Listed::Findings(entry))?;
        file.save()
    }

    /// Every entry for an ID or a pattern, in the order that they are tried.
    pub fn entries(&self) -> &[Known] {
        &self.entries
    }

    /// Every entry for a family.
    pub fn families(&self) -> &[KnownFamily] {
        &self.families
    }

    /// The entry for a finding with this cause: one for its ID, else one for its family, else a pattern.
    pub fn find_with_family(&self, finding: &Finding, cause: &str) -> Option<Known> {
        let direct = self.find(finding);
        let mut families = self.families.iter();
        match families.find(|family| family.matches(cause, finding.target)) {
            Some(family) if direct.is_none_or(|known| known.id.is_none()) => {
                Some(family.for_member(finding))
            }
            _ => direct.cloned(),
        }
    }

    /// The entry for a finding: the last one that names its ID, or else the first that matches.
    pub fn find(&self, finding: &Finding) -> Option<&Known> {
        let matching = || self.entries.iter().filter(|known| known.matches(finding));
        matching()
            .rfind(|known| known.id.is_some())
            .or_else(|| matching().next())
    }

    /// The entries that a log alone could be an instance of.
    pub fn candidates(
        &self,
        target: Option<Target>,
        signature: &Signature,
    ) -> impl Iterator<Item = &Known> {
        let title = signature.to_string();
        self.entries
            .iter()
            .filter(move |known| known.title.is_some() && known.fits(target, signature, &title))
    }
}
