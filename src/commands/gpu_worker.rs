//! `warpsmith gpu-worker`: the process in which `--gpu` runs kernels.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::Result;

use crate::output::Exit;

pub(crate) fn run() -> Result<Exit> {
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    warpsmith_execute::serve(socket)?;
    Ok(Exit::Done)
}
