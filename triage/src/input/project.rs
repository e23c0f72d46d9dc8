//! The files of a project: the entries of a compilation database, or the inputs in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::build::Entry;
use super::{Provenance, Submission};
use crate::Error;

/// One file among many, which is read only when its turn comes.
#[derive(Clone, Debug)]
pub struct ProjectFile {
    path: PathBuf,
    commands: Commands,
}

#[derive(Clone, Debug)]
enum Commands {
    /// Whatever the file itself suggests.
    Own,
    /// Those that this database has for it.
    LookedUp(PathBuf),
    /// A build's. It may compile a file more than once, say for two GPUs.
    Entries(Vec<Entry>),
}

impl ProjectFile {
    /// A file with its own commands, or with the command that `database` has for it.
    pub fn new(path: PathBuf, database: Option<&Path>) -> Self {
        let commands = database.map_or(Commands::Own, |database| {
            Commands::LookedUp(database.to_owned())
        });
        Self { path, commands }
    }

    /// Each file of a `compile_commands.json`, in the order of their first entries.
    pub fn of_database(database: &Path) -> Result<Vec<Self>, Error> {
        let entries = Entry::read_all(database)?;
        let paths = entries.iter().map(Entry::source).unique().collect_vec();
        let mut entries = entries.into_iter().into_group_map_by(Entry::source);
        let file = |path: PathBuf| {
            let mut own = entries.remove(&path).unwrap_or_default();
            // Bear also records the jobs that clang's driver starts, which name the headers of one version.
            if !own.iter().all(Entry::is_job) {
                own.retain(|entry| !entry.is_job());
            }
            Self {
                path,
                commands: Commands::Entries(own),
            }
        };
        Ok(paths.into_iter().map(file).collect())
    }

    /// `files` without those that a database among them lists too, and without repeats.
    pub fn distinct(mut files: Vec<Self>) -> Vec<Self> {
        let real = |file: &Self| {
            file.path
                .canonicalize()
                .unwrap_or_else(|_| file.path.clone())
        };
        let is_built = |file: &Self| matches!(file.commands, Commands::Entries(_));
        let mut seen: HashSet<_> = files
            .iter()
            .filter(|file| is_built(file))
            .map(real)
            .collect();
        files.retain(|file| is_built(file) || seen.insert(real(file)));
        files
    }

    /// What to call it in messages.
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// Whether its build compiles it for the host alone.
    pub fn is_for_host(&self) -> bool {
        matches!(&self.commands, Commands::Entries(entries) if !entries.iter().any(Entry::is_for_gpu))
    }

    /// Reads it as the only file that is tried.
    pub fn read_alone(&self) -> Result<Submission, Error> {
        match &self.commands {
            Commands::Own => Submission::read(&self.path),
            Commands::LookedUp(database) => Submission::read_with_database(&self.path, database),
            Commands::Entries(entries) if self.is_for_host() => {
                Submission::of_entries(&self.path, entries)
            }
            Commands::Entries(entries) => Submission::of_entries(
                &self.path,
                entries.iter().filter(|entry| entry.is_for_gpu()),
            ),
        }
    }

    /// Reads it as one of many.
    pub(crate) fn read(&self) -> Result<Submission, Error> {
        if self.is_for_host() {
            return Err(Error::HostCode(self.name()));
        }
        let mut submission = self.read_alone()?;
        if submission.is_from_database {
            submission.provenance = Provenance::WholeBuild;
        }
        Ok(submission)
    }
}
