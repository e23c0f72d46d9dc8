//! Logs in which a validator rejects what a back end wrote.

use super::{group, normalize};
use crate::{Kind, Meaning, Signature};

/// The first complaint in a validator's log, in its own words.
pub(crate) fn first_complaint(log: &str) -> Option<&str> {
    group(
        pattern!(r"(?m)(?:error|fatal) *: (?:line [0-9]+: )?(.+)"),
        log,
    )
}

/// What the log of the failed validator `name` holds against the compiler, if anything.
pub(crate) fn complaint(name: &str, log: &str) -> Option<Signature> {
    let message = first_complaint(log).filter(|message| !Meaning::NotTheBackEnd.is_in(message))?;
    Some(Signature {
        place: name.to_owned(),
        ..Signature::new(Kind::InvalidOutput, normalize(message))
    })
}
