//! Remembers each file's result with all that it depends on, so that a second upgrade does only what has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use warpsmith_corpus::write_atomically;
use warpsmith_driver::{Runner, Validator, digest};
use warpsmith_ir::Target;

use super::FileResult;
use crate::one_shot::Tried;
use crate::{Archive, Reason, Request, Submission, Verdict};

const FILE_NAME: &str = ".upgrade-cache.json";
/// The variables that change what clang reads or does.
#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CUDA_PATH", "ROCM_PATH", "HIP_PATH", "HIP_DEVICE_LIB_PATH",
    "CCC_OVERRIDE_OPTIONS",
];
/// How far below an include folder a new header is looked for.
const DEEPEST: usize = 4;

/// What one file's result depends on.
#[derive(Serialize, Deserialize)]
pub(super) struct Inputs {
    key: String,
    /// The files that were read and the folders that were searched, as positions in [`Stored::paths`].
    paths: Vec<usize>,
    state: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// Most files include the same headers, so each path is written once.
    paths: Vec<PathBuf>,
    /// By the files' names.
    results: HashMap<String, (Inputs, FileResult)>,
}

/// What a path holds now.
enum Content {
    /// A digest of its bytes, and when they were written.
    File(String, SystemTime),
    Folder(HashSet<OsString>),
    Missing,
}

pub(super) struct Cache {
    file: PathBuf,
    /// A digest of what every result depends on: warpsmith, the compilers, the validators and the settings.
    setup: String,
    started: SystemTime,
    stored: Stored,
    /// The stored paths and the new ones.
    positions: Mutex<HashMap<PathBuf, usize>>,
    /// The IDs in the findings folder. A result whose finding has been deleted is of no use.
    findings: HashSet<String>,
    contents: Mutex<HashMap<PathBuf, Arc<Content>>>,
}

fn hashed(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().to_string()
}

