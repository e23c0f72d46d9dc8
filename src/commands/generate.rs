//! `warpsmith generate`.

use std::time::Duration;

use anyhow::Result;
use warpsmith_fuzz::{Lang, Settings, sample};
use warpsmith_ir::Target;
use warpsmith_triage::Triager;

use crate::cli::Shared;
use crate::{Exit, output, session, values};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The same seed gives the same program
    #[arg(long, value_name = "N")]
    seed: u64,
    /// nvptx, amdgcn or spirv
    #[arg(long, value_parser = values::target)]
    target: Target,
    /// ir, sycl, cuda, hip or opencl
    #[arg(long, default_value = "ir")]
    lang: Lang,
    /// The toolchain to write for [default: LLVM 22 for IR, the newest clang for source]
    #[arg(long, value_name = "T")]
    toolchain: Option<String>,
    /// Keep to these operations, families and types
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    focus: Vec<String>,
}

pub(super) fn run(args: Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let mut settings = Settings::new(Duration::ZERO);
    settings.toolchains = session::resolve(triager, &args.toolchain)?;
    (
        settings.seed,
        settings.targets,
        settings.langs,
        settings.focus,
    ) = (args.seed, vec![args.target], vec![args.lang], args.focus);
    let text = sample(triager, &settings)?;
    if shared.json {
        output::json(
            &serde_json::json!({ "seed": args.seed, "target": args.target, "lang": args.lang.to_string(), "text": text }),
        );
    } else {
        output::say(text);
    }
    Ok(Exit::Done)
}
