//! Many files at once: a project on two toolchains for `upgrade`, or a folder or a database for `triage`.
//!
//! All files are compiled first, in parallel. Those that fail are then explained in their order, and a cause that
//! several share is reduced from source and compared only once.

mod cache;
mod list;
mod verdict;

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rayon::prelude::*;

use self::cache::{Cache, Inputs};
pub use self::list::{FileList, FileResult, FileVerdict, Kernels};
use crate::one_shot::{OneShot, Tried};
use crate::{Archive, Entry, Error, ProjectFile, Request, Triaged, Triager};

/// Where a file stands once every file has been compiled.
enum Compiled {
    /// An earlier run has the same result, or the file cannot be compiled.
    Settled {
        result: FileResult,
        is_reused: bool,
    },
    Tried(Box<Tried>, Option<Inputs>),
}

impl Triager<'_> {
    /// Gives each file a verdict, against the request's baseline if it has one. `keep` is given each file's triage, and
    /// returns its findings as they are stored. An upgrade leaves out the files that an earlier run into `archive` has
    /// checked as they are.
    pub fn sweep<E: From<warpsmith_corpus::Error>>(
        &self,
        files: &[ProjectFile],
        request: &Request,
        archive: &Archive,
        mut keep: impl FnMut(String, Triaged) -> Result<Vec<Entry>, E>,
    ) -> Result<FileList, E> {
        let (explained, mut list) = (
            Mutex::new(HashSet::new()),
            FileList::new(request, archive.started()),
        );
        let quiet = OneShot {
            triager: Triager {
                progress: &|_| {},
                ..*self
            },
            explained: Some(&explained),
            ..self.one_shot(request)
        };
        let mut cache = request
            .is_upgrade
            .then(|| Cache::open(archive, self.runner, request));
        let done = AtomicUsize::new(0);
        let compile = |file| {
            let compiled =
                compile(&quiet, file, cache.as_ref()).unwrap_or_else(|error| Compiled::Settled {
                    result: FileResult::unchecked(file.name(), &error),
                    is_reused: false,
                });
            (self.progress)(&format!(
                "compiled {} of {} files",
                done.fetch_add(1, Relaxed) + 1,
                files.len()
            ));
            compiled
        };
        let compiled: Vec<_> = files.par_iter().with_max_len(1).map(compile).collect();
        tracing::info!("every file is compiled");
        for (file, compiled) in files.iter().zip(compiled) {
            let (tried, inputs) = match compiled {
                Compiled::Tried(tried, inputs) => (tried, inputs),
                Compiled::Settled { result, is_reused } => {
                    list.reused += usize::from(is_reused);
                    list.files.push(result);
                    continue;
                }
            };
            let name = file.name();
            let progress = |message: &str| (self.progress)(&format!("{name}: {message}"));
            let mut result = FileResult::of(name.clone(), &tried);
            let talkative = OneShot {
                triager: Triager {
                    progress: &progress,
                    ..*self
                },
                ..quiet
            };
            let triaged = talkative.explain_all(*tried);
            let (ids, guidance): (Vec<_>, _) = (
                triaged
                    .findings
                    .iter()
                    .map(|finding| finding.id.clone())
                    .collect(),
                triaged.guidance.clone(),
            );
            result.notes.clone_from(&triaged.notes);
            for (id, entry) in ids.iter().zip(keep(name.clone(), triaged)?) {
                result.add(
                    &entry,
                    guidance.iter().find(|guidance| guidance.finding == *id),
                );
            }
            let is_cut_short = result.verdict.is_failure() && self.runner.is_stopped();
            if let Some((cache, inputs)) = cache.as_mut().zip(inputs)
                && !is_cut_short
            {
                cache.remember(inputs, &result);
            }
            list.files.push(result);
        }
        cache.into_iter().try_for_each(Cache::save)?;
        Ok(list)
    }
}

fn compile(
    one_shot: &OneShot<'_>,
    file: &ProjectFile,
    cache: Option<&Cache>,
) -> Result<Compiled, Error> {
    let runner = one_shot.triager.runner;
    if runner.is_stopped() {
        return Err(Error::Unusable(
            file.name(),
            "the run was interrupted".to_owned(),
        ));
    }
    let submission = file.read()?;
    let key = cache.map(|cache| cache.key(&submission));
    if let Some(result) = cache
        .zip(key.as_ref())
        .and_then(|(cache, key)| cache.recall(&file.name(), key))
    {
        return Ok(Compiled::Settled {
            result,
            is_reused: true,
        });
    }
    let mut tried = one_shot.try_out(&submission)?;
    let inputs = cache
        .zip(key)
        .and_then(|(cache, key)| cache.inputs(runner, key, &tried));
    // Thousands of files would each hold a thousand paths.
    for followed in &mut tried.plans {
        followed.headers = Vec::new();
    }
    Ok(Compiled::Tried(tried.into(), inputs))
}
