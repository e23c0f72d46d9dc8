//! Edits to a text, in terms of its tokens.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::lexer::is_word_char;
use super::tokens::{Span, Tokens};

/// How many tokens on each side of an edit belong to its identity.
const CONTEXT: usize = 2;

/// Edits that only make sense together.
#[derive(Default)]
pub(super) struct Change {
    edits: Vec<(Span, String)>,
    /// Shallow changes are tried first, because they make those below them needless.
    pub depth: usize,
}

impl Change {
    pub(super) fn deleting(span: Span) -> Self {
        Self::default().delete(span)
    }

    pub(super) fn replacing(span: Span, text: impl Into<String>) -> Self {
        Self::default().replace(span, text)
    }

    pub(super) fn delete(self, span: Span) -> Self {
        self.replace(span, "")
    }

    pub(super) fn replace(mut self, span: Span, text: impl Into<String>) -> Self {
        self.edits.push((span, text.into()));
        self
    }

    pub(super) fn insert(self, at: usize, text: impl Into<String>) -> Self {
        self.replace(at..at, text)
    }

    pub(super) fn at_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    pub(super) fn edits(&self) -> impl Iterator<Item = (&Span, &str)> {
        self.edits.iter().map(|(span, text)| (span, text.as_str()))
    }

    /// Recognises this change after other parts of the text have changed.
    pub(super) fn identity(&self, tokens: &Tokens) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (span, text) in &self.edits {
            let around = span.start.saturating_sub(CONTEXT)..span.end + CONTEXT;
            (tokens.slice(around), span.len(), text).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The text after `changes`. Where edits overlap, deletions merge and otherwise the outer one wins.
pub(super) fn apply<'a>(tokens: &Tokens, changes: impl IntoIterator<Item = &'a Change>) -> String {
    let mut edits: Vec<_> = changes.into_iter().flat_map(Change::edits).collect();
    edits.sort_by_key(|(span, _)| (span.start, !span.is_empty(), Reverse(span.end)));
    let (mut text, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        let bytes = tokens.bytes(span.clone());
        if bytes.start >= copied {
            append(&mut text, &tokens.text()[copied..bytes.start]);
            append(&mut text, replacement);
        } else if !replacement.is_empty() {
            continue;
        }
        copied = copied.max(bytes.end);
    }
    append(&mut text, &tokens.text()[copied..]);
    text
}

fn append(text: &mut String, piece: &str) {
    if text.ends_with(is_word_char) && piece.starts_with(is_word_char) {
        text.push(' ');
    }
    text.push_str(piece);
}
