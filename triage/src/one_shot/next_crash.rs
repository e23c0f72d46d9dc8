//! Takes a finding's cause out of the input, so that the next bug can show.

use std::sync::Arc;

use rayon::prelude::*;
use warpsmith_corpus::Finding;
use warpsmith_driver::Runner;
use warpsmith_ir::{Construct, Function, Module, Rules, Type, Value};

use crate::cause::{FailingFunction, Found};
use crate::edit::remove_instructions;
use crate::minimize::minimize;
use crate::{Checks, Compilation, Failure, Triager, Verdict, control};

/// How many times a cause is taken out of one input before we stop looking for more.
const MOST_ROUNDS: usize = 16;

/// A note that says why a failure has no finding.
pub(super) fn unexplained(runner: &Runner, failure: &Failure) -> String {
    let why = if runner.is_stopped() {
        "was not explained in time"
    } else {
        "did not happen again in several tries, or came to be the command's fault"
    };
    format!(
        "{} on {} {why}",
        failure.signature,
        failure.compilation.toolchain.name()
    )
}

/// Adds the bugs that hide behind `failure`, whose own is the last of `findings`. The error is a note that says why
/// there may be more.
pub(super) fn find_all(
    triager: &Triager<'_>,
    mut failure: Failure,
    findings: &mut Vec<Found>,
) -> Result<(), String> {
    // An edit could well be what makes the output bad, so that loses only whole functions, if the check names any.
    let (checks, is_bad_output) = (
        failure.checks().plain(),
        failure.signature.kind.is_bad_output(),
    );
    if (is_bad_output && failure.function.is_none()) || failure.accepted_by.is_some() {
        return Ok(());
    }
    let Ok(mut module) = Module::parse(&failure.compilation.text()) else {
        return Ok(());
    };
    let (original, rules) = (module.constructs(), Rules::of(&module));
    let input = failure.compilation.clone();
    let principal = |finding: &Finding| Construct::principal(&finding.constructs).cloned();
    let (mut cause, mut is_repeat) = (
        findings.last().and_then(|last| principal(&last.finding)),
        false,
    );
    for _ in 0..MOST_ROUNDS {
        let mut edits = [is_repeat || is_bad_output, true]
            .into_iter()
            .filter_map(|whole| {
                without(&module, cause.as_ref(), failure.function.as_deref(), whole)
            });
        let Some(edited) = edits.find(|edited| rules.admits(edited)) else {
            return Ok(());
        };
        module = edited;
        let compilation = failure.compilation.with_input(module.to_string());
        let judgement = checks.judge(triager.runner, &compilation);
        failure = match (judgement.failure(), &judgement.verdict) {
            (Some(next), _) => next,
            (None, Verdict::Refused(why)) => {
                return Err(format!(
                    "stopped looking for more bugs, since the rest of the input is refused: {}",
                    why.message
                ));
            }
            (None, _) => return Ok(()),
        };
        if !failure.signature.kind.is_bad_output() && is_made_by_edits(triager, &input, &failure) {
            is_repeat = true;
            continue;
        }
        let finding = minimize(triager, &failure, &|_| false)
            .finding
            .ok_or_else(|| unexplained(triager.runner, &failure))?;
        (is_repeat, cause) = (principal(&finding) == cause, principal(&finding));
        if is_in_input(&finding, &original)
            && !findings
                .iter()
                .any(|known| has_same_cause(&known.finding, &finding))
        {
            let function = FailingFunction::of(&failure);
            findings.push(Found { finding, function });
        }
    }
    Err(format!(
        "stopped looking for more bugs after {MOST_ROUNDS} rounds; the input may hide others"
    ))
}

/// Whether another toolchain compiles the `input`, and fails in the same way on what our edits have made of it.
fn is_made_by_edits(triager: &Triager<'_>, input: &Compilation, edited: &Failure) -> bool {
    let runner = triager.runner;
    let witnesses = triager.witnesses.unwrap_or_default().par_iter();
    witnesses.any(|other| {
        let (Ok(before), Ok(after)) = (input.on(other), edited.compilation.on(other)) else {
            return false;
        };
        control::fails_with(runner, &after, &edited.signature) && Checks::LOG.pass(runner, &before)
    })
}

