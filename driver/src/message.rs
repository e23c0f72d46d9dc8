//! Makes a compiler's message fit a line, and frees it of what belongs to one input.

use std::borrow::Cow;

use itertools::Itertools;

/// What stands in a message for a name or a number that belongs to the input.
pub(crate) const BLANK: &str = "_";

pub(crate) fn clipped(text: &str) -> String {
    const LONGEST: usize = 200;
    text.trim()
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .take(LONGEST)
        .collect()
}

/// A message without what belongs to one instance of it: names, numbers, addresses and paths.
pub(crate) fn normalize(message: &str) -> String {
    let message = clipped(message);
    let message = pattern!(r"\s*(\(in function.*|,? in function .*|: (%\S+ = |ptr |<\d).*)")
        .replace(&message, "");
    let message = pattern!(r"^\S+: (unsupported initializer)").replace(&message, "$1");
    let instance = pattern!(
        r#""[^"]*"|\B'[^']*'|[%@$][[:word:].]+|\B/\S+|(?-u:\b)(0x[[:xdigit:]]+|[tisv]?[0-9]+|v[0-9]+b?[if][0-9]+)(?-u:\b)"#
    );
    // A quoted type or instruction is what the message is about; a quoted name is not.
    let subject = pattern!(
        r"^'(__float128|_Float16|__bf16|__fp16|__int128|long double|half|double|\.[a-z][a-z0-9.]*|(atom|cvt|ld|st|mov|selp|setp|fma|red|fence)(\.[a-z0-9.]+)?)'$"
    );
    let replace = |found: &regex::Captures<'_>| {
        if subject.is_match(&found[0]) {
            found[0].replace(
                |c: char| c.is_ascii_digit() && found[0].starts_with("'."),
                "",
            )
        } else {
            BLANK.to_owned()
        }
    };
    let normalized: Cow<'_, str> = instance.replace_all(&message, replace);
    normalized
        .split_whitespace()
        .join(" ")
        .trim_end_matches(['.', '!', ':'])
        .to_owned()
}
