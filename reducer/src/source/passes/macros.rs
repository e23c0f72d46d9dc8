//! Expands a macro everywhere and deletes its definition.

use crate::source::edit::Change;
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    program
        .tokens
        .all()
        .filter_map(|at| expand(program, at))
        .collect()
}

fn expand(program: &Program, definition: usize) -> Option<Change> {
    let tokens = &program.tokens;
    let line = tokens
        .directive(definition)
        .filter(|line| line.at(0) == "define")?;
    let parameters = line.group(2, "(").filter(|_| line.gap(2).is_empty());
    let body = parameters.as_ref().map_or(2, |list| list.end + 1)..line.all().end;
    let mut uses = program
        .mentions(line.at(1))
        .iter()
        .filter(|&&at| at != definition);
    uses.try_fold(
        Change::deleting(definition..definition + 1),
        |change, &at| match &parameters {
            // Macros that use this one have to be expanded first.
            _ if tokens.is_directive(at) => None,
            None => Some(change.replace(at..at + 1, line.slice(body.clone()))),
            Some(parameters) => {
                let arguments = tokens.group(at + 1, "(")?;
                let names = line
                    .items(parameters.clone())
                    .into_iter()
                    .map(|name| line.slice(name));
                let values = tokens
                    .items(arguments.clone())
                    .into_iter()
                    .map(|value| tokens.slice(value).to_owned());
                let bindings: Vec<_> = names.zip(values).collect();
                Some(change.replace(
                    at..arguments.end + 1,
                    line.substitute(body.clone(), &bindings),
                ))
            }
        },
    )
}
