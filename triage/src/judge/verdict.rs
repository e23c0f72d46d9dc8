//! What the checks say about a compilation, with the proof.

use std::fmt;

use warpsmith_corpus::Gaps;
use warpsmith_driver::{Diagnostic, NotCompiled, Run, Signature};

use super::Executed;

/// What the checks say about a compilation.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It compiles, and every check that could run has passed.
    Passed(Checked),
    /// The compiler is at fault.
    Failed(Evidence),
    /// The compiler declines on purpose.
    Refused(Diagnostic),
    /// The program or the command is at fault.
    Invalid(Diagnostic),
    /// Nothing shows either a pass or a failure.
    Unchecked(Reason),
}

/// What a pass rests on.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// How much of the code has run.
    pub executed: Executed,
    /// The checks that were asked for, and could not run on all of the code.
    pub gaps: Gaps,
}

/// What shows a failure. A crash's or a validator's words are in the run's log.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// What tells this failure from others.
    pub signature: Signature,
    /// For wrong code, each mismatch with its launch.
    pub executed: Executed,
}

/// Why a compilation has neither passed nor failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Reason {
    /// The disk was full, or the compiler was killed or stalled.
    #[error("{0}")]
    NoAnswer(String),
    /// The compiler exits with 0, but has not compiled the program.
    #[error(transparent)]
    NotCompiled(NotCompiled),
    /// clang exits with 0, but its back end was given IR that the verifier rejects in these words.
    #[error("clang emits invalid IR: {0}")]
    InvalidIr(String),
    /// A validator is required, and none has read the output.
    #[error("no validator has checked its output")]
    NotValidated,
    /// Execution is required, and no result was compared with a value or a bound.
    #[error("{0}")]
    NotRun(String, Executed),
}

impl Verdict {
    /// Whether it is a pass.
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed(_))
    }

    /// The signature of a failure.
    pub fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Failed(evidence) => Some(&evidence.signature),
            _ => None,
        }
    }

    /// Whether it is the failure of `signature`. The same error as a diagnostic is no better.
    pub(crate) fn repeats(&self, signature: &Signature) -> bool {
        match self {
            Self::Failed(evidence) => evidence.signature.matches(signature),
            Self::Refused(diagnostic) => signature.is_repeated_by(diagnostic),
            _ => false,
        }
    }

    /// What came of running the code, if the compiler made any.
    pub fn executed(&self) -> Option<&Executed> {
        match self {
            Self::Passed(Checked { executed, .. })
            | Self::Failed(Evidence { executed, .. })
            | Self::Unchecked(Reason::NotRun(_, executed)) => Some(executed),
            _ => None,
        }
    }

    /// Its name in JSON.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Passed(_) => "ok",
            Self::Failed(_) => "failed",
            Self::Refused(_) => "refused",
            Self::Invalid(_) => "invalid",
            Self::Unchecked(Reason::NoAnswer(_)) => "inconclusive",
            Self::Unchecked(_) => "unchecked",
        }
    }
}

/// The verdict by the compiler's and the validator's words alone.
impl From<&Run> for Verdict {
    fn from(run: &Run) -> Self {
        use warpsmith_driver::Verdict as Log;
        match run.verdict.clone() {
            Log::Ok => Self::Passed(Checked::default()),
            Log::Refused(diagnostic) => Self::Refused(diagnostic),
            Log::Invalid(diagnostic) => Self::Invalid(diagnostic),
            Log::Inconclusive(reason) => Self::Unchecked(Reason::NoAnswer(reason)),
            Log::Failed(signature) => Self::Failed(Evidence {
                signature,
                executed: Executed::default(),
            }),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word();
        match self {
            Self::Passed(_) => f.write_str(word),
            Self::Failed(Evidence { signature, .. }) => {
                write!(f, "{}: {signature}", signature.kind)
            }
            Self::Refused(why) | Self::Invalid(why) => write!(f, "{word}: {}", why.message),
            Self::Unchecked(reason) => write!(f, "{word}: {reason}"),
        }
    }
}
