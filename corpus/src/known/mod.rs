//! Lists of bugs that are reported, will not be fixed, or are of no interest.

mod entry;
mod file;
mod imported;

use std::path::Path;

use warpsmith_driver::Signature;
use warpsmith_ir::Target;

pub use self::entry::{Disposition, Known, KnownFamily, Listed};
pub use self::file::KnownFile;
pub use self::imported::{Imported, Resemblance};
use crate::{Error, Finding};

/// The user's entries, then the ones that ship with warpsmith.
#[derive(Clone, Debug, Default)]
pub struct KnownList {
    entries: Vec<Known>,
    families: Vec<KnownFamily>,
    imported: Vec<Imported>,
}

impl KnownList {
    /// Reads the user's list, if that file exists, and adds the built-in one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let own = file::parse(path, &file::read_or_empty(path)?)?;
        let built_in = file::parse(Path::new("known.toml"), include_str!("../../known.toml"))?;
        Ok(Self {
            entries: [own.known, built_in.known].concat(),
            families: [own.family, built_in.family].concat(),
            imported: own.imported,
        })
    }

    /// Every entry for an ID or a pattern, in the order that they are tried.
    pub fn entries(&self) -> &[Known] {
        &self.entries
    }

    /// Every entry for a family.
    pub fn families(&self) -> &[KnownFamily] {
        &self.families
    }

    /// What `known import` has recorded.
    pub fn imported(&self) -> &[Imported] {
        &self.imported
    }

    /// The entry for a finding with this cause: one for its ID, else one for its family, else a pattern, else an
    /// imported report.
    pub fn find_with_family(&self, finding: &Finding, cause: &str) -> Option<Known> {
        let direct = self.find(finding);
        let mut families = self.families.iter();
        let imported = || {
            let same = (self.imported.iter()).filter_map(|one| Some((one, one.decision(finding)?)));
            let (_, known) = same.min_by_key(|(one, _)| (!one.reproduced, !one.open))?;
            Some(known)
        };
        match families.find(|family| family.matches(cause, finding.target)) {
            Some(family) if direct.is_none_or(|known| known.id.is_none()) => {
                Some(family.for_member(finding))
            }
            _ => direct.cloned().or_else(imported),
        }
    }

    /// The imported report that is most like a finding with this cause.
    pub fn resemblance(&self, finding: &Finding, cause: &str) -> Option<Resemblance> {
        let (all, signature) = (|| self.imported.iter(), finding.signature.to_string());
        let by_cause = all().find(|one| one.has_cause(finding, cause));
        let by_words = || all().find(|one| one.has_words_of(finding, &signature));
        Some(by_cause.or_else(by_words)?.resemblance(by_cause.is_some()))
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
