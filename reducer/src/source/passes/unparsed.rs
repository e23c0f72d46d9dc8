//! Deletes single tokens and bracketed groups where the parser did not understand the text.

use crate::source::edit::Change;
use crate::source::program::Program;
use crate::source::syntax::Shape;

/// Each token costs a run, and few of them can go.
const MOST_TOKENS: usize = 200;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let errors = program
        .tree()
        .nodes()
        .filter(|node| node.shape == Shape::Error);
    let starts = errors
        .flat_map(|error| error.span.clone())
        .filter(|&at| !matches!(tokens.at(at), ")" | "]" | "}"));
    starts
        .take(MOST_TOKENS)
        .map(|at| Change::deleting(at..tokens.skip(at)))
        .collect()
}
