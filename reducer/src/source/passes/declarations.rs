//! Deletes declarations and members, unless their names are plainly still in use.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::outline::{Declaration, Kind};
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let (tokens, outline) = (&program.tokens, program.outline());
    let declared = outline
        .iter()
        .flat_map(|declaration| &declaration.names)
        .counts_by(|&name| tokens.at(name));
    let is_removable = |declaration: &&Declaration| match declaration.kind {
        // A namespace goes once it is empty, and a conditional only as a whole.
        Kind::Namespace => declaration.body.as_ref().is_none_or(|body| body.is_empty()),
        Kind::Directive => tokens
            .directive(declaration.span.start)
            .is_some_and(|line| {
                !["if", "el", "endif"]
                    .iter()
                    .any(|prefix| line.at(0).starts_with(prefix))
            }),
        _ => declaration.names.iter().all(|&name| {
            // Overloads can stand in for each other, but nothing replaces a primary template.
            let is_primary = declaration.kind == Kind::Class
                && declaration.signature.is_none()
                && declaration.template_parameters.is_some()
                && declaration.body.is_some();
            (declared.get(tokens.at(name)) > Some(&1) && !is_primary)
                || !is_used(program, declaration, name)
        }),
    };
    let removable = outline
        .iter()
        .filter(is_removable)
        .sorted_by_key(|declaration| declaration.span.start);
    removable
        .map(|declaration| Change::deleting(declaration.span.clone()).at_depth(declaration.depth))
        .collect()
}

fn is_used(program: &Program, declaration: &Declaration, name: usize) -> bool {
    let class = declaration
        .parent
        .filter(|_| declaration.is_member)
        .map(|class| &program.outline()[class].span);
    program.uses_outside(name, &declaration.span).any(|at| {
        let is_selected = matches!(program.tokens.before(at), "." | "->" | "::" | "template");
        class.is_none_or(|class| is_selected || class.contains(&at))
    })
}
