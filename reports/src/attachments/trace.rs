//! A crash's stack trace, without what differs from run to run.

use itertools::Itertools;
use warpsmith_corpus::Finding;

use crate::escape::clip;
use crate::privacy::redact;

const MOST_FRAMES: usize = 24;
const LONGEST_FRAME: usize = 200;
/// The frames that report a crash. They are on top of every trace.
const REPORTING: [&str; 3] = ["llvm::sys::", "SignalHandler", "CrashRecoverySignalHandler"];

/// The number and the function of a frame such as `5  libLLVM.so 0x7f03 llvm::f() + 394` or `#5 0x7f03 llvm::f()`.
fn named_frame(line: &str) -> Option<(usize, &str)> {
    let (start, rest) = line.split_once(" 0x")?;
    let number = start.split_whitespace().next()?.trim_start_matches('#');
    let function = rest.split_once(' ')?.1.trim();
    // Where a symbolizer knows no name, it gives the file and an offset in brackets.
    let is_named = !function.starts_with('(') || function.starts_with("(anonymous");
    let name = function.split(" (/").next()?;
    (is_named && !name.is_empty()).then_some((number.parse().ok()?, name))
}

/// The frames that have names, the innermost first. It is empty if the log has no stack dump.
pub(super) fn of(finding: &Finding) -> String {
    let symbolized = finding.diagnosis().and_then(|found| found.symbolized_log);
    let log = symbolized.as_ref().unwrap_or(&finding.texts.log);
    log.lines()
        .filter_map(named_frame)
        .filter(|(_, name)| !REPORTING.iter().any(|part| name.contains(part)))
        .take(MOST_FRAMES)
        .map(|(number, name)| format!("#{number} {}", clip(&redact(name), LONGEST_FRAME)))
        .join("\n")
}
