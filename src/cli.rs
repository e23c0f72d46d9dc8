//! The commands, and the flags that they share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::{commands, values};

/// The findings folder of a command that names none.
pub(crate) const DEFAULT_FOLDER: &str = "warpsmith-out";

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

#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Shared {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// How many compilers run at once [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", value_parser = values::jobs)]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Your list of known bugs
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) known: Option<PathBuf>,
    /// Take the flags that are not given from this file [default: warpsmith.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The CPU time after which a compiler run counts as a hang [default: 10s]
    #[arg(long, global = true, value_name = "TIME", value_parser = values::duration)]
    pub(crate) timeout: Option<Duration>,
    /// The memory of a compiler run in MiB; 0 for no limit, which a sanitizer build needs [default: 4096]
    #[arg(long, global = true, value_name = "MIB")]
    pub(crate) memory: Option<u32>,
    /// Start the compiler afresh for every run, which is several times slower
    #[arg(long, global = true)]
    pub(crate) no_fork_server: bool,
    /// Let compilers read and write whatever you can, for a toolchain that does not work in the sandbox
    #[arg(long, global = true)]
    pub(crate) no_sandbox: bool,
    /// Also run PTX on this machine's NVIDIA GPU when looking for wrong code
    #[arg(long, global = true)]
    pub(crate) gpu: bool,
    /// Show decisions and the compiler runs that confirm them; twice, every compiler run and its verdict
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Generate programs, compile them, and keep each new crash as a reduced finding
    #[command(
        after_help = "Examples:\n  warpsmith fuzz --time 10m --out nightly --fail-on introduced\n  \
        warpsmith fuzz --toolchain ~/llvm/build --focus bf16,atomics --mcpu sm_90"
    )]
    Fuzz(commands::fuzz::Args),
    /// Turn a file that breaks a compiler into reports: reduced, compared and ready to file
    #[command(after_help = "Examples:\n  warpsmith triage crash.ll\n  \
        warpsmith triage kernel.cu -- clang++ -O2 --cuda-gpu-arch=sm_80 -c kernel.cu")]
    Triage(commands::triage::Args),
    /// Make a file as small as it can be while a compiler still fails on it in the same way
    #[command(
        after_help = "Examples:\n  warpsmith reduce big.ll -o small.ll -- llc -mcpu=sm_80\n  \
        warpsmith reduce big.ll -o small.ll --test ./interesting.sh"
    )]
    Reduce(commands::reduce::Args),
    /// Print one generated program
    #[command(after_help = "Example:\n  warpsmith generate --seed 7 --target amdgcn --lang hip")]
    Generate(commands::generate::Args),
    /// Replay findings or regression cases, and say what has changed
    #[command(
        after_help = "Examples:\n  warpsmith check --toolchain ~/llvm/build\n  warpsmith check nightly --toolchain 22"
    )]
    Check(commands::check::Args),
    /// Find the commit or the nightly build that brought a finding, or that fixed it
    #[command(
        after_help = "Examples:\n  warpsmith bisect 3f9a1c --builds ~/nightlies\n  \
        warpsmith bisect 3f9a1c --repo ~/llvm-project --good llvmorg-21.1.0 --bad main --build ~/build-llc.sh"
    )]
    Bisect(commands::bisect::Args),
    /// Write a findings folder's reports again
    #[command(after_help = "Example:\n  warpsmith report warpsmith-out --compare")]
    Report(commands::report::Args),
    /// Keep the list of bugs that are reported, will not be fixed, or are ignored
    #[command(
        after_help = "Example:\n  warpsmith known add 3f9a1c0b77de --status wont-fix --note 'we never use fp128'"
    )]
    Known(commands::known::Args),
    /// Join findings folders
    #[command(after_help = "Example:\n  warpsmith merge shard-1 shard-2 --out nightly")]
    Merge(commands::merge::Args),
    /// Keep a finding as a regression case for `check`
    #[command(
        after_help = "Example:\n  warpsmith promote warpsmith-out/findings/3f9a1c0b77de cases/nvptx-modf"
    )]
    Promote(commands::promote::Args),
    /// List the compilers on this machine, or add one
    #[command(
        after_help = "Examples:\n  warpsmith toolchains\n  warpsmith toolchains add triton@3.1.0"
    )]
    Toolchains(commands::toolchains::Args),
    /// Run any toolchain's back end as if it were llc
    #[command(
        after_help = "Example:\n  warpsmith llc --toolchain triton-3.1.0 -mtriple=nvptx64 -mcpu=sm_80 crash.ll -o -"
    )]
    Llc(commands::llc::Args),
    #[command(name = commands::gpu_worker::NAME, hide = true)]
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
