//! Splits IR into tokens. Any text has a tokenisation, so this never fails.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A sigil and a name: `%x`, `@"a b"`, `!12`, `#0` or `$comdat`.
    Symbol,
    /// A keyword or a number.
    Word,
    /// `name:`, with the colon.
    Label,
    String,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    pub(crate) offset: u32,
    pub(crate) kind: Kind,
    pub(crate) starts_line: bool,
}

impl Token<'_> {
    pub(crate) fn start(&self) -> usize {
        self.offset as usize
    }

    pub(crate) fn end(&self) -> usize {
        self.start() + self.text.len()
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub(crate) fn nesting(&self) -> isize {
        match self.text.as_bytes() {
            [b'(' | b'[' | b'{' | b'<'] => 1,
            [b')' | b']' | b'}' | b'>'] => -1,
            _ => 0,
        }
    }
}

pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

pub(crate) fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = skip_blanks(source, at);
        let starts_line = at == 0 || source[at..start].contains('\n');
        let (kind, length) = measure(&source[start..])?;
        at = start + length;
        Some(Token {
            text: &source[start..at],
            offset: start as u32,
            kind,
            starts_line,
        })
    })
}

fn skip_blanks(source: &str, mut at: usize) -> usize {
    loop {
        let rest = &source[at..];
        at += match rest.as_bytes() {
            [blank, ..] if blank.is_ascii_whitespace() => 1,
            [b';', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => rest.find("*/").map_or(rest.len(), |end| end + 2),
            _ => return at,
        };
    }
}

/// The kind and length of the token that `rest` starts with.
fn measure(rest: &str) -> Option<(Kind, usize)> {
    let bytes = rest.as_bytes();
    let name_end = |from: usize| {
        from + bytes[from..]
            .iter()
            .take_while(|&&b| is_name_byte(b))
            .count()
    };
    let quote_end = |from: usize| {
        rest[from..]
            .find('"')
            .map_or(rest.len(), |end| from + end + 1)
    };
    let (kind, end) = match bytes {
        [] => return None,
        [b'%' | b'@' | b'$', b'"', ..] => return Some((Kind::Symbol, quote_end(2))),
        [b'%' | b'@' | b'!' | b'#' | b'^', next, ..] if is_name_byte(*next) => {
            return Some((Kind::Symbol, name_end(1)));
        }
        [b'$', ..] => (Kind::Symbol, name_end(1)),
        [b'"', ..] => (Kind::String, quote_end(1)),
        [b'c' | b'!', b'"', ..] => (Kind::String, quote_end(2)),
        [first, ..] if is_name_byte(*first) || *first == b'+' => {
            let end = name_end(1);
            let has_exponent =
                bytes.get(end) == Some(&b'+') && matches!(bytes[end - 1], b'e' | b'E' | b'p');
            (
                Kind::Word,
                if has_exponent { name_end(end + 1) } else { end },
            )
        }
        _ => return Some((Kind::Punctuation, rest.chars().next()?.len_utf8())),
    };
    Some(if bytes.get(end) == Some(&b':') {
        (Kind::Label, end + 1)
    } else {
        (kind, end)
    })
}
