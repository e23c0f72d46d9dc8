//! Whether a run that exited 0 has really compiled its program.

use warpsmith_ir::{Module, Target};

use super::{Run, Runner};
use crate::{Format, Invocation, Tool, backend};

/// Why a run that exited 0 shows nothing about the back end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotCompiled {
    /// The program cannot honour this flag.
    #[error("it has no way to take {0}")]
    IgnoresFlag(String),
    /// The driver starts no job for the target.
    #[error("it runs no {} compiler for these flags", backend(*.0).label)]
    NoDeviceJob(Target),
    /// The output holds no function.
    #[error("it emits no machine code for this input")]
    NoCode,
    /// The output is for this CPU instead.
    #[error("it emits code for {0}")]
    OtherCpu(String),
    /// It is older than this intrinsic.
    #[error("it takes {0} for an external function")]
    UnknownIntrinsic(String),
}

impl Runner {
    /// Checks that the output of a run that passed is for `target` and the CPU asked for, and holds the code of `input`.
    pub fn confirm_compiled(
        &self,
        invocation: &Invocation,
        target: Target,
        input: &str,
        run: &Run,
    ) -> Result<(), NotCompiled> {
        if let Some(flag) = invocation.ignored_flag() {
            return Err(NotCompiled::IgnoresFlag(flag));
        }
        if invocation.is_host_only() {
            return Ok(());
        }
        let machine = self.machine_of(invocation);
        if invocation.tool.is_driver()
            && machine.as_ref().and_then(|machine| machine.target()) != Some(target)
        {
            return Err(NotCompiled::NoDeviceJob(target));
        }
        let output = run.output_text();
        let mut intrinsics = input
            .split("@llvm.")
            .skip(1)
            .filter_map(|rest| Some(format!("llvm.{}", rest.split_once('(')?.0)));
        let is_called = |name: &String| output.contains(name) && !name.starts_with("llvm.dbg.");
        if invocation.tool == Tool::Llc
            && !invocation.has("-stop-after")
            && invocation.input != Format::Mir
            && let Some(name) = intrinsics.find(is_called)
        {
            return Err(NotCompiled::UnknownIntrinsic(name));
        }
        if !invocation.emits_assembly() {
            return Ok(());
        }
        let needs_code = invocation.input.language().is_some()
            || Module::exported_functions(input).next().is_some();
        if needs_code
            && ![".entry", ".func", "@function", "OpFunction"]
                .iter()
                .any(|mark| output.contains(mark))
        {
            return Err(NotCompiled::NoCode);
        }
        let emitted = crate::validator::ptx_architecture(&output);
        match (emitted, machine.and_then(|machine| machine.cpu)) {
            (Some(emitted), Some(asked)) if emitted != asked => {
                Err(NotCompiled::OtherCpu(emitted.to_owned()))
            }
            _ => Ok(()),
        }
    }
}
