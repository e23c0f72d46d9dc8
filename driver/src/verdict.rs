//! What one compiler run says about one program.

use std::fmt;

use crate::{Diagnostic, Signature};

/// What one compiler run says about one program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It compiled, and the output passed the checks that were asked for.
    Ok,
    /// The compiler declined on purpose, with a diagnostic.
    Refused(Diagnostic),
    /// The program or the command is at fault, not the compiler.
    Invalid(Diagnostic),
    /// The compiler is at fault.
    Failed(Signature),
    /// The run says nothing: the disk was full, the compiler was killed, or it stalled without using CPU time.
    Inconclusive(String),
}

impl Verdict {
    /// The signature of a failure.
    pub fn signature(&self) -> Option<&Signature> {
        if let Self::Failed(signature) = self {
            Some(signature)
        } else {
            None
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("ok"),
            Self::Refused(diagnostic) => write!(f, "refused: {}", diagnostic.message),
            Self::Invalid(diagnostic) => write!(f, "invalid: {}", diagnostic.message),
            Self::Failed(signature) => write!(f, "{}: {signature}", signature.kind),
            Self::Inconclusive(reason) => write!(f, "inconclusive: {reason}"),
        }
    }
}
