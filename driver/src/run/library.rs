//! The libraries that are preloaded into compilers.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::fcntl_dupfd_cloexec;

/// Shell scripts use the descriptors below this by number.
const LOWEST_DESCRIPTOR: i32 = 20;

/// A library in memory, so that it works wherever the temporary folder forbids executables. A compiler inherits its
/// descriptor, since the sandbox keeps ours out of reach.
#[derive(Clone)]
pub(super) struct Library(pub(super) Arc<OwnedFd>);

impl Library {
    pub(super) fn new(bytes: &[u8]) -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(memfd_create("warpsmith-preload", flags)?);
        file.write_all(bytes)?;
        fcntl_add_seals(
            &file,
            SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK,
        )?;
        Ok(Self(fcntl_dupfd_cloexec(file, LOWEST_DESCRIPTOR)?.into()))
    }

    /// Where a process that has inherited the library finds it.
    pub(super) fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }
}
