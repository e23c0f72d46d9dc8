//! Reads a file of a size that we can handle.

use std::io::Read;
use std::path::Path;

use warpsmith_ir::MAX_BYTES;

use crate::Error;

/// The text of a file, or of standard input for `-`, without what editors and terminals add.
pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(crate::decode(&read_limited(path)?))
}

/// The bytes of a file, or of standard input for `-`.
pub(super) fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |error| Error::Read(path.to_owned(), error);
    let too_large = || Error::TooLarge(path.display().to_string());
    let source = || -> Result<Box<dyn Read>, Error> {
        Ok(match path.to_str() {
            Some("-") => Box::new(std::io::stdin()),
            _ if path.metadata().map_err(unreadable)?.len() > MAX_BYTES as u64 => {
                return Err(too_large());
            }
            _ => Box::new(std::fs::File::open(path).map_err(unreadable)?),
        })
    };
    let mut bytes = Vec::new();
    let mut read = || {
        source()?
            .take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(unreadable)
    };
    // A pipe or a terminal may keep us waiting.
    if path.is_file() || path != Path::new("-") && !path.exists() {
        read()?;
    } else {
        warpsmith_driver::ending_at_once(read)?;
    }
    if bytes.len() > MAX_BYTES {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}
