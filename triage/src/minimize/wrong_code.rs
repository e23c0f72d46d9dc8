//! What a finding of wrong code has besides: a title from its reproducer, and the input that shows it.

use itertools::Itertools;
use warpsmith_corpus::Finding;
use warpsmith_driver::Runner;
use warpsmith_execute::GivenLaunch;
use warpsmith_ir::{Inst, Module, Op};

use crate::control::fails_with;
use crate::{Checks, Compilation, Execution, Failure, Verdict};

/// The field of a finding's record that holds the input and both values.
const MISMATCH: &str = "mismatch";
/// The field that holds what the user has said about the launch, if the failure needs that.
const GIVEN_LAUNCH: &str = "given_launch";
/// How many instructions a title names.
const MOST_NAMED: usize = 4;

/// The failure without the threads and the arguments that the user has given, if it does not need those.
pub(super) fn with_least_launch(runner: &Runner, failure: &Failure) -> Failure {
    let given = &failure.compilation;
    let plain = given.launched_by(given.launch.kernel_alone());
    let is_enough = plain.launch != given.launch && fails_with(runner, &plain, &failure.signature);
    Failure {
        compilation: if is_enough { plain } else { given.clone() },
        ..failure.clone()
    }
}

/// The launch that a finding needs.
pub(crate) fn given_launch(finding: &Finding) -> GivenLaunch {
    let stored = finding.other.get(GIVEN_LAUNCH).cloned();
    stored
        .and_then(|stored| serde_json::from_value(stored).ok())
        .unwrap_or_default()
}

/// Gives a finding its title, its input and its log, with a GPU's word if there is one.
pub(super) fn describe(
    runner: &Runner,
    compilation: &Compilation,
    module: &Module,
    finding: &mut Finding,
) {
    let subject = subject(module).unwrap_or_else(|| "a function that does nothing".to_owned());
    finding.title = format!("{} for {subject}", finding.signature);
    let launch = &*compilation.launch;
    if *launch != launch.kernel_alone() {
        finding
            .other
            .extend(serde_json::to_value(launch).map(|value| (GIVEN_LAUNCH.to_owned(), value)));
    }
    let checks = Checks::LOG.executing(Execution::EXPLAINED.with_gpu(runner.has_gpu()));
    if let Verdict::Failed(evidence) = checks.judge(runner, compilation).verdict
        && evidence.signature == finding.signature
        && let Some(mismatch) = evidence.executed.wrong.first()
    {
        finding.texts.log = mismatch.to_string();
        finding
            .other
            .extend(serde_json::to_value(mismatch).map(|value| (MISMATCH.to_owned(), value)));
    }
}

/// What the module does, as in `shl nsw i16, sext i16 to i32`.
fn subject(module: &Module) -> Option<String> {
    if let Some(global) = module
        .globals
        .iter()
        .find(|global| global.construct().is_initialiser())
    {
        return Some(format!("a global's initialiser of type {}", global.ty));
    }
    let carries_values = |inst: &&Inst| {
        matches!(
            inst.op,
            Op::Ret | Op::Br | Op::Gep(_) | Op::Alloca(_) | Op::ExtractValue(_)
        )
    };
    let mut named = module
        .insts()
        .filter(|inst| !carries_values(inst))
        .map(name)
        .dedup()
        .collect_vec();
    if named.len() > MOST_NAMED {
        named.splice(MOST_NAMED.., ["...".to_owned()]);
    }
    if named.is_empty() {
        return Some(format!("returning {}", module.definitions().last()?.ret));
    }
    Some(named.join(", "))
}

fn name(inst: &Inst) -> String {
    let operand = inst
        .arguments()
        .first()
        .map_or(&inst.ty, |operand| &operand.ty);
    let (detail, types) = match &inst.op {
        Op::Cast(_) => (None, format!("{operand} to {}", inst.ty)),
        Op::Call(_)
            if inst.intrinsic().is_some()
                && inst.ty.bits().is_some()
                && operand.scalar() != inst.ty.scalar() =>
        {
            (None, format!("{operand} to {}", inst.ty))
        }
        Op::Compare(predicate) => (Some(predicate), operand.to_string()),
        Op::AtomicRmw(operation, _) => (Some(operation), inst.ty.to_string()),
        Op::Load(_) => (None, inst.ty.to_string()),
        Op::CmpXchg(_) | Op::Plain(_) => (
            None,
            inst.operands
                .get(1)
                .filter(|_| operand.scalar() != inst.ty.scalar())
                .map_or(operand, |second| &second.ty)
                .to_string(),
        ),
        _ => (None, operand.to_string()),
    };
    let words = inst.flags.iter().chain(detail).map(|word| &**word);
    [inst.intrinsic().unwrap_or(inst.keyword())]
        .into_iter()
        .chain(words)
        .chain([&*types])
        .join(" ")
}
