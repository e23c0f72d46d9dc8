//! The reports on a whole findings folder.

mod changes;
mod nights;
mod page;
mod patch;
mod summary;

use std::io;
use std::path::Path;

use warpsmith_corpus::{Error, write_atomically};
use warpsmith_triage::{Entry, Overview};

pub use self::patch::{aim_text, patch_text};
use self::summary::{Member, Summary};
use crate::templates::render;

/// Writes `index.html`, `summary.md`, `summary.json` and `junit.xml` into `root`, each atomically.
pub fn write_overview(root: &Path, overview: &Overview) -> Result<(), Error> {
    let summary = Summary::of(overview);
    let write = |name: &str, text: io::Result<String>| {
        let path = root.join(name);
        write_atomically(
            &path,
            text.map_err(|error| Error::Write(path.clone(), error))?
                .as_bytes(),
        )
    };
    let write_summaries = || {
        write(
            "summary.json",
            serde_json::to_string_pretty(&summary)
                .map(|json| json + "\n")
                .map_err(Into::into),
        )?;
        let is_later_night = overview.nights().len() > 1;
        let markdown = match &summary.patch {
            Some(patch) if summary.files.is_none() => {
                let (run, shown) = (&summary.latest_run, patch::shown(overview));
                render("patch.md", minijinja::context! { patch, run, shown })
            }
            _ => changes::markdown(&summary, is_later_night),
        };
        write("summary.md", markdown)?;
        write(
            "junit.xml",
            render(
                "junit.xml",
                minijinja::context! { files => summary.files, ..minijinja::Value::from_serialize(&summary) },
            ),
        )
    };
    let (page, summaries) = rayon::join(
        || write("index.html", page::html(overview, &summary)),
        write_summaries,
    );
    page.and(summaries)
}

/// The content of `summary.json`: `format`, `counts`, `latest_run`, `upgrade`, `patch`, `families` by rank, `support`
/// and `damaged`.
pub fn summary(overview: &Overview) -> serde_json::Value {
    serde_json::to_value(Summary::of(overview)).unwrap_or_default()
}

/// One finding as it stands among a family's `members` in `summary.json`.
pub fn describe(entry: &Entry) -> serde_json::Value {
    serde_json::to_value(Member::of(entry)).unwrap_or_default()
}
