//! `warpsmith known`.

mod import;
mod lookup;

use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::{Either, Itertools};
use serde_json::json;
use warpsmith_corpus::{Disposition, FORMAT, Known, KnownFile, KnownList, Listed};
use warpsmith_driver::Kind;
use warpsmith_ir::Target;
use warpsmith_reports::aligned;

use self::lookup::Folders;
use crate::output::{self, Exit};
use crate::session::Shared;
use crate::values;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Without one, the list is printed: yours (warpsmith-known.toml, or --known), then the built-in one
    #[command(subcommand)]
    action: Option<Action>,
    /// The findings folder that entries are checked against [default: each one in the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Add findings, a family or a pattern to your list
    #[command(
        after_help = "Examples:\n  warpsmith known add 3f9a1c --link https://github.com/llvm/llvm-project/issues/121122\n  \
        warpsmith known add 'No lowering for fixed-point arithmetic' --status wont-fix\n  \
        warpsmith known add --target spirv --reproducer fp128 --status ignored"
    )]
    Add {
        #[command(flatten)]
        subject: Subject,
        /// reported, wont-fix or ignored [default: reported if there is a link, else ignored]
        #[arg(long, value_parser = |text: &str| text.parse::<Disposition>().map_err(|_| "give reported, wont-fix or ignored"))]
        status: Option<Disposition>,
        /// Where it is reported
        #[arg(long, value_name = "URL")]
        link: Option<String>,
        /// Anything else for people
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Add an entry even if it matches no finding
        #[arg(long)]
        force: bool,
    },
    /// Run the reproducers in an export of a tracker, and record which failure each report has
    #[command(
        after_help = "Example:\n  gh issue list -R llvm/llvm-project -l backend:NVPTX -s all -L 2000 \\\n    \
        --json number,title,body,state,url,labels > issues.json\n  warpsmith known import issues.json"
    )]
    Import {
        /// What `gh issue list --json` or `gh pr list --json` has printed
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Take entries off your list. Name them as you did for `add`
    #[command(after_help = "Example:\n  warpsmith known remove 3f9a1c")]
    Remove {
        #[command(flatten)]
        subject: Subject,
    },
}

/// Which findings an entry is about.
#[derive(Debug, clap::Args)]
struct Subject {
    /// A finding's ID or its first digits, or a family's title as a report prints it
    #[arg(value_name = "ID|FAMILY", required_unless_present_any = ["title", "reproducer", "kind", "target"])]
    names: Vec<String>,
    /// Take an ID for its whole family, with the members that are found later
    #[arg(long, requires = "names")]
    family: bool,
    /// Match only this target
    #[arg(long, value_parser = values::target)]
    target: Option<Target>,
    /// Match only this kind
    #[arg(long, value_parser = |text: &str| text.parse::<Kind>().map_err(|_| "give a kind such as cannot-select, assertion or signal"))]
    kind: Option<Kind>,
    /// Match only titles that hold this text
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Match only reproducers that hold this text
    #[arg(long, value_name = "TEXT")]
    reproducer: Vec<String>,
}

impl Subject {
    fn pattern(&self, status: Disposition) -> Known {
        Known {
            id: None,
            target: self.target,
            kind: self.kind,
            title: self.title.clone(),
            reproducer: self.reproducer.clone(),
            status,
            link: None,
            note: None,
        }
    }

    /// The entries that say of this subject what `pattern` says.
    fn entries(&self, pattern: &Known, folders: &Folders) -> Result<Vec<Listed>> {
        if self.names.is_empty() {
            return Ok(folders.entries_for_pattern(pattern));
        }
        let for_name = |name: &String| folders.entries_for_name(name, self.family, pattern);
        self.names.iter().map(for_name).flatten_ok().collect()
    }
}

pub(crate) fn run(args: Args, shared: &Shared) -> Result<Exit> {
    let folders = || Folders::read(args.out.as_deref());
    match args.action {
        None => {
            let list = shared.known_list()?;
            let families = list.families().iter().cloned().map(Listed::Family);
            let others = list.entries().iter().cloned().map(Listed::Findings);
            show(&families.chain(others).collect_vec(), None, shared);
            let imported = list.imported().iter().unique_by(|entry| &entry.link);
            if let count @ 1.. = imported.count() {
                output::aside(format!("And {}.", output::count(count, "imported report")));
            }
        }
        Some(Action::Add {
            subject,
            status,
            link,
            note,
            force,
        }) => {
            let status = status.unwrap_or(match link {
                Some(_) => Disposition::Reported,
                None => Disposition::Ignored,
            });
            let pattern = Known {
                link,
                note,
                ..subject.pattern(status)
            };
            let folders = folders()?;
            let entries = subject.entries(&pattern, &folders)?;
            if !force {
                entries
                    .iter()
                    .try_for_each(|entry| check(entry, &folders))?;
            }
            add(&entries, &folders, shared)?;
        }
        Some(Action::Import { files }) => {
            shared.with_triager(|triager| import::run(&files, triager, shared))?;
        }
        Some(Action::Remove { subject }) => remove(&subject, &folders()?, shared)?,
    }
    Ok(Exit::Done)
}