impl Cache {
    /// A cache that cannot be read is an empty one.
    pub(super) fn open(archive: &Archive, runner: &Runner, request: &Request) -> Self {
        let toolchains = request.baseline.iter().chain(&request.toolchains);
        let validators = (toolchains.clone().cartesian_product(Target::ALL))
            .map(|(toolchain, &target)| Validator::of(target).find(&toolchain.path));
        let stamp = |program: Option<PathBuf>| {
            program?
                .metadata()
                .map(|file| (file.len(), file.modified().ok()))
                .ok()
        };
        let setup = hashed((
            validators
                .chain([env::current_exe().ok()])
                .map(stamp)
                .collect_vec(),
            toolchains
                .map(|toolchain| (&toolchain.identity.build, &toolchain.path))
                .collect_vec(),
            VARIABLES.iter().map(env::var_os).collect_vec(),
            (&request.targets, &request.command, request.skips_comparison),
            (
                runner.limits().cpu,
                runner.limits().memory,
                runner.has_gpu(),
            ),
        ));
        let file = archive.folder().path().join(FILE_NAME);
        let stored: Stored = fs::read(&file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        Self {
            file,
            setup,
            started: SystemTime::now(),
            positions: Mutex::new(stored.paths.iter().cloned().zip(0..).collect()),
            stored,
            findings: archive
                .findings()
                .into_iter()
                .map(|finding| finding.id)
                .collect(),
            contents: Mutex::default(),
        }
    }

    /// A digest of the setup, and of a file with its commands.
    pub(super) fn key(&self, submission: &Submission) -> String {
        let commands = submission
            .commands()
            .iter()
            .map(|command| &command.invocation)
            .collect_vec();
        let triton = format!("{:?}", submission.triton);
        hashed((
            &self.setup,
            &submission.name,
            &submission.folder,
            &submission.bytes,
            commands,
            triton,
        ))
    }

    /// The result for `file` under `key`, unless something that it depends on has changed.
    pub(super) fn recall(&self, file: &str, key: &str) -> Option<FileResult> {
        let (Inputs { paths, state, .. }, result) = self
            .stored
            .results
            .get(file)
            .filter(|(old, _)| old.key == key)?;
        let paths: Vec<_> = paths
            .iter()
            .map(|&at| self.stored.paths.get(at).cloned())
            .collect::<Option<_>>()?;
        let is_whole = result.findings.iter().all(|id| self.findings.contains(id));
        (is_whole && self.state(&paths)? == *state).then(|| result.clone())
    }

    /// What a file's result depends on. `None` if that is not known, as when a header is missing, or if another run may
    /// end differently.
    pub(super) fn inputs(&self, runner: &Runner, key: String, tried: &Tried) -> Option<Inputs> {
        let mut paths = BTreeSet::new();
        for followed in &tried.plans {
            for attempt in followed
                .attempts
                .iter()
                .chain(followed.baseline.iter().flatten())
            {
                if matches!(
                    attempt.verdict,
                    Verdict::Invalid(_) | Verdict::Unchecked(Reason::NoAnswer(_))
                ) {
                    return None;
                }
                let stages = runner.stages(&attempt.compilation.invocation);
                let flags = stages.iter().flat_map(|stage| &stage.flags);
                let named = flags
                    .filter(|flag| flag.names_build_input())
                    .filter_map(|flag| flag.value());
                paths.extend(named.map(PathBuf::from));
            }
            let headers = followed.headers.iter();
            paths.extend(
                headers
                    .flat_map(|header| header.ancestors().take(2))
                    .map(Path::to_owned),
            );
        }
        let paths = paths.into_iter().collect_vec();
        let (state, mut positions) = (self.state(&paths)?, self.positions.lock());
        let position = |path| {
            let next = positions.len();
            *positions.entry(path).or_insert(next)
        };
        let paths = paths.into_iter().map(position).collect();
        Some(Inputs { key, paths, state })
    }

    /// Adds a result, in the place of any earlier one for its file.
    pub(super) fn remember(&mut self, inputs: Inputs, result: &FileResult) {
        self.stored
            .results
            .insert(result.file.clone(), (inputs, result.clone()));
    }

    pub(super) fn save(mut self) -> Result<(), warpsmith_corpus::Error> {
        let paths = self
            .positions
            .into_inner()
            .into_iter()
            .sorted_by_key(|(_, at)| *at);
        self.stored.paths = paths.map(|(path, _)| path).collect();
        write_atomically(
            &self.file,
            &serde_json::to_vec(&self.stored).unwrap_or_default(),
        )
    }

    fn content(&self, path: &Path) -> Arc<Content> {
        if let Some(known) = self.contents.lock().get(path) {
            return Arc::clone(known);
        }
        let file = || {
            Some(Content::File(
                digest([fs::read(path).ok()?]),
                path.metadata().ok()?.modified().ok()?,
            ))
        };
        let content = Arc::new(match path.read_dir() {
            Ok(entries) => {
                Content::Folder(entries.flatten().map(|entry| entry.file_name()).collect())
            }
            Err(_) => path
                .is_file()
                .then(file)
                .flatten()
                .unwrap_or(Content::Missing),
        });
        self.contents
            .lock()
            .insert(path.to_owned(), Arc::clone(&content));
        content
    }

    /// A digest of the files among `paths`, and of the names in its folders that could hide one of those files. `None` if
    /// a file was written during this run, since a compiler may have read it before that.
    fn state(&self, paths: &[PathBuf]) -> Option<String> {
        let contents = paths
            .iter()
            .map(|path| (path, self.content(path)))
            .collect_vec();
        let files = contents
            .iter()
            .filter(|(_, content)| matches!(**content, Content::File(..)));
        let names: BTreeSet<_> = files
            .flat_map(|(path, _)| path.iter().rev().take(DEEPEST))
            .collect();
        let mut parts = Vec::new();
        for (path, content) in &contents {
            match &**content {
                Content::File(_, written)
                    if (self.started..SystemTime::now()).contains(written) =>
                {
                    return None;
                }
                Content::File(digest, _) => parts.push(digest.clone()),
                _ => parts.push(hashed(self.namesakes(path, &names, DEEPEST))),
            }
        }
        Some(hashed(parts))
    }

    /// The paths below `folder` that consist of `names` alone.
    fn namesakes(&self, folder: &Path, names: &BTreeSet<&OsStr>, depth: usize) -> Vec<PathBuf> {
        let content = (depth > 0).then(|| self.content(folder));
        let Some(Content::Folder(entries)) = content.as_deref() else {
            return Vec::new();
        };
        let found = names
            .iter()
            .filter(|name| entries.contains(**name))
            .map(|name| folder.join(name));
        found
            .flat_map(|path| [self.namesakes(&path, names, depth - 1), vec![path]].concat())
            .collect()
    }
}
