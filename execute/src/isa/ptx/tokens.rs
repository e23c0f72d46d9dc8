//! Splits PTX into tokens, and moves through them.

use crate::stop::NotModelled;

/// A word with its dots, a string, or one mark of punctuation.
#[derive(Clone, Copy, Debug)]
struct Token<'t> {
    text: &'t str,
    offset: usize,
}

/// A position in PTX text.
#[derive(Debug)]
pub(super) struct Cursor<'t> {
    source: &'t str,
    tokens: Vec<Token<'t>>,
    pub(super) position: usize,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(source: &'t str) -> Self {
        let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
        while let Some(first) = rest.chars().next() {
            let through = |end: &str, from: usize| {
                rest[from..]
                    .find(end)
                    .map_or(rest.len(), |at| from + at + end.len())
            };
            let (length, is_comment) = match first {
                '/' if rest.starts_with("//") => (through("\n", 2), true),
                '/' if rest.starts_with("/*") => (through("*/", 2), true),
                '"' => (through("\"", 1), false),
                _ => (word_length(rest).max(first.len_utf8()), false),
            };
            if !is_comment {
                tokens.push(Token {
                    text: &rest[..length],
                    offset: source.len() - rest.len(),
                });
            }
            rest = rest[length..].trim_start();
        }
        Self {
            source,
            tokens,
            position: 0,
        }
    }

    pub(super) fn into_words(self) -> impl Iterator<Item = &'t str> {
        self.tokens.into_iter().map(|token| token.text)
    }

    /// The token that is `ahead` of the next one. It is empty at the end.
    pub(super) fn peek_at(&self, ahead: usize) -> &'t str {
        self.tokens
            .get(self.position + ahead)
            .map_or("", |token| token.text)
    }

    pub(super) fn peek(&self) -> &'t str {
        self.peek_at(0)
    }

    pub(super) fn next(&mut self) -> Result<&'t str, NotModelled> {
        let token = self
            .tokens
            .get(self.position)
            .ok_or_else(|| NotModelled::new("PTX that ends early"))?;
        self.position += 1;
        Ok(token.text)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.position += usize::from(is_next);
        is_next
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<(), NotModelled> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn unexpected(&self) -> NotModelled {
        NotModelled::new(format!("PTX with `{}` in this place", self.peek()))
    }

    pub(super) fn size(&mut self) -> Result<usize, NotModelled> {
        let size = self.peek().parse().map_err(|_| self.unexpected())?;
        self.position += 1;
        Ok(size)
    }

    /// Items with commas between them, through the `close` after the last.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, NotModelled>,
    ) -> Result<Vec<T>, NotModelled> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    pub(super) fn skip_through(&mut self, text: &str) -> Result<(), NotModelled> {
        while self.next()? != text {}
        Ok(())
    }

    /// Skips the rest of a function's declaration, or of its definition with all the braces in it.
    pub(super) fn skip_definition(&mut self) -> Result<(), NotModelled> {
        let mut depth = 0_usize;
        loop {
            match (self.next()?, depth) {
                (";", 0) | ("}", 0 | 1) => return Ok(()),
                ("{", _) => depth += 1,
                ("}", _) => depth -= 1,
                _ => {}
            }
        }
    }

    /// Skips a directive that ends with its line.
    pub(super) fn skip_line(&mut self) {
        let start = self.offset();
        let end = self.source[start..]
            .find('\n')
            .map_or(self.source.len(), |length| start + length);
        while self.offset() < end {
            self.position += 1;
        }
    }

    /// Where in the text the next token starts.
    pub(super) fn offset(&self) -> usize {
        self.tokens
            .get(self.position)
            .map_or(self.source.len(), |token| token.offset)
    }

    /// Where in the text the last token ends.
    pub(super) fn end_offset(&self) -> usize {
        self.tokens[..self.position]
            .last()
            .map_or(0, |token| token.offset + token.text.len())
    }
}

fn word_length(text: &str) -> usize {
    let length = text
        .find(|c: char| !c.is_ascii_alphanumeric() && !"_$%.".contains(c))
        .unwrap_or(text.len());
    match text[length..].strip_prefix("::") {
        Some(qualifier) => length + 2 + word_length(qualifier),
        None => length,
    }
}
