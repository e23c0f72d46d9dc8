//! A finding's commands as they would be run on another machine.

use std::iter::once;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Flag, Format, Invocation, Tool, Validator};

use crate::escape::shell_line;
use crate::privacy::redact;

/// What the reproducer is called once it is assembled.
pub(super) const BITCODE: &str = "reduced.bc";

/// The lines that run `invocation` on `input`, with each tool by its usual name.
pub(super) fn command(invocation: &Invocation, input: &str, output: &str) -> String {
    let line = |invocation: &Invocation, input, output| {
        let args = invocation.args_with(input, output);
        format!(
            "{} {}",
            invocation.tool,
            shell_line(args.iter().map(|arg| redact(arg)))
        )
    };
    match invocation.input {
        Format::Bitcode => {
            let assemble = line(&Invocation::new(Tool::LlvmAs, Format::Ir), input, BITCODE);
            format!("{assemble}\n{}", line(invocation, BITCODE, output))
        }
        _ => line(invocation, input, output),
    }
}

/// The arguments for today's LLVM, without input and output.
pub(super) fn trunk_args(finding: &Finding) -> Vec<String> {
    let invocation = finding.invocation().for_any_version();
    let args = invocation.without(|flag| flag.name() == Flag::INPUT).args();
    args.iter().map(|arg| redact(arg)).collect()
}

/// The validator by its usual name, and the arguments that go before the output file.
pub(super) fn validator(finding: &Finding) -> Option<Vec<String>> {
    let args = finding
        .validator
        .as_ref()?
        .iter()
        .skip(1)
        .map(|arg| redact(arg));
    Some(
        once(Validator::of(finding.target).to_string())
            .chain(args)
            .collect(),
    )
}
