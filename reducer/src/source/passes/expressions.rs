//! Replaces expressions by their parts.

use crate::source::edit::Change;
use crate::source::program::Program;
use crate::source::syntax::{Node, Shape};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let (tokens, tree) = (&program.tokens, program.tree());
    let mut changes = Vec::new();
    for node in tree.nodes() {
        let span = node.span.clone();
        match (node.shape, &tree.children(node)[..]) {
            (Shape::Index, [index]) if tokens.slice(index.span.clone()) != "0" => {
                changes.push(Change::replacing(index.span.clone(), "0"));
            }
            (Shape::Assignment, [target, _]) if tokens.at(target.span.end) != "=" => {
                changes.push(Change::replacing(target.span.end..target.span.end + 1, "="));
            }
            _ => {
                let parts = parts(program, node).into_iter();
                changes.extend(
                    parts.map(|part| {
                        Change::replacing(span.clone(), tokens.slice(part.span.clone()))
                    }),
                );
            }
        }
    }
    changes
}

/// The parts that could have the type of the whole.
fn parts<'a>(program: &'a Program, node: &Node) -> Vec<&'a Node> {
    let (tokens, tree) = (&program.tokens, program.tree());
    match (node.shape, &tree.children(node)[..]) {
        (Shape::Binary, &[left, right]) | (Shape::Conditional, &[_, left, right]) => {
            vec![left, right]
        }
        (Shape::Wrapper, &[.., inner]) => vec![inner],
        (Shape::Call, &[_, arguments]) => {
            let is_statement = tree
                .parent(node)
                .is_some_and(|parent| parent.shape == Shape::Statement);
            let mut arguments = tree.children(arguments);
            arguments.retain(|argument| {
                !is_statement && !matches!(tokens.at(argument.span.start), "&" | "[")
            });
            arguments
        }
        _ => Vec::new(),
    }
}
