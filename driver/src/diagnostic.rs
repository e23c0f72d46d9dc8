//! An error message that a compiler meant to give.

use crate::message::clipped;

const VERIFIER_SAYS: &str = "the IR verifier says: ";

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
        Self::new(format!("{VERIFIER_SAYS}{}", clipped(complaint)))
    }

    /// The complaint itself, without a word on whether the parser or the verifier made it.
    pub fn complaint(&self) -> &str {
        self.message.trim_start_matches(VERIFIER_SAYS)
    }

    /// Whether an assembler does not take an operand of an instruction.
    pub fn blames_operand(&self) -> bool {
        self.message.starts_with("invalid operand for instruction")
    }

    /// Whether it rejects a register that inline assembly asks for by name. Older versions took another in silence.
    pub fn blames_named_register(&self) -> bool {
        self.message.contains("for constraint '{")
    }

    /// Whether it names a switch that would make the compiler accept the program.
    pub fn asks_for_a_switch(&self) -> bool {
        pattern!(r"(?i)extension|requires? (SPV_|sm_|PTX|.*version)|flag|option")
            .is_match(&self.message)
    }
}
