//! A finding's commands as they would be run on another machine.

use std::iter::once;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Command, Validator};

use crate::privacy::redact;

/// LLVM 14 needs this flag to read `ptr`, and LLVM 17 no longer knows it.
pub(super) const OPAQUE_POINTERS: &str = "-opaque-pointers";

/// `args` with `input` in its place.
pub(super) fn with_input(args: &[String], input: &str) -> Vec<String> {
    let has_place = args.iter().any(|arg| arg.contains(Command::INPUT));
    let args = args.iter().map(|arg| arg.replace(Command::INPUT, input));
    args.chain((!has_place).then(|| input.to_owned())).collect()
}

/// The arguments for today's LLVM, without input and output.
pub(super) fn trunk_args(finding: &Finding) -> Vec<String> {
    let kept = finding
        .args
        .iter()
        .filter(|arg| *arg != OPAQUE_POINTERS && !arg.contains(Command::INPUT));
    kept.map(|arg| redact(arg)).collect()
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
