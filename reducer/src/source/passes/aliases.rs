//! Replaces a `typedef` or `using` alias by the type that it stands for.

use crate::source::edit::Change;
use crate::source::outline::{Declaration, Kind};
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let aliases = program
        .outline()
        .iter()
        .filter(|alias| alias.kind == Kind::Alias && alias.template_parameters.is_none());
    aliases.filter_map(|alias| inline(program, alias)).collect()
}

fn inline(program: &Program, alias: &Declaration) -> Option<Change> {
    let (tokens, span) = (&program.tokens, &alias.span);
    let name = *alias.names.first()?;
    let meaning = match (tokens.at(span.start), tokens.at(name + 1)) {
        ("using", "=") => name + 2..span.end - 1,
        ("typedef", ";") => span.start + 1..name,
        _ => return None,
    };
    // Vector attributes are only allowed on an alias.
    if tokens.contains(meaning.clone(), &["__attribute__"]) {
        return None;
    }
    let inline = |change: Change, at| {
        change.replace(tokens.path_start(at)..at + 1, tokens.slice(meaning.clone()))
    };
    Some(
        program
            .uses_outside(name, span)
            .fold(Change::deleting(span.clone()), inline),
    )
}
