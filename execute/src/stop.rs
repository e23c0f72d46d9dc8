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

/// Why a run on one input has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Its behaviour is undefined. The evaluator also says this where it cannot rule that out.
    Undefined(&'static str),
    NotModelled(NotModelled),
}

impl From<NotModelled> for Stop {
    fn from(reason: NotModelled) -> Self {
        Self::NotModelled(reason)
    }
}

/// The error for something without a model, as whichever error type the caller returns.
pub(crate) fn not_modelled<T, E: From<NotModelled>>(what: impl ToString) -> Result<T, E> {
    Err(NotModelled::new(what).into())
}
