//! Why a run ends without a result.

/// Something that the evaluator or an interpreter has no model of. It proves nothing about the compiler.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[error("{0} is not modelled")]
pub struct NotModelled(pub(crate) String);

impl NotModelled {
    pub(crate) fn new(what: impl ToString) -> Self {
        Self(what.to_string())
    }

    /// The instruction, type or attribute.
    pub fn what(&self) -> &str {
        &self.0
    }
}

/// Why a launch has no result.
///
/// A stop in the reference means that the launch proves nothing. After a reference run that ended well, a fault or
/// an endless run of the emitted code is wrong code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The IR's behaviour is undefined. The evaluator also says this where it cannot rule that out.
    #[error("{0}")]
    Undefined(&'static str),
    /// The emitted code does what would make a GPU abort the launch.
    #[error("a fault: {0}")]
    Fault(&'static str),
    /// Two threads of the IR access the same memory, and nothing orders them. This names both accesses.
    #[error("a data race between {0}")]
    Race(String),
    /// Threads wait for others that will never come.
    #[error("a deadlock")]
    Deadlock,
    /// The run took more steps than its budget has.
    #[error("a run that takes too long")]
    OutOfSteps,
    /// The caller ran out of time, or was interrupted.
    #[error("the time limit was reached")]
    Cancelled,
    /// What the user has given does not suit the function.
    #[error("{0}")]
    Unsuited(String),
    /// The run reached something without a model.
    #[error(transparent)]
    NotModelled(#[from] NotModelled),
}

impl Stop {
    /// Whether the program's own behaviour on the launch is the reason, so that another launch may do better.
    pub(crate) fn is_the_programs(&self) -> bool {
        !matches!(
            self,
            Self::NotModelled(_) | Self::Unsuited(_) | Self::Cancelled
        )
    }
}

/// The error for something without a model, as whichever error type the caller returns.
pub(crate) fn not_modelled<T, E: From<NotModelled>>(what: impl ToString) -> Result<T, E> {
    Err(NotModelled::new(what).into())
}
