//! Reading and writing single files safely.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, FORMAT};

/// What a file's name starts with while the file is being written.
pub(crate) const DRAFT: &str = ".draft.";
/// Larger stored files are refused unread.
const MAX_BYTES: u64 = 128 << 20;

/// Writes a file so that it is either as it was or complete, whenever the program dies. A file that already
/// has these bytes is left alone, and one that is replaced keeps its mode.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let name = path.file_name().unwrap_or_default().display();
    let draft = path.with_file_name(format!("{DRAFT}{name}"));
    // Left by a run that was killed; it could also be a link to somewhere else.
    let _ = fs::remove_file(&draft);
    let keep_mode = |()| match path.symlink_metadata() {
        Ok(old) if old.is_file() && !is_script(path) => {
            fs::set_permissions(&draft, old.permissions())
        }
        _ => Ok(()),
    };
    let result = create(&draft, bytes)
        .and_then(keep_mode)
        .and_then(|()| fs::rename(&draft, path));
    result
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .map_err(Error::writing(path))
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sh")
}

pub(crate) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(if is_script(path) { 0o777 } else { 0o666 })
        .open(path)?
        .write_all(bytes)
}

/// Reads a regular file. A folder may come from a stranger, whose links could lead to the user's secrets.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!(
            "not a regular file of at most {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    fs::File::open(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

/// Reads a regular file as text.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

/// Reads a stored record.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = read(path).map_err(|error| Error::Damaged(path.to_owned(), error.to_string()))?;
    from_json(path, &bytes)
}

/// The entries of a folder, without hidden ones: those are drafts.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    all.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .map(|entry| entry.path())
        .sorted()
        .collect()
}

/// Whether a stored name is safe as one component of a path.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = serde_json::to_vec_pretty(value).expect("stored types have only string keys");
    json.push(b'\n');
    json
}

/// Looks at the format first, so that a newer file is refused as such and not as a damaged one.
pub(crate) fn from_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    // Editors on Windows put a byte-order mark in front.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let damaged = |error: serde_json::Error| Error::Damaged(path.to_owned(), error.to_string());
    match serde_json::from_slice::<Versioned>(bytes)
        .map_err(damaged)?
        .format
    {
        newer if newer > FORMAT => Err(Error::TooNew(path.to_owned(), newer)),
        _ => serde_json::from_slice(bytes).map_err(damaged),
    }
}
