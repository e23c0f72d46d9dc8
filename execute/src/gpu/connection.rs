//! The two ends of the channel to a worker process.

use std::io::{self, BufReader, Read, Write};

use super::cuda::Driver;
use super::protocol::{Answer, Greeting, Question, Request, receive, send};

/// Why a worker is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum GpuError {
    /// It found no driver or no device.
    #[error("{0}")]
    Unavailable(String),
    /// A kernel ruined its context.
    #[error("a kernel failed ({0})")]
    Fault(String),
    /// It died, or a kernel did not end.
    #[error("the GPU's worker process stopped answering ({0})")]
    Lost(#[from] io::Error),
}

/// The worker's side: runs kernels on the first NVIDIA GPU until the channel closes or a kernel fails.
///
/// It needs a process of its own, since CUDA does not start under a limit on address space, and one bad kernel
/// ruins its context for good.
pub fn serve(channel: impl Read + Write) -> io::Result<()> {
    let mut channel = BufReader::new(channel);
    let opened = Driver::open();
    while let Ok(question) = receive(&mut channel) {
        let (Question::Run(request), Ok((driver, _))) = (question, &opened) else {
            send(
                channel.get_mut(),
                &opened.as_ref().map(|(_, greeting)| greeting),
            )?;
            continue;
        };
        let answer = driver.answer(request);
        send(channel.get_mut(), &answer)?;
        if let Answer::Fault(_) = answer {
            break;
        }
    }
    Ok(())
}

/// A GPU behind a channel whose other end [`serve`]s.
#[derive(Debug)]
pub struct Gpu<C> {
    channel: BufReader<C>,
    pub(super) greeting: Greeting,
    launches: usize,
}

impl<C: Read + Write> Gpu<C> {
    /// Asks the worker for its GPU. A channel can be connected again once this is dropped.
    pub fn connect(mut channel: C) -> Result<Self, GpuError> {
        send(&mut channel, &Question::Greet)?;
        let mut channel = BufReader::new(channel);
        let greeting =
            receive::<Result<Greeting, String>>(&mut channel)?.map_err(GpuError::Unavailable)?;
        Ok(Self {
            channel,
            greeting,
            launches: 0,
        })
    }

    /// The name of the device, and the version of CUDA that its driver has.
    pub fn device(&self) -> &str {
        &self.greeting.device
    }

    /// How many different launches the device has been asked for since the last call.
    pub fn take_launch_count(&mut self) -> usize {
        std::mem::take(&mut self.launches)
    }

    pub(super) fn ask(&mut self, request: Request) -> Result<Answer, GpuError> {
        if request.optimises {
            self.launches += request.launches.len();
        }
        send(self.channel.get_mut(), &Question::Run(request))?;
        Ok(receive(&mut self.channel)?)
    }
}
