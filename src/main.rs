//! The `warpsmith` command: flags, config, progress and exit codes. The work is done by the other crates.

mod cli;
mod commands;
mod config;
mod coverage;
mod night;
mod output;
mod progress;
mod session;
mod values;

use std::process::ExitCode;

use crate::output::Exit;

const BAD_CALL: u8 = 2;

fn main() -> ExitCode {
    let result = config::arguments().and_then(cli::run);
    match result.and_then(|exit| output::finish().map(|()| exit)) {
        // What fails after an interruption fails because of it.
        _ if warpsmith_driver::is_interrupted() => {
            ExitCode::from(warpsmith_driver::INTERRUPTED_STATUS)
        }
        Err(error) => {
            output::error(&error);
            ExitCode::from(BAD_CALL)
        }

        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::No) => ExitCode::FAILURE,
    }
}
