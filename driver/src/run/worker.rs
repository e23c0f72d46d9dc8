//! Long-lived processes that run kernels on a GPU. What is said to them is the caller's business.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::Resource;

use super::process::{PATIENCE, Process, Setup};
use super::workplace::Workplace;
use super::{Runner, is_interrupted};

/// A worker that is silent for this long has a kernel that does not end. Starting CUDA can take seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// A channel to a worker process. Dropping it kills the process.
pub struct Worker {
    socket: UnixStream,
    _process: Process,
    _place: Workplace,
}

impl Read for Worker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = Instant::now();
        loop {
            match self.socket.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    if is_interrupted() || start.elapsed() > LONGEST_SILENCE {
                        return Err(io::ErrorKind::TimedOut.into());
                    }
                }
                result => return result,
            }
        }
    }
}

impl Write for Worker {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

/// How to start a worker, and those that are not in use.
#[derive(Default)]
pub(super) struct Workers {
    argv: Vec<String>,
    idle: Mutex<Vec<Worker>>,
}

impl Runner {
    /// Lets kernels run on a GPU, in processes that `argv` starts. Their standard input is a socket.
    pub fn set_gpu_worker(&mut self, argv: Vec<String>) {
        self.workers.argv = argv;
    }

    /// Whether [`Runner::set_gpu_worker`] was called.
    pub fn has_gpu(&self) -> bool {
        !self.workers.argv.is_empty()
    }

    /// Lends `work` a worker of its own. One that leads to an error is not used again.
    pub fn with_gpu_worker<T, E: From<io::Error>>(
        &self,
        work: impl FnOnce(&mut Worker) -> Result<T, E>,
    ) -> Result<T, E> {
        let waiting = self.workers.idle.lock().pop();
        let mut worker = waiting.map_or_else(|| self.start_worker(), Ok)?;
        let result = work(&mut worker)?;
        self.workers.idle.lock().push(worker);
        Ok(result)
    }

    fn start_worker(&self) -> io::Result<Worker> {
        let (place, (socket, theirs)) =
            (Workplace::new(&self.scratch, "ptx")?, UnixStream::pair()?);
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(LONGEST_SILENCE))?;
        let setup = Setup {
            // No kernel comes twice, so the cache would only fill the user's home folder.
            environment: vec![("CUDA_CACHE_DISABLE", "1".to_owned())],
            stdin: Some(theirs.into()),
            // CUDA reserves more address space than any limit allows.
            limits: vec![(Resource::Core, 0)],
            ..Setup::new(place.folder(), place.log_file()?)
        };
        let process = Process::start(&self.workers.argv, setup, &self.janitor)?;
        Ok(Worker {
            socket,
            _process: process,
            _place: place,
        })
    }
}
