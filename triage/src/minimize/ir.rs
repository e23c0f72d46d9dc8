//! From a failure on IR to a finding.

use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Machine};
use warpsmith_ir::{Inst, Module, Op};

use super::reduction::{Confirmed, Reduction};
use super::{flags, record};
use crate::nearest::{Nearest, Versions};
use crate::{Compilation, Failure, Triager};

/// The longest reproducer that is worth having when there is no time to go on.
const MOST_LINES: usize = 36;

/// What becomes of the input's types.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Types {
    Simplified,
    Kept,
}

/// The finding, and the other failures that candidates ran into.
pub(super) fn minimize(
    triager: &Triager<'_>,
    failure: &Failure,
    types: Types,
) -> (Option<Finding>, Vec<Failure>) {
    (triager.progress)(&format!("reducing IR: {}", failure.signature));
    let mut reduction = Reduction::new(triager.runner, failure, triager.jobs);
    let improved = |text: &str| (triager.improved)(Format::Ir, text);
    reduction.improved = &improved;
    reduction.allows_retyping = types == Types::Simplified;
    let is_slow = failure.signature.kind.is_slow();
    // A generated function is small already. Settling its command first lets it be reduced on a fork
    // server that many reductions share, and confirmed just once.
    let start = if triager.prefers_default_cpu && !is_slow {
        flags::plainest(&reduction, &failure.compilation, true)
    } else {
        failure.compilation.clone()
    };
    if !is_slow && let Some(time) = triager.ir_time {
        reduction.limit_to(time);
    }
    let Some(mut reduced) = reduce(triager, &mut reduction, &start) else {
        return (None, Vec::new());
    };
    let others = std::mem::take(&mut reduced.others);
    let is_unfinished =
        reduction.is_overdue() && reduced.compilation.text().lines().count() > MOST_LINES;
    if is_unfinished && !triager.keeps_unfinished {
        return (None, others);
    }
    // Each try of a hang takes its time limit.
    if !is_slow {
        let mut last = reduced.compilation.clone();
        let scalar = returning_a_member(&last.text()).map(|text| last.with_input(text));
        last = scalar
            .filter(|scalar| reduction.holds(scalar))
            .unwrap_or(last);
        let is_settled = triager.prefers_default_cpu && last.input.len() >= start.input.len() / 4;
        if !is_settled || last.invocation.machine != Machine::default_of(last.target) {
            last = flags::plainest(&reduction, &last, triager.prefers_default_cpu);
        }
        if (&last.invocation, &last.input)
            != (&reduced.compilation.invocation, &reduced.compilation.input)
        {
            reduced = reduction.confirm(&last).unwrap_or(reduced);
        }
    }
    (record::finding(triager, failure, reduced), others)
}

/// Reduces the input. If some other version compiles that, it compiles the result too: a result that fails
/// there as well has drifted to another bug, or to misuse.
fn reduce(
    triager: &Triager<'_>,
    reduction: &mut Reduction<'_>,
    start: &Compilation,
) -> Option<Confirmed> {
    let mut module = Module::parse(&start.text()).ok()?;
    // The command has the triple, and there it can be changed to compare targets.
    if start.invocation.tool.takes_machine() && start.invocation.machine.triple.is_some() {
        module.triple = None;
    }
    // The witness must compile the module as the reducer starts from it, and names can keep dead code alive.
    module.name_numbered_locals();
    let reduced = reduction.reduce(start, Some(&module))?;
    let witness = match triager.witnesses {
        Some(toolchains) if reduction.witness.is_none() => {
            let Versions { newer, older, .. } = Versions::around(&start.toolchain, toolchains);
            let input = start.with_input(module.to_string());
            let nearest = Nearest::new(triager.runner, &input, reduction.checks());
            nearest
                .toolchain(newer.iter().chain(older.first()))
                .cloned()
        }
        _ => None,
    };
    match witness {
        Some(witness) if !reduction.is_compiled_by(&witness, &reduced.compilation) => {
            reduction.witness = Some(witness);
            let again = reduction.reduce(start, Some(&module));
            reduction.witness.take_if(|_| again.is_none());
            again.or(Some(reduced))
        }
        _ => Some(reduced),
    }
}

/// A reproducer that returns the struct of an intrinsic, changed to return that struct's first member.
///
/// Returning a struct has bugs of its own on some targets, and those would show in the comparison as this one.
fn returning_a_member(text: &str) -> Option<String> {
    let mut module = Module::parse(text).ok()?;
    let function = module
        .definitions_mut()
        .next()
        .filter(|function| function.ret.is_aggregate())?;
    let [block] = &mut function.blocks[..] else {
        return None;
    };
    let [call, ret] = &mut block.insts[..] else {
        return None;
    };
    (call.intrinsic().is_some() && call.result().as_ref() == ret.operands.first()).then_some(())?;
    function.ret = call.ty.member(0)?.clone();
    let name = call.name.replace("x".into());
    let member = Inst {
        name,
        ..Inst::new(
            Op::ExtractValue(vec![0]),
            function.ret.clone(),
            call.result(),
        )
    };
    *ret = Inst::ret(member.result());
    block.insts.insert(1, member);
    Some(module.to_string())
}
