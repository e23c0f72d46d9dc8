//! Turns a template that is always given the same arguments into a plain declaration.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::outline::Declaration;
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    program
        .outline()
        .iter()
        .filter_map(|declaration| instantiate(program, declaration))
        .collect()
}

fn instantiate(program: &Program, template: &Declaration) -> Option<Change> {
    let tokens = &program.tokens;
    let parameters = template.template_parameters.clone()?;
    let uses = program.uses_outside(*template.names.first()?, &template.span);
    let lists: Vec<_> = uses
        .map(|name| tokens.group(name + 1, "<"))
        .collect::<Option<_>>()?;
    let arguments = lists.first()?.clone();
    let is_complete =
        tokens.items(arguments.clone()).len() == tokens.items(parameters.clone()).len();
    if !is_complete
        || !lists
            .iter()
            .map(|list| tokens.slice(list.clone()))
            .all_equal()
    {
        return None;
    }
    let plain = tokens.substitute(
        parameters.end + 1..template.span.end,
        &tokens.bind(parameters, arguments),
    );
    let change = Change::replacing(template.span.clone(), plain);
    Some(lists.into_iter().fold(change, |change, list| {
        change.delete(list.start - 1..list.end + 1)
    }))
}
