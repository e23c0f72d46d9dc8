//! Which findings a maintainer should look at first, and why.

use warpsmith_corpus::{Disposition, Finding, Known, Status};
use warpsmith_driver::Kind;
use warpsmith_ir::Construct;

use crate::Trend;

/// From the most to the least urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Regression,
    FromSource,
    Fault,
    /// A fault that takes a rare type, or a flag that few builds have.
    RareFault,
    CommonLowering,
    ExoticLowering,
    Reported,
    FixedUpstream,
    Dismissed,
    Fixed,
    Misuse,
}

/// A finding's place in the order. Less is more urgent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    tier: Tier,
    /// The tier that it would have if it were no regression, not from source and not known.
    nature: Tier,
    flaky: bool,
    flags: usize,
    size: usize,
    pub(crate) reason: String,
}

/// Flags that choose code which is still under construction, or checks that only developers turn on.
fn unusual_flag(finding: &Finding) -> Option<&String> {
    let starts = [
        "-global-isel",
        "-verify-machineinstrs",
        "-opaque-pointers",
        "-mtriple=nvptx-",
        "-spirv-ext",
    ];
    finding
        .args
        .iter()
        .find(|arg| starts.iter().any(|start| arg.starts_with(start)))
}

fn nature(finding: &Finding) -> (Tier, String) {
    let exotic = finding.constructs.iter().find_map(Construct::exotic);
    let exotic = Construct::principal(&finding.constructs)
        .and_then(Construct::exotic)
        .or(exotic);
    let rarity = exotic
        .map(|name| format!("on an exotic type ({name})"))
        .or_else(|| Some(format!("only with {}", unusual_flag(finding)?)));
    if crate::from_source::invalid_ir(finding).is_some() {
        return (Tier::Fault, "invalid IR from valid source".to_owned());
    }
    if finding.signature.is_missing_lowering() {
        return rarity.map_or(
            (
                Tier::CommonLowering,
                "a missing lowering on a common type".to_owned(),
            ),
            |rarity| (Tier::ExoticLowering, format!("a missing lowering {rarity}")),
        );
    }
    let what = match finding.kind {
        Kind::Assertion | Kind::Unreachable => "a broken invariant",
        Kind::Signal => "a crash without a message",
        Kind::InvalidOutput | Kind::MachineVerifier => "bad output",
        Kind::Hang | Kind::OutOfMemory => "a compile that never ends",
        Kind::NewlyRejected => "a new rejection",
        _ => "an abort on valid input",
    };
    rarity.map_or((Tier::Fault, what.to_owned()), |rarity| {
        (Tier::RareFault, format!("{what} {rarity}"))
    })
}

impl Rank {
    pub(crate) fn of(finding: &Finding, trend: &Trend, known: Option<&Known>) -> Self {
        let (nature, what) = nature(finding);
        let (tier, reason) = match (known.map(|known| known.status), &finding.source) {
            _ if finding.advice.is_some() => (
                Tier::Misuse,
                "misuse: the input or the command is to blame".to_owned(),
            ),
            _ if finding.status() == Status::Fixed => {
                (Tier::Fixed, "fixed: it no longer fails".to_owned())
            }
            (Some(status @ (Disposition::WontFix | Disposition::Ignored)), _) => {
                (Tier::Dismissed, format!("known: {status}"))
            }
            _ if trend.fixed_in.is_some() => (
                Tier::FixedUpstream,
                format!("{what}, but a newer compiler has fixed it"),
            ),
            (Some(Disposition::Reported), _) => {
                (Tier::Reported, format!("{what}, already reported"))
            }
            (None, None) if finding.kind == Kind::NewlyRejected => (
                Tier::RareFault,
                "a new diagnostic for IR that no source is known to give; it may be on purpose"
                    .to_owned(),
            ),
            _ if trend.regression.is_some() => (Tier::Regression, format!("a regression; {what}")),
            (None, Some(source)) => (
                Tier::FromSource,
                format!("{} source reaches it; {what}", source.language),
            ),
            (None, None) => (nature, what),
        };
        Self {
            tier,
            nature,
            flaky: finding.flaky,
            flags: finding.args.len(),
            size: finding.texts.reproducer.len(),
            reason,
        }
    }
}
