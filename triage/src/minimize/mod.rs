//! From a failure to a finding: find the stage that fails, reduce the input and the command, and tell misuse from a bug.

mod flags;
mod ir;
mod mir;
mod misuse;
mod record;
mod reduction;
mod source;
mod stage;
mod standalone;
mod wrong_code;
mod wrong_code_title;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Runner, Tool};

pub(crate) use self::stage::back_end_alone;
pub(crate) use self::standalone::Standalone;
pub use self::standalone::{Shrunk, Test};
pub(crate) use self::wrong_code::{describe, given_launch};
use crate::nearest::{Nearest, Versions};
use crate::{Compilation, Failure, Judgement, Triager};

/// What became of a failure.
#[derive(Default)]
pub(crate) struct Minimized {
    /// There is none if the failure does not come again, is the command's fault, or takes too long to reduce.
    pub(crate) finding: Option<Finding>,
    /// The same failure on the whole input's IR.
    pub(crate) on_ir: Option<Failure>,
    /// Other failures that candidates ran into.
    pub(crate) others: Vec<Failure>,
}

/// Reduces and confirms a failure. Source takes long to reduce, so once its IR is reduced, `wants_source` is asked
/// whether to go on.
pub(crate) fn minimize(
    triager: &Triager<'_>,
    failure: &Failure,
    wants_source: &dyn Fn(&Finding) -> bool,
) -> Minimized {
    let failure = &wrong_code::with_least_launch(triager.runner, failure);
    let invocation = &failure.compilation.invocation;
    let of_ir = |failure: Failure| {
        let (finding, others) = ir::minimize(triager, &failure, ir::Types::Simplified);
        Minimized {
            finding,
            on_ir: Some(failure),
            others,
        }
    };
    match invocation.input {
        Format::Mir => Minimized {
            finding: mir::minimize(triager, failure),
            ..Minimized::default()
        },
        Format::Source(_) => {
            let blame = stage::blame(triager.runner, failure);
            let finding = source::minimize(triager, failure, &blame, wants_source);
            Minimized {
                finding,
                on_ir: blame.on_ir,
                others: Vec::new(),
            }
        }
        // Maintainers want llc or opt, where one of those does the failing part alone.
        _ if invocation.tool.is_clang() || invocation.tool == Tool::Lld => {
            let on_ir = stage::blame(triager.runner, failure).on_ir;
            let on_ir = on_ir.filter(|on_ir| !is_fixed_before(triager, failure, on_ir));
            of_ir(on_ir.unwrap_or_else(|| failure.clone()))
        }
        _ => of_ir(failure.clone()),
    }
}

/// Whether a newer toolchain compiles the input, but not the IR that llc fails on. The fix, and so the bug, is then
/// in what made that IR.
fn is_fixed_before(triager: &Triager<'_>, failure: &Failure, on_ir: &Failure) -> bool {
    let (runner, input) = (triager.runner, &failure.compilation);
    let checks = failure.checks();
    let tells_apart = |moved: &Compilation| {
        let handed_off = on_ir.compilation.on(&moved.toolchain);
        checks.pass(runner, moved) && handed_off.is_ok_and(|ir| !checks.pass(runner, &ir))
    };
    let newer = Versions::around(&input.toolchain, triager.witnesses.unwrap_or_default()).newer;
    Nearest::judged_by(runner, input, tells_apart)
        .toolchain(&newer)
        .is_some()
}

/// The finding that a plain run shows, without any reduction.
pub(crate) fn as_it_is(triager: &Triager<'_>, judgement: Judgement) -> Option<Finding> {
    let failure = judgement.failure()?;
    let confirmed = reduction::Confirmed {
        compilation: judgement.compilation,
        run: judgement.run,
        flaky: false,
        others: Vec::new(),
    };
    record::finding(triager, &failure, confirmed)
}

/// A failure of clang as llc or opt has it, on the whole input's IR.
pub(crate) fn failure_on_ir(runner: &Runner, failure: &Failure) -> Option<Failure> {
    stage::blame(runner, failure).on_ir
}
