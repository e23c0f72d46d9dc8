//! Logs in which the compiler is not at fault.

use super::{clipped, group};
use crate::{Diagnostic, Verdict};

/// The first line that holds one of `markers`.
fn line_with<'a>(log: &'a str, markers: &[&str]) -> Option<&'a str> {
    let at = markers.iter().filter_map(|marker| log.find(marker)).min()?;
    log[log[..at].rfind('\n').map_or(0, |end| end + 1)..]
        .lines()
        .next()
}

pub(super) fn machine_trouble(log: &str) -> Option<String> {
    const MARKERS: &[&str] = &[
        "No space left on device",
        "Disk quota exceeded",
        "File too large",
        "File size limit exceeded",
        "Too many open files",
        "IO failure on output stream",
        "error while loading shared libraries",
        "symbol lookup error",
        "unable to execute command: Killed",
        "unable to execute command: Terminated",
        "unable to execute command: posix_spawn failed",
        "unable to execute command: Executable",
    ];
    line_with(log, MARKERS).map(clipped)
}

/// A wrong command or input, even where the compiler crashes over it or exits 0.
pub(super) fn misconfiguration(log: &str) -> Option<Diagnostic> {
    const MARKERS: &[&str] = &[
        // llc warns about these and exits 0, so the status alone would read as a pass.
        "is not a recognized processor",
        "is not a recognized feature",
        // These come with a stack dump.
        "does not support target 'sm_",
        "failed to parse IR",
        "Unknown command line argument",
        "Unknown SPIR-V extension",
        // ptxas has dropped the architecture, or does not know it yet.
        "is not defined for option 'gpu-name'",
    ];
    const UNVERIFIED: &[&str] = &["input module is broken", "input module cannot be verified"];
    if line_with(log, UNVERIFIED).is_some() {
        return Some(Diagnostic::new(format!(
            "the IR verifier says: {}",
            clipped(log.lines().next()?)
        )));
    }
    let line = line_with(log, MARKERS)?;
    Some(Diagnostic::new(clipped(
        line.rsplit_once("ERROR: ")
            .map_or(line, |(_, message)| message),
    )))
}

/// Whether a message declines on purpose.
pub(super) fn is_refusal(message: &str) -> bool {
    // "unsupported libcall legalization" is a crash, in spite of its wording.
    !message.contains("nsupported lib")
        && pattern!(
            r"(?i)need scope|are not allowed|cannot be a bfloat|requires? (at least|the following|SPV_|sm_|PTX|.* (support|extension|or higher|or newer))|not (yet |currently )?supported|unsupported|(does not|doesn't|do not) support|only support|supported only|no libcall available|exceeds? (the )?limit|invalid addrspacecast|illegal .* copy|not allowed in addrspace|scratch size"
        )
        .is_match(message)
}

/// The first ordinary `error:` line.
pub(super) fn error(log: &str) -> Option<Verdict> {
    let line = line_with(log, &["error: "])?;
    let message = line.rsplit_once("error: ")?.1;
    let location = pattern!(r"^(?:\S+:[0-9]+:[0-9]+: )?(?:in function .*?\): )?");
    let diagnostic = Diagnostic {
        message: clipped(&location.replace(message, "")),
        line: group(pattern!(r":([0-9]+):[0-9]+: (?:fatal )?error: "), line)
            .and_then(|number| number.parse().ok()),
    };
    // The IR parser quotes the line that it cannot read, and the driver has no line at all.
    let is_about_the_call = pattern!(r"\.ll:[0-9]+:[0-9]+: error: |^(clang|icp?x)\S*: error: (unsupported (option|argument|CUDA|HIP)|unknown)").is_match(line);
    // Only a back end's diagnostics come without a file or a program's name in front.
    let is_from_back_end = message.contains("in function ")
        || line.starts_with("<unknown>:0: error: ")
        || (line.starts_with("error: ")
            && !message.contains("invalid LLVM IR")
            && !message.starts_with("unknown")
            && !message.starts_with("unable to"));
    Some(
        if !is_about_the_call && (is_from_back_end || is_refusal(message)) {
            Verdict::Refused(diagnostic)
        } else {
            Verdict::Invalid(diagnostic)
        },
    )
}
