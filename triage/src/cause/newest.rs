//! Maintainers test on their newest build, so where that fails in another way, its failure is the one to report.

use std::sync::Arc;

use warpsmith_corpus::{Finding, Outcome};
use warpsmith_driver::{Kind, Toolchain};

use crate::{Checks, Triager, compare, minimize};

/// The diagnosed finding that the newest of `toolchains` gives for a finding's IR, if that is another one.
pub(super) fn other_failure(
    triager: &Triager<'_>,
    finding: &Finding,
    toolchains: &[Arc<Toolchain>],
) -> Option<Finding> {
    let newest = finding.newest_cell()?;
    let Outcome::Failed {
        same: false, kind, ..
    } = newest.outcome
    else {
        return None;
    };
    // Two bare crashes differ only in what their builds can say of the stack.
    let is_alike = kind == Kind::Signal && finding.kind == Kind::Signal;
    if is_alike || kind.is_slow() || !finding.is_ir() {
        return None;
    }
    let toolchain = toolchains
        .iter()
        .find(|one| one.identity == newest.toolchain)?;
    let compilation = compare::own_compilation(finding, toolchain)?;
    let checks = Checks::LOG.and_all_others();
    let mut other = minimize::as_it_is(triager, checks.judge_fully(triager.runner, &compilation))?;
    super::diagnose(triager, &mut other, toolchains);
    (other.advice.is_none() && other.is_ir()).then_some(other)
}
