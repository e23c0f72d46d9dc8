//! Writes a new function that holds nothing but the suspected call.
//!
//! This is the way out of templates and classes that are too entangled to take apart. Where the source
//! does not spell out a type, the one in the compiler's message stands in.

use std::rc::Rc;

use itertools::{Itertools, iproduct};

use super::Candidates;
use super::isolate::sycl_export;
use crate::source::clues::Clues;
use crate::source::edit::Change;
use crate::source::liveness::{Caution, keep_only};
use crate::source::program::{Function, Program};
use crate::source::syntax::Shape;
use crate::source::tokens::Span;

/// A program with fewer tokens is cheap to take apart, which keeps more of what its author wrote.
const FEWEST_TOKENS: usize = 500;

/// With more suspects than this, guessing costs more runs than it saves.
const MOST_CALLS: usize = 4;

pub(super) fn jumps<'a>(program: &'a Program, clues: &'a Clues) -> Candidates<'a> {
    let scalar = clues
        .scalar_type()
        .filter(|_| program.tokens.all().end >= FEWEST_TOKENS);
    let suspects = clues.suspects(&program.tokens).into_iter();
    let functions = suspects
        .rev()
        .filter_map(|call| write_function(program, call, scalar?))
        .take(MOST_CALLS)
        .collect_vec();
    let marks = [
        sycl_export(program).unwrap_or("__attribute__((device)) "),
        "",
    ];
    Box::new(
        iproduct!(functions, marks)
            .filter_map(|(function, mark)| alone(program, &format!("\n{mark}{function}"))),
    )
}

fn write_function(program: &Program, call: usize, scalar: &str) -> Option<String> {
    let tokens = &program.tokens;
    let host = program
        .functions()
        .find(|function| function.body.contains(&call))?;
    let (mut parameters, mut locals, mut arguments) = (Vec::new(), String::new(), Vec::new());
    for (index, argument) in tokens
        .items(tokens.group(call + 1, "(")?)
        .into_iter()
        .enumerate()
    {
        let last = argument.end - 1;
        let name = if tokens.is_word(last) {
            tokens.at(last).to_owned()
        } else {
            format!("value{index}")
        };
        let head = declaration(program, &host, last);
        let pointer = if head
            .clone()
            .is_some_and(|head| tokens.contains(head, &["*"]))
        {
            "*"
        } else {
            ""
        };
        let written = head
            .clone()
            .filter(|head| is_concrete(program, head.clone()));
        let variable = written.map_or(format!("{scalar} {pointer}{name}"), |head| {
            tokens.slice(head).to_owned()
        });
        if tokens.at(argument.start) == "&" {
            locals += &format!("{variable}; ");
            arguments.push(format!("&{name}"));
        } else if argument.len() == 1 && head.is_none() {
            arguments.push(tokens.at(last).to_owned());
        } else {
            parameters.push(variable);
            arguments.push(name);
        }
    }
    let callee = tokens.slice(tokens.path_start(call)..call + 1);
    let (parameters, arguments) = (parameters.iter().unique().join(", "), arguments.join(", "));
    Some(format!(
        "{scalar} reduced({parameters}) {{ {locals}return {callee}({arguments}); }}"
    ))
}

/// The type and name of the parameter or variable that is mentioned at `mention`.
fn declaration(program: &Program, host: &Function, mention: usize) -> Option<Span> {
    let tokens = &program.tokens;
    let locals = program.tree().statements().map(|(statement, _)| statement);
    let locals = locals.filter(|local| {
        local.shape == Shape::Declaration && (host.body.start..mention).contains(&local.span.start)
    });
    let variables = tokens
        .items(host.parameters.clone())
        .into_iter()
        .chain(locals.map(|local| local.span.clone()));
    let heads =
        variables.filter_map(|variable| Some(variable.start..tokens.declared_name(variable)? + 1));
    heads
        .filter(|head| tokens.before(head.end) == tokens.at(mention))
        .last()
}

/// Whether the type is made of keywords, and so means the same anywhere.
fn is_concrete(program: &Program, head: Span) -> bool {
    const KEYWORDS: &[&str] = &[
        "const", "unsigned", "signed", "bool", "char", "short", "int", "long", "float", "double",
        "_Float16", "__bf16", "*",
    ];
    (head.start..head.end - 1).all(|at| KEYWORDS.contains(&program.tokens.at(at)))
}

/// The new function and what it needs from the program.
fn alone(program: &Program, function: &str) -> Option<Rc<Program>> {
    let end = program.tokens.all().end;
    let extended = program.with([&Change::default().insert(end, function)]);
    let root = extended
        .outline()
        .iter()
        .position(|declaration| declaration.span.start == end)?;
    Some(extended.with([&keep_only(&extended, &[root], Caution::Signatures)]))
}
