//! Finds the declarations outside function bodies, from brackets and keywords alone.
//!
//! A full parser is slow on the standard headers and loses its way in them, whereas a misreading here
//! affects only one declaration.

use itertools::Itertools;

use super::tokens::{Span, Tokens};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Also `extern "C" { ... }`.
    Namespace,
    Class,
    Function,
    /// An operator, constructor, destructor or conversion: called without being named.
    Operator,
    Alias,
    /// Also fields and enumerations.
    Variable,
    Directive,
    /// An access label or a `using namespace`, which changes how the declarations after it read.
    Context,
    Other,
}

pub(super) struct Declaration {
    pub kind: Kind,
    pub span: Span,
    pub parent: Option<usize>,
    pub is_member: bool,
    pub depth: usize,
    pub names: Vec<usize>,
    pub template_parameters: Option<Span>,
    /// What tells it from others of its name: parameters, or a specialisation's arguments.
    pub signature: Option<Span>,
    pub body: Option<Span>,
}

/// Words whose parentheses are not a parameter list.
const NOT_CALLED: &[&str] = &[
    "decltype",
    "__decltype",
    "typeof",
    "__typeof",
    "__typeof__",
    "noexcept",
    "throw",
    "asm",
    "__asm",
    "__asm__",
    "_BitInt",
    "explicit",
];

pub(super) fn outline(tokens: &Tokens) -> Vec<Declaration> {
    let mut found: Vec<Declaration> = Vec::new();
    let mut scopes: Vec<(Option<usize>, Span)> = vec![(None, tokens.all())];
    while let Some((parent, mut rest)) = scopes.pop() {
        while !rest.is_empty() {
            let mut declaration = read(tokens, rest.clone());
            if let Some(scope) = parent.map(|parent| &found[parent]) {
                declaration.parent = parent;
                declaration.depth = scope.depth + 1;
                declaration.is_member = scope.kind == Kind::Class;
                let is_named_after = |&name: &usize| {
                    scope
                        .names
                        .iter()
                        .any(|&class| tokens.at(class) == tokens.at(name))
                };
                if declaration.is_member
                    && declaration.kind == Kind::Function
                    && declaration.names.iter().any(is_named_after)
                {
                    (declaration.kind, declaration.names) = (Kind::Operator, Vec::new());
                }
            }
            if let (Kind::Namespace | Kind::Class, Some(body)) =
                (declaration.kind, &declaration.body)
            {
                scopes.push((Some(found.len()), body.clone()));
            }
            rest.start = declaration.span.end;
            found.push(declaration);
        }
    }
    found
}

/// Reads the first declaration in `rest`.
fn read(tokens: &Tokens, rest: Span) -> Declaration {
    let start = rest.start;
    let mut declaration = Declaration {
        kind: Kind::Other,
        span: start..start + 1,
        parent: None,
        is_member: false,
        depth: 0,
        names: Vec::new(),
        template_parameters: None,
        signature: None,
        body: None,
    };
    if tokens.is_directive(start) {
        declaration.kind = Kind::Directive;
    } else if matches!(
        (tokens.at(start), tokens.at(start + 1)),
        ("public" | "protected" | "private", ":")
    ) {
        (declaration.kind, declaration.span.end) = (Kind::Context, start + 2);
    } else {
        let head = read_head(tokens, rest, &mut declaration);
        classify(tokens, &head, &mut declaration);
    }
    declaration
}

/// Finds the declaration's end, and returns its outermost tokens without attributes and `template <...>`.
fn read_head(tokens: &Tokens, rest: Span, declaration: &mut Declaration) -> Vec<usize> {
    let mut head = Vec::new();
    let (mut at, mut ends_with_brace, mut is_initialised) = (rest.start, false, false);
    while at < rest.end {
        let (token, mut next) = (tokens.at(at), tokens.skip(at));
        if let Some(end) = tokens.skip_attribute(at) {
            next = end;
        } else if let ("template", Some(parameters)) = (token, tokens.group(next, "<")) {
            next = parameters.end + 1;
            declaration.template_parameters = Some(parameters);
        } else if NOT_CALLED.contains(&token) && tokens.at(next) == "(" {
            next = tokens.skip(next);
        } else {
            head.push(at);
            is_initialised |=
                token == "=" && !tokens.contains(at.saturating_sub(2)..at, &["operator"]);
            ends_with_brace |= matches!(token, "(" | "namespace")
                || (token.starts_with('"') && tokens.at(next) == "{");
            // In `S() : a{1}, b{2} {}` only the last braces are the body.
            let is_body = token == "{"
                && ends_with_brace
                && !is_initialised
                && !matches!(tokens.at(next), "," | "{");
            if token == ";" || is_body {
                at = next;
                break;
            }
        }
        at = next;
    }
    declaration.span.end = at.min(rest.end);
    head
}

