//! The files that go with one finding to a maintainer.

mod archive;
pub(crate) mod excerpt;
mod explorer;
pub(crate) mod issue;
mod lit;
mod portable;
mod script;
mod trace;

use warpsmith_corpus::{Attachment, Tool};
use warpsmith_driver::Kind;
use warpsmith_triage::Entry;

/// What to put into the attachments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Puts the unreduced input into the archive. It may be code that its owner does not want published.
    pub include_original: bool,
}

/// A finding's `issue.md`, `repro.sh`, `test.ll` and `attachment.zip`, in that order, and then its `pass.ll` or
/// `pass.mir` if it has one.
///
/// One that does not apply has no bytes: misuse gets only the script, and source and wrong code get no lit test. None of
/// them names a home folder or a user.
pub fn attachments(entry: &Entry, options: Options) -> Vec<Attachment> {
    let finding = &entry.finding;
    let is_bug = finding.advice.is_none();
    // No back end can do away with a call that its input makes.
    let asks_for_it = finding.kind == Kind::UnresolvedSymbol
        && finding
            .texts
            .reproducer
            .contains(&format!("@{}(", finding.signature.what));
    let texts = [
        ("issue.md", issue::text(entry)),
        ("repro.sh", script::text(finding).ok()),
        (
            "test.ll",
            (is_bug && finding.is_ir() && !asks_for_it && finding.kind != Kind::WrongCode)
                .then(|| lit::text(finding).ok())
                .flatten(),
        ),
    ];
    let mut files = texts
        .map(|(name, text)| Attachment {
            name,
            bytes: text.map(String::into_bytes),
        })
        .to_vec();
    let position = files.len();
    if let Some(test) = finding.diagnosis().and_then(|diagnosis| diagnosis.test) {
        let name = match test.tool {
            Tool::Llc => "pass.mir",
            _ => "pass.ll",
        };
        let bytes = lit::pass_test(finding, &test).ok().map(String::into_bytes);
        files.push(Attachment { name, bytes });
    }
    let bytes = is_bug
        .then(|| archive::zip(finding, &files, options).ok())
        .flatten();
    let name = "attachment.zip";
    files.insert(position, Attachment { name, bytes });
    files
}
