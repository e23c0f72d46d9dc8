//! Empties strings and shortens long numbers, which may be private and seldom matter.

use crate::source::edit::Change;
use crate::source::program::Program;

/// A number of this many characters says no more than `1`.
const SHORT: usize = 4;

pub(super) fn propose(program: &Program) -> Vec<Change> {
    let tokens = &program.tokens;
    let change = |at: usize| {
        let plainer = match tokens.at(at) {
            r#""C""# | r#""C++""# => return None,
            string if string.ends_with('"') && !string.starts_with('#') && string.len() > 2 => {
                r#""""#
            }
            number if number.starts_with(char::is_numeric) && number.len() > SHORT => "1",
            _ => return None,
        };
        Some(Change::replacing(at..at + 1, plainer))
    };
    tokens.all().filter_map(change).collect()
}
