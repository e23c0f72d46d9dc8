//! The runs that back a claim: that a program compiles, that a failure is the compiler's, that a hang is one.

use std::sync::Arc;
use std::time::Duration;

use warpsmith_driver::{
    Format, Invocation, Kind, Meaning, Options, Program, Run, Runner, Signature, Tool, Toolchain,
};

use crate::nearest::Nearest;
use crate::{Checks, Compilation, Failure, Verdict};

/// A run that meets the time limit gets this many times as long, and the limit once more for each [`BYTES_PER_LIMIT`].
const PATIENCE: u32 = 3;
const BYTES_PER_LIMIT: usize = 512 << 10;

/// Runs a compilation as llc would: that verifies a module under its target's data layout, where a clang that stands
/// in for it does so under the one that the module has.
pub(crate) fn run_as_llc_would(
    runner: &Runner,
    compilation: &Compilation,
    options: Options,
) -> (Compilation, Run) {
    let run = compilation.run(runner, options);
    if matches!((&run).into(), Verdict::Invalid(_))
        && let Some(laid_out) = with_data_layout(runner, compilation)
    {
        let second = laid_out.run(runner, options);
        if !matches!((&second).into(), Verdict::Invalid(_)) {
            return (laid_out, second);
        }
    }
    (compilation.clone(), run)
}

fn with_data_layout(runner: &Runner, compilation: &Compilation) -> Option<Compilation> {
    let Compilation {
        toolchain,
        invocation,
        ..
    } = compilation;
    if invocation.input != Format::Ir || !matches!(invocation.program, Program::ClangAsLlc(_)) {
        return None;
    }
    let (layout, text) = (
        toolchain.data_layout(runner, &invocation.machine)?,
        compilation.text(),
    );
    let others = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("target datalayout"));
    Some(compilation.with_input(format!("{layout}\n{}", others.collect::<String>())))
}

/// Whether a compilation fails in the way of `signature`.
pub(crate) fn fails_with(
    runner: &Runner,
    compilation: &Compilation,
    signature: &Signature,
) -> bool {
    let judgement = Checks::seeing(signature).judge(runner, compilation);
    judgement.verdict.repeats(signature)
}

/// What the verifier holds against the IR of an `llc` run that has this verdict. clang does not verify its own IR.
pub(crate) fn complaint_about_ir(
    runner: &Runner,
    llc: &Compilation,
    verdict: &Verdict,
) -> Option<String> {
    let Verdict::Invalid(diagnostic) = verdict else {
        return None;
    };
    let is_command_valid = trivial(llc).run(runner, Options::default()).has_passed();
    is_command_valid.then(|| diagnostic.complaint().to_owned())
}

/// The one job of a driver that compiles the source to the device's object code.
pub(crate) fn code_generator(runner: &Runner, compilation: &Compilation) -> Option<Compilation> {
    let pipeline = runner
        .pipeline(&compilation.invocation, &compilation.input)
        .ok()?;
    let mut jobs = pipeline
        .jobs()
        .iter()
        .filter(|job| job.target().is_some() && job.invocation().has("-emit-obj"));
    Some(compilation.with(pipeline.alone(jobs.next()?)?))
}

/// The same command on a program that does next to nothing.
fn trivial(compilation: &Compilation) -> Compilation {
    let invocation = compilation
        .invocation
        .without(|flag| flag.name() == "-include");
    let mut text = invocation.trivial_input(compilation.target);
    // A linker and a translator have no flag for the machine, and refuse a module that names none.
    if invocation.input.language().is_none() && invocation.tool != Tool::Llc {
        let own = compilation.text();
        let header = own.lines().filter(|line| line.starts_with("target "));
        text.insert_str(0, &header.flat_map(|line| [line, "\n"]).collect::<String>());
    }
    compilation.with(invocation).with_input(text)
}