/// Whether a finding is about what the input does. Our edits add parameters and stores, and those can fail too.
fn is_in_input(finding: &Finding, input: &[Construct]) -> bool {
    let has = |construct: &Construct| {
        let is_like = |own: &Construct| {
            own.operation == construct.operation
                && (!construct.is_plumbing() || own.exotic() == construct.exotic())
        };
        input
            .iter()
            .any(|own| is_like(own) && (!construct.is_plumbing() || own.shape >= construct.shape))
    };
    Construct::principal(&finding.constructs).is_none_or(has)
}

/// Wrong code and a message such as `Cannot select` have many causes. Any other message has one.
fn has_same_cause(a: &Finding, b: &Finding) -> bool {
    if a.miscompile().is_some() {
        return a.id == b.id;
    }
    a.id == b.id
        || (a.signature.matches(&b.signature) && !a.signature.is_missing_lowering())
        || needs_parameter_of(a, b)
}

/// Whether `later` needs an unused parameter of an unusual type that `earlier` has too. Taking out the instructions
/// leaves the parameter behind, and passing it may then fail in another place.
fn needs_parameter_of(earlier: &Finding, later: &Finding) -> bool {
    let [Ok(earlier), Ok(later)] =
        [earlier, later].map(|finding| Module::parse(&finding.texts.reproducer))
    else {
        return false;
    };
    let is_suspect = |ty: &Type| {
        let is_unusual = ty.is_aggregate() || Construct::new("param", ty).exotic().is_some();
        let mut params = earlier.definitions().flat_map(|function| &function.params);
        is_unusual && params.any(|param| param.ty == *ty)
    };
    later.definitions().any(|function| {
        let used = function.used_names();
        let mut unused = function
            .params
            .iter()
            .filter(|param| !used.contains(&param.name));
        unused.any(|param| is_suspect(&param.ty))
    })
}

/// `module` without what `cause` stands for in the function that crashed, or anywhere if none is named.
/// With `whole`, or if there is no such thing, without that function. `None` if nothing can go.
fn without(
    module: &Module,
    cause: Option<&Construct>,
    function: Option<&str>,
    whole: bool,
) -> Option<Module> {
    let mut result = module.clone();
    result.name_numbered_locals();
    let before = result.clone();
    let is_culprit =
        |candidate: &Function| function.is_none_or(|name| candidate.name.trim_matches('"') == name);
    if !whole && let Some(cause) = cause {
        // The reducer may have made the types plainer, so they are the second thing to go by.
        let is_exact = |construct: &Construct| cause.covers(construct);
        let any_exact = module.constructs().iter().any(is_exact);
        let is_cause = |construct: Construct| {
            if any_exact {
                is_exact(&construct)
            } else {
                construct.operation == cause.operation
            }
        };
        result
            .definitions_mut()
            .filter(|candidate| is_culprit(candidate))
            .for_each(|culprit| remove_instructions(culprit, &|inst| is_cause(inst.construct())));
        for global in result
            .globals
            .iter_mut()
            .filter(|global| is_cause(global.construct()))
        {
            global.value = global.value.as_ref().map(|_| Value::literal("undef"));
        }
    }
    // Wrong code may be a global's initialiser.
    for global in result
        .globals
        .iter_mut()
        .filter(|global| Some(global.name.trim_matches('"')) == function)
    {
        global.value = global.value.as_ref().map(|_| Value::literal("undef"));
    }
    if result == before {
        let has_cause = |candidate: &Function| {
            let alone = Module {
                functions: vec![candidate.clone().into()],
                ..Module::default()
            };
            function.is_some()
                || alone.constructs().iter().any(|construct| {
                    Some(&construct.operation) == cause.map(|cause| &cause.operation)
                })
        };
        let at = result.functions.iter().position(|candidate| {
            candidate.is_defined() && is_culprit(candidate) && has_cause(candidate)
        })?;
        result.functions[at] = Arc::new(result.functions[at].declaration());
    }
    result.repair_calls();
    result.prune();
    Some(result)
}