fn classify(tokens: &Tokens, head: &[usize], declaration: &mut Declaration) {
    let words = head.iter().map(|&at| tokens.at(at)).collect_vec();
    let position = |wanted: &[&str]| words.iter().position(|word| wanted.contains(word));
    let last_word = |end: usize| head[..end].iter().copied().rfind(|&at| tokens.is_word(at));
    let initialiser = position(&["="]).unwrap_or(head.len());
    let parenthesis = position(&["("]).filter(|&at| at < initialiser);
    declaration.body = head.iter().rev().find_map(|&at| tokens.group(at, "{"));

    (declaration.kind, declaration.names) = match words[..] {
        ["using", "namespace", ..] => (Kind::Context, Vec::new()),
        ["static_assert" | "_Static_assert", ..] => (Kind::Other, Vec::new()),
        ["namespace", .., "{"] | ["inline", "namespace", .., "{"] | ["extern", _, "{"] => {
            let name = last_word(head.len())
                .filter(|&at| !matches!(tokens.at(at), "namespace" | "extern"));
            (Kind::Namespace, Vec::from_iter(name))
        }
        _ if let Some(keyword) = position(&["operator"]).filter(|&at| at < initialiser) => {
            declaration.signature = head
                .iter()
                .skip(keyword + 2)
                .find_map(|&at| tokens.group(at, "("));
            (Kind::Operator, Vec::new())
        }
        ["using", ..] => (Kind::Alias, Vec::from_iter(last_word(initialiser))),
        _ if let Some(parenthesis) = parenthesis => {
            let inside = tokens.group(head[parenthesis], "(").unwrap_or_default();
            if tokens.at(inside.start) == "*" {
                (
                    Kind::Variable,
                    Vec::from_iter(inside.into_iter().find(|&at| tokens.is_word(at))),
                )
            } else {
                declaration.signature = Some(inside);
                (Kind::Function, Vec::from_iter(last_word(parenthesis)))
            }
        }
        _ if position(&["enum"]).is_some() => {
            let enumerators = tokens.items(declaration.body.clone().unwrap_or_default());
            let names = declarators(tokens, head)
                .into_iter()
                .chain(enumerators.iter().map(|item| item.start));
            (Kind::Variable, names.collect())
        }
        _ if let Some(key) = position(&["struct", "class", "union"])
            && (declaration.body.is_some() || words.len() == key + 3) =>
        {
            let end = position(&[":", "{"]).unwrap_or(head.len());
            declaration.signature = head[..end]
                .iter()
                .rev()
                .find_map(|&at| tokens.group(at, "<"));
            let name = head[..end]
                .iter()
                .copied()
                .rfind(|&at| tokens.is_word(at) && tokens.at(at) != "final");
            let objects = declarators(tokens, &head[position(&["{"]).unwrap_or(head.len())..]);
            (
                Kind::Class,
                name.filter(|&at| at > head[key])
                    .into_iter()
                    .chain(objects)
                    .collect(),
            )
        }
        _ if position(&["typedef"]).is_some() => (Kind::Alias, declarators(tokens, head)),
        _ => (Kind::Variable, declarators(tokens, head)),
    };
}

/// The names in `int a = b, c[2], d;`.
fn declarators(tokens: &Tokens, head: &[usize]) -> Vec<usize> {
    let name = |item: &[usize]| {
        let declarator = item
            .iter()
            .copied()
            .take_while(|&at| !matches!(tokens.at(at), "=" | ":"));
        declarator
            .filter(|&at| tokens.is_word(at) && tokens.at(at) != "enum")
            .last()
    };
    head.split(|&at| tokens.at(at) == ",")
        .filter_map(name)
        .collect()
}
