//! Finds the optional pass that leads to a failure, with `-opt-bisect-limit`.

use std::time::Instant;

use warpsmith_driver::{Invocation, Options, Runner, Tool};

use super::first_where;
use crate::Failure;
use crate::control::fails_with;

/// What the optional passes have to do with a failure.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Dependence {
    /// It happens without any of them.
    None,
    /// The program compiles if they end before this one, and fails if they end after it.
    On(String),
    /// The same for instruction selection, which is not skipped but run as at `-O0`.
    OnSelection,
    Unknown,
}

/// The same run with one more of LLVM's own options, if it can take those.
pub(super) fn with_llvm_option(invocation: &Invocation, option: &str) -> Option<Invocation> {
    let words: &[&str] = match invocation.tool {
        Tool::Llc | Tool::Opt if !invocation.is_triton() => &[option],
        Tool::Clang | Tool::Cc1 | Tool::Dxc | Tool::Lld => &["-mllvm", option],
        _ => return None,
    };
    let words: Vec<String> = words.iter().map(|&word| word.to_owned()).collect();
    Some(invocation.clone().with_args(&words))
}

/// The number and the name of each pass in lines such as `BISECT: running pass (8) early-cse on function (f)`.
fn passes(log: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    log.lines().filter_map(|line| {
        let (number, rest) = line
            .strip_prefix("BISECT: running pass (")?
            .split_once(") ")?;
        Some((number.parse().ok()?, rest.split(" on ").next()?))
    })
}

pub(super) fn dependence(runner: &Runner, failure: &Failure, deadline: Instant) -> Dependence {
    let given = &failure.compilation;
    let limited = |limit: &dyn std::fmt::Display| {
        with_llvm_option(&given.invocation, &format!("-opt-bisect-limit={limit}"))
            .map(|invocation| given.with(invocation))
    };
    let fails = |limit: usize| {
        Instant::now() < deadline
            && limited(&limit).is_some_and(|run| fails_with(runner, &run, &failure.signature))
    };
    if fails(0) {
        return Dependence::None;
    }
    let search = || {
        let whole = limited(&-1)?.run(runner, Options::default());
        let count = passes(&whole.log).map(|(number, _)| number).max()?;
        let first = first_where(count, fails);
        let before = failure
            .checks()
            .plain()
            .judge(runner, &limited(&first.checked_sub(1)?)?);
        if !before.verdict.is_pass() || !fails(first) {
            return None;
        }
        let (_, name) = passes(&whole.log).rfind(|(number, _)| *number == first)?;
        let is_selection = name.ends_with("-isel") || name.contains("DAG->DAG");
        Some(if is_selection {
            Dependence::OnSelection
        } else {
            Dependence::On(name.to_owned())
        })
    };
    search().unwrap_or(Dependence::Unknown)
}
