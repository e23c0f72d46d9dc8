//! Replaces an `#if` by one of its branches, or by nothing.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let mut changes = Vec::new();
    // For each open conditional, the positions of its directives so far.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, line) in tokens
        .all()
        .filter_map(|at| Some((at, tokens.directive(at)?)))
    {
        match line.at(0) {
            "if" | "ifdef" | "ifndef" => open.push(vec![at]),
            "else" | "elif" | "elifdef" | "elifndef" => {
                open.last_mut().into_iter().for_each(|marks| marks.push(at))
            }
            "endif" if let Some(marks) = open.pop() => {
                let whole = marks[0]..at + 1;
                changes.push(Change::deleting(whole.clone()));
                for (before, after) in marks.into_iter().chain([at]).tuple_windows() {
                    changes
                        .push(Change::deleting(whole.start..before + 1).delete(after..whole.end));
                }
            }
            _ => {}
        }
    }
    changes
}
