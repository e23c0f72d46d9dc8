//! Starts processes under limits, in groups that die with us.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpid, getrlimit, kill_process_group, setrlimit,
};

/// How often a wait looks up from its process to see whether it should give up.
pub(super) const PATIENCE: Duration = Duration::from_millis(50);

/// A shell that kills our process groups and removes our scratch folder when we end, even by `kill -9`.
pub(super) struct Janitor {
    /// `None` only while dropping.
    notices: Option<Arc<PipeWriter>>,
    shell: duct::Handle,
}

impl Janitor {
    pub(super) fn start(scratch: &Path) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let shell = duct::cmd!(
            "/bin/sh",
            "-c",
            include_str!("../../helpers/janitor.sh"),
            "warpsmith-janitor",
            scratch
        );
        let own_group = |command: &mut std::process::Command| {
            command.process_group(0);
            Ok(())
        };
        let shell = shell
            .stdin_file(reader)
            .stdout_null()
            .stderr_null()
            .unchecked()
            .before_spawn(own_group)
            .start()?;
        Ok(Self {
            notices: Some(Arc::new(writer)),
            shell,
        })
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.notices = None;
        // A process that another thread is still holding must not keep us from exiting.
        let _ = self.shell.wait_timeout(Duration::from_secs(3));
    }
}

/// Writes one line to the janitor without allocating, so that it is safe between fork and exec.
fn notify(mut notices: &PipeWriter, change: char, group: Pid) {
    let mut line = io::Cursor::new([0; 16]);
    if writeln!(line, "{change} {}", group.as_raw_nonzero()).is_ok() {
        let _ = notices.write(&line.get_ref()[..line.position() as usize]);
    }
}

/// Everything about a process but its command line.
pub(super) struct Setup<'a> {
    pub(super) folder: &'a Path,
    pub(super) environment: Vec<(&'static str, String)>,
    pub(super) stdin: Option<OwnedFd>,
    /// Takes both standard output and standard error.
    pub(super) log: File,
    pub(super) limits: Vec<(Resource, u64)>,
}

/// A running process. Dropping it kills it and all that it started.
pub(super) struct Process {
    handle: duct::Handle,
    group: Pid,
    notices: Arc<PipeWriter>,
}

impl Process {
    pub(super) fn start(argv: &[String], setup: Setup<'_>, janitor: &Janitor) -> io::Result<Self> {
        let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let notices = janitor.notices.clone().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut expression = duct::cmd(program, args)
            .dir(setup.folder)
            .stderr_to_stdout()
            .stdout_file(setup.log);
        expression = match setup.stdin {
            Some(socket) => expression.stdin_file(socket),
            None => expression.stdin_null(),
        };
        expression = setup
            .environment
            .iter()
            .fold(expression, |expression, (name, value)| {
                expression.env(name, value)
            });
        let (limits, registry) = (setup.limits, Arc::clone(&notices));
        let confine = move |command: &mut std::process::Command| {
            confine(command, limits.clone(), Arc::clone(&registry));
            Ok(())
        };
        let handle = expression.unchecked().before_spawn(confine).start()?;
        let group = handle
            .pids()
            .first()
            .and_then(|&id| Pid::from_raw(id.cast_signed()))
            .ok_or(io::ErrorKind::NotFound)?;
        Ok(Self {
            handle,
            group,
            notices,
        })
    }

    /// Waits for the exit, or returns `None` as soon as `give_up` holds.
    pub(super) fn wait(&self, give_up: &dyn Fn() -> bool) -> io::Result<Option<ExitStatus>> {
        loop {
            match self.handle.wait_timeout(PATIENCE)? {
                Some(output) => return Ok(Some(output.status)),
                None if give_up() => return Ok(None),
                None => {}
            }
        }
    }
}

#[expect(
    unsafe_code,
    reason = "limits must be in place before the compiler starts"
)]
fn confine(
    command: &mut std::process::Command,
    limits: Vec<(Resource, u64)>,
    notices: Arc<PipeWriter>,
) {
    /// Room between the signal that lets LLVM name its pass and the one that kills it.
    const CPU_GRACE_SECONDS: u64 = 2;
    let in_child = move || {
        // The child registers itself, so there is no moment at which our death would leave it unknown.
        notify(&notices, '+', getpid());
        for &(resource, limit) in &limits {
            let ceiling = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            let grace = if resource == Resource::Cpu {
                CPU_GRACE_SECONDS
            } else {
                0
            };
            setrlimit(
                resource,
                Rlimit {
                    current: Some(limit.min(ceiling)),
                    maximum: Some(limit.saturating_add(grace).min(ceiling)),
                },
            )?;
        }
        Ok(())
    };
    // SAFETY: `in_child` makes only system calls that are async-signal-safe, and takes no lock.
    unsafe { command.process_group(0).pre_exec(in_child) };
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if there is nothing left to kill or to wait for.
        let _ = kill_process_group(self.group, Signal::KILL);
        let _ = self.handle.wait();
        notify(&self.notices, '-', self.group);
    }
}
