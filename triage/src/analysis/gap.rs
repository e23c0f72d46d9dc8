//! Failures that maintainers close as expected: what a GPU target is known not to have.

use serde::Serialize;
use warpsmith_corpus::{Finding, Source};
use warpsmith_driver::{Kind, Meaning};
use warpsmith_ir::{Fact, Shape, Target};

use super::nature::{self, aborts_saying, principal, says_any};

/// Something that a target is known not to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// A GPU has no libm for the back end to call.
    MathLibrary,
    /// Nor has it compiler-rt or libatomic.
    LibraryCalls,
    /// The program calls a device library that was not linked.
    DeviceLibrary,
    /// No GPU target computes in fp128.
    Fp128,
    /// SPIR-V has integers of 8, 16, 32 and 64 bits only.
    SpirvIntegers,
    /// SPIR-V has vectors of 2, 3, 4, 8 and 16 elements only.
    SpirvVectors,
    /// The compiler's own message names a limit of the target.
    StatedLimit,
}

impl Gap {
    /// The gap that a finding falls into, whatever older compilers made of it.
    pub(super) fn of(finding: &Finding) -> Option<Self> {
        let is_in_front_end = |source: &Source| source.stage.ends_with("front end");
        let is_clang_s_initialiser = finding.signature.says(Meaning::Initialiser)
            && finding.source.as_ref().is_some_and(is_in_front_end);
        if finding.invalid_ir().is_some() || is_clang_s_initialiser {
            return None;
        }
        let mut constructs = finding.constructs.iter();
        if constructs.any(|construct| construct.rarest_element() == "fp128") {
            return Some(Self::Fp128);
        }
        // A back end that lacks something must say so, and not compile it wrongly.
        if finding.miscompile().is_some() {
            return None;
        }
        let states_limit = aborts_saying(finding, Meaning::Limit);
        spirv_type(finding)
            .or_else(|| library(finding))
            .or(states_limit.then_some(Self::StatedLimit))
    }

    /// What is missing, as the title of its family.
    pub fn title(self) -> &'static str {
        match self {
            Self::MathLibrary => "No math library to call",
            Self::LibraryCalls => "No run-time library to call",
            Self::DeviceLibrary => "A device library is not linked",
            Self::Fp128 => "No lowering for fp128",
            Self::SpirvIntegers => "No integers but i8, i16, i32 and i64",
            Self::SpirvVectors => "No lowering for vectors of unusual lengths",
            Self::StatedLimit => "Limits that the back end states",
        }
    }

    /// What a user who meets it can do.
    pub fn advice(self, target: Target) -> &'static str {
        match (self, target) {
            (Self::MathLibrary, Target::Nvptx) => {
                "call libdevice's function instead (__nv_sinf, __nv_pow, ...), and link CUDA's libdevice.10.bc"
            }
            (Self::MathLibrary, _) => {
                "call the device library's function instead (__ocml_sin_f64, __ocml_pow_f64, ...), and link ROCm's ocml.bc"
            }
            (Self::LibraryCalls, _) => {
                "use a type that the hardware has for this operation, aligned to its size if it is atomic, or write the operation out"
            }
            (Self::DeviceLibrary, _) => {
                "link the device library that defines the symbol; DPC++'s libdevice has the __devicelib_ functions"
            }
            (Self::Fp128, _) => "use double in device code, in place of long double or __float128",
            (Self::SpirvIntegers, _) => {
                "use integers of 8, 16, 32 or 64 bits, and split wider ones by hand"
            }
            (Self::SpirvVectors, _) => "use vectors of 2, 3, 4, 8 or 16 elements, or an array",
            (Self::StatedLimit, _) => {
                "do without the feature, unless the message names an extension, CPU or version that has it"
            }
        }
    }
}

/// A crash that a missing type merely sets off is still a bug, so this is only for orderly failures.
fn spirv_type(finding: &Finding) -> Option<Gap> {
    let is_orderly = nature::is_missing_lowering(finding)
        || matches!(finding.kind, Kind::InvalidOutput | Kind::MachineVerifier)
        || aborts_saying(finding, Meaning::Limit);
    if !is_orderly {
        return None;
    }
    // If the validator has no quarrel with a vector's length, the back end has a lowering, and has got it wrong.
    let is_lowered =
        finding.kind == Kind::InvalidOutput && !says_any(finding, &["number of components"]);
    lacking_types(finding)
        .filter(|gap| !(is_lowered && *gap == Gap::SpirvVectors))
        .min()
}

/// The gap of each type in a finding that SPIR-V does not have.
pub(super) fn lacking_types(finding: &Finding) -> impl Iterator<Item = Gap> {
    let constructs = match finding.target {
        Target::Spirv => nature::with_addressed_types(finding),
        _ => Vec::new(),
    };
    // HLSL's matrices reach the back end as vectors of up to 16 elements, which it is meant to split.
    let triple = finding.invocation().machine.triple;
    let has_matrices = triple.is_some_and(|triple| triple.vulkan().is_some());
    constructs.into_iter().filter_map(move |construct| {
        match (construct.rarest_element(), construct.shape) {
            ("i128" | "wide-int" | "odd-int", _) => Some(Gap::SpirvIntegers),
            (_, Shape::OddVector) if has_matrices => None,
            (_, Shape::OddVector | Shape::LongVector) => Some(Gap::SpirvVectors),
            _ => None,
        }
    })
}

/// SPIR-V has no such gaps, since its extended instruction sets are its library.
fn library(finding: &Finding) -> Option<Gap> {
    let signature = &finding.signature;
    let is_unresolved = finding.kind == Kind::UnresolvedSymbol;
    if is_unresolved && signature.what.starts_with("__devicelib_") {
        return Some(Gap::DeviceLibrary);
    }
    if finding.target == Target::Spirv {
        return None;
    }
    let wants_call = is_unresolved
        || signature.says(Meaning::LibraryCall)
        || signature.what.ends_with("ISD::CALL")
        || signature.place.ends_with("ToLibcall");
    let lacks_instruction = matches!(finding.kind, Kind::CannotSelect | Kind::CannotLegalize)
        || says_any(finding, &["unable to map"]);
    let math = principal(finding).and_then(|construct| {
        let is_native = finding.target == Target::Amdgcn
            && construct.is(Fact::AmdgpuMath)
            && construct.rarest_element() != "double";
        construct.is(Fact::LibraryMath).then_some(is_native)
    });
    match math {
        Some(is_native) if wants_call || (lacks_instruction && !is_native) => {
            Some(Gap::MathLibrary)
        }
        // A back end that has the plain operation needs no library for the constrained one, only a lowering.
        None if principal(finding).is_some_and(|construct| construct.is(Fact::Constrained)) => None,
        _ => wants_call.then_some(Gap::LibraryCalls),
    }
}
