//! Prints tokens one statement to a line, indented and without comments.
//!
//! Within a line the author's spacing stays, since only a compiler could tell `a * b` from `T *p`.

use super::tokens::Tokens;

/// Without a limit, deep nesting would make the text grow with the square of its length.
const DEEPEST_INDENT: usize = 16;

pub(super) fn layout(tokens: &Tokens) -> String {
    let semicolons: Vec<usize> = tokens.all().filter(|&at| tokens.at(at) == ";").collect();
    let opens_block = |at| {
        let next = semicolons.get(semicolons.partition_point(|&semicolon| semicolon < at));
        tokens
            .group(at, "{")
            .zip(next)
            .is_some_and(|(inside, semicolon)| inside.contains(semicolon))
    };
    let mut text = String::new();
    // For each open bracket, whether it holds statements.
    let mut open: Vec<bool> = Vec::new();
    let (mut depth, mut line_ended) = (0_usize, false);
    for at in tokens.all() {
        let token = tokens.at(at);
        let closes_block = matches!(token, ")" | "}") && open.pop() == Some(true);
        depth -= usize::from(closes_block);
        if tokens.is_directive(at) {
            text += if at > 0 { "\n" } else { "" };
        } else if line_ended || closes_block {
            text += "\n";
            text.extend(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENT)));
        } else if at > 0 && is_spaced(tokens, at) {
            text += " ";
        }
        text += token;
        let in_block = open.last() != Some(&false);
        line_ended = match token {
            "(" | "{" => {
                let is_block = opens_block(at);
                open.push(is_block);
                depth += usize::from(is_block);
                is_block
            }
            ";" => in_block,
            "}" => in_block && starts_statement(tokens, at + 1),
            ":" => in_block && matches!(tokens.before(at), "public" | "protected" | "private"),
            _ => tokens.is_directive(at),
        };
    }
    text + "\n"
}

fn is_spaced(tokens: &Tokens, at: usize) -> bool {
    !tokens.gap(at).is_empty()
        && !matches!(tokens.at(at), "," | ";" | ")" | "]")
        && !matches!(
            (tokens.before(at), tokens.at(at)),
            ("(" | "[", _) | ("{", "}")
        )
}

/// Whether what follows a closing brace is something new, unlike the `else` or the name in `} name;`.
fn starts_statement(tokens: &Tokens, at: usize) -> bool {
    let continues = !tokens.is_word(at) || tokens.at(at + 1) == ";";
    tokens.at(at) != "else" && (tokens.gap(at).contains('\n') || !continues)
}
