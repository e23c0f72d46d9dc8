//! Starts processes under limits, in groups that die with us.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use landlock::RulesetCreated;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpid, getrlimit, kill_process, kill_process_group, setpgid,
    setrlimit, setsid,
};

use super::library::Library;
use crate::programs::{entries, is_script};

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
    pub(super) preloads: Vec<Library>,
    /// The sandbox's rules.
    pub(super) ruleset: Option<RulesetCreated>,
}

impl<'a> Setup<'a> {
    /// For a process without limits or a sandbox.
    pub(super) fn new(folder: &'a Path, log: File) -> Self {
        Self {
            folder,
            environment: Vec::new(),
            stdin: None,
            log,
            limits: Vec::new(),
            preloads: Vec::new(),
            ruleset: None,
        }
    }
}

/// A running process. Dropping it kills it and all that it started.
pub(super) struct Process {
    handle: duct::Handle,
    group: Pid,
    leads_session: bool,
    notices: Arc<PipeWriter>,
}

impl Process {
    pub(super) fn start(
        argv: &[String],
        mut setup: Setup<'_>,
        janitor: &Janitor,
    ) -> io::Result<Self> {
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
        if !setup.preloads.is_empty() {
            let paths = setup.preloads.iter().map(Library::path).join(":");
            setup.environment.push(("LD_PRELOAD", paths));
        }
        for (name, value) in &setup.environment {
            expression = expression.env(name, value);
        }
        // A script's commands, such as `timeout`, may make groups of their own. A compiler stays in our session,
        // since the kernel shares time out by sessions, and `nice` counts only within one.
        let leads_session = is_script(Path::new(program));
        let child = Arc::new(Child {
            leads_session,
            notices: Arc::clone(&notices),
            limits: setup.limits,
            preloads: setup.preloads,
            ruleset: setup.ruleset,
        });
        let prepare = move |command: &mut std::process::Command| {
            Arc::clone(&child).prepare_before(command);
            Ok(())
        };
        let handle = expression.unchecked().before_spawn(prepare).start()?;
        let group = handle
            .pids()
            .first()
            .and_then(|&id| Pid::from_raw(id.cast_signed()))
            .ok_or(io::ErrorKind::NotFound)?;
        Ok(Self {
            handle,
            group,
            leads_session,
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

/// What a new process does to itself before it becomes the program.
struct Child {
    leads_session: bool,
    notices: Arc<PipeWriter>,
    limits: Vec<(Resource, u64)>,
    preloads: Vec<Library>,
    ruleset: Option<RulesetCreated>,
}

impl Child {
    #[expect(
        unsafe_code,
        reason = "limits must be in place before the compiler starts"
    )]
    fn prepare_before(self: Arc<Self>, command: &mut std::process::Command) {
        // SAFETY: `prepare` makes only system calls that are async-signal-safe, takes no lock and allocates nothing.
        unsafe { command.pre_exec(move || self.prepare()) };
    }

    fn prepare(&self) -> io::Result<()> {
        /// Room between the signal that lets LLVM name its pass and the one that kills it.
        const CPU_GRACE_SECONDS: u64 = 2;
        if self.leads_session {
            setsid()?;
        } else {
            setpgid(None, None)?;
        }
        // The child registers itself, so there is no moment at which our death would leave it unknown.
        notify(&self.notices, '+', getpid());
        for &(resource, limit) in &self.limits {
            let ceiling = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            let grace = if resource == Resource::Cpu {
                CPU_GRACE_SECONDS
            } else {
                0
            };
            let limits = Rlimit {
                current: Some(limit.min(ceiling)),
                maximum: Some(limit.saturating_add(grace).min(ceiling)),
            };
            setrlimit(resource, limits)?;
        }
        for Library(descriptor) in &self.preloads {
            fcntl_setfd(descriptor, FdFlags::empty())?;
        }
        if let Some(ruleset) = &self.ruleset {
            let restricted = ruleset.try_clone()?.restrict_self();
            restricted.map_err(|_| io::Error::last_os_error())?;
        }
        Ok(())
    }
}

/// Kills every process of a session, and the group of each in case it has just forked.
#[expect(
    unsafe_code,
    reason = "rustix's getsid cannot return the kernel threads' session, 0"
)]
fn kill_session(leader: Pid) {
    let number = |folder: &Path| Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?);
    for process in entries(Path::new("/proc"))
        .iter()
        .filter_map(|folder| number(folder))
    {
        // SAFETY: getsid takes and returns plain numbers.
        if unsafe { libc::getsid(process.as_raw_pid()) } == leader.as_raw_pid() {
            let _ = kill_process_group(process, Signal::KILL)
                .or_else(|_| kill_process(process, Signal::KILL));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if there is nothing left to kill or to wait for.
        let _ = kill_process_group(self.group, Signal::KILL);
        if self.leads_session {
            kill_session(self.group);
        }
        let _ = self.handle.wait();
        notify(&self.notices, '-', self.group);
    }
}
