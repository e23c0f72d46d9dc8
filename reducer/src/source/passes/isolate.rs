//! Compiles the function or lambda around the suspected operation by itself, without its callers.

use std::rc::Rc;

use itertools::{Itertools, iproduct};

use super::Candidates;
use crate::source::clues::Clues;
use crate::source::edit::Change;
use crate::source::liveness::{Caution, keep_only};
use crate::source::program::{Function, Program};
use crate::source::syntax::Shape;

/// With more suspects than this, guessing costs more runs than it saves.
const MOST_FUNCTIONS: usize = 4;

/// SYCL compiles only kernels and marked functions. The kernel attribute in use tells which mark will do.
const EXPORTS: &[(&str, &str)] = &[
    ("sycl_kernel_entry_point", "[[clang::sycl_external]] "),
    ("sycl_kernel", "__attribute__((sycl_device)) "),
];

pub(super) fn jumps<'a>(program: &'a Program, clues: &'a Clues) -> Candidates<'a> {
    let suspects = clues.suspects(&program.tokens);
    let hosts = program.functions().filter(|function| {
        let is_plain =
            !function.declaration.is_member && function.declaration.template_parameters.is_none();
        let is_suspect = suspects.iter().any(|at| function.body.contains(at));
        is_plain && (is_suspect || clues.is_in_function_name(program.tokens.at(function.name)))
    });
    let hosts = hosts
        .sorted_by_key(|function| function.body.len())
        .take(MOST_FUNCTIONS)
        .collect_vec();
    let marks = [""].into_iter().chain(sycl_export(program)).collect_vec();
    Box::new(
        iproduct!(0..hosts.len(), marks)
            .filter_map(move |(host, mark)| isolate(program, &hosts[host], &suspects, mark)),
    )
}

pub(super) fn sycl_export(program: &Program) -> Option<&'static str> {
    EXPORTS
        .iter()
        .find(|(kernel, _)| !program.mentions(kernel).is_empty())
        .map(|(_, mark)| *mark)
}

fn isolate(
    program: &Program,
    function: &Function,
    suspects: &[usize],
    mark: &str,
) -> Option<Rc<Program>> {
    let tokens = &program.tokens;
    let start = function.declaration.span.start;
    let linkage = (start..function.name).filter(|&at| {
        matches!(
            tokens.at(at),
            "static" | "inline" | "constexpr" | "__forceinline__"
        )
    });
    let change = open_lambda(program, function, suspects)
        .unwrap_or_default()
        .insert(start, mark);
    let exported = program.with([&linkage.fold(change, |change, at| change.delete(at..at + 1))]);
    let root = exported
        .outline()
        .iter()
        .position(|declaration| declaration.span.start == start)?;
    Some(exported.with([&keep_only(&exported, &[root], Caution::Signatures)]))
}

/// Makes the body of a kernel lambda the body of the function, which takes over its parameters.
fn open_lambda(program: &Program, function: &Function, suspects: &[usize]) -> Option<Change> {
    let (tokens, tree) = (&program.tokens, program.tree());
    let lambdas = tree
        .nodes()
        .filter(|node| node.shape == Shape::Lambda && function.body.contains(&node.span.start));
    let kernels = lambdas.filter(|lambda| matches!(tokens.before(lambda.span.start), "(" | ","));
    let lambda = kernels.max_by_key(|lambda| {
        (
            suspects.iter().any(|at| lambda.span.contains(at)),
            lambda.depth,
        )
    })?;
    let group = |bracket| {
        tokens
            .outermost(lambda.span.clone())
            .find_map(|at| tokens.group(at, bracket))
    };
    let (body, own) = (group("{")?, group("(").unwrap_or_default());

    let locals = tree.statements().filter(|(statement, block)| {
        statement.shape == Shape::Declaration
            && statement.span.start >= function.body.start
            && statement.span.end <= lambda.span.start
            && block.span.contains(&lambda.span.start)
    });
    let captured = locals.filter_map(|(local, _)| {
        let name = tokens.declared_name(local.span.clone())?;
        program
            .uses_until(name, body.end)
            .iter()
            .any(|at| body.contains(at))
            .then(|| tokens.slice(local.span.start..name + 1))
    });
    let parameters = captured
        .chain([tokens.slice(own)])
        .filter(|text| !text.is_empty())
        .join(", ");
    Some(function.add_parameters(
        Change::replacing(function.body.clone(), tokens.slice(body)),
        tokens,
        &parameters,
    ))
}
