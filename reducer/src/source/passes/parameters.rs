//! Drops unused parameters together with their arguments.

use crate::source::edit::Change;
use crate::source::program::{Function, Program};
use crate::source::tokens::{Span, Tokens};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let mut changes = Vec::new();
    for function in program.functions() {
        let parameters = tokens.items(function.parameters.clone());
        let is_used = |parameter: &Span| {
            tokens
                .declared_name(parameter.clone())
                .is_some_and(|name| !program.uses_until(name, function.body.end).is_empty())
        };
        let Some(first_unused) = parameters.iter().position(|parameter| !is_used(parameter)) else {
            continue;
        };
        let first_used = parameters
            .iter()
            .position(is_used)
            .unwrap_or(parameters.len());
        let lists = argument_lists(program, &function, parameters.len());
        for index in (first_unused..parameters.len()).filter(|&index| !is_used(&parameters[index]))
        {
            let items = lists
                .iter()
                .map(|list| with_comma(tokens, list[index].clone(), index < first_used));
            changes.push(items.fold(Change::default(), Change::delete));
        }
    }
    changes
}

/// The function's parameters and the arguments of its calls, wherever there are `count` of them.
fn argument_lists(program: &Program, function: &Function, count: usize) -> Vec<Vec<Span>> {
    let tokens = &program.tokens;
    let lists = program
        .mentions(tokens.at(function.name))
        .iter()
        .filter_map(|&name| {
            let after_template = tokens
                .group(name + 1, "<")
                .map_or(name + 1, |arguments| arguments.end + 1);
            tokens.group(
                tokens.skip_launch(after_template).unwrap_or(after_template),
                "(",
            )
        });
    lists
        .map(|list| tokens.items(list))
        .filter(|list| list.len() == count)
        .collect()
}

/// Each item takes the comma on the side of the first one that stays, so that any set of them can go.
fn with_comma(tokens: &Tokens, item: Span, is_leading: bool) -> Span {
    match (tokens.before(item.start), tokens.at(item.end)) {
        (_, ",") if is_leading => item.start..item.end + 1,
        (",", _) => item.start - 1..item.end,
        _ => item,
    }
}
