//! Reads stack dumps.

use cpp_demangle::Symbol;

use super::group;
use crate::Meaning;

/// Frames that report a crash, or that every stack has.
#[rustfmt::skip]
const PLUMBING: &[&str] = &[
    "PrintStackTrace", "SignalHandler", "CleanupOnSignal", "CrashRecovery", "report_fatal", "reportFatal",
    "llvm_unreachable", "MachineFunctionPass::runOnFunction", "__restore_rt", "__libc", "_sigtramp",
    "pthread_kill",
];

/// The innermost named frame of the compiler's own code.
pub(super) fn top(log: &str) -> Option<String> {
    // The stack shows who used the heap next, which is chance, and not who corrupted it.
    if Meaning::Corruption.is_in(log) {
        return None;
    }
    let in_libc = |line: &&str| {
        line.contains("libc.so") || line.contains("libstdc++") || line.contains("libpthread")
    };
    let mut names = log
        .lines()
        .filter(|line| line.contains("0x") && !in_libc(line))
        .filter_map(function)
        // What has started the passes differs from tool to tool, and says nothing of the crash.
        .take_while(|name| !name.contains("PassManager"));
    names
        .find(|name| !PLUMBING.iter().any(|part| name.contains(part)))
        .map(|name| short_name(&name))
}

/// The C++ name that a symbol stands for, if it is a mangled one.
pub fn demangled(symbol: &str) -> Option<String> {
    symbol
        .starts_with("_Z")
        .then(|| Symbol::new(symbol).ok()?.demangle(&Default::default()).ok())?
}

fn function(frame: &str) -> Option<String> {
    // Up to LLVM 16 or so, a build without a symbolizer prints what backtrace_symbols does.
    if let Some((_, rest)) = frame.split_once("(_Z") {
        let mangled = format!("_Z{}", rest.split(['+', ')']).next()?);
        return demangled(&mangled);
    }
    let name = group(
        pattern!(r"^ *#?[0-9]+ +(?:[^ ]+ +)?0x[[:xdigit:]]+ +([^ ].*)"),
        frame,
    )?;
    let is_named = name.contains('(') && (!name.starts_with('(') || name.starts_with("(anonymous"));
    is_named.then(|| name.to_owned())
}

/// `Class::method` of a full C++ signature.
pub(super) fn short_name(signature: &str) -> String {
    let signature = signature
        .replace("(anonymous namespace)::", "")
        .replace("{anonymous}::", "")
        .replace("decltype(auto)", "");
    let (mut name, mut depth) = (String::new(), 0usize);
    for c in signature.chars() {
        match c {
            '<' if !name.ends_with("operator") => depth += 1,
            '>' if depth > 0 => depth -= 1,
            '(' if depth == 0 => break,
            _ if depth == 0 => name.push(c),
            _ => {}
        }
    }
    let name = name
        .trim_end()
        .rsplit([' ', '*', '&'])
        .next()
        .unwrap_or_default();
    let parts: Vec<_> = name
        .split("::")
        .filter(|part| !matches!(*part, "llvm" | "clang" | "std"))
        .collect();
    parts[parts.len().saturating_sub(2)..].join("::")
}
