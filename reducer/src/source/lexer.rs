//! Splits C-family text into tokens. Every text has a reading, however broken.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    Literal,
    Punctuation,
    /// A whole preprocessor line.
    Directive,
}

pub(super) struct Token {
    pub class: Class,
    pub bytes: Range<usize>,
}

/// `>>` is absent because it usually closes two template argument lists.
const OPERATORS: &[&str] = &[
    "...", "<<=", "::", "->", "<<", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=",
];

pub(super) fn lex(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    while at < text.len() {
        let rest = &text[at..];
        if let Some(length) = blank(rest) {
            starts_line |= rest.starts_with('\n');
            at += length;
            continue;
        }
        let (class, length) = if starts_line && rest.starts_with('#') {
            (Class::Directive, 1)
        } else {
            token(rest)
        };
        match tokens.last_mut() {
            Some(last) if last.class == Class::Directive && !starts_line => {
                last.bytes.end = at + length
            }
            _ => tokens.push(Token {
                class,
                bytes: at..at + length,
            }),
        }
        (at, starts_line) = (at + length, false);
    }
    tokens
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii()
}

/// The length of the space, comment or line continuation that `text` starts with.
fn blank(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        [b'\\', b'\n', ..] => Some(2),
        [b'\\', b'\r', b'\n', ..] | [0xef, 0xbb, 0xbf, ..] => Some(3),
        [byte, ..] if byte.is_ascii_whitespace() => Some(1),
        _ => None,
    }
}

fn token(text: &str) -> (Class, usize) {
    let word = text.find(|c| !is_word_char(c)).unwrap_or(text.len());
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Class::Literal, number(text.as_bytes())),
        [quote @ (b'"' | b'\''), ..] => (Class::Literal, quoted(text, char::from(*quote))),
        _ if word > 0 => {
            raw_string(text, word).map_or((Class::Word, word), |end| (Class::Literal, end))
        }
        _ => (
            Class::Punctuation,
            OPERATORS
                .iter()
                .find(|op| text.starts_with(**op))
                .map_or(1, |op| op.len()),
        ),
    }
}

fn number(text: &[u8]) -> usize {
    let continues = |pair: &[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.' | b'\'' | b'_'] => true,
        _ => pair[1].is_ascii_alphanumeric(),
    };
    1 + text.windows(2).take_while(|pair| continues(pair)).count()
}

fn quoted(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '\n' => return at,
            _ if c == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

fn raw_string(text: &str, prefix: usize) -> Option<usize> {
    if !matches!(&text[..prefix], "R" | "LR" | "uR" | "UR" | "u8R") {
        return None;
    }
    let (delimiter, _) = text[prefix..].strip_prefix('"')?.split_once('(')?;
    let closer = format!("){delimiter}\"");
    Some(text.find(&closer)? + closer.len())
}
