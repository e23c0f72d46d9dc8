//! Runs compilers.

mod admission;
mod checks;
mod compiled;
mod coverage;
mod execute;
mod interruption;
mod intrinsics;
mod jobs;
mod library;
mod memo;
mod pool;
mod process;
mod sandbox;
mod served;
mod server;
mod unlimited;
mod worker;
mod workplace;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};

pub use self::admission::Admitted;
pub use self::compiled::NotCompiled;
use self::coverage::Recorder;
pub use self::coverage::{Coverage, Reach};
pub use self::interruption::{
    INTERRUPTED_STATUS, catch_interruptions, ending_at_once, is_interrupted,
};
pub use self::jobs::Pipeline;
use self::library::Library;
use self::memo::Memo;
use self::pool::Pool;
use self::process::Janitor;
use self::sandbox::Sandbox;
pub use self::worker::Worker;
use self::worker::Workers;
use crate::{Error, Format, Invocation, Program, Verdict};

/// What one compiler run may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The CPU time after which a run counts as a hang.
    pub cpu: Duration,
    /// Bytes of address space, or `None` for a sanitizer build, which reserves terabytes.
    pub memory: Option<u64>,
    /// Bytes in any one file that it writes, its log included.
    pub file_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(10),
            memory: Some(4 << 30),
            file_size: 256 << 20,
        }
    }
}

impl Limits {
    /// The limits that a compiler really gets, since it cannot have more than `ulimit -v` leaves us.
    fn within_our_own(self) -> Self {
        let own = getrlimit(Resource::As);
        let memory = self
            .memory
            .map(|asked| asked.min(own.maximum.unwrap_or(u64::MAX)));
        Self {
            memory: memory.or(own.current),
            ..self
        }
    }
}

/// Makes all threads share one heap if `ulimit -v` is set. Otherwise glibc reserves 64 MiB for each.
#[expect(unsafe_code, reason = "only the C library can be told")]
pub fn spare_address_space() {
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: mallopt takes plain numbers, and locks the heap.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// How to run, and what to check.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Starts the compiler afresh, as a user would, and not from a fork server.
    pub plain: bool,
    /// Looks for unresolved symbols in the output.
    pub symbols: bool,
    /// Gives the output to its [`Validator`](crate::Validator), if that is installed.
    pub validate: bool,
    /// Replaces [`Limits::cpu`].
    pub cpu: Option<Duration>,
}

impl Options {
    /// A plain run without checks.
    pub const PLAIN: Self = Self {
        plain: true,
        symbols: false,
        validate: false,
        cpu: None,
    };
}

/// One run of a compiler.
#[derive(Clone, Debug)]
pub struct Run {
    /// What it says about the program.
    pub verdict: Verdict,
    /// The function of the input in which the compiler stopped.
    pub function: Option<String>,
    /// Its standard output and error, then a validator's.
    pub log: String,
    /// The file that it wrote.
    pub output: Vec<u8>,
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// The signal that ended it.
    signal: Option<i32>,
    /// How long it took, checks included.
    pub elapsed: Duration,
    /// The CPU time of the compiler alone, if a fork server has measured it.
    pub cpu_time: Option<Duration>,
    /// The validator that has passed or rejected its output.
    pub validator: Option<Invocation>,
    /// What a validator holds against its output, if that is no fault of the compiler's.
    pub objection: Option<String>,
}

/// A run that left nothing but a verdict.
impl From<Verdict> for Run {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            function: None,
            log: String::new(),
            output: Vec::new(),
            status: None,
            signal: None,
            elapsed: Duration::ZERO,
            cpu_time: None,
            validator: None,
            objection: None,
        }
    }
}

impl Run {
    fn inconclusive(reason: String) -> Self {
        Verdict::Inconclusive(reason).into()
    }

    /// Whether the compiler has exited with success, and its output has passed the checks that were asked for.
    pub fn has_passed(&self) -> bool {
        self.verdict == Verdict::Ok
    }

    /// The name of the signal with which it crashed.
    pub fn signal_name(&self) -> Option<&'static str> {
        use rustix::process::Signal;
        Some(match Signal::from_named_raw(self.signal?)? {
            Signal::SEGV => "SIGSEGV",
            Signal::ABORT => "SIGABRT",
            Signal::ILL => "SIGILL",
            Signal::BUS => "SIGBUS",
            Signal::FPE => "SIGFPE",
            Signal::TRAP => "SIGTRAP",
            _ => return None,
        })
    }

    /// The output as text.
    pub fn output_text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.output)
    }
}

/// Runs compilers from any number of threads. When it is dropped, or the program dies, no process or
/// file of it is left.
pub struct Runner {
    limits: Limits,
    deadline: Mutex<Option<Instant>>,
    runs: AtomicU64,
    inconclusive_runs: AtomicU64,
    uses_fork_servers: bool,
    /// `helpers/forkserver.c`.
    fork_server: Library,
    sandbox: Sandbox,
    pool: Pool,
    recorder: std::sync::OnceLock<Recorder>,
    memo: Memo,
    workers: Workers,
    /// What each driver's command runs.
    stages: Mutex<HashMap<Invocation, Arc<[Invocation]>>>,
    scratch: PathBuf,
    // Last, so that it is dropped after the servers.
    janitor: Janitor,
}

