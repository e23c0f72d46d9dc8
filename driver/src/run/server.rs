//! The client side of `helpers/forkserver.c`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::{net::UnixStream, process::ExitStatusExt};
use std::process::ExitStatus;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};

use super::process::{PATIENCE, Process};

const READY: u32 = 0x7761_7270;

/// The preload library, in memory, so that it works wherever the temporary folder forbids executables.
pub(super) struct Library(File);

impl Library {
    pub(super) fn load() -> io::Result<Self> {
        let mut file = File::from(memfd_create("warpsmith-forkserver", MemfdFlags::CLOEXEC)?);
        file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/forkserver.so")))?;
        Ok(Self(file))
    }

    /// What makes a compiler stop at `input` and serve.
    pub(super) fn environment(&self, input: &str) -> [(&'static str, String); 3] {
        [
            (
                "LD_PRELOAD",
                format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()),
            ),
            ("WARPSMITH_FORK_AT", input.to_owned()),
            // Otherwise each child would look the same symbols up again.
            ("LD_BIND_NOW", "1".to_owned()),
        ]
    }
}

/// A compiler that waits, loaded and initialised, just before it reads its input.
pub(super) struct Server {
    socket: UnixStream,
    _process: Process,
}

impl Server {
    /// Waits for a process that has the other end of `socket` as its standard input to start serving.
    pub(super) fn connect(
        process: Process,
        socket: UnixStream,
        give_up: &dyn Fn() -> bool,
    ) -> io::Result<Self> {
        socket.set_read_timeout(Some(PATIENCE))?;
        let server = Self {
            socket,
            _process: process,
        };
        if server.receive(give_up)? == Some(READY) {
            Ok(server)
        } else {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    /// Compiles the input as it now is. After `None`, which means that `give_up` held, the server is spent.
    pub(super) fn run(
        &self,
        cpu: Duration,
        give_up: &dyn Fn() -> bool,
    ) -> io::Result<Option<ExitStatus>> {
        let milliseconds = u32::try_from(cpu.as_millis()).unwrap_or(u32::MAX).max(1);
        (&self.socket).write_all(&milliseconds.to_ne_bytes())?;
        Ok(self
            .receive(give_up)?
            .map(|status| ExitStatus::from_raw(status.cast_signed())))
    }

    fn receive(&self, give_up: &dyn Fn() -> bool) -> io::Result<Option<u32>> {
        let mut word = [0; 4];
        loop {
            match (&self.socket).read_exact(&mut word) {
                Ok(()) => return Ok(Some(u32::from_ne_bytes(word))),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                Err(_) if give_up() => return Ok(None),
                Err(_) => {}
            }
        }
    }
}
