//! `warpsmith llc`.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use warpsmith_driver::option;
use warpsmith_ir::Module;
use warpsmith_triage::{decode, llc_style};

use crate::cli::Shared;
use crate::{Exit, output};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A version, a program, or an install, build or triton folder
    #[arg(long, value_name = "T")]
    toolchain: String,
    /// llc's own arguments, with the input file and -o
    #[arg(
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "ARGS"
    )]
    args: Vec<String>,
}

/// Takes the input and the output out of llc's arguments, with llc's defaults for both.
fn files(args: &mut Vec<String>) -> (String, String) {
    const TAKE_A_VALUE: &[&str] = &["mtriple", "march", "mcpu", "mattr", "filetype"];
    let mut output = option(args, "o").map(str::to_owned);
    while let Some(at) = args
        .iter()
        .position(|arg| arg == "-o" || arg.starts_with("-o="))
    {
        args.drain(at..args.len().min(at + if args[at] == "-o" { 2 } else { 1 }));
    }
    let is_input = |&at: &usize| {
        (args[at] == "-" || !args[at].starts_with('-'))
            && (at == 0 || !TAKE_A_VALUE.contains(&args[at - 1].trim_start_matches('-')))
    };
    let input = (0..args.len())
        .find(is_input)
        .map_or_else(|| "-".to_owned(), |at| args.remove(at));
    if input != "-" {
        let extension = if option(args, "filetype") == Some("obj") {
            "o"
        } else {
            "s"
        };
        output.get_or_insert_with(|| {
            Path::new(&input)
                .with_extension(extension)
                .to_string_lossy()
                .into_owned()
        });
    }
    (input, output.unwrap_or_else(|| "-".to_owned()))
}

pub(super) fn run(
    Args {
        toolchain,
        mut args,
    }: Args,
    shared: &Shared,
) -> Result<Exit> {
    let toolchain = shared.with_lab(|lab| Ok(lab.toolchains.resolve(&toolchain)?))?;
    let (input, output) = files(&mut args);
    if !toolchain.has_llc() {
        // Only a real llc takes the triple from its input.
        let bytes = (input != "-").then(|| std::fs::read(&input)).transpose();
        let bytes =
            bytes.map_err(|error| anyhow!("cannot read {input}: {error}; check the path"))?;
        let module = bytes.and_then(|bytes| Module::parse(&decode(&bytes)).ok());
        args = llc_style(&args, module.and_then(|module| module.triple).as_deref());
        if option(&args, "mtriple").is_none() {
            bail!(
                "{} needs a triple; add one such as -mtriple=nvptx64-nvidia-cuda",
                toolchain.name()
            );
        }
    }
    let command = toolchain.llc(args);
    if let Some(flag) = command.ignored_arg() {
        output::warn(format!("{} has no way to take {flag}", toolchain.name()));
    }
    bail!(
        "cannot run {}: {}",
        toolchain.path.display(),
        command.exec(&input, &output)
    )
}
