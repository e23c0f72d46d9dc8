//! Turns a compiler's log into a verdict. Exit statuses say too little: a crash can exit 1, and a
//! wrong CPU 0.

mod diagnostics;
mod failures;
mod frames;
mod instruction;
mod validators;

pub use self::frames::demangled;
use itertools::Itertools;
use regex::Regex;

pub(crate) use self::validators::{complaint, first_complaint};
use crate::message::{BLANK, clipped, normalize};
use crate::{Diagnostic, Kind, Meaning, Signature, Verdict};

/// What a log says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Who is at fault, and for what.
    pub verdict: Verdict,
    /// The function of the input that was being compiled.
    pub function: Option<String>,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Success,
    Error(i32),
    Crashed,
    OutOfTime,
    /// All that there is, is the log.
    Unknown,
}

/// Reads a log that somebody pasted. One that shows no error reads as [`Verdict::Ok`].
pub fn read_log(log: &str) -> Reading {
    // Terminal colours, lit's `# | ` and the quoting of mail and Markdown are not part of the log.
    let plain = pattern!(r"(?m)\x1b\[[0-9;]*m|\r|^(# \| ?|> )").replace_all(log, "");
    read(&plain, Ending::Unknown)
}

pub(crate) fn read(log: &str, ending: Ending) -> Reading {
    if log.is_empty() && ending == Ending::Success {
        return Reading {
            verdict: Verdict::Ok,
            function: None,
        };
    }
    let log = &*evidence(log);
    let mut verdict = judge(log, ending);
    let function = function(log, &verdict);
    if let Verdict::Failed(signature) = &mut verdict {
        signature.pass = pass(log).to_owned();
        // An operation is never a name from the input, and a short name could be any word of the message.
        let is_prose = !matches!(
            signature.kind,
            Kind::CannotSelect | Kind::CannotLegalize | Kind::Assertion | Kind::Signal
        ) && !signature.what.contains("instruction: ");
        if let Some(name) = &function
            && is_prose
            && name.len() > 2
            && name.contains(|c: char| !c.is_alphabetic())
        {
            signature.what = signature.what.replace(name, BLANK);
        }
    }
    Reading { verdict, function }
}

/// The log without what only repeats the input or the command: warnings, quoted source, and arguments.
fn evidence(log: &str) -> String {
    let is_marker = |line: &str| line.contains('^') && line.chars().all(|c| " \t|^~".contains(c));
    let is_remark = |line: &str| {
        let severity = ["warning: ", "note: ", "remark: "]
            .iter()
            .filter_map(|word| line.find(word))
            .min();
        severity.is_some_and(|at| {
            (at == 0 || line[..at].ends_with(": ")) && !line[..at].to_lowercase().contains("error")
        })
    };
    let is_quote = |line: &str| {
        line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit())
            .starts_with("| ")
    };
    let lines = log.lines().chain([""]).tuple_windows();
    let kept = lines.filter(|&(line, next)| {
        // The note says that the error above it is in the user's own assembly.
        line.starts_with("<inline asm>:")
            || !(is_remark(line)
                || is_quote(line)
                || is_marker(line)
                || is_marker(next)
                || line.contains("\tProgram arguments: "))
    });
    kept.flat_map(|(line, _)| [line, "\n"]).collect()
}

