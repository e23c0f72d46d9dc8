//! `warpsmith llc`.

use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use warpsmith_driver::{Flag, Format, Invocation, Program, Tool};
use warpsmith_ir::Module;
use warpsmith_triage::decode;

use crate::output::{self, Exit};
use crate::session::Shared;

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

/// Takes the input and the output out of llc's flags, with llc's defaults for both.
fn take_files(llc: &mut Invocation) -> (String, String) {
    let output = llc.take_output();
    let operand = llc
        .flags
        .iter()
        .position(Flag::is_operand)
        .map(|at| llc.flags.remove(at));
    let input = operand.map_or_else(|| "-".to_owned(), |operand| operand.to_string());
    let extension = if llc.value_of("-filetype") == Some("obj") {
        "o"
    } else {
        "s"
    };
    let beside_input = (input != "-").then(|| {
        Path::new(&input)
            .with_extension(extension)
            .to_string_lossy()
            .into_owned()
    });
    (
        input,
        output.or(beside_input).unwrap_or_else(|| "-".to_owned()),
    )
}

pub(crate) fn run(Args { toolchain, args }: Args, shared: &Shared) -> Result<Exit> {
    let toolchain = shared.with_triager(|triager| Ok(triager.toolchains.resolve(&toolchain)?))?;
    if let Some(Program::Llc(llc)) = toolchain.program(Tool::Llc) {
        let error = std::process::Command::new(&llc).args(args).exec();
        bail!("cannot run {}: {error}", llc.display());
    }
    let mut llc = Invocation::named(Tool::Llc, &args, Format::Ir);
    let (input, output) = take_files(&mut llc);
    // Only a real llc takes the triple from its input.
    let bytes = (input != "-").then(|| std::fs::read(&input)).transpose();
    let bytes = bytes.map_err(|error| anyhow!("cannot read {input}: {error}; check the path"))?;
    let module = bytes.and_then(|bytes| Module::parse(&decode(&bytes)).ok());
    let llc = llc.for_module(&module.unwrap_or_default());
    if llc.machine.triple.is_none() {
        bail!(
            "{} needs a triple; add one such as -mtriple=nvptx64-nvidia-cuda",
            toolchain.name()
        );
    }
    let llc = toolchain.adopt(&llc).map_err(|mismatch| {
        anyhow!(
            "{} cannot run this: {mismatch}; name another toolchain",
            toolchain.name()
        )
    })?;
    if let Some(flag) = llc.ignored_flag() {
        output::warn(format!("{} has no way to take {flag}", toolchain.name()));
    }
    bail!(
        "cannot run {}: {}",
        toolchain.path.display(),
        llc.exec(&input, &output)
    )
}
