//! Deletes lines that the parser did not understand, each with the groups that it opens.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::program::Program;
use crate::source::syntax::Shape;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let starts_line = |at: usize| at == 0 || tokens.gap(at).contains('\n');
    let errors = program
        .tree()
        .nodes()
        .filter(|node| node.shape == Shape::Error && !node.span.is_empty());
    let starts = errors.flat_map(|error| {
        let first = (0..=error.span.start)
            .rfind(|&at| starts_line(at))
            .unwrap_or_default();
        (first..error.span.end).filter(|&at| starts_line(at))
    });
    let line = |start: usize| {
        let mut rest = tokens.outermost(start..tokens.all().end).skip(1);
        start..rest.find(|&at| starts_line(at)).unwrap_or(tokens.all().end)
    };
    let starts = starts
        .unique()
        .filter(|&start| !matches!(tokens.at(start), "}" | "return"));
    starts.map(|start| Change::deleting(line(start))).collect()
}
