//! What can go wrong with stored files.

use std::{io, path::Path, path::PathBuf};

use crate::FORMAT;

/// A problem with a stored file or folder. Each names the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be written.
    #[error("cannot write {0}: {1}; {remedy}choose another place", remedy = remedy(.1))]
    Write(PathBuf, io::Error),
    /// It cannot be read.
    #[error("cannot read {0}: {1}; check the path and its permissions")]
    Read(PathBuf, io::Error),
    /// The user's files in one finding's folder cannot be copied to another.
    #[error(
        "cannot copy your files from {0} to {1}: {2}; check their permissions, and merge again"
    )]
    Transfer(PathBuf, PathBuf, io::Error),
    /// It is not what it should be.
    #[error("{0} is damaged ({1}); restore it or delete it")]
    Damaged(PathBuf, String),
    /// A folder is a copy of a finding that has its own.
    #[error("{0} is a copy of finding {1}, so it is left out; move it out of that folder")]
    Copy(PathBuf, String),
    /// A file that people edit has a mistake.
    #[error("{0}: {1}; correct the file")]
    Mistaken(PathBuf, String),
    /// A later release wrote it.
    #[error(
        "{0} has format {1}, and this warpsmith reads up to format {FORMAT}; upgrade warpsmith"
    )]
    TooNew(PathBuf, u32),
    /// Another process is writing to the folder.
    #[error(
        "another warpsmith is using {0}; wait for it, or use another folder and `warpsmith merge`"
    )]
    Busy(PathBuf),
    /// The folder holds no findings and no runs.
    #[error(
        "{0} is not a findings folder; give the --out folder of `warpsmith fuzz` or `warpsmith triage`"
    )]
    NotAFolder(PathBuf),
    /// The folder has files of the user's that ours would replace.
    #[error("{0} has its own {1}, which would be replaced; choose a new or empty folder")]
    Foreign(PathBuf, String),
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "make room there, or ",
        io::ErrorKind::PermissionDenied => "check its permissions, or ",
        _ => "",
    }
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Write(path.to_owned(), error)
    }
}
