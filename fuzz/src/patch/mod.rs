//! A campaign on one patch: what the patch touches, and what it changes in the compiler's output.

mod aim;
mod baseline;
mod diff;
mod effect;
mod git;
mod output;
mod tests_in;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use warpsmith_corpus::PatchRecord;
use warpsmith_triage::Triager;

pub(crate) use self::baseline::Baseline;
use self::effect::Effect;
use crate::seeds::{self, Reader, Seed};
use crate::{Error, Settings};

/// A patch under test.
#[derive(Debug)]
pub struct Patch {
    name: String,
    /// The CPUs that it names, which get most of the time.
    pub(crate) cpus: Vec<String>,
    tests: Vec<Arc<Seed>>,
    /// The tests of which only the functions in the patch's own text are at hand.
    excerpted: Vec<String>,
    pub(crate) effect: Effect,
}

impl Patch {
    /// Reads a patch, and aims `settings` at it wherever the user has left them open. `source` is a file, `-` for
    /// standard input, or a range of revisions of `repository`.
    pub fn aim(
        source: &str,
        repository: &Path,
        triager: &Triager<'_>,
        settings: &mut Settings,
    ) -> Result<(), Error> {
        let is_file = source == "-" || Path::new(source).exists();
        let (text, checkout) = if is_file {
            (
                warpsmith_triage::read_text(Path::new(source))?,
                Some(repository),
            )
        } else {
            (git::diff(triager.runner, repository, source)?, None)
        };
        let name = if source == "-" {
            "standard input"
        } else {
            source
        };
        let files = diff::files(&text).map_err(|reason| Error::Patch(name.to_owned(), reason))?;

        let toolchains = [&settings.toolchains[..], triager.toolchains.all()].concat();
        let reader = Reader {
            runner: triager.runner,
            toolchains: &toolchains,
        };
        let of_file = |file| tests_in::read(file, checkout, &reader);
        let tests: Vec<_> = files.par_iter().filter_map(of_file).collect();
        let excerpted = tests.iter().filter_map(|test| test.excerpt_of.clone());
        let excerpted = excerpted.collect();
        let tests = tests
            .into_iter()
            .map(|test| Arc::new(test.seed))
            .collect_vec();

        let cpus = aim::choose(&files, &tests, &reader, settings);
        settings.seeds.extend_from_slice(&tests);
        settings.patch = Some(Arc::new(Self {
            name: name.to_owned(),
            cpus,
            tests,
            excerpted,
            effect: Effect::default(),
        }));
        Ok(())
    }

    /// What a campaign with these settings has chosen, and what it has seen so far.
    pub fn record(&self, settings: &Settings) -> PatchRecord {
        PatchRecord {
            name: self.name.clone(),
            targets: settings.targets.clone(),
            cpus: self.cpus.clone(),
            focus: settings.focus.clone(),
            tests: self.tests.len(),
            tests_run: self.tests.iter().filter(|test| test.is_used()).count(),
            ..self.effect.record()
        }
    }

    /// Sentences on the tests that were left out, or were run only in part.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.tests.iter().all(|test| test.is_used()) {
            notes.push(seeds::summary(&self.tests, "patch").replacen(" files", " tests", 1));
        }
        if let [first, others @ ..] = &self.excerpted[..] {
            let more = match others.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            notes.push(format!(
                "of {first}{more}, only what the patch shows was run; --repo names a checkout with the rest"
            ));
        }
        notes
    }
}
