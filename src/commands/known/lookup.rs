//! Finds what a name or a pattern stands for among the findings at hand.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::{Contents, Known, KnownFamily, KnownList, Listed};
use warpsmith_driver::backend;
use warpsmith_ir::Target;
use warpsmith_triage::{Entry, Family, Overview};

const ID_DIGITS: usize = 12;

/// The findings folders that entries are checked against.
pub(super) struct Folders {
    paths: Vec<PathBuf>,
    families: Vec<Family>,
}

impl Folders {
    /// Reads the folder `named`, or else the findings folders in the current one.
    pub(super) fn read(named: Option<&Path>) -> Result<Self> {
        let mut paths = match named {
            Some(path) => vec![path.to_owned()],
            None => {
                let inner = Path::new(".").read_dir()?.flatten();
                let inner = inner.map(|entry| PathBuf::from(entry.file_name()));
                inner.chain([".".into()]).sorted().collect()
            }
        };
        paths.retain(|path| path.join("findings").is_dir());
        let mut families = Vec::new();
        for path in &paths {
            families.extend(Overview::new(Contents::read(path)?, &KnownList::default()).families);
        }
        Ok(Self { paths, families })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    fn findings(&self) -> impl Iterator<Item = &Entry> {
        self.families.iter().flat_map(|family| &family.members)
    }

    /// The findings that any of `entries` matches.
    pub(super) fn matching(&self, entries: &[Listed]) -> Vec<&Entry> {
        let is_matched = |member: &&Entry| {
            entries.iter().any(|entry| match entry {
                Listed::Findings(known) => known.matches(&member.finding),
                Listed::Family(family) => family.matches(member.cause(), member.finding.target),
            })
        };
        let matched = self.findings().filter(is_matched);
        matched.unique_by(|member| &member.finding.id).collect()
    }

    /// How many more findings the families of `members` have.
    pub(super) fn other_members(&self, members: &[&Entry]) -> usize {
        let is_given = |member: &Entry| {
            let mut ids = members.iter().map(|given| &given.finding.id);
            ids.contains(&member.finding.id)
        };
        self.families
            .iter()
            .filter(|family| family.members.iter().any(is_given))
            .flat_map(|family| &family.members)
            .filter(|member| !is_given(member))
            .unique_by(|member| &member.finding.id)
            .count()
    }

    /// A pattern stands for itself, unless its title is that of a family and of no finding.
    pub(super) fn entries_for_pattern(&self, pattern: &Known) -> Vec<Listed> {
        let itself = vec![Listed::Findings(pattern.clone())];
        let is_narrower = pattern.kind.is_some() || !pattern.reproducer.is_empty();
        let families = match &pattern.title {
            Some(title) if !is_narrower && self.matching(&itself).is_empty() => {
                self.entries_for_families(|family| has_title(family, title), pattern)
            }
            _ => Vec::new(),
        };
        if families.is_empty() {
            itself
        } else {
            families
        }
    }

    /// The entries for an ID, its first digits or a family's title.
    pub(super) fn entries_for_name(
        &self,
        name: &str,
        whole_family: bool,
        pattern: &Known,
    ) -> Result<Vec<Listed>> {
        let name = name.trim();
        if is_id(name) && !whole_family {
            let id = Some(self.full_id(name)?);
            return Ok(vec![Listed::Findings(Known {
                id,
                ..pattern.clone()
            })]);
        }
        if pattern.kind.is_some() || pattern.title.is_some() || !pattern.reproducer.is_empty() {
            bail!("only --target can narrow a family; give a family or a pattern, not both");
        }
        if is_id(name) {
            let id = self.full_id(name)?;
            let holds_it = |family: &Family| family.members.iter().any(|one| one.finding.id == id);
            let entries = self.entries_for_families(holds_it, pattern);
            if entries.is_empty() {
                bail!("no finding in {self} has the ID {id}; name its folder with --out");
            }
            return Ok(entries);
        }
        let mut entries = self.entries_for_families(|family| has_title(family, name), pattern);
        if entries.is_empty() {
            let unseen = KnownFamily::new(name.to_owned(), pattern.target, pattern);
            entries.push(Listed::Family(unseen));
        }
        Ok(entries)
    }

    fn full_id(&self, start: &str) -> Result<String> {
        let start = start.to_ascii_lowercase();
        if start.len() == ID_DIGITS {
            return Ok(start);
        }
        let ids = self.findings().map(|member| &member.finding.id);
        let ids = ids.filter(|id| id.starts_with(&start)).unique();
        match ids.collect_vec()[..] {
            [id] => Ok(id.clone()),
            [] => bail!(
                "no finding in {self} has an ID that starts with {start}; check it, or name the findings folder with --out"
            ),
            [first, second, ..] => {
                bail!("{start} could be {first} or {second}; give more of its digits")
            }
        }
    }

    fn entries_for_families(
        &self,
        is_wanted: impl Fn(&Family) -> bool,
        pattern: &Known,
    ) -> Vec<Listed> {
        let is_on_target = |member: &&Entry| {
            let own = member.finding.target;
            pattern.target.is_none_or(|target| target == own)
        };
        let mut subjects = Vec::new();
        for family in self.families.iter().filter(|family| is_wanted(family)) {
            let is_generic = pattern.target.is_none() && family.targets().len() > 1;
            // A bug that has another symptom on another toolchain gives its family a second cause.
            for member in family.members.iter().filter(is_on_target) {
                let target = (!is_generic).then_some(member.finding.target);
                subjects.push((member.cause(), target));
            }
        }
        let entry = |(cause, target): (&str, _)| KnownFamily::new(cause.into(), target, pattern);
        let entries = subjects.into_iter().unique().map(entry);
        entries.map(Listed::Family).collect()
    }
}

impl fmt::Display for Folders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("the current folder");
        }
        f.write_str(&self.paths.iter().map(|path| path.display()).join(" and "))
    }
}

fn is_id(name: &str) -> bool {
    (1..=ID_DIGITS).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `printed` is `title`, which a terminal's table may show without its middle.
fn is_printed_as(title: &str, printed: &str) -> bool {
    let abridged = printed.split_once('…');
    title == printed
        || abridged.is_some_and(|(start, end)| title.starts_with(start) && title.ends_with(end))
}

/// Whether a report calls this family so, with or without the target in front.
fn has_title(family: &Family, printed: &str) -> bool {
    let without_target = family.targets().into_iter().find_map(|target| {
        printed
            .strip_prefix(&format!("[{}] ", backend(target).label))
            .or_else(|| printed.strip_prefix(&format!("{target} ")))
    });
    let printed = without_target.unwrap_or(printed).trim();
    // A family of one is printed under its member's title, and may have grown since.
    let members = family.members.iter();
    let mut titles = members.flat_map(|member| {
        [
            &member.finding.title,
            member.title(),
            member.cause(),
            member.reported().cause(),
        ]
    });
    titles.any(|title| is_printed_as(title, printed))
}

/// Whether `name` is what `warpsmith known` prints for an entry.
pub(super) fn is_called(entry: &Listed, name: &str, target: Option<Target>) -> bool {
    let is_on_target = |own: Option<Target>| target.is_none() || own == target;
    match entry {
        Listed::Findings(known) => {
            let starts_so = |id: &String| is_id(name) && id.starts_with(&name.to_ascii_lowercase());
            let has_title = known.title.as_deref() == Some(name);
            is_on_target(known.target) && (known.id.as_ref().is_some_and(starts_so) || has_title)
        }
        Listed::Family(family) => is_on_target(family.target) && is_printed_as(&family.cause, name),
    }
}
