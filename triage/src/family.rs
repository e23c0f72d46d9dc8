//! Which findings have one cause.

use warpsmith_corpus::Finding;
use warpsmith_driver::Kind;
use warpsmith_ir::{Construct, Shape, Target};

/// Operations that back ends implement together or not at all, by parts of their names.
#[rustfmt::skip]
const KIN: &[(&str, &[&str])] = &[
    ("constrained floating-point operations", &[".constrained."]),
    ("fixed-point arithmetic", &[".fix"]),
    ("saturating arithmetic", &["add.sat", "sub.sat", "shl.sat"]),
    ("saturating conversions", &["i.sat"]),
    ("arithmetic with overflow", &[".with.overflow"]),
    ("rounding to an integer type", &["lrint", "lround"]),
    ("minimumnum and maximumnum", &["mumnum"]),
    ("some atomic operations", &["atomicrmw"]),
    ("moving odd vectors between lanes", &["firstlane", "readlane", "writelane", "permlane"]),
    ("cycle counters", &["counter"]),
    ("parts of vectors", &["vector.extract", "vector.insert"]),
    ("va_arg", &["va_arg"]),
    ("saving the stack", &["llvm.stack"]),
];

/// What most targets leave to a math library.
#[rustfmt::skip]
const LIBRARY_MATH: &[&str] = &[
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow", "powi", "exp", "exp2", "exp10",
    "log", "log2", "log10", "sincos", "sincospi",
];

/// What the members of a family share, as the family's title.
pub(crate) fn cause(finding: &Finding) -> String {
    let signature = &finding.signature;
    if let Some(complaint) = crate::from_source::invalid_ir(finding) {
        return complaint.to_owned();
    }
    let Some(principal) = Construct::principal(&finding.constructs) else {
        return signature.to_string();
    };
    let operation = &principal.operation;
    match finding.kind {
        _ if signature.is_missing_lowering() => missing_lowering(finding, principal),
        _ if Finding::is_from_initialiser(signature, &finding.constructs) => {
            "Crash from a global's initialiser".to_owned()
        }
        // A corrupted heap fails wherever it is next used, so the place says nothing.
        Kind::Signal if finding.flaky => format!("Memory corruption or a wild jump ({operation})"),
        // A pass has many ways to crash. Without a frame, the kind of value or the operation tells them apart.
        kind if kind.is_mute() && signature.what.is_empty() => {
            format!(
                "{signature} ({})",
                if principal.shape == Shape::Aggregate {
                    "aggregates"
                } else {
                    operation
                }
            )
        }
        _ => signature.to_string(),
    }
}

/// Each operation on a type that a target lacks fails with a message of its own, for the one reason.
fn lacking_type(finding: &Finding, principal: &Construct) -> Option<&'static str> {
    let is_spirv = finding.target == Target::Spirv;
    let is_untranslatable = finding.signature.what.starts_with("unable to translate");
    Some(
        match (principal.exotic().as_deref(), principal.rarest_element()) {
            (Some("fp128"), _) => "fp128",
            (Some("i128" | "wide-int"), _) if is_spirv => "integers wider than 64 bits",
            (Some("odd-int"), _) if is_spirv => "integers of odd widths",
            (Some("odd-vector" | "long-vector"), _) if is_spirv => "vectors of unusual lengths",
            (_, "i1") if is_spirv && finding.kind == Kind::CannotLegalize => "arithmetic on i1",
            (_, "bfloat") if is_untranslatable => "bfloat in GlobalISel",
            _ => return None,
        },
    )
}

fn missing_lowering(finding: &Finding, principal: &Construct) -> String {
    let (signature, operation) = (&finding.signature, principal.operation.as_str());
    let kin = KIN
        .iter()
        .find(|(_, parts)| parts.iter().any(|part| operation.contains(part)))
        .map(|(name, _)| *name);
    let asks_for_library = ["libcall", "library call", "Undefined external", "ISD::CALL"]
        .iter()
        .any(|part| signature.what.contains(part));
    let needs_library =
        asks_for_library || LIBRARY_MATH.contains(&operation.trim_start_matches("llvm."));
    // The two instruction selectors have their gaps apart.
    let selector = if finding.args.iter().any(|arg| arg == "-global-isel") {
        " with GlobalISel"
    } else {
        ""
    };
    match (lacking_type(finding, principal), kin) {
        _ if finding.kind == Kind::UnresolvedSymbol && signature.what.starts_with("__atomic") => {
            "Atomics become calls that nothing defines".to_owned()
        }
        // These are missing on every type.
        (_, Some(name))
            if operation.contains(".fix")
                || (finding.target == Target::Spirv && operation.contains(".constrained.")) =>
        {
            format!("No lowering for {name}{selector}")
        }
        (Some(name), _) if name.contains("GlobalISel") => format!("No lowering for {name}"),
        (Some(name), _) | (None, Some(name)) => format!("No lowering for {name}{selector}"),
        _ if needs_library => {
            format!("No math library to call{selector}")
        }
        _ if finding.kind == Kind::CannotSelect && signature.is_specific() => {
            format!("Cannot select {}", signature.what)
        }
        // The type legalizer's messages do not name the node that it has no rule for.
        _ if finding.kind == Kind::FatalError => format!("{signature} ({operation})"),
        _ => signature.to_string(),
    }
}
