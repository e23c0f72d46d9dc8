//! Lists of bugs that are reported, will not be fixed, or are of no interest.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use warpsmith_driver::{Kind, Signature};
use warpsmith_ir::Target;

use crate::{Error, FORMAT, Finding, write_atomically};

const HEADER: &str = "\
# Bugs that warpsmith should not present as news. An entry matches a finding if all its fields do:
#   id           the finding's ID
#   target       nvptx, amdgcn or spirv
#   kind         cannot-select, assertion, signal, ...
#   title        a part of the title or of the compiler's message
#   reproducer   a list of texts that the reduced file holds
# status is reported, wont-fix or ignored. link and note are for people.
";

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
                .is_none_or(|part| title.contains(part) || signature.what.contains(part))
    }

    fn matches(&self, finding: &Finding) -> bool {
        self.id
            .as_ref()
            .is_none_or(|id| *id == finding.id || finding.aliases.contains(id))
            && self.fits(Some(finding.target), &finding.signature, &finding.title)
            && self
                .reproducer
                .iter()
                .all(|part| finding.texts.reproducer.contains(part))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<u32>,
    #[serde(default)]
    known: Vec<Known>,
}

/// The user's entries, then the ones that ship with warpsmith.
#[derive(Clone, Debug, Default)]
pub struct KnownList(Vec<Known>);

impl KnownList {
    /// Reads the user's list, if that file exists, and adds the built-in one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let own = parse(path, &read_or_empty(path)?)?;
        Ok(Self(
            [
                own,
                parse(Path::new("known.toml"), include_str!("../known.toml"))?,
            ]
            .concat(),
        ))
    }

    /// Appends an entry to the user's list and leaves the rest, comments included, as it is.
    pub fn add(path: &Path, entry: Known) -> Result<(), Error> {
        let mut text = read_or_empty(path)?;
        if parse(path, &text)?.contains(&entry) {
            return Ok(());
        }
        if text.is_empty() {
            text = format!("{HEADER}format = {FORMAT}\n");
        }
        let entry = toml::to_string(&File {
            format: None,
            known: vec![entry],
        });
        text = format!(
            "{text}\n{}",
            entry.map_err(|error| Error::Write(path.to_owned(), io::Error::other(error)))?
        );
        parse(path, &text)?;
        write_atomically(
            &path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            text.as_bytes(),
        )
    }

    /// Every entry, in the order that they are tried.
    pub fn entries(&self) -> &[Known] {
        &self.0
    }

    /// The entry for a finding: the last one that names its ID, or else the first that matches.
    pub fn find(&self, finding: &Finding) -> Option<&Known> {
        let matching = || self.0.iter().filter(|known| known.matches(finding));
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
        self.0
            .iter()
            .filter(move |known| known.title.is_some() && known.fits(target, signature, &title))
    }
}

fn read_or_empty(path: &Path) -> Result<String, Error> {
    match fs::read(path) {
        Ok(bytes) => String::from_utf8(bytes)
            .map_err(|_| Error::Mistaken(path.to_owned(), "it is not UTF-8".to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Error::Read(path.to_owned(), error)),
    }
}

fn parse(path: &Path, text: &str) -> Result<Vec<Known>, Error> {
    let mistaken = |error: toml::de::Error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1);
        Error::Mistaken(
            path.to_owned(),
            format!("line {line}: {}", error.message().trim()),
        )
    };
    let table: toml::Table = toml::from_str(text).map_err(mistaken)?;
    if let Some(newer) = table
        .get("format")
        .and_then(toml::Value::as_integer)
        .filter(|&format| format > FORMAT.into())
    {
        return Err(Error::TooNew(
            path.to_owned(),
            newer.try_into().unwrap_or(u32::MAX),
        ));
    }
    let File { known, .. } = toml::from_str(text).map_err(mistaken)?;
    let says_nothing = |known: &Known| {
        (&known.id, known.target, known.kind) == (&None, None, None)
            && known
                .title
                .iter()
                .chain(&known.reproducer)
                .all(|text| text.trim().is_empty())
    };
    match known.iter().position(says_nothing) {
        Some(at) => Err(Error::Mistaken(
            path.to_owned(),
            format!("entry {} would match every finding", at + 1),
        )),
        None => Ok(known),
    }
}
