//! Dissolves namespaces and `extern "C"` blocks.

use itertools::Itertools;

use crate::source::edit::Change;
use crate::source::outline::{Declaration, Kind};
use crate::source::program::Program;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let namespaces = program
        .outline()
        .iter()
        .filter(|declaration| declaration.kind == Kind::Namespace);
    let by_name = namespaces
        .into_group_map_by(|namespace| namespace.names.first().map_or("", |&name| tokens.at(name)));
    let dissolve = |(name, blocks): (&str, Vec<&Declaration>)| {
        let brackets = blocks.into_iter().filter_map(|block| {
            let body = block.body.as_ref()?;
            Some([block.span.start..body.start, body.end..block.span.end])
        });
        let references = program.mentions(name).iter().filter_map(|&at| {
            match (tokens.before(at), tokens.at(at + 1)) {
                (_, "::") => Some(at..at + 2),
                ("namespace", ";") => Some(at.saturating_sub(2)..at + 2),
                _ => None,
            }
        });
        brackets
            .flatten()
            .chain(references)
            .fold(Change::default(), Change::delete)
    };
    by_name
        .into_iter()
        .sorted_by_key(|(name, _)| *name)
        .map(dissolve)
        .collect()
}
