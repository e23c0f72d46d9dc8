//! Replaces a variable or parameter of class type by the fields of it that are used.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::outline::Kind;
use crate::source::program::Program;
use crate::source::syntax::Shape;
use crate::source::tokens::Span;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let mut changes = Vec::new();
    for function in program.entry_points() {
        let parameters = program
            .tokens
            .items(function.parameters.clone())
            .into_iter();
        changes.extend(
            parameters.filter_map(|parameter| scatter(program, parameter, function.body.end, ", ")),
        );
    }
    for (local, block) in program
        .tree()
        .statements()
        .filter(|(local, _)| local.shape == Shape::Declaration)
    {
        changes.extend(scatter(
            program,
            local.span.start..local.span.end.saturating_sub(1),
            block.span.end,
            "; ",
        ));
    }
    changes
}

fn scatter(program: &Program, variable: Span, scope_end: usize, separator: &str) -> Option<Change> {
    let tokens = &program.tokens;
    let name = tokens
        .declared_name(variable.clone())
        .filter(|name| name + 1 == variable.end)?;
    let uses = program.uses_until(name, scope_end);
    if uses.is_empty() || uses.iter().any(|&at| tokens.at(at + 1) != ".") {
        return None;
    }
    let fields = uses
        .iter()
        .map(|at| at + 2)
        .unique_by(|&field| tokens.at(field));
    let declare = |field| {
        let written = field_type(program, field)?;
        Some(format!(
            "{written}{}{}",
            if written.ends_with('*') { "" } else { " " },
            tokens.at(field)
        ))
    };
    let declared: Vec<String> = fields.map(declare).collect::<Option<_>>()?;
    Some(uses.iter().fold(
        Change::replacing(variable, declared.join(separator)),
        |change, &at| change.delete(at..at + 2),
    ))
}

/// The type of the first field that has the name at `mention`.
pub(super) fn field_type(program: &Program, mention: usize) -> Option<&str> {
    let tokens = &program.tokens;
    let mut fields = program
        .outline()
        .iter()
        .filter(|field| field.is_member && field.kind == Kind::Variable);
    fields.find_map(|field| match field.names[..] {
        [name] if tokens.at(name) == tokens.at(mention) => {
            Some(tokens.slice(field.span.start..name))
        }
        _ => None,
    })
}
