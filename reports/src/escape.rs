//! Keeps a stranger's text from being read as anything but text.

use std::borrow::Cow;

use itertools::Itertools;

/// A value in Markdown is cut at this many bytes, which bounds the size of every document.
const LONGEST_MARKDOWN: usize = 600;

/// Terminals obey control characters, XML forbids them, and direction marks disguise what follows.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One printable line.
pub(crate) fn line(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// Printable lines.
pub(crate) fn lines(text: &str) -> String {
    text.replace(|c| is_unprintable(c) && !matches!(c, '\n' | '\t'), "")
}

/// At most `bytes` of a text, and an ellipsis if there was more.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (all, "") => all.into(),
        (start, _) => format!("{start}…").into(),
    }
}

/// Text for the middle of a line or for a table's cell, in GitHub's Markdown.
pub(crate) fn markdown(text: &str) -> String {
    let text = line(&clip(text, LONGEST_MARKDOWN));
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_inside_word = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '_' if is_inside_word() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => {
                escaped.extend(['\\', c]);
            }
            // A backslash would not keep GitHub from notifying the user of that name.
            '@' => escaped.push_str("@\u{2060}"),
            _ => escaped.push(c),
        }
    }
    clip(&escaped, LONGEST_MARKDOWN).into_owned()
}

/// A Markdown code block whose fence is longer than any run of backticks in it.
pub(crate) fn fenced(code: &str, language: &str) -> String {
    let code = lines(code);
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n'))
}

/// One word for a POSIX shell or for lit's. An ordinary flag stays as people write it.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_=+./:,@".contains(c))
    {
        word.to_owned()
    } else {
        format!("'{}'", lines(word).replace('\'', r"'\''"))
    }
}

/// A command on one line.
pub(crate) fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words
        .into_iter()
        .map(|word| shell_word(&line(word.as_ref())))
        .join(" ")
}
