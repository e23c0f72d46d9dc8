//! Replaces a variable that is read once, or that only renames something, by its value.

use crate::source::edit::Change;
use crate::source::program::Program;
use crate::source::syntax::{Node, Shape};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let locals = program
        .tree()
        .statements()
        .filter(|(statement, _)| statement.shape == Shape::Declaration);
    locals
        .filter_map(|(local, block)| inline(program, local, block))
        .collect()
}

fn inline(program: &Program, local: &Node, block: &Node) -> Option<Change> {
    let tokens = &program.tokens;
    let name = tokens
        .declared_name(local.span.clone())
        .filter(|&name| tokens.at(name + 1) == "=")?;
    let value = name + 2..local.span.end - 1;
    let uses = program.uses_until(name, block.span.end);
    let is_written = |&at: &usize| {
        matches!(tokens.before(at), "&" | "++" | "--")
            || matches!(
                tokens.at(at + 1),
                "=" | "+=" | "-=" | "*=" | "/=" | "|=" | "&=" | "^=" | "++" | "--"
            )
    };
    if (uses.len() > 1 && value.len() > 1)
        || uses.iter().any(is_written)
        || tokens.at(value.start) == "{"
    {
        return None;
    }
    let inline = |change: Change, at: usize| {
        change.replace(at..at + 1, tokens.operand(value.clone(), at..at + 1))
    };
    Some(
        uses.into_iter()
            .fold(Change::deleting(local.span.clone()), inline),
    )
}
