//! Names, and stretches of IR that are kept as they were written.

use std::{fmt, ops::Deref};

use smol_str::SmolStr;

use crate::lex::{self, Kind};

/// A name without its sigil, in quotes only if it needs them.
pub type Name = SmolStr;

/// The one spelling of a name, so that `%"x"` and `%x` compare equal.
pub(crate) fn name(spelling: &str) -> Name {
    let is_plain = |inner: &&str| {
        inner.bytes().all(lex::is_name_byte)
            && inner.starts_with(|first: char| !first.is_ascii_digit())
    };
    let unquoted = spelling
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(is_plain).unwrap_or(spelling).into()
}

/// IR that the model does not look into: a flag, an attribute, a constant, a metadata node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(SmolStr);

impl Text {
    /// Each name that the text mentions, with its sigil.
    pub fn symbols(&self) -> impl Iterator<Item = (char, Name)> {
        let scanned = if self.contains(['%', '@', '!', '#', '$']) {
            &**self
        } else {
            ""
        };
        lex::tokens(scanned)
            .filter(|token| token.kind == Kind::Symbol)
            .map(|token| split(token.text))
    }

    /// Replaces each mention for which `replacement` has a text.
    pub(crate) fn substitute(
        &mut self,
        sigil: char,
        replacement: &dyn Fn(&Name) -> Option<String>,
    ) {
        if !self.contains(sigil) {
            return;
        }
        let (mut result, mut copied) = (String::new(), 0);
        for token in
            lex::tokens(self).filter(|t| t.kind == Kind::Symbol && t.text.starts_with(sigil))
        {
            if let Some(new) = replacement(&split(token.text).1) {
                result.extend([&self[copied..token.start()], &new]);
                copied = token.end();
            }
        }
        if copied > 0 {
            *self = (result + &self[copied..]).into();
        }
    }
}

pub(crate) fn split(symbol: &str) -> (char, Name) {
    (char::from(symbol.as_bytes()[0]), name(&symbol[1..]))
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
