//! Logs in which the compiler is at fault: one function for each way of saying so.
//!
//! Each looks for a fixed string first, since a short run should not pay for compiling every pattern.

use itertools::Itertools;

use super::{clipped, frames, group, instruction, last_line, normalize};
use crate::{Diagnostic, Kind, Meaning, Signature, Verdict};

/// Tried in order, and before [`fatal_error`], since an `LLVM ERROR` carries several of these.
pub(super) const PATTERNS: &[fn(&str) -> Option<Verdict>] = &[
    sanitizer,
    assertion,
    unreachable,
    out_of_memory,
    machine_verifier,
    dag_selection,
    global_isel,
    broken_ir,
];

fn failed(kind: Kind, what: impl Into<String>, place: impl Into<String>) -> Option<Verdict> {
    Some(Verdict::Failed(Signature {
        place: place.into(),
        ..Signature::new(kind, what)
    }))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A sanitizer's report, after which a compiler may even go on and exit 0.
pub(super) fn sanitizer(log: &str) -> Option<Verdict> {
    if !log.contains("Sanitizer") && !log.contains(": runtime error: ") {
        return None;
    }
    let within = |name: &str, place: Option<String>| {
        place.map_or(name.to_owned(), |place| format!("{name} in {place}"))
    };
    let report =
        pattern!(r"(?:ERROR|WARNING): (\w+Sanitizer): ([[:alpha:]-]+(?: (?:race|memory leaks))?)");
    if let Some((_, [name, what])) = report.captures(log).map(|found| found.extract()) {
        let frame = group(
            pattern!(r"(?m)^ *#[0-9]+ 0x[[:xdigit:]]+ in (.*::.*\))"),
            log,
        );
        return failed(
            Kind::FatalError,
            what,
            within(name, frame.map(frames::short_name)),
        );
    }
    let (_, [file, what]) = pattern!(r"(\S+):[0-9]+:[0-9]+: runtime error: (.*)")
        .captures(log)?
        .extract();
    let place = within(
        "UndefinedBehaviorSanitizer",
        Some(file_name(file).to_owned()),
    );
    failed(
        Kind::FatalError,
        normalize(what.split(" (aka").next()?),
        place,
    )
}

fn assertion(log: &str) -> Option<Verdict> {
    // The C library's allocator asserts when the heap is corrupt, which is a crash like any other.
    let is_own = |line: &&str| line.contains("Assertion ") && !line.contains("malloc.c:");
    let line = log
        .contains("Assertion ")
        .then(|| log.lines().find(is_own))??;
    let glibc = pattern!(r":[0-9]+: (.*): Assertion [`'](.*)' failed");
    let macos = pattern!(r"Assertion failed: \((.*)\), function (\S+), file");
    let windows = pattern!(r"Assertion failed: (.*), file (.*), line");
    if let Some((_, [function, condition])) = glibc.captures(line).map(|found| found.extract()) {
        failed(
            Kind::Assertion,
            clipped(condition),
            frames::short_name(function),
        )
    } else if let Some((_, [condition, function])) =
        macos.captures(line).map(|found| found.extract())
    {
        failed(Kind::Assertion, clipped(condition), function)
    } else {
        let (_, [condition, file]) = windows.captures(line)?.extract();
        failed(Kind::Assertion, clipped(condition), file_name(file))
    }
}

fn unreachable(log: &str) -> Option<Verdict> {
    let (before, after) = log.split_once("UNREACHABLE executed")?;
    let file = after
        .strip_prefix(" at ")
        .and_then(|rest| rest.lines().next()?.rsplit_once(':'));
    failed(
        Kind::Unreachable,
        normalize(before.lines().last().unwrap_or_default()),
        file.map_or("", |(path, _)| file_name(path)),
    )
}

fn out_of_memory(log: &str) -> Option<Verdict> {
    Meaning::OutOfMemory
        .is_in(log)
        .then(|| failed(Kind::OutOfMemory, "", ""))?
}

fn machine_verifier(log: &str) -> Option<Verdict> {
    let verifier = || {
        Some(
            log.split_once("*** Bad machine code: ")?
                .1
                .split_once(" ***")?
                .0,
        )
    };
    // AMDGCN's assembly printer runs the same checks in every build.
    let message = verifier().or_else(|| last_line(log, "Illegal instruction detected: "))?;
    failed(Kind::MachineVerifier, normalize(message), "")
}

fn dag_selection(log: &str) -> Option<Verdict> {
    let node = last_line(log, "Cannot select: ")?;
    if let Some(intrinsic) = node.strip_prefix("intrinsic %") {
        return failed(Kind::CannotSelect, clipped(intrinsic), "");
    }
    // `0x5581: f32,f32 = fmodf 0x5582`, or `t7: i32,ch = load<(load (s32) from %ir.p)> t0, t3`
    let (results, rest) = node.split_once(" = ")?;
    let operation = rest.split([' ', '<', '[']).next()?;
    let types = results
        .rsplit(' ')
        .next()?
        .split(',')
        .filter(|ty| !matches!(*ty, "ch" | "glue"))
        .unique()
        .join(", ");
    Some(Verdict::Failed(Signature {
        types: clipped(&types),
        ..Signature::new(Kind::CannotSelect, clipped(operation))
    }))
}

fn global_isel(log: &str) -> Option<Verdict> {
    const STAGES: &[(&str, Kind, &str)] = &[
        ("unable to legalize instruction: ", Kind::CannotLegalize, ""),
        ("cannot select: ", Kind::CannotSelect, ""),
        (
            "unable to map instruction: ",
            Kind::FatalError,
            "unable to map instruction: ",
        ),
        (
            "unable to translate instruction: ",
            Kind::FatalError,
            "unable to translate instruction: ",
        ),
    ];
    let message = fatal_message(log)?;
    STAGES.iter().find_map(|(start, kind, kept)| {
        let what = instruction::name(message.strip_prefix(start)?)?;
        failed(*kind, format!("{kept}{}", normalize(what)), "")
    })
}

/// A pass made IR that the verifier rejects. The verifier's first complaint tells such bugs apart.
fn broken_ir(log: &str) -> Option<Verdict> {
    let message = fatal_message(log).filter(|message| message.starts_with("Broken "))?;
    let is_complaint =
        |line: &&str| line.starts_with(char::is_uppercase) && !line.starts_with("LLVM ERROR");
    let complaint = log
        .split(message)
        .next()?
        .lines()
        .find(is_complaint)
        .map(|line| format!(": {}", normalize(line)));
    failed(
        Kind::FatalError,
        format!(
            "{}{}",
            message.split(',').next()?,
            complaint.unwrap_or_default()
        ),
        "",
    )
}

/// Any other `LLVM ERROR`. Its words make it a refusal only if the compiler has not `crashed` over it.
pub(super) fn fatal_error(log: &str, crashed: bool) -> Option<Verdict> {
    let message = fatal_message(log)?;
    if !crashed && Meaning::Refusal.is_in(message) {
        return Some(Verdict::Refused(Diagnostic::new(clipped(message))));
    }
    let quoting = instruction::split_quote(message).and_then(|(words, quote)| {
        Some(format!(
            "{}: {}",
            normalize(words),
            normalize(instruction::name(quote)?)
        ))
    });
    failed(
        Kind::FatalError,
        quoting.unwrap_or_else(|| normalize(message)),
        "",
    )
}

fn fatal_message(log: &str) -> Option<&str> {
    last_line(log, "LLVM ERROR: ").or_else(|| last_line(log, "error in backend: "))
}

/// A tool that a compiler driver ran after the compiler has rejected the compiler's own output.
pub(super) fn later_tool(log: &str) -> Option<Verdict> {
    let tool = log
        .contains(" command failed")
        .then(|| group(pattern!(r"error: ([[:word:]-]+) command failed"), log))??;
    if let Some(symbol) = group(
        pattern!(
            r"Unresolved extern function '(\S+)'|undefined (?:hidden |protected )?symbol: (__\S+)"
        ),
        log,
    ) {
        return failed(Kind::UnresolvedSymbol, symbol, "");
    }
    let is_message = |line: &&str| {
        !line.trim().is_empty() && !line.contains("warning") && !line.starts_with(' ')
    };
    match tool {
        "ptxas" => super::complaint(tool, log)
            .map(Verdict::Failed)
            .or_else(|| {
                let objection = format!("ptxas says: {}", super::first_complaint(log)?);
                Some(Verdict::Invalid(Diagnostic::new(clipped(&objection))))
            }),
        // These are given only what the compiler wrote. A linker's ordinary errors are about the user's program.
        "llvm-spirv" | "sycl-post-link" | "llvm-foreach" => {
            let mut lines = log.lines().skip_while(|line| !is_message(line));
            let first = lines.next()?;
            // The translator gives a kind of error, and on the next line what it is about.
            let subject = lines.next().filter(|_| first.ends_with(':'));
            let subject = subject.unwrap_or_default();
            // The translator lacks an intrinsic on all types alike.
            let call = format!("call {}", subject.trim());
            let message = [first, instruction::intrinsic(&call).unwrap_or(subject)].join(" ");
            failed(Kind::FatalError, normalize(&message), tool)
        }
        _ => None,
    }
}
