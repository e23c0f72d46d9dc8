//! Gets one input through one compiler, by a fork server where that works.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Signal};

use super::process::{Process, Setup};
use super::workplace::Workplace;
use super::{Options, Run, Runner};
use crate::log::{self, Ending, Reading};
use crate::{Invocation, Program, Tool, Verdict};

/// A run is given up as stalled after this many times its CPU limit on the clock, and a little more.
const STALL_FACTOR: u32 = 4;
const STALL_ALLOWANCE: Duration = Duration::from_secs(2);

impl Runner {
    pub(super) fn execute(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
    ) -> io::Result<Run> {
        if self.is_stopped() {
            return Ok(Run::inconclusive("stopped".to_owned()));
        }
        if !options.plain
            && let Some(run) = self.run_served(invocation, input, options)?
        {
            return Ok(run);
        }
        self.run_afresh(invocation, input, options)
    }

    pub(super) fn run_afresh(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
    ) -> io::Result<Run> {
        let place = Workplace::new(&self.scratch, invocation.input.extension())?;
        place.prepare(input)?;
        self.run_plainly(
            &invocation.argv(&place.input, &place.output),
            invocation,
            &place,
            options,
        )
    }

    pub(super) fn could_not_run(&self, invocation: &Invocation, error: &io::Error) -> Run {
        Run::inconclusive(match error.kind() {
            _ if !self.scratch.is_dir()
                || error.kind() == io::ErrorKind::StaleNetworkFileHandle =>
            {
                format!(
                    "something has removed files from the temporary folder {}",
                    self.scratch.display()
                )
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                format!("{}: {error}", self.scratch.display())
            }
            // The kernel says the same of a missing interpreter as of a missing program.
            io::ErrorKind::NotFound if invocation.program.path().is_file() => format!(
                "cannot run {}: its #! line names a program that is missing, or ends in a carriage return",
                invocation.program.path().display()
            ),
            _ => format!(
                "cannot run {}: {error}",
                invocation.program.path().display()
            ),
        })
    }

    pub(super) fn in_new_workplace(
        &self,
        invocation: &Invocation,
        work: impl FnOnce(&Workplace) -> io::Result<Run>,
    ) -> Run {
        let run = Workplace::new(&self.scratch, invocation.input.extension())
            .and_then(|place| work(&place));
        run.unwrap_or_else(|error| self.could_not_run(invocation, &error))
    }

    pub(super) fn run_plainly(
        &self,
        argv: &[String],
        invocation: &Invocation,
        place: &Workplace,
        options: Options,
    ) -> io::Result<Run> {
        let cpu = options.cpu.unwrap_or(self.limits.cpu);
        // The kernel's limit is in whole seconds, and the clock must allow for all of them.
        let cpu = Duration::from_secs(cpu.as_secs_f64().ceil() as u64);
        let mut setup = self.setup(invocation, place, None)?;
        setup.limits.push((Resource::Cpu, cpu.as_secs()));
        let status = Process::start(argv, setup, &self.janitor)?.wait(&self.give_up_after(cpu))?;
        self.conclude(invocation, status, place)
    }

    pub(super) fn setup<'a>(
        &self,
        invocation: &'a Invocation,
        place: &'a Workplace,
        stdin: Option<OwnedFd>,
    ) -> io::Result<Setup<'a>> {
        let own_folder = place.folder().to_string_lossy().into_owned();
        let mut limits = vec![
            (Resource::Core, 0),
            (Resource::Fsize, self.limits.file_size),
        ];
        limits.extend(self.limits.memory.map(|bytes| (Resource::As, bytes)));
        let mut environment = vec![("TMPDIR", own_folder.clone())];
        // clang keeps its cache of modules there.
        if invocation.tool.is_clang() {
            environment.push(("XDG_CACHE_HOME", own_folder));
        }
        // Without a symbolizer a crash is much cheaper, and the stack dump still has exported names. A user's
        // script may look for any name.
        if invocation.tool != Tool::Other {
            environment.push(("LLVM_DISABLE_SYMBOLIZATION", "1".to_owned()));
        }
        let folder = invocation.folder.as_deref().unwrap_or(place.folder());
        let mut setup = Setup {
            environment,
            stdin,
            limits,
            ..Setup::new(folder, place.log_file()?)
        };
        let mut writable = vec![place.folder().to_owned()];
        writable.extend(self.recorder.get().map(|recorder| recorder.folder.clone()));
        self.sandbox.confine(invocation, writable, &mut setup)?;
        Ok(setup)
    }

    pub(super) fn give_up_after(&self, cpu: Duration) -> impl Fn() -> bool {
        let stalled = Instant::now() + cpu * STALL_FACTOR + STALL_ALLOWANCE;
        move || self.is_stopped() || Instant::now() >= stalled
    }

    pub(super) fn conclude(
        &self,
        invocation: &Invocation,
        status: Option<ExitStatus>,
        place: &Workplace,
    ) -> io::Result<Run> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        let Some(status) = status else {
            let stalled = "the compiler ran out of time on the clock but not on the CPU: it waits for something, or the machine is busy";
            return Ok(Run::inconclusive(
                if self.is_stopped() {
                    "stopped"
                } else {
                    stalled
                }
                .to_owned(),
            ));
        };
        // A compiler that misses its input says nothing about that input.
        if !status.success() && !place.is_intact() {
            return Err(io::ErrorKind::StaleNetworkFileHandle.into());
        }
        let log = place
            .read_log()?
            .replace(&format!("{}/", place.folder().display()), "");
        let Reading { verdict, function } = match ending(status) {
            Ok(ending) => log::read(&log, ending),
            Err(reason) => Reading {
                verdict: Verdict::Inconclusive(reason),
                function: None,
            },
        };
        let output = status
            .success()
            .then(|| std::fs::read(&place.output).ok())
            .flatten();
        // A wrapper that starts llc in the background, or swallows its status, would pass everything.
        let verdict = match (verdict, &invocation.program, &output) {
            (Verdict::Ok, Program::Llc(_), None)
                if invocation.value_of("-filetype") != Some("null") =>
            {
                Verdict::Inconclusive("the compiler exited with 0, but wrote no output".to_owned())
            }
            (verdict, ..) => verdict,
        };
        let output = output.unwrap_or_default();
        Ok(Run {
            verdict,
            function,
            log,
            output,
            status: status.code(),
            signal: status.signal(),
            elapsed: Duration::ZERO,
            cpu_time: None,
            validator: None,
            objection: None,
        })
    }
}

/// How a process ended, or why that says nothing about it.
fn ending(status: ExitStatus) -> Result<Ending, String> {
    // A shell that wraps the compiler reports its signal as 128 and the number.
    let wrapped = status
        .code()
        .and_then(|code| code.checked_sub(128))
        .filter(|number| (1..32).contains(number));
    let Some(number) = status.signal().or(wrapped) else {
        return Ok(status
            .code()
            .filter(|&code| code != 0)
            .map_or(Ending::Success, Ending::Error));
    };
    match Signal::from_named_raw(number) {
        Some(Signal::XCPU) => Ok(Ending::OutOfTime),
        Some(Signal::XFSZ) => Err("the compiler wrote more than the output limit".to_owned()),
        Some(
            Signal::SEGV | Signal::ABORT | Signal::ILL | Signal::BUS | Signal::FPE | Signal::TRAP,
        ) => Ok(Ending::Crashed),
        _ => Err(format!(
            "something killed the compiler with signal {number}"
        )),
    }
}
