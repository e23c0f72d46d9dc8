//! An error message that a compiler meant to give.

use crate::Meaning;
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
    /// A message that points to no line.
    pub fn new(message: impl Into<String>) -> Self {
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

    /// Whether the message has this meaning.
    pub fn says(&self, meaning: Meaning) -> bool {
        meaning.is_in(&self.message)
    }
}
