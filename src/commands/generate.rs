//! `warpsmith generate`.

use anyhow::Result;
use warpsmith_driver::backend;
use warpsmith_fuzz::{Lang, Settings, sample};
use warpsmith_ir::Target;
use warpsmith_triage::Triager;

use crate::output::{self, Exit};
use crate::session::{self, Shared};
use crate::values;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The same seed gives the same program
    #[arg(long, value_name = "N")]
    seed: u64,
    /// nvptx, amdgcn or spirv [default: that of --mcpu]
    #[arg(long, value_parser = values::target, required_unless_present = "mcpu")]
    target: Option<Target>,
    /// The CPU to write IR for
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// ir, sycl, cuda, hip, opencl or openmp
    #[arg(long, default_value = "ir")]
    lang: Lang,
    /// The toolchain to write for [default: the newest for source and target intrinsics, else LLVM 22]
    #[arg(long, value_name = "T")]
    toolchain: Option<String>,
    /// Keep to these operations, families, types and target intrinsics
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    focus: Vec<String>,
}

pub(crate) fn run(args: Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let settings = Settings {
        toolchains: session::resolve(triager, &args.toolchain)?,
        seed: args.seed,
        targets: Vec::from_iter(args.target),
        langs: vec![args.lang],
        focus: args.focus,
        cpus: Vec::from_iter(args.mcpu),
        ..Settings::default()
    };
    let owns_cpu = |target: &Target| {
        settings
            .cpus
            .iter()
            .any(|cpu| backend(*target).owns_cpu(cpu))
    };
    let target = args.target.or(Target::ALL.iter().copied().find(owns_cpu));
    let text = sample(triager, &settings)?;
    if shared.json {
        output::json(
            &serde_json::json!({ "seed": args.seed, "target": target, "lang": args.lang.to_string(), "text": text }),
        );
    } else {
        output::say(text);
    }
    Ok(Exit::Done)
}
