//! What a command gives back: text for the terminal, and how it came out.
//!
//! A reader that has gone away, as `head` does, is no reason to fail.

use std::fmt::Display;
use std::io::{self, Write, stderr, stdout};
use std::sync::OnceLock;

use console::style;
use itertools::Itertools;
use tracing::Level;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    /// There was no failure to triage or reduce, something got worse, or `--fail-on` was met.
    No,
}

/// Sends the other crates' events to standard error, for `-v` and `-vv`.
pub(crate) fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .with_writer(stderr)
        .log_internal_errors(false)
        .init();
}

/// Users' and compilers' text must not be able to drive the terminal.
pub(crate) fn plain(text: impl Display) -> String {
    text.to_string()
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

/// Why a part of the result could not be printed.
static LOST: OnceLock<io::Error> = OnceLock::new();

fn print(line: impl Display) {
    match writeln!(stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => drop(LOST.set(error)),
        _ => {}
    }
}

/// Fails if any of the result is lost.
pub(crate) fn finish() -> anyhow::Result<()> {
    match LOST.get() {
        Some(error) => anyhow::bail!("cannot write to standard output: {error}; send it elsewhere"),
        None => Ok(()),
    }
}

/// Prints a part of the result.
pub(crate) fn say(text: impl Display) {
    print(plain(text).trim_end_matches('\n'));
}

pub(crate) fn heading(text: impl Display) {
    print(style(plain(text)).bold());
}

pub(crate) fn json(value: &serde_json::Value) {
    print(format_args!("{value:#}"));
}

/// Prints something that is no part of the result.
pub(crate) fn aside(text: impl Display) {
    let _ = writeln!(stderr(), "{}", plain(text));
}

pub(crate) fn warn(text: impl Display) {
    let _ = writeln!(
        stderr(),
        "{} {}",
        style("warning:").for_stderr().yellow().bold(),
        plain(text)
    );
}

pub(crate) fn error(error: &anyhow::Error) {
    let _ = writeln!(
        stderr(),
        "{} {}",
        style("error:").for_stderr().red().bold(),
        plain(format!("{error:#}")).replace('\n', " ")
    );
}

pub(crate) fn indented(text: &str) -> String {
    text.lines()
        .map(|line| {
            if line.is_empty() {
                String::new()
            } else {
                format!("  {line}")
            }
        })
        .join("\n")
}

/// `1 finding`, `2 findings`.
pub(crate) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// A command line that can be pasted into a shell.
pub(crate) fn shell(words: &[String]) -> String {
    words
        .iter()
        .map(|word| warpsmith_reports::shell_word(word))
        .join(" ")
}
