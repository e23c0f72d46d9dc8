//! What goes to the worker process and back: one line of JSON for each message.

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The size of the device memory that holds all buffers and results of one request.
pub(super) const ARENA_SIZE: usize = 16 << 20;

/// What a worker is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// The answer is a [`Greeting`], or why there is no GPU.
    Greet,
    Run(Request),
}

/// What a worker says of its GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Greeting {
    /// The GPU and the version of its driver.
    pub(super) device: String,
    /// The address of the arena.
    pub(super) arena: u64,
}

/// A kernel to assemble and to launch several times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Request {
    /// PTX for a GPU, or binary SPIR-V for a worker that takes that.
    pub(super) code: Vec<u8>,
    pub(super) kernel: String,
    pub(super) optimises: bool,
    /// What the arena starts with. The answer has as many bytes of it.
    pub(super) memory: Vec<u8>,
    pub(super) launches: Vec<Call>,
    /// How many bytes of shared memory each block gets beside the kernel's variables.
    pub(super) dynamic_shared: u32,
}

/// One launch of a [`Request`]'s kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) blocks: [u32; 3],
    pub(super) threads: [u32; 3],
    /// The bytes of each argument.
    pub(super) arguments: Vec<Vec<u8>>,
}

/// What became of a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Answer {
    Memory(Vec<u8>),
    /// The driver does not take the code.
    Rejected(String),
    /// A launch failed, which ruins the context. The worker ends after this.
    Fault(String),
}

pub(super) fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    channel.write_all(&line)
}

pub(super) fn receive<T: DeserializeOwned>(mut channel: impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    if channel.read_line(&mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_str(&line)?)
}
