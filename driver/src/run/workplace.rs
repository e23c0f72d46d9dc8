//! A folder with the input, output and log of one run at a time.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

/// How much of each end of a long log is kept. The verifier complains first, and a crash comes last.
const LOG_END_BYTES: u64 = 128 << 10;

pub(super) struct Workplace {
    folder: TempDir,
    pub(super) input: String,
    pub(super) output: String,
    log: File,
    has_input: AtomicBool,
}

impl Workplace {
    pub(super) fn new(scratch: &Path, extension: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("run").tempdir_in(scratch)?;
        let path = |name: &str| folder.path().join(name).to_string_lossy().into_owned();
        let log = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path("log"))?;
        Ok(Self {
            input: path(&format!("input.{extension}")),
            output: path("output"),
            log,
            has_input: AtomicBool::new(false),
            folder,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn log_file(&self) -> io::Result<File> {
        self.log.try_clone()
    }

    /// Clears away the output and the log of the last run.
    pub(super) fn clear(&self) -> io::Result<()> {
        let _ = fs::remove_file(&self.output);
        self.log.set_len(0)
    }

    /// Clears away the last run and puts the next input in place.
    pub(super) fn prepare(&self, text: &[u8]) -> io::Result<()> {
        self.clear()?;
        // Overwriting would be simpler, but makes ext4 flush the file to the disk.
        let _ = fs::remove_file(&self.input);
        self.has_input.store(true, Ordering::Relaxed);
        fs::write(&self.input, text)
    }

    /// Whether the input is still there, as it is unless something clears out the temporary folder.
    pub(super) fn is_intact(&self) -> bool {
        !self.has_input.load(Ordering::Relaxed) || Path::new(&self.input).exists()
    }

    /// What the process wrote to its standard output and error.
    pub(super) fn read_log(&self) -> io::Result<String> {
        let (mut log, mut bytes) = (&self.log, Vec::new());
        let length = log.metadata()?.len();
        log.rewind()?;
        log.take(LOG_END_BYTES).read_to_end(&mut bytes)?;
        if length > 2 * LOG_END_BYTES {
            bytes.extend(b"\n[...]\n");
            log.seek(SeekFrom::Start(length - LOG_END_BYTES))?;
        }
        log.take(LOG_END_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