/// Refuses an entry that matches nothing, since that is most likely a typing mistake.
fn check(entry: &Listed, folders: &Folders) -> Result<()> {
    // With no findings at hand, an ID or a pattern may come from another machine's report.
    let is_taken_on_trust = folders.is_empty() && matches!(entry, Listed::Findings(_));
    if folders.matching(std::slice::from_ref(entry)).is_empty() && !is_taken_on_trust {
        bail!(
            "`{}` matches no finding in {folders}; check it, name the findings folder with --out, or add it anyway with --force",
            subject_text(entry)
        );
    }
    Ok(())
}

fn add(entries: &[Listed], folders: &Folders, shared: &Shared) -> Result<()> {
    let path = shared.known_path();
    let mut file = KnownFile::open(&path)?;
    entries.iter().try_for_each(|entry| file.add(entry))?;
    file.save()?;

    let matched = folders.matching(entries);
    show(entries, Some(matched.len()), shared);
    if folders.is_empty() {
        output::warn("there is no findings folder here to check this against; --out names one");
        output::aside(format!("Added to {}.", path.display()));
        return Ok(());
    }
    output::aside(format!(
        "Added to {}; it matches {} (looked in {folders}). `warpsmith report DIR` brings a folder's reports up to date.",
        path.display(),
        output::count(matched.len(), "finding")
    ));
    let names_id = |entry: &Listed| matches!(entry, Listed::Findings(known) if known.id.is_some());
    let others = folders.other_members(&matched);
    if others > 0 && entries.iter().any(names_id) {
        output::aside(format!(
            "The same cause has {}; --family takes them all.",
            output::count(others, "more finding")
        ));
    }
    Ok(())
}

fn remove(subject: &Subject, folders: &Folders, shared: &Shared) -> Result<()> {
    let path = shared.known_path();
    // The findings may be gone while their entries are left, so a name is also looked up in the list itself.
    let pattern = subject.pattern(Disposition::Ignored);
    let named = subject.entries(&pattern, folders).unwrap_or_default();
    let is_unwanted = |entry: &Listed| {
        let is_called = |name: &String| lookup::is_called(entry, name, subject.target);
        named.iter().any(|other| other.has_subject_of(entry)) || subject.names.iter().any(is_called)
    };
    let mut file = KnownFile::open(&path)?;
    let removed = file.remove(is_unwanted)?;
    if removed.is_empty() {
        bail!(
            "{} has no such entry; `warpsmith known` prints yours, and then the built-in ones, which stay",
            path.display()
        );
    }
    file.save()?;

    let matched = folders.matching(&removed);
    show(&removed, Some(matched.len()), shared);
    output::aside(format!("Removed from {}.", path.display()));
    let rest = KnownList::load(&path)?;
    let still_known = matched
        .iter()
        .filter_map(|entry| rest.find_with_family(&entry.finding, entry.cause()));
    match still_known.count() {
        0 => {}
        count => output::aside(format!(
            "Another entry still matches {}.",
            output::count(count, "finding")
        )),
    }
    Ok(())
}

fn subject_text(entry: &Listed) -> String {
    match entry {
        Listed::Findings(known) => {
            let target = known.target.map(|target| target.to_string());
            let kind = known.kind.map(|kind| kind.to_string());
            let parts = [known.id.clone(), target, kind, known.title.clone()];
            let parts = parts.into_iter().flatten();
            parts.chain(known.reproducer.iter().cloned()).join(", ")
        }
        Listed::Family(family) => match family.target {
            Some(target) => format!("{target}, family: {}", family.cause),
            None => format!("family: {}", family.cause),
        },
    }
}

fn show(entries: &[Listed], matches: Option<usize>, shared: &Shared) {
    if shared.json {
        let (known, families): (Vec<_>, Vec<_>) =
            entries.iter().partition_map(|entry| match entry {
                Listed::Findings(known) => Either::Left(known),
                Listed::Family(family) => Either::Right(family),
            });
        return output::json(
            &json!({ "format": FORMAT, "known": known, "families": families, "matches": matches }),
        );
    }
    let row = |entry: &Listed| {
        let (status, link, note) = match entry {
            Listed::Findings(known) => (known.status, &known.link, &known.note),
            Listed::Family(family) => (family.status, &family.link, &family.note),
        };
        let remark = link.as_ref().or(note.as_ref()).cloned().unwrap_or_default();
        vec![status.to_string(), remark, subject_text(entry)]
    };
    output::say(aligned(&entries.iter().map(row).collect_vec()));
}
