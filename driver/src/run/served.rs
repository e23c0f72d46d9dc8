//! Gets one input through a fork server.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::process::Process;
use super::server::{Server, StartError};
use super::workplace::Workplace;
use super::{Options, Run, Runner};
use crate::{Invocation, Program};

impl Runner {
    /// `None` if the run has to be a plain one.
    pub(super) fn run_served(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
    ) -> io::Result<Option<Run>> {
        let compiler = invocation.program.path();
        // An unknown program may have done anything by the time that it opens its input.
        let is_unknown = matches!(invocation.program, Program::Other(_));
        // For OpenMP and SYCL the driver starts a process for each job, and never opens the input itself.
        let has_several_jobs =
            invocation.tool.is_driver() && (invocation.has("-fopenmp") || invocation.has("-fsycl"));
        if !self.uses_fork_servers || is_unknown || has_several_jobs || !self.pool.admits(compiler)
        {
            return Ok(None);
        }
        if let Some(run) = self.memo.recall(invocation, input) {
            return Ok(Some(run));
        }
        let waiting = self.pool.take(invocation);
        let server = match waiting.map_or_else(|| self.start_server(invocation, input), Ok) {
            Ok(server) => server,
            // The plain run that follows gives the compiler's complaint as a verdict.
            Err(StartError::Rejected) => return Ok(None),
            Err(_) if self.is_stopped() => return Ok(None),
            Err(error) => {
                self.pool.pause(compiler, &error.to_string());
                return Ok(None);
            }
        };
        let cpu = options.cpu.unwrap_or(self.limits.cpu);
        server.prepare(input)?;
        let Ok(ending) = server.run(cpu, &self.give_up_after(cpu)) else {
            self.pool.pause(compiler, "it died");
            return Ok(None);
        };
        let (status, cpu_time) = ending.unzip();
        let mut served = self.conclude(invocation, status, &server.place)?;
        served.cpu_time = cpu_time;
        if status.is_none() {
            return Ok(Some(served));
        }
        self.pool.put_back(invocation.clone(), server);
        let is_slow = served.verdict.signature().is_some_and(|s| s.kind.is_slow());
        if is_slow || !self.pool.is_check_due(compiler) {
            self.memo.remember(invocation, input, &served);
            return Ok(Some(served));
        }
        let plain = self.run_afresh(invocation, input, options)?;
        self.pool.compare(compiler, &served.verdict, &plain.verdict);
        Ok(Some(plain))
    }

    fn start_server(&self, invocation: &Invocation, input: &[u8]) -> Result<Server, StartError> {
        let place = Workplace::new(&self.scratch, invocation.input.extension())?;
        place.prepare(input)?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut setup = self.setup(invocation, &place, Some(theirs.into()))?;
        setup.preloads.push(self.fork_server.clone());
        setup.environment.extend([
            ("WARPSMITH_FORK_AT", place.input.clone()),
            // Otherwise each child would look the same symbols up again.
            ("LD_BIND_NOW", "1".to_owned()),
        ]);
        if let Some(recorder) = self.recorder.get() {
            recorder.attach(&invocation.program, &mut setup);
        }
        let argv = invocation.argv(&place.input, &place.output);
        let process = Process::start(&argv, setup, &self.janitor)?;
        Server::connect(process, ours, place, &self.give_up_after(Duration::ZERO))
    }
}
