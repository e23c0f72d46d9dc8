//! The flags with which a user gives the launch of a kernel.

use std::fs::File;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use warpsmith_execute::{GivenLaunch, GivenValue};

#[derive(Debug, clap::Args)]
#[group(id = "launch")]
#[command(next_help_heading = "The launch, with --find wrong-code")]
pub(super) struct Args {
    /// Run only this kernel or function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The threads of a block [default: several sizes]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    threads: Option<[u32; 3]>,
    /// The blocks of the grid [default: a few]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    blocks: Option<[u32; 3]>,
    /// The size of dynamic shared memory [default: 49152]
    #[arg(long, value_name = "BYTES")]
    shared: Option<u32>,
    /// An argument: a number, or a .npy file for a pointer. NAME may be a position, from 0
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = argument)]
    arguments: Vec<(String, GivenValue)>,
}

impl Args {
    pub(super) fn given(&self, finds_wrong_code: bool) -> Result<GivenLaunch> {
        let launch = GivenLaunch {
            kernel: self.kernel.clone(),
            threads: self.threads,
            blocks: self.blocks,
            shared: self.shared,
            arguments: self.arguments.clone(),
        };
        ensure!(
            finds_wrong_code || launch == GivenLaunch::default(),
            "a launch only helps to find wrong code; add --find wrong-code"
        );
        launch.check_limits().map_err(|limit| anyhow!(limit))?;
        Ok(launch)
    }
}

fn sizes(text: &str) -> Result<[u32; 3], String> {
    let given: Option<Vec<u32>> = text
        .split(',')
        .map(|size| size.trim().parse().ok().filter(|size| *size > 0))
        .collect();
    given
        .and_then(|given| given.into_iter().pad_using(3, |_| 1).collect_array())
        .ok_or_else(|| "write up to three numbers above 0, such as 256 or 16,16".to_owned())
}

fn argument(text: &str) -> Result<(String, GivenValue), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write NAME=VALUE, such as n=1000 or 0=input.npy")?;
    let value = if value.to_ascii_lowercase().ends_with(".npy") {
        let file = File::open(value).map_err(|error| format!("cannot read {value}: {error}"))?;
        GivenValue::from_npy(file)?
    } else {
        GivenValue::Number(value.trim().to_owned())
    };
    Ok((name.trim().trim_start_matches('%').to_owned(), value))
}
