//! `warpsmith known`.

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::{Disposition, Known, KnownList};
use warpsmith_driver::Kind;
use warpsmith_ir::Target;

use crate::cli::Shared;
use crate::{Exit, output, values};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Without one, the list is printed: yours (warpsmith-known.toml, or --known), then the built-in one
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Add findings by ID, or a pattern, to your list
    #[command(
        after_help = "Examples:\n  warpsmith known add 3f9a1c0b77de --link https://github.com/llvm/llvm-project/issues/121122\n  \
        warpsmith known add --target spirv --reproducer fp128 --status ignored"
    )]
    Add {
        /// The findings' IDs
        #[arg(value_name = "ID", required_unless_present_any = ["title", "reproducer", "kind", "target"])]
        ids: Vec<String>,
        /// reported, wont-fix or ignored [default: reported if there is a link, else ignored]
        #[arg(long, value_parser = |text: &str| text.parse::<Disposition>().map_err(|_| "give reported, wont-fix or ignored"))]
        status: Option<Disposition>,
        /// Where it is reported
        #[arg(long, value_name = "URL")]
        link: Option<String>,
        /// Anything else for people
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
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
    },
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit> {
    let Some(Action::Add {
        ids,
        status,
        link,
        note,
        target,
        kind,
        title,
        reproducer,
    }) = args.action
    else {
        show(shared.known_list()?.entries(), shared);
        return Ok(Exit::Done);
    };
    if let Some(id) = ids.iter().find(|id| {
        id.len() != 12
            || !id
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    }) {
        bail!("`{id}` is not a finding's ID; give the 12 hex digits that name its folder");
    }
    let status = status.unwrap_or(if link.is_some() {
        Disposition::Reported
    } else {
        Disposition::Ignored
    });
    let pattern = Known {
        id: None,
        target,
        kind,
        title,
        reproducer,
        status,
        link,
        note,
    };
    let entries = if ids.is_empty() {
        vec![pattern]
    } else {
        ids.into_iter()
            .map(|id| Known {
                id: Some(id),
                ..pattern.clone()
            })
            .collect()
    };
    let path = shared.known_path();
    entries
        .iter()
        .try_for_each(|entry| KnownList::add(&path, entry.clone()))?;
    show(&entries, shared);
    output::aside(format!(
        "Added to {}. `warpsmith report DIR` brings a folder's reports up to date.",
        path.display()
    ));
    Ok(Exit::Done)
}

fn show(entries: &[Known], shared: &Shared) {
    if shared.json {
        return output::json(
            &serde_json::json!({ "format": warpsmith_corpus::FORMAT, "known": entries }),
        );
    }
    let row = |known: &Known| {
        let parts = [
            known.id.clone(),
            known.target.map(|target| target.to_string()),
            known.kind.map(|kind| kind.to_string()),
            known.title.clone(),
        ];
        let what = parts
            .into_iter()
            .flatten()
            .chain(known.reproducer.iter().cloned())
            .join(", ");
        vec![
            known.status.to_string(),
            known
                .link
                .clone()
                .or_else(|| known.note.clone())
                .unwrap_or_default(),
            what,
        ]
    };
    output::say(output::table(&entries.iter().map(row).collect_vec()));
}