/// Whether a failure comes from the command or the validator's set-up, and not from the program.
pub(crate) fn is_command_at_fault(
    runner: &Runner,
    compilation: &Compilation,
    signature: &Signature,
) -> bool {
    if is_crash_of_driver(runner, compilation, signature) {
        return false;
    }
    let control = Checks::seeing(signature).judge(runner, &trivial(compilation));
    control.verdict.signature().is_some_and(|trivial| {
        trivial.matches(signature) || [trivial.kind, signature.kind] == [Kind::InvalidOutput; 2]
    })
}

/// Whether clang's driver crashes before it has any jobs. No source is needed for that, and no flag excuses it.
pub(crate) fn is_crash_of_driver(
    runner: &Runner,
    compilation: &Compilation,
    signature: &Signature,
) -> bool {
    let is_crash = signature.kind == Kind::Signal || signature.kind.needs_assertions();
    is_crash && runner.stages(&compilation.invocation).is_empty()
}

/// What is wrong with the input, if the failure in `run` comes from merely reading it. Parsers word some errors as a
/// back end does, or abort with them, and no pass verifies the machine IR that it is given. A parser's crash is a bug.
pub(crate) fn reader_s_complaint(
    runner: &Runner,
    compilation: &Compilation,
    run: &Run,
) -> Option<String> {
    let (signature, toolchain) = (run.verdict.signature()?, &compilation.toolchain);
    let is_outside_passes = signature.kind == Kind::FatalError && signature.pass.is_empty();
    let failure_of = |conversion_to| {
        let converter = compilation.with(toolchain.converter(conversion_to)?);
        converter
            .run(runner, Options::default())
            .verdict
            .signature()
            .cloned()
    };
    let complaint = match compilation.invocation.input {
        Format::Mir => mir_complaint(runner, compilation)?,
        Format::Ir if is_outside_passes => failure_of(Format::Bitcode)?,
        Format::Bitcode if is_outside_passes => failure_of(Format::Ir)?,
        _ => return None,
    };
    if complaint.kind == Kind::MachineVerifier {
        return Some(format!("the machine verifier says: {}", complaint.what));
    }
    // A sanitizer's report has a place.
    let is_parser_s =
        is_outside_passes && signature.place.is_empty() && complaint.matches(signature);
    is_parser_s.then(|| signature.as_worded_in(&run.log).to_string())
}

/// How llc fails if it only reads and verifies machine IR.
pub(crate) fn mir_complaint(runner: &Runner, compilation: &Compilation) -> Option<Signature> {
    let flags = ["-run-pass=none", "-verify-machineinstrs"].map(str::to_owned);
    let llc = Invocation::llc(compilation.invocation.machine.clone());
    let verifier = compilation.with(llc.reading(Format::Mir).with_args(&flags));
    let run = verifier
        .on(&compilation.toolchain)
        .ok()?
        .run(runner, Options::PLAIN);
    run.verdict.signature().cloned()
}

/// The time limit that a run must outlast as well before its size is no excuse.
pub(crate) fn raised_limit(runner: &Runner, compilation: &Compilation) -> Duration {
    let for_size = u32::try_from(compilation.input.len() / BYTES_PER_LIMIT).unwrap_or(u32::MAX);
    runner
        .limits()
        .cpu
        .saturating_mul(PATIENCE.saturating_add(for_size))
}

/// The failure of this kind that a diagnostic is, if one of `others` compiles the same program.
pub(crate) fn wrongly_refused(
    runner: &Runner,
    compilation: &Compilation,
    run: &Run,
    kind: Kind,
    others: &[Arc<Toolchain>],
) -> Option<Failure> {
    let Verdict::Refused(diagnostic) = &run.into() else {
        return None;
    };
    // A compiler that asks for an extension or a newer CPU, or checks the user's registers, has become
    // stricter on purpose.
    if diagnostic.says(Meaning::NeedsFlag) || diagnostic.says(Meaning::NamedRegister) {
        return None;
    }
    let other = Nearest::new(runner, compilation, Checks::OUTPUT).toolchain(others)?;
    Some(Failure {
        compilation: compilation.clone(),
        signature: Signature::of_diagnostic(kind, diagnostic),
        function: run.function.clone(),
        accepted_by: Some(Arc::clone(other)),
    })
}
