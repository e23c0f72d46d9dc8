//! Logs without a crash: trouble with the machine or the command, and errors that a compiler meant to give.

use super::{clipped, group, normalize};
use crate::{Diagnostic, Kind, Meaning, Signature, Verdict};

pub(super) fn host_trouble(log: &str) -> Option<String> {
    if Meaning::NoShadowMemory.is_in(log) {
        return Some(
            "a sanitizer build cannot start under a memory limit, so give --memory 0".to_owned(),
        );
    }
    Meaning::HostTrouble.line_in(log).map(clipped)
}

/// A wrong command or input, even where the compiler aborts over it.
pub(super) fn bad_input(log: &str) -> Option<Diagnostic> {
    if Meaning::Unverified.is_in(log) {
        return Some(Diagnostic::from_verifier(log.lines().next()?));
    }
    let line = Meaning::BadInput.line_in(log)?;
    let prefix = pattern!(r"^.*(ERROR|error): (YAML:|\S+\.mir:)?([0-9]+:[0-9]+:)?");
    Some(Diagnostic::new(clipped(&prefix.replace(line, ""))))
}

/// llc warns about an unknown CPU and exits 0, so a log with nothing else in it is no pass.
pub(super) fn unknown_cpu(log: &str) -> Option<Diagnostic> {
    let mut lines = log.lines();
    let line = lines.find(|line| line.contains("' is not a recognized processor"))?;
    Some(Diagnostic::new(clipped(line)))
}

/// The first ordinary `error:` line.
pub(super) fn error(log: &str) -> Option<Verdict> {
    let line = log.lines().find(|line| line.contains("error: "))?;
    let message = line.rsplit_once("error: ")?.1;
    let location = pattern!(r"^(?:(?:<inline asm>|\S+):[0-9]+:[0-9]+: )?(?:in function .*?\): )?");
    let diagnostic = Diagnostic {
        message: clipped(&location.replace(message, "")),
        line: group(pattern!(r":([0-9]+):[0-9]+: (?:fatal )?error: "), line)
            .and_then(|number| number.parse().ok()),
    };
    // The IR parser quotes the line that it cannot read, and the driver has no line at all.
    let is_about_the_call = pattern!(
        r"\.(ll|mir):[0-9]+:[0-9]+: error|^(clang|icp?x)\S*: error: (unsupported (option|argument|CUDA|HIP)|unknown)|^error: (unknown|unable to|error |option |no such|cannot (open|find)|backend data layout|invalid (value|argument|feature|target|integral|LLVM IR)|Invalid |\[?Unknown)"
    );
    // Only a back end's diagnostics come without a file or a program's name in front.
    let is_from_back_end = message.contains("in function ")
        || line.starts_with("<unknown>:0: error: ")
        || line.starts_with("error: ");
    // clang points to the source, and then to the assembly in a note.
    let next_line = log.split_once(line)?.1.trim_start();
    let is_in_assembly = [line.trim_start_matches("error: "), next_line]
        .iter()
        .any(|text| text.starts_with("<inline asm>:") || text.starts_with("<instantiation>:"));
    let message = &diagnostic.message;
    // What the assembler says without a place is about code that the back end made.
    let is_from_assembler =
        line.starts_with("<unknown>:0: error: ") && !message.contains("already defined");
    let is_refusal = diagnostic.says(Meaning::Refusal);
    let is_deliberate = is_refusal || (diagnostic.says(Meaning::AboutInput) && !is_from_assembler);
    Some(if is_about_the_call.is_match(line) {
        Verdict::Invalid(diagnostic)
    } else if is_in_assembly {
        // The compiler chooses the operands, so only another version can tell whose fault this is.
        if diagnostic.says(Meaning::BadOperand) {
            Verdict::Refused(diagnostic)
        } else {
            Verdict::Invalid(diagnostic)
        }
    } else if diagnostic.says(Meaning::Internal) || (is_from_back_end && !is_deliberate) {
        Verdict::Failed(Signature::new(Kind::FatalError, normalize(message)))
    } else if is_from_back_end || is_refusal || diagnostic.says(Meaning::HostReference) {
        Verdict::Refused(diagnostic)
    } else {
        Verdict::Invalid(diagnostic)
    })
}
