//! Finds programs: on the PATH, among what was added, and beside another of the same build.

use std::env;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

/// The extension of the file that marks a folder whose installation has not finished.
pub(crate) const UNFINISHED: &str = "unfinished";

/// The folder for what `toolchains add` installs, and for what is known about toolchains.
pub(crate) fn home() -> Option<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let data = || set("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
    std::path::absolute(set("WARPSMITH_HOME").or_else(|| Some(data()?.join("warpsmith")))?).ok()
}

pub(crate) fn is_script(program: &Path) -> bool {
    let mut start = [0; 4];
    let read = File::open(program).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start != *b"\x7fELF"
}

pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .sorted()
        .collect()
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The folders of the PATH, except relative ones: a stranger's folder may be the current one.
pub(crate) fn path_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

pub(crate) fn which(name: &str) -> Option<PathBuf> {
    path_folders()
        .into_iter()
        .map(|folder| folder.join(name))
        .find(|path| is_program(path))
}

pub(crate) fn added() -> Vec<PathBuf> {
    let is_complete = |folder: &PathBuf| !folder.with_added_extension(UNFINISHED).exists();
    home()
        .map(|home| entries(&home.join("toolchains")))
        .unwrap_or_default()
        .into_iter()
        .filter(is_complete)
        .collect()
}

/// A program that `toolchains add` installed, or one on the PATH.
pub(crate) fn find_tool(name: &str) -> Option<PathBuf> {
    added()
        .iter()
        .map(|folder| folder.join("bin").join(name))
        .find(|path| is_program(path))
        .or_else(|| which(name))
}

/// Another tool of the same build: `clang-22` beside `llc-22`, or `clang` beside the file that it links to.
pub(crate) fn sibling(program: &Path, tool: &str) -> Option<PathBuf> {
    let real = program.canonicalize().ok()?;
    let suffix = |path: &Path| {
        let number = path.file_name()?.to_str()?.rsplit_once('-')?.1;
        number
            .starts_with(char::is_numeric)
            .then(|| format!("-{number}"))
    };
    let beside = |path: &Path, suffix: &str| path.with_file_name(format!("{tool}{suffix}"));
    let numbered = [program, &real]
        .into_iter()
        .filter_map(|path| Some(beside(path, &suffix(path)?)));
    let only_numbered = || {
        entries(real.parent()?)
            .into_iter()
            .filter(|path| suffix(path).is_some_and(|s| *path == beside(&real, &s)))
            .exactly_one()
            .ok()
    };
    let is_same_build = |path: &PathBuf| {
        is_program(path)
            && path
                .canonicalize()
                .is_ok_and(|found| found.parent() == real.parent())
    };
    numbered
        .chain([beside(&real, "")])
        .find(is_same_build)
        .or_else(|| only_numbered().filter(is_same_build))
}
