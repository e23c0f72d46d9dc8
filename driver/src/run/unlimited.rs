//! Runs programs that are no compilers, such as git and a user's build, and that may take hours.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::ExitStatus;

use super::Runner;
use super::process::{Process, Setup};

impl Runner {
    /// Runs a command line in `folder` with no limits, and writes all that it prints to `log`. It ends when we do.
    /// `None` if it was stopped.
    pub fn run_unlimited(
        &self,
        argv: &[String],
        folder: &Path,
        log: File,
    ) -> io::Result<Option<ExitStatus>> {
        let setup = Setup::new(folder, log);
        Process::start(argv, setup, &self.janitor)?.wait(&|| self.is_stopped())
    }
}
