//! Inlines functions that consist of one expression.

use crate::source::edit::Change;
use crate::source::program::{Function, Program};
use crate::source::tokens::{Span, Tokens};

pub(super) fn propose(program: &Program) -> Vec<Change> {
    program
        .functions()
        .filter_map(|function| inline(program, &function))
        .collect()
}

fn inline(program: &Program, function: &Function) -> Option<Change> {
    let (tokens, declaration, body) = (&program.tokens, function.declaration, &function.body);
    let end = tokens
        .outermost(body.clone())
        .find(|&at| tokens.at(at) == ";")
        .filter(|end| end + 1 == body.end)?;
    let expression = body.start + usize::from(tokens.at(body.start) == "return")..end;
    let mut calls = program
        .uses_outside(function.name, &declaration.span)
        .peekable();
    calls.peek()?;
    calls.try_fold(
        Change::deleting(declaration.span.clone()),
        |change, name| {
            let types = tokens.group(name + 1, "<");
            let arguments =
                tokens.group(types.as_ref().map_or(name + 1, |types| types.end + 1), "(")?;
            let mut start = tokens.path_start(name);
            if matches!(tokens.before(start), "." | "->") {
                // The object is dropped, which works if the method does not use it.
                start = start
                    .checked_sub(2)
                    .filter(|&object| tokens.is_word(object))?;
            }
            let call = start..arguments.end + 1;
            let mut bindings = tokens.bind(
                declaration.template_parameters.clone().unwrap_or_default(),
                types.unwrap_or_default(),
            );
            bindings.extend(bind_values(
                tokens,
                function.parameters.clone(),
                arguments,
                &expression,
            ));
            let inlined = tokens.substitute(expression.clone(), &bindings);
            let is_bare = tokens.operand(expression.clone(), call.clone())
                == tokens.slice(expression.clone());
            Some(change.replace(
                call,
                if is_bare {
                    inlined
                } else {
                    format!("({inlined})")
                },
            ))
        },
    )
}

fn bind_values<'a>(
    tokens: &'a Tokens,
    parameters: Span,
    arguments: Span,
    expression: &Span,
) -> Vec<(&'a str, String)> {
    let pairs = tokens
        .items(parameters)
        .into_iter()
        .zip(tokens.items(arguments));
    let bind = |(parameter, argument): (Span, Span)| {
        let name = tokens.at(tokens.declared_name(parameter)?);
        let places = expression.clone().filter(|&at| tokens.at(at) == name);
        Some((
            name,
            places
                .map(|at| tokens.operand(argument.clone(), at..at + 1))
                .max_by_key(String::len)?,
        ))
    };
    pairs.filter_map(bind).collect()
}
