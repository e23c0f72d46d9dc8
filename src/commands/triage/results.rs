//! Stores the findings of each input as they come, for `triage` and `upgrade`.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use warpsmith_corpus::write_atomically;
use warpsmith_driver::digest;
use warpsmith_triage::{
    Archive, Entry, FileList, FileResult, Overview, ProjectFile, Reason, Request, Triaged, Triager,
    Verdict,
};

use crate::output;
use crate::progress::Progress;
use crate::session::{NO_VERDICT, NOT_RUN};

/// The error for a run on many files that has checked none.
pub(crate) fn nothing_checked(first: &FileResult) -> anyhow::Error {
    let reason = first.reason.as_deref().unwrap_or_default();
    anyhow!(
        "no file could be checked; start with {}: {reason}",
        first.file
    )
}

/// What came of each input, by its name, and the findings that are in the folder for it.
pub(crate) struct Results<'a> {
    archive: &'a Archive,
    shares_originals: bool,
    pub(super) all: Vec<(String, Triaged)>,
    pub(super) kept: Vec<(String, Entry)>,
}

impl<'a> Results<'a> {
    pub(crate) fn new(archive: &'a Archive, shares_originals: bool) -> Self {
        Self {
            archive,
            shares_originals,
            all: Vec::new(),
            kept: Vec::new(),
        }
    }

    /// Triages many files, with progress and then their notes on standard error.
    pub(crate) fn sweep(
        &mut self,
        triager: &Triager<'_>,
        files: &[ProjectFile],
        request: &Request,
    ) -> Result<FileList> {
        let list = {
            let progress = Progress::new(None);
            let talkative = Triager {
                progress: &|message| progress.show(message),
                ..*triager
            };
            talkative.sweep(files, request, self.archive, |name, result| {
                self.keep(name, result)
            })?
        };
        list.files
            .iter()
            .flat_map(|file| &file.notes)
            .unique()
            .for_each(output::warn);
        Ok(list)
    }

    /// Writes the folder's reports, led by the list of files.
    pub(crate) fn report(&self, list: &FileList) -> Result<Overview> {
        let folder = self.archive.folder().path();
        list.write(folder)?;
        let overview = self.archive.overview_against(list.from.as_ref());
        warpsmith_reports::write_overview(folder, &overview)?;
        Ok(overview)
    }

    /// Stores an input's findings, and returns them as they are stored.
    pub(super) fn keep(&mut self, name: String, mut result: Triaged) -> Result<Vec<Entry>> {
        // A finding must not be put down to a build that is no longer the one that ran.
        let mut toolchains = result
            .attempts
            .iter()
            .map(|attempt| &attempt.compilation.toolchain);
        if let Some(replaced) = toolchains.find(|toolchain| toolchain.was_replaced()) {
            bail!(
                "{} was replaced in mid-run; run again on the new build",
                replaced.path.display()
            );
        }
        let mut entries = Vec::new();
        for mut finding in std::mem::take(&mut result.findings) {
            if self.shares_originals {
                finding.share_original();
            }
            entries.push(self.archive.keep(finding)?);
        }
        self.kept
            .extend(entries.iter().map(|entry| (name.clone(), entry.clone())));
        self.all.push((name, result));
        Ok(entries)
    }

    /// Why there is neither a failure nor a pass, if so. Without wrong code to look for, a diagnostic is an answer too.
    pub(super) fn why_unchecked(&self, finds_wrong_code: bool) -> Option<String> {
        let mut attempts = self.all.iter().flat_map(|(_, result)| &result.attempts);
        let is_answer = |verdict: &Verdict| match verdict {
            Verdict::Passed(_) | Verdict::Failed(_) => true,
            Verdict::Refused(_) => !finds_wrong_code,
            Verdict::Invalid(_) | Verdict::Unchecked(_) => false,
        };
        if !self.kept.is_empty() || attempts.clone().any(|attempt| is_answer(&attempt.verdict)) {
            return None;
        }
        attempts.find_map(|attempt| {
            let (why, next) = match &attempt.verdict {
                Verdict::Unchecked(Reason::NoAnswer(_)) => return None,
                Verdict::Unchecked(reason @ Reason::NotRun(..)) => (reason.to_string(), NOT_RUN),
                Verdict::Unchecked(reason) => {
                    (reason.to_string(), "try another toolchain or other flags")
                }
                refusal @ Verdict::Refused(_) => {
                    (refusal.to_string(), "correct the input or the command")
                }
                _ => return None,
            };
            let toolchain = attempt.compilation.toolchain.name();
            Some(format!(
                "nothing could be checked with {toolchain} ({why}); {next}"
            ))
        })
    }

    /// Saves what the reductions that were interrupted had reached.
    pub(crate) fn save_unfinished(&self) -> Result<()> {
        for (name, result) in &self.all {
            for (format, text) in &result.unfinished {
                // The name comes from the text, so that it never replaces a file that the user goes on with.
                let file = format!("unfinished-{}.{}", digest([text]), format.extension());
                let path = self.archive.folder().path().join(file);
                write_atomically(&path, text.as_bytes())?;
                output::warn(format!(
                    "interrupted while reducing {name}; the best so far is {}",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    /// Fails unless some compiler has said something about some input.
    pub(super) fn require_verdict(&self, file: &Path) -> Result<()> {
        let attempts = || {
            self.all.iter().flat_map(|(name, result)| {
                result.attempts.iter().map(move |attempt| (name, attempt))
            })
        };
        let Some((name, first)) = attempts().next() else {
            bail!(
                "{} holds nothing to triage; give IR, bitcode or GPU source",
                file.display()
            );
        };
        let toolchain = first.compilation.toolchain.name();
        match &first.verdict {
            _ if attempts().any(|(_, attempt)| {
                !matches!(
                    attempt.verdict,
                    Verdict::Invalid(_) | Verdict::Unchecked(Reason::NoAnswer(_))
                )
            }) =>
            {
                Ok(())
            }
            Verdict::Unchecked(Reason::NoAnswer(reason)) => {
                bail!("{toolchain} gave no verdict on {name} ({reason}); {NO_VERDICT}")
            }
            verdict => {
                let next = first
                    .remark
                    .as_deref()
                    .unwrap_or("correct the input or the command");
                bail!("{toolchain} cannot compile {name} ({verdict}); {next}")
            }
        }
    }
}
