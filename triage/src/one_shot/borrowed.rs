//! Tells which of the files that source includes have text in a finding.

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;
use warpsmith_corpus::Finding;

/// The words that any source or IR may have.
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "__attribute__", "__device__", "__global__", "auto", "bool", "char", "class", "const", "constant", "define", "device",
    "double", "else", "extern", "float", "for", "global", "half", "if", "inline", "int", "kernel", "long", "namespace",
    "return", "short", "static", "struct", "template", "typedef", "typename", "unsigned", "using", "void", "while",
];
/// A shorter name or number says something only together with its neighbours.
const SHORTEST_TELLING: usize = 4;

/// The longer words of a text, and each shorter one with the tokens on both sides.
fn pieces(text: &str) -> HashSet<String> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let tokens = text.split_whitespace().flat_map(|chunk| {
        let runs = chunk.chars().map(String::from);
        runs.coalesce(|word, next| {
            if word.starts_with(is_in_word) && next.starts_with(is_in_word) {
                Ok(word + &next)
            } else {
                Err((word, next))
            }
        })
    });
    let padded = [String::new()]
        .into_iter()
        .chain(tokens)
        .chain([String::new()]);
    let piece = |(before, word, after): (String, String, String)| match word.len() {
        _ if !word.starts_with(is_in_word) || COMMON.contains(&&*word) => None,
        ..SHORTEST_TELLING => Some([before, word, after].join(" ")),
        _ => Some(word),
    };
    padded.tuple_windows().filter_map(piece).collect()
}

/// A note for a finding that holds text which is not in the `input` but in one of the `included` files.
pub(super) fn note(finding: &Finding, input: &str, included: &[PathBuf]) -> Option<String> {
    included.first()?;
    let reproducer = finding
        .texts
        .source
        .as_ref()
        .unwrap_or(&finding.texts.reproducer);
    let foreign = &pieces(reproducer) - &pieces(input);
    let is_quoted = |file: &&PathBuf| {
        let text = std::fs::read(file).unwrap_or_default();
        // `#embed` turns a file into numbers.
        let numbers = text.iter().take(SHORTEST_TELLING).join(",");
        let is_embedded = input.contains("embed") && reproducer.replace(' ', "").contains(&numbers);
        is_embedded || !pieces(&String::from_utf8_lossy(&text)).is_disjoint(&foreign)
    };
    let names = included
        .iter()
        .filter(is_quoted)
        .map(|file| file.display())
        .join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "the report of {} holds text from {names}; read it before you send it",
            finding.id
        )
    })
}
