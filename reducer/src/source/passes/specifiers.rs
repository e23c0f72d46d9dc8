//! Deletes specifiers, attributes, base classes and pragmas that have no bearing on the failure.

use crate::source::edit::Change;
use crate::source::outline::Kind;
use crate::source::program::Program;
use crate::source::tokens::{Span, Tokens};

const OPTIONAL: &[&str] = &[
    "const",
    "constexpr",
    "volatile",
    "static",
    "inline",
    "explicit",
    "final",
    "restrict",
    "__restrict",
    "__restrict__",
    "__host__",
    "__forceinline__",
    "__noinline__",
    "__extension__",
];

/// Attributes without which code is not compiled for the device, or a type is a different type.
const ESSENTIAL: &[&str] = &[
    "global",
    "device",
    "ext_vector_type",
    "sycl_external",
    "sycl_device",
    "sycl_kernel_entry_point",
];

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let classes = program
        .outline()
        .iter()
        .filter(|class| class.kind == Kind::Class);
    let bases = classes.filter_map(|class| {
        let brace = class.body.as_ref()?.start - 1;
        Some(
            tokens
                .outermost(class.span.start..brace)
                .find(|&at| tokens.at(at) == ":")?..brace,
        )
    });
    tokens
        .all()
        .filter_map(|at| specifier(tokens, at))
        .chain(bases)
        .map(Change::deleting)
        .collect()
}

fn specifier(tokens: &Tokens, at: usize) -> Option<Span> {
    let end = match (tokens.at(at), tokens.at(at + 1)) {
        ("extern", "\"C\"") if tokens.at(at + 2) != "{" => at + 2,
        ("noexcept", "(") => tokens.skip(at + 1),
        ("noexcept", _) => at + 1,
        (word, _) if OPTIONAL.contains(&word) || word.starts_with("#pragma") => at + 1,
        _ => tokens
            .skip_attribute(at)
            .filter(|&end| !tokens.contains(at..end, ESSENTIAL))?,
    };
    Some(at..end)
}
