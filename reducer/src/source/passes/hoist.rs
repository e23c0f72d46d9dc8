//! Replaces loops, conditions and blocks by their bodies.

use crate::source::edit::Change;
use crate::source::program::Program;
use crate::source::syntax::{Node, Shape};
use crate::source::tokens::{Span, Tokens};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let (tokens, tree) = (&program.tokens, program.tree());
    let mut changes = Vec::new();
    for (statement, _) in tree.statements() {
        let (span, children) = (&statement.span, tree.children(statement));
        let mut replace = |text: String| changes.push(Change::replacing(span.clone(), text));
        match (statement.shape, &children[..]) {
            (Shape::Block, _) => replace(contents(tokens, span.clone())),
            (Shape::If, [_, then, otherwise @ ..]) => {
                replace(contents(tokens, then.span.clone()));
                for clause in otherwise {
                    replace(contents(tokens, clause.span.start + 1..clause.span.end));
                    replace(tokens.slice(span.start..clause.span.start).to_owned());
                }
            }
            (Shape::Loop, [first, .., last]) => {
                let body = if tokens.at(span.start) == "do" {
                    first
                } else {
                    last
                };
                let counter = Some(first).filter(|first| first.shape == Shape::Declaration);
                let counter = counter.map_or("", |counter| tokens.slice(counter.span.clone()));
                if !tokens.contains(body.span.clone(), &["break", "continue"]) {
                    replace(format!(
                        "{counter}\n{}",
                        contents(tokens, body.span.clone())
                    ));
                }
            }
            (Shape::Statement, _) => lambda_body(program, statement)
                .into_iter()
                .for_each(replace),
            _ => {}
        }
    }
    changes
}

fn contents(tokens: &Tokens, statement: Span) -> String {
    // The line breaks keep a directive at either end on a line of its own.
    format!(
        "\n{}\n",
        tokens.slice(tokens.group(statement.start, "{").unwrap_or(statement))
    )
}

/// The body of a lambda that the statement passes to a call, with its parameters as variables.
fn lambda_body(program: &Program, statement: &Node) -> Option<String> {
    let (tokens, tree) = (&program.tokens, program.tree());
    let arguments = *tree.children(tree.children(statement).first()?).last()?;
    let lambda = tree
        .children(arguments)
        .into_iter()
        .find(|argument| argument.shape == Shape::Lambda)?;
    let group = |bracket| {
        tokens
            .outermost(lambda.span.clone())
            .find_map(|at| tokens.group(at, bracket))
    };
    let parameters = tokens.items(group("(").unwrap_or_default()).into_iter();
    let variables: String = parameters
        .map(|item| tokens.slice(item).replace('&', "") + "{};")
        .collect();
    Some(variables + &contents(tokens, group("{").map(|body| body.start - 1..body.end + 1)?))
}
