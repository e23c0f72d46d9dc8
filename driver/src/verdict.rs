//! What one compiler run says about one program.

use std::fmt;

use crate::Signature;

const VERIFIER_SAYS: &str = "the IR verifier says: ";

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

/// An error message that a compiler meant to give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The message, without its location.
    pub message: String,
    /// The input line that it points to.
    pub line: Option<usize>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            line: None,
        }
    }

    pub(crate) fn from_verifier(complaint: &str) -> Self {
        Self::new(format!("{VERIFIER_SAYS}{}", crate::log::clipped(complaint)))
    }

    /// The complaint itself, without a word on whether the parser or the verifier made it.
    pub fn complaint(&self) -> &str {
        self.message.trim_start_matches(VERIFIER_SAYS)
    }

    /// Whether it names a switch that would make the compiler accept the program.
    pub fn asks_for_a_switch(&self) -> bool {
        pattern!(r"(?i)extension|requires? (SPV_|sm_|PTX|.*version)|flag|option")
            .is_match(&self.message)
    }
}
