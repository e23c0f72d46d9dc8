//! Which findings have one cause.

use warpsmith_corpus::Finding;
use warpsmith_driver::Kind;
use warpsmith_ir::{Construct, Target};

/// What the members of a family share, as the family's title.
pub(crate) fn cause(finding: &Finding) -> String {
    let signature = &finding.signature;
    let principal = Construct::principal(&finding.constructs);
    let exotic = principal.and_then(Construct::exotic);
    // Each operation on a type that a target lacks fails with a message of its own, for the one reason.
    let lacks_type = |name: &&String| match (finding.target, name.as_str()) {
        (_, "fp128") | (Target::Spirv, "i128" | "wide-int" | "odd-int" | "odd-vector" | "long-vector") => {
            true
        }
        _ => false,
    };
    if let Some(name) = exotic.as_ref().filter(lacks_type).filter(|_| signature.is_missing_lowering()) {
        return match name.as_str() {
            "odd-vector" | "long-vector" => "No lowering for vectors of unusual lengths".to_owned(),
            "i128" | "wide-int" => "No lowering for integers wider than 64 bits".to_owned(),
            "odd-int" => "No lowering for integers of odd widths".to_owned(),
            name => format!("No lowering for {name}"),
        };
    }
    let operation = principal.map_or("", |construct| &construct.operation);
    if signature.is_missing_lowering() && operation.contains(".constrained.") {
        return "No lowering for constrained floating-point operations".to_owned();
    }
    let needs_library = ["libcall", "library call", "Undefined external", "ISD::CALL"]
        .iter()
        .any(|part| signature.what.contains(part));
    match finding.kind {
        _ if needs_library => {
            "Operations that need a math library, which the target does not have".to_owned()
        }
        Kind::UnresolvedSymbol if signature.what.starts_with("__atomic") => {
            "Atomics become calls that nothing defines".to_owned()
        }
        Kind::CannotSelect => format!("Cannot select {}", signature.what),
        // A corrupted heap fails wherever it is next used, so the place says nothing.
        Kind::Signal if finding.flaky || operation.starts_with("global with value") => {
            format!("Memory corruption or a wild jump ({operation})")
        }
        // A pass has many ways to crash. The frame or, failing that, the type or the operation tells them apart.
        kind if kind.is_mute() && principal.is_some() => {
            format!("{signature} ({})", exotic.as_deref().unwrap_or(operation))
        }
        _ => signature.to_string(),
    }
}
