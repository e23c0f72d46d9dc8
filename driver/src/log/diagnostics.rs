//! Logs without a crash: trouble with the machine or the command, and errors that a compiler meant to give.

use super::{clipped, group, normalize};
use crate::{Diagnostic, Kind, Signature, Verdict};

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
    if line_with(
        log,
        &[
            "ReserveShadowMemoryRange failed",
            "Sanitizer failed to allocate",
        ],
    )
    .is_some()
    {
        return Some(
            "a sanitizer build cannot start under a memory limit, so give --memory 0".to_owned(),
        );
    }
    line_with(log, MARKERS).map(clipped)
}

/// A wrong command or input, even where the compiler aborts over it.
pub(super) fn misconfiguration(log: &str) -> Option<Diagnostic> {
    const MARKERS: &[&str] = &[
        "does not support target 'sm_",
        "failed to parse IR",
        "Unknown command line argument",
        "Unknown SPIR-V extension",
        // ptxas has dropped the architecture, or does not know it yet.
        "is not defined for option 'gpu-name'",
    ];
    const UNVERIFIED: &[&str] = &["input module is broken", "input module cannot be verified"];
    if line_with(log, UNVERIFIED).is_some() {
        return Some(Diagnostic::from_verifier(log.lines().next()?));
    }
    let line = line_with(log, MARKERS)?;
    Some(Diagnostic::new(clipped(
        line.rsplit_once("ERROR: ")
            .map_or(line, |(_, message)| message),
    )))
}

/// llc warns about an unknown CPU and exits 0, so a log with nothing else in it is no pass.
pub(super) fn unknown_cpu(log: &str) -> Option<Diagnostic> {
    line_with(log, &["is not a recognized processor"]).map(|line| Diagnostic::new(clipped(line)))
}

/// Whether a message says that a target lacks what the input asks for. It counts only where nothing shows a crash.
pub(super) fn is_refusal(message: &str) -> bool {
    // "unsupported libcall legalization" comes from a legalizer that is stuck.
    !message.contains("nsupported lib")
        && pattern!(
            r"(?i)need scope|not allowed|cannot be a bfloat|requires? (at least|the following|SPV_|sm_|PTX|target|.* (support|extension|feature|or higher|or newer))|not (yet |currently )?supported|unsupported|(does not|doesn't|do not) support|only support|supported only|no libcall available|exceeds? (the )?limit|invalid addrspacecast|scratch size"
        )
        .is_match(&without_names(message))
}

/// Whether an error from inside code generation is about something that the input's author wrote, or a limit.
fn is_about_input(message: &str) -> bool {
    pattern!(
        r"(?i)constraint|inline as(m|sembly)|dontcall|attribute|invalid register|invalid type for register|already defined|(non-)?hsa intrinsic|does not match module|must (be|have|not)|only (be|valid|available)|not (valid|available)|too (large|many)|out of range|unaligned|calling convention"
    )
    .is_match(&without_names(message))
}

/// Whether a message can only come from a back end that has lost its way, wherever in the source it points.
fn is_internal(message: &str) -> bool {
    pattern!(r"illegal .* copy|Illegal instruction detected|ran out of registers|no registers from class|failed to find free scratch register")
        .is_match(&without_names(message))
}

fn without_names(message: &str) -> std::borrow::Cow<'_, str> {
    pattern!(r#"\B'[^']*'|"[^"]*"|[%@][[:word:].$]+|in function:? \S+"#).replace_all(message, "_")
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
    let is_about_the_call = pattern!(
        r"\.(ll|mir):[0-9]+:[0-9]+: |^(clang|icp?x)\S*: error: (unsupported (option|argument|CUDA|HIP)|unknown)|^error: (unknown|unable to|error |option |no such|cannot (open|find)|backend data layout|invalid (value|argument|feature|target|integral|LLVM IR)|Invalid |\[?Unknown)"
    );
    // Only a back end's diagnostics come without a file or a program's name in front.
    let is_from_back_end = message.contains("in function ")
        || line.starts_with("<unknown>:0: error: ")
        || line.starts_with("error: ");
    let is_in_assembly = log.split_once(line).is_some_and(|(_, rest)| {
        line.starts_with("<inline asm>:") || rest.trim_start().starts_with("<inline asm>:")
    });
    let message = &diagnostic.message;
    // What the assembler says without a place is about code that the back end made.
    let is_from_assembler =
        line.starts_with("<unknown>:0: error: ") && !message.contains("already defined");
    let is_deliberate = is_refusal(message) || (is_about_input(message) && !is_from_assembler);
    Some(if is_about_the_call.is_match(line) {
        Verdict::Invalid(diagnostic)
    } else if is_in_assembly {
        // The compiler chooses the operands, so only another version can tell whose fault this is.
        if diagnostic.blames_operand() {
            Verdict::Refused(diagnostic)
        } else {
            Verdict::Invalid(diagnostic)
        }
    } else if is_internal(message) || (is_from_back_end && !is_deliberate) {
        Verdict::Failed(Signature::new(Kind::FatalError, normalize(message)))
    } else if is_from_back_end || is_refusal(message) {
        Verdict::Refused(diagnostic)
    } else {
        Verdict::Invalid(diagnostic)
    })
}
