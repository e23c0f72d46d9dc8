//! Why a campaign cannot start, or cannot go on.

/// A problem with the settings or the machine. Each names the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A toolchain lacks what was asked of it.
    #[error(transparent)]
    Toolchain(#[from] warpsmith_triage::Error),
    /// The folder cannot be written.
    #[error(transparent)]
    Folder(#[from] warpsmith_corpus::Error),
    /// `--focus` names nothing.
    #[error(transparent)]
    Focus(#[from] warpsmith_generator::UnknownFocus),
    /// The settings leave nothing to generate.
    #[error(
        "nothing to fuzz: {0}; widen --focus, --lang or --target, or try `warpsmith toolchains add llvm@22`"
    )]
    Nothing(String),
    /// `--diff` names no patch. This has its name, and the reason with the next step.
    #[error("cannot use {0} as a patch: {1}")]
    Patch(String, String),
    /// No toolchain but DPC++ was named, and it does not serve the target.
    #[error("DPC++ gets only SYCL for SPIR-V; name an LLVM too with --toolchain")]
    DpcppAlone,
    /// The compiler fails on a trivial kernel.
    #[error(
        "`{0}` does not compile an empty kernel ({1}); check the toolchain, --mcpu and --llc-arg"
    )]
    Misconfigured(String, String),
    /// A CPU belongs to none of the targets.
    #[error("`{0}` is not a CPU of the targets being fuzzed; give one such as sm_90 or gfx942")]
    UnknownCpu(String),
    /// A compiler's files changed under us.
    #[error(
        "{0} was replaced in mid-run, so the run stopped; what it found before is kept. Run again on the new build"
    )]
    Replaced(String),
    /// Run after run says nothing.
    #[error("compiler runs keep failing for reasons of the machine ({0}); mend that and run again")]
    Machine(String),
}
