//! Splits `int a, b;` in two, so that other passes can treat each variable alone.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::outline::Kind;
use crate::source::program::Program;
use crate::source::syntax::Shape;
use crate::source::tokens::{Span, Tokens};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let locals = program
        .tree()
        .statements()
        .filter(|(statement, _)| statement.shape == Shape::Declaration);
    let others = program
        .outline()
        .iter()
        .filter(|other| other.kind == Kind::Variable && other.body.is_none());
    let spans = locals
        .map(|(local, _)| &local.span)
        .chain(others.map(|other| &other.span));
    spans
        .filter_map(|span| split(&program.tokens, span.clone()))
        .collect()
}

fn split(tokens: &Tokens, span: Span) -> Option<Change> {
    let items = tokens.items(span.clone());
    let [first, rest @ ..] = &items[..] else {
        return None;
    };
    let name = tokens
        .declared_name(first.clone())
        .filter(|_| !rest.is_empty())?;
    let type_end = tokens
        .outermost(span.start..name)
        .find(|&at| matches!(tokens.at(at), "*" | "&"))
        .unwrap_or(name);
    let separator = format!("; {} ", tokens.slice(span.start..type_end));
    Some(Change::replacing(
        span,
        items
            .iter()
            .map(|item| tokens.slice(item.clone()))
            .join(&separator),
    ))
}
