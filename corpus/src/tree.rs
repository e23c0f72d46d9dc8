//! Copies and removes people's files and folders. A symbolic link is copied as a link and never followed: it may
//! be a stranger's, and lead to the user's secrets.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use warpsmith_driver::digest;

/// Makes `from` appear at the free path `to` as well.
pub(crate) fn link(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata()?.is_dir() {
        return new_folder(from, to, link);
    }
    fs::hard_link(from, to).or_else(|_| copy(from, to))
}

/// Copies `from` to `to`, joining folders. Where something else has that name the copy gets [`other_name`], so
/// nothing is lost, and copying again adds nothing.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    match to.symlink_metadata().map(|taken| taken.file_type()) {
        Ok(taken) if taken.is_dir() && kind.is_dir() => each_entry(from, to, copy),
        Ok(taken) if taken == kind && content(from)? == content(to)? => Ok(()),
        Ok(_) => copy(from, &other_name(to, from)?),
        Err(_) if kind.is_dir() => new_folder(from, to, copy),
        Err(_) if kind.is_symlink() => symlink(from.read_link()?, to),
        Err(_) if kind.is_file() => fs::copy(from, to).and_then(|_| copy_mode(from, to)),
        // A pipe or a socket holds nothing.
        Err(_) => Ok(()),
    }
}

/// The path `taken` with a suffix that comes from the content of `file`.
pub(crate) fn other_name(taken: &Path, file: &Path) -> io::Result<PathBuf> {
    Ok(taken.with_added_extension(digest([content(file)?])))
}

/// Removes a folder of ours as far as possible, with any read-only folders that were linked into it.
pub(crate) fn remove(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.for_each(|entry| remove(&entry.path()));
    }
    let _ = fs::remove_dir_all(folder);
}

/// The bytes of a file or the target of a link.
fn content(path: &Path) -> io::Result<Vec<u8>> {
    match path.symlink_metadata()?.file_type() {
        kind if kind.is_file() => fs::read(path),
        kind if kind.is_symlink() => Ok(path.read_link()?.into_os_string().into_vec()),
        _ => Ok(Vec::new()),
    }
}

type Transfer = fn(&Path, &Path) -> io::Result<()>;

fn new_folder(from: &Path, to: &Path, transfer: Transfer) -> io::Result<()> {
    fs::create_dir(to)?;
    each_entry(from, to, transfer)?;
    copy_mode(from, to)
}

fn each_entry(from: &Path, to: &Path, transfer: Transfer) -> io::Result<()> {
    from.read_dir()?.try_for_each(|entry| {
        let name = entry?.file_name();
        transfer(&from.join(&name), &to.join(&name))
    })
}

/// Leaves out set-user-ID and the like, since the copy has a new owner.
fn copy_mode(from: &Path, to: &Path) -> io::Result<()> {
    let mode = from.metadata()?.permissions().mode();
    fs::set_permissions(to, Permissions::from_mode(mode & 0o777))
}
