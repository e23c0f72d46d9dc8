//! Finds the pass that makes code wrong. No pass stops the compiler there, so the log names none.

use std::time::Instant;

use itertools::Itertools;
use warpsmith_corpus::{Culprit, Fault};
use warpsmith_driver::{Options, Runner, Tool};

use super::limit::{self, Dependence};
use super::{first_where, passes};
use crate::{Execution, Failure};

/// The pass of llc or opt that is to blame for a failure on reduced IR.
pub(super) fn blame(runner: &Runner, failure: &Failure, deadline: Instant) -> Option<Culprit> {
    let given = &failure.compilation;
    if failure.signature.blames_assembler() {
        return None;
    }
    if given.invocation.tool == Tool::Opt {
        let Dependence::On(pass) = limit::dependence(runner, failure, deadline) else {
            return None;
        };
        return Some(Culprit::new(pass, Fault::Miscompiles));
    }
    let steps = passes::steps(runner, given);
    let on_ir = steps
        .iter()
        .take_while(|step| !step.is_on_machine_code)
        .collect_vec();
    let selection = steps.get(on_ir.len())?;

    // The emitted code stays the same. It agrees with the IR from the first pass on that has changed the IR's meaning.
    let runnable = given.for_binary_readers().unwrap_or_else(|| given.clone());
    let output = runnable.run(runner, Options::PLAIN).output;
    let agrees = |when: &str, step: &passes::Step| {
        let ir = passes::module(runner, given, when, step)?;
        let executed = Execution::THOROUGH.run(runner, given, &ir, &output);
        (executed.gap().is_none() || !executed.wrong.is_empty())
            .then_some(executed.wrong.is_empty())
    };
    let first = first_where(on_ir.len(), |at| agrees("after", on_ir[at]) != Some(false));
    if let Some(step) = on_ir.get(first)
        && agrees("after", step) == Some(true)
        && agrees("before", step) == Some(false)
    {
        return Some(Culprit::new(&step.pass, Fault::Miscompiles));
    }
    match limit::dependence(runner, failure, deadline) {
        Dependence::On(pass) => Some(Culprit::new(pass, Fault::LeadsThere)),
        Dependence::OnSelection => Some(Culprit::new(&selection.title, Fault::Miscompiles)),
        Dependence::None => {
            // The IR is known to be right up to here, and unknown from here on.
            let step = on_ir.get(first).unwrap_or(&selection);
            Some(Culprit::new(&step.title, Fault::MiscompilesOrLater))
        }
        Dependence::Unknown => None,
    }
}
