//! The command line, and which command it starts.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::*;
use crate::output::{self, Exit};
use crate::session::{GPU_WORKER, Shared};

/// Finds, reduces and reports crashes and wrong code in LLVM's GPU back ends: NVPTX, AMDGCN and SPIR-V.
#[derive(Debug, Parser)]
#[command(name = "warpsmith", version, max_term_width = 110)]
#[command(
    after_help = "Examples:\n  warpsmith fuzz --time 60s\n  warpsmith triage crash.ll\n\n\
    Exit status: 0 done; 1 no failure to triage or reduce, a change for the worse, or --fail-on met; \
    2 bad call, bad input or missing compiler; 130 interrupted."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Generate programs, compile them, and keep each new crash as a reduced finding
    #[command(
        after_help = "Examples:\n  warpsmith fuzz --time 10m --out nightly --fail-on introduced\n  \
        warpsmith fuzz --toolchain ~/llvm/build --focus bf16,atomics --mcpu sm_90"
    )]
    Fuzz(fuzz::Args),
    /// Turn a file that breaks a compiler into reports: reduced, compared and ready to file
    #[command(after_help = "Examples:\n  warpsmith triage crash.ll\n  \
        warpsmith triage kernel.cu -- clang++ -O2 --cuda-gpu-arch=sm_80 -c kernel.cu")]
    Triage(triage::Args),
    /// Tell which of your files break if you move from one toolchain to another
    #[command(
        after_help = "Examples:\n  warpsmith upgrade --from 21 --to 22 build/compile_commands.json\n  \
        warpsmith upgrade --from triton-3.1.0 --to triton-3.9.0 ~/.triton/cache\n\n\
        Exit status: 0 nothing breaks; 1 a file breaks; 2 no file could be checked."
    )]
    Upgrade(upgrade::Args),
    /// Make a file as small as it can be while a compiler still fails on it in the same way
    #[command(
        after_help = "Examples:\n  warpsmith reduce big.ll -o small.ll -- llc -mcpu=sm_80\n  \
        warpsmith reduce big.ll -o small.ll --test ./interesting.sh"
    )]
    Reduce(reduce::Args),
    /// Print one generated program
    #[command(after_help = "Example:\n  warpsmith generate --seed 7 --target amdgcn --lang hip")]
    Generate(generate::Args),
    /// Replay findings or regression cases, and say what has changed
    #[command(
        after_help = "Examples:\n  warpsmith check --toolchain ~/llvm/build\n  warpsmith check nightly --toolchain 22"
    )]
    Check(check::Args),
    /// Find the commit or the nightly build that brought a finding, or that fixed it
    #[command(
        after_help = "Examples:\n  warpsmith bisect 3f9a1c --builds ~/nightlies\n  \
        warpsmith bisect 3f9a1c --repo ~/llvm-project --good llvmorg-21.1.0 --bad main --build ~/build-llc.sh"
    )]
    Bisect(bisect::Args),
    /// Write a findings folder's reports again
    #[command(after_help = "Example:\n  warpsmith report warpsmith-out --compare")]
    Report(report::Args),
    /// Keep the list of bugs that are reported, will not be fixed, or are ignored
    #[command(
        after_help = "Example:\n  warpsmith known add 3f9a1c0b77de --status wont-fix --note 'we never use fp128'"
    )]
    Known(known::Args),
    /// Join findings folders
    #[command(after_help = "Example:\n  warpsmith merge shard-1 shard-2 --out nightly")]
    Merge(merge::Args),
    /// Keep a finding as a regression case for `check`
    #[command(
        after_help = "Example:\n  warpsmith promote warpsmith-out/findings/3f9a1c0b77de cases/nvptx-modf"
    )]
    Promote(promote::Args),
    /// List the compilers on this machine, or add one
    #[command(
        after_help = "Examples:\n  warpsmith toolchains\n  warpsmith toolchains add triton@3.1.0"
    )]
    Toolchains(toolchains::Args),
    /// Run any toolchain's back end as if it were llc
    #[command(
        after_help = "Example:\n  warpsmith llc --toolchain triton-3.1.0 -mtriple=nvptx64 -mcpu=sm_80 crash.ll -o -"
    )]
    Llc(llc::Args),
    #[command(name = GPU_WORKER, hide = true)]
    GpuWorker,
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  warpsmith completions bash > ~/.local/share/bash-completion/completions/warpsmith"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub(crate) fn run(
    Cli {
        command,
        mut shared,
    }: Cli,
) -> Result<Exit> {
    output::start_logging(shared.verbose);
    warpsmith_driver::spare_address_space();
    rayon::ThreadPoolBuilder::new()
        .num_threads(shared.jobs.map_or(0, NonZeroUsize::get))
        .build_global()
        .map_err(|error| anyhow!("cannot start threads: {error}; give fewer --jobs, or raise the limits that `ulimit -a` shows"))?;
    if matches!(command, Command::Upgrade(_)) {
        shared.timeout.get_or_insert(upgrade::TIMEOUT);
    }
    let shared = &shared;
    match command {
        Command::Fuzz(args) => shared.with_triager(|triager| fuzz::run(args, triager, shared)),
        Command::Triage(args) => shared.with_triager(|triager| triage::run(&args, triager, shared)),
        Command::Upgrade(args) => {
            shared.with_triager(|triager| upgrade::run(&args, triager, shared))
        }
        Command::Reduce(args) => shared.with_triager(|triager| reduce::run(&args, triager, shared)),
        Command::Generate(args) => {
            shared.with_triager(|triager| generate::run(args, triager, shared))
        }
        Command::Check(args) => shared.with_triager(|triager| check::run(&args, triager, shared)),
        Command::Report(args) => shared.with_triager(|triager| report::run(&args, triager, shared)),
        Command::Bisect(args) => shared.with_triager(|triager| bisect::run(&args, triager, shared)),
        Command::Known(args) => known::run(args, shared),
        Command::Merge(args) => merge::run(&args, shared),
        Command::Promote(args) => promote::run(&args, shared),
        Command::Toolchains(args) => toolchains::run(&args, shared),
        Command::Llc(args) => llc::run(args, shared),
        Command::GpuWorker => gpu_worker::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "warpsmith", &mut script);
            output::say(String::from_utf8_lossy(&script));
            Ok(Exit::Done)
        }
    }
}