fn judge(whole: &str, ending: Ending) -> Verdict {
    // An error at a place in the source can quote the source, or be worded by it.
    let quotes_source =
        pattern!(r"(?m)^[^\s<][^:\n]*\.[[:alpha:]+]+:[0-9]+:[0-9]+: (fatal )?error: .*$");
    let log = &*quotes_source.replace_all(whole, "");
    if let Some(trouble) = diagnostics::host_trouble(log) {
        return Verdict::Inconclusive(trouble);
    }
    if let Some(diagnostic) = diagnostics::bad_input(log) {
        return Verdict::Invalid(diagnostic);
    }
    if ending == Ending::Success {
        // From LLVM 24 on a library reports an error and goes on, so Triton exits 0 with wrong output.
        let reports_error = log.lines().any(|line| line.starts_with("error: "));
        let error = || reports_error.then(|| diagnostics::error(whole)).flatten();
        return failures::sanitizer(log)
            .or_else(error)
            .unwrap_or(Verdict::Ok);
    }
    if ending == Ending::OutOfTime || log.contains("CPU time limit exceeded") {
        return Verdict::Failed(Signature::new(Kind::Hang, ""));
    }
    // Where llc aborts, clang's compiler proper may only exit with this status.
    let has_aborted = ending == Ending::Error(70) && log.contains("error in backend");
    let crashed = ending == Ending::Crashed || has_aborted || Meaning::Crash.is_in(log);
    let failure = failures::PATTERNS.iter().find_map(|pattern| pattern(log));
    if let Some(verdict) = failure.or_else(|| failures::fatal_error(log, crashed)) {
        return verdict;
    }
    // Past its limit of errors clang prints no more, not even the one that it aborts with.
    if let Some(verdict) = log
        .contains("too many errors emitted")
        .then(|| diagnostics::error(whole))
        .flatten()
    {
        return verdict;
    }
    if crashed {
        return Verdict::Failed(Signature::new(
            Kind::Signal,
            frames::top(log).unwrap_or_default(),
        ));
    }
    failures::later_tool(log)
        .or_else(|| diagnostics::error(whole))
        .unwrap_or_else(|| match ending {
            Ending::Error(status) => {
                let first = log.lines().map(str::trim).find(|line| !line.is_empty());
                Verdict::Invalid(Diagnostic::new(
                    first.map_or_else(|| format!("exit status {status}"), clipped),
                ))
            }
            _ => diagnostics::unknown_cpu(log).map_or(Verdict::Ok, Verdict::Invalid),
        })
}

/// The first group that took part in the first match.
fn group<'a>(pattern: &Regex, log: &'a str) -> Option<&'a str> {
    pattern
        .captures(log)?
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|found| found.as_str())
}

/// The last line that holds `marker`, from there on.
fn last_line<'a>(log: &'a str, marker: &str) -> Option<&'a str> {
    log[log.rfind(marker)? + marker.len()..].lines().next()
}

fn pass(log: &str) -> &str {
    let name = last_line(log, "Running pass ").and_then(|line| line.split(['\'', '"']).nth(1));
    // The new pass manager spells out a pass's options, and the legacy one names its own containers.
    let name = name
        .and_then(|name| name.split(['<', '(']).next())
        .map(str::trim);
    name.filter(|name| !name.ends_with("Pass Manager"))
        .unwrap_or_default()
}

fn function(log: &str, verdict: &Verdict) -> Option<String> {
    let name = if matches!(verdict, Verdict::Failed(_)) || log.contains("LLVM ERROR") {
        let running = || {
            last_line(log, " on function ")?
                .split(['\'', '"'])
                .find(|part| !matches!(*part, "" | "@"))
        };
        last_line(log, "In function: ")
            .or_else(|| last_line(log, "(in function: ")?.strip_suffix(')'))
            .or_else(|| last_line(log, "- function:"))
            .or_else(running)
            .or_else(|| {
                last_line(log, "in function ")?
                    .split_whitespace()
                    .next()
                    .map(|name| name.trim_matches('\''))
            })
    } else {
        log.split_once("in function ")?.1.split_whitespace().next()
    };
    Some(name?.trim().trim_start_matches('@').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_of_cc1_after_an_error_in_the_back_end_reads_as_llc_s_abort() {
        let message = "unsupported library call operation";
        let of_cc1 = format!("fatal error: error in backend: {message}");
        let of_llc = read(&format!("LLVM ERROR: {message}"), Ending::Crashed);
        assert!(matches!(of_llc.verdict, Verdict::Failed(_)));
        assert_eq!(read(&of_cc1, Ending::Error(70)), of_llc);
    }
}
