//! Maps the compiler's hints, which speak of IR, to names in the source.

use super::tokens::Tokens;
use crate::Hints;

/// Shorter stems, such as `add` and `or`, are part of too many unrelated names.
const SHORTEST_STEM: usize = 4;

const SCALAR_TYPES: &[(&str, &str)] = &[
    ("f16", "_Float16"),
    ("bf16", "__bf16"),
    ("f32", "float"),
    ("f64", "double"),
    ("f128", "__float128"),
    ("i8", "char"),
    ("i16", "short"),
    ("i32", "int"),
    ("i64", "long"),
    ("i128", "__int128"),
];

pub(super) struct Clues {
    function: String,
    stems: Vec<String>,
    scalar_type: Option<&'static str>,
}

impl Clues {
    pub(super) fn new(hints: &Hints) -> Self {
        // Type names such as `v2f16` are spelled differently in every dialect, and say little about where.
        let operations = hints.words.iter().flat_map(|word| word.split('.'));
        let operations = operations.filter(|word| !is_type(word));
        let stems = operations
            .map(squash)
            .filter(|word| word.len() >= SHORTEST_STEM);
        // Selection DAG nodes put an `f` before the C name: `fmodf` is `modf`.
        let stems = stems.map(|word| word.strip_prefix('f').unwrap_or(&word).to_owned());
        let scalar_type = hints
            .words
            .iter()
            .find_map(|word| SCALAR_TYPES.iter().find(|(ir, _)| ir == word))
            .map(|(_, c)| *c);
        Self {
            function: hints.function.clone().unwrap_or_default(),
            stems: stems.collect(),
            scalar_type,
        }
    }

    /// The C spelling of the first scalar type that the compiler named.
    pub(super) fn scalar_type(&self) -> Option<&'static str> {
        self.scalar_type
    }

    /// Whether `name` is the failing function or part of its mangled name.
    pub(super) fn is_in_function_name(&self, name: &str) -> bool {
        self.function == name
            || (self.function.contains(name)
                && self.function.contains(&format!("{}{name}", name.len())))
    }

    /// The positions of the calls that seem to perform the failing operation.
    pub(super) fn suspects(&self, tokens: &Tokens) -> Vec<usize> {
        let calls = tokens
            .all()
            .filter(|&at| tokens.is_word(at) && matches!(tokens.at(at + 1), "(" | "<"));
        calls
            .filter(|&at| self.is_operation(tokens.at(at)))
            .collect()
    }

    pub(super) fn is_operation(&self, text: &str) -> bool {
        let text = squash(text);
        self.stems.iter().any(|stem| text.contains(stem))
    }
}

/// Makes `bitcast` and `bit_cast` the same.
fn squash(word: &str) -> String {
    word.replace('_', "").to_ascii_lowercase()
}

fn is_type(word: &str) -> bool {
    let letters = word
        .trim_start_matches('v')
        .trim_matches(|c: char| c.is_ascii_digit());
    matches!(letters, "i" | "f" | "bf" | "fp")
}
