//! The files that go with one finding to a maintainer.

mod archive;
pub(crate) mod excerpt;
mod explorer;
pub(crate) mod issue;
mod lit;
mod portable;
mod script;
mod trace;

use warpsmith_corpus::Attachment;
use warpsmith_driver::Kind;
use warpsmith_triage::Entry;

use crate::templates::render;

/// Those of `issue.md`, `repro.sh`, `test.ll`, `pass.ll` or `pass.mir`, `kernel.ptx` with `gpu.py`, and `attachment.zip`
/// that apply to a finding.
///
/// Misuse gets only the script, and source and wrong code get no lit test. No file names a home folder or a user.
pub fn attachments(entry: &Entry) -> Vec<Attachment> {
    let finding = &entry.finding;
    let is_bug = finding.advice.is_none();
    // No back end can do away with a call that its input makes.
    let asks_for_it = finding.kind == Kind::UnresolvedSymbol
        && finding
            .texts
            .reproducer
            .contains(&format!("@{}(", finding.signature.what));
    let has_test = is_bug && finding.suits_lit() && !asks_for_it;
    let mut texts = vec![
        ("issue.md", issue::text(entry)),
        ("repro.sh", script::text(finding).ok()),
    ];
    if has_test {
        texts.push(("test.ll", lit::text(finding).ok()));
    }
    if let Some(test) = finding.diagnosis().and_then(|diagnosis| diagnosis.test) {
        texts.push((test.file_name(), lit::pass_test(finding, &test).ok()));
    }
    if let Some(launch) = finding.mismatch().and_then(|one| one.get("demonstration")) {
        texts.push(("kernel.ptx", launch["ptx"].as_str().map(str::to_owned)));
        texts.push(("gpu.py", render("gpu.py", launch).ok()));
    }
    let attachment = |(name, text): (_, Option<String>)| {
        let bytes = text?.into_bytes();
        Some(Attachment { name, bytes })
    };
    let mut files: Vec<_> = texts.into_iter().filter_map(attachment).collect();
    if is_bug && let Ok(bytes) = archive::zip(finding, &files) {
        let name = "attachment.zip";
        files.push(Attachment { name, bytes });
    }
    files
}