impl Runner {
    /// A runner with a scratch folder of its own.
    pub fn new(limits: Limits) -> Result<Self, Error> {
        let trouble = |error| Error::Scratch(std::env::temp_dir(), error);
        if std::env::temp_dir().to_str().is_none() {
            return Err(trouble(std::io::Error::other("its name is not UTF-8")));
        }
        let scratch = tempfile::Builder::new()
            .prefix("warpsmith-")
            .tempdir()
            .map_err(trouble)?;
        let janitor = Janitor::start(scratch.path()).map_err(Error::System)?;
        let fork_server = Library::new(include_bytes!(concat!(env!("OUT_DIR"), "/forkserver.so")));
        Ok(Self {
            limits: limits.within_our_own(),
            deadline: Mutex::default(),
            runs: AtomicU64::default(),
            inconclusive_runs: AtomicU64::default(),
            uses_fork_servers: true,
            fork_server: fork_server.map_err(Error::System)?,
            sandbox: Sandbox::new().map_err(Error::System)?,
            pool: Pool::default(),
            recorder: std::sync::OnceLock::new(),
            memo: Memo::default(),
            workers: Workers::default(),
            stages: Mutex::default(),
            scratch: scratch.keep(),
            janitor,
        })
    }

    /// A runner with other limits, and the same deadline and settings.
    pub fn under(&self, limits: Limits) -> Result<Self, Error> {
        let mut other = Self::new(limits)?;
        other.uses_fork_servers = self.uses_fork_servers;
        other.sandbox.is_on = self.sandbox.is_on;
        other.set_deadline(*self.deadline.lock());
        Ok(other)
    }

    /// Starts the compiler afresh for every run from now on, as [`Options::plain`] does for one.
    pub fn turn_off_fork_servers(&mut self) {
        self.uses_fork_servers = false;
    }

    /// A sentence for each reason why runs were plain that could have come from a fork server.
    pub fn notes(&self) -> Vec<String> {
        self.pool.notes()
    }

    /// The limits of each run.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Makes every run from `deadline` on inconclusive, and ends those under way.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        *self.deadline.lock() = deadline;
    }

    /// Whether the deadline has passed, or the user has interrupted.
    pub fn is_stopped(&self) -> bool {
        is_interrupted()
            || self
                .deadline
                .lock()
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// How many times it has run a program.
    pub fn runs(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }

    /// How many of its compilations have had no verdict.
    pub fn inconclusive_runs(&self) -> u64 {
        self.inconclusive_runs.load(Ordering::Relaxed)
    }

    /// Compiles `input`.
    pub fn compile(
        &self,
        invocation: &Invocation,
        input: impl AsRef<[u8]>,
        options: Options,
    ) -> Run {
        let (start, input) = (Instant::now(), input.as_ref());
        let text = String::from_utf8_lossy(input);
        if let Some((_, word)) = invocation.forbidden_assembly(&text).first() {
            return Verdict::Invalid(admission::forbidden_word(word)).into();
        }
        let mut run = self
            .execute(invocation, input, options)
            .unwrap_or_else(|error| self.could_not_run(invocation, &error));
        self.check(invocation, input, options, &mut run);
        run.elapsed = start.elapsed();
        if matches!(run.verdict, Verdict::Inconclusive(_)) {
            self.inconclusive_runs.fetch_add(1, Ordering::Relaxed);
        }
        trace(invocation, options, &run);
        run
    }

    /// Runs a command line as it is, for what it prints.
    pub(crate) fn capture(&self, argv: &[String]) -> Run {
        let mut invocation = Invocation::verbatim(argv[0].clone().into(), &argv[1..], Format::Ir);
        if let Some(library) = argv.last().filter(|last| last.ends_with(".so")) {
            invocation.program = Program::Triton {
                python: argv[0].clone().into(),
                library: library.into(),
            };
        }
        self.in_new_workplace(&invocation, |place| {
            self.run_plainly(argv, &invocation, place, Options::PLAIN)
        })
    }
}

/// Logs a run. Plain runs are the few that confirm something, so they show at a higher level than the rest.
fn trace(invocation: &Invocation, options: Options, run: &Run) {
    let line = || {
        let (program, args) = (
            invocation.program.path().display(),
            invocation.args().join(" "),
        );
        let milliseconds = run.elapsed.as_secs_f64() * 1e3;
        format!("{program} {args} [{milliseconds:.1} ms] {}", run.verdict)
    };
    if options.plain {
        tracing::info!("{}", line());
    } else {
        tracing::debug!("{}", line());
    }
}
