//! Reads a lit test: its RUN lines as a shell script, and the parts that split-file would make of it.

use std::path::Path;

/// How often substitutions are applied to a line, so that one that names itself ends too.
const DEEPEST_SUBSTITUTION: usize = 8;
const LONGEST_LINE: usize = 1 << 16;

/// The RUN lines, with `DEFINE`d substitutions expanded and every `%if` taken as true.
pub(super) fn script(text: &str) -> String {
    let (mut script, mut pending) = (String::new(), String::new());
    let mut substitutions: Vec<(String, String)> = Vec::new();
    for line in text
        .lines()
        .filter(|line| line.trim_start().starts_with([';', '/', '#']))
    {
        let found = ["RUN:", "DEFINE:"]
            .into_iter()
            .find_map(|keyword| Some((keyword, line.split_once(keyword)?.1.trim())));
        let Some((keyword, rest)) = found else {
            continue;
        };
        pending += rest;
        if pending.ends_with('\\') {
            pending.replace_range(pending.len() - 1.., " ");
            continue;
        }
        let whole = std::mem::take(&mut pending);
        if keyword == "RUN:" {
            script += &without_conditions(&expanded(whole, &substitutions));
            script.push('\n');
        } else if let Some((name, value)) = whole
            .split_once('=')
            .filter(|(name, _)| name.starts_with("%{"))
        {
            substitutions.retain(|(old, _)| old != name.trim());
            substitutions.push((name.trim().to_owned(), value.trim().to_owned()));
        }
    }
    script
}

fn expanded(mut line: String, substitutions: &[(String, String)]) -> String {
    for (name, value) in substitutions
        .iter()
        .rev()
        .cycle()
        .take(substitutions.len() * DEEPEST_SUBSTITUTION)
    {
        if line.len() + line.matches(name).count() * value.len() < LONGEST_LINE {
            line = line.replace(name, value);
        }
    }
    line
}

/// Replaces each `%if CONDITION %{ THEN %} %else %{ ELSE %}` by its first branch. The conditions ask for tools and
/// targets, and whether those are there shows when the command is run.
fn without_conditions(line: &str) -> String {
    let (mut result, mut rest) = (String::new(), line);
    // For each open branch, whether it is taken.
    let mut open: Vec<bool> = Vec::new();
    while let Some((at, keyword)) = ["%if ", "%else", "%}"]
        .into_iter()
        .filter_map(|word| Some((rest.find(word)?, word)))
        .min()
    {
        if !open.contains(&false) {
            result += &rest[..at];
        }
        rest = &rest[at + keyword.len()..];
        if keyword == "%}" {
            open.pop();
        } else {
            open.push(keyword != "%else");
            rest = rest.split_once("%{").map_or("", |(_, branch)| branch);
        }
    }
    result + rest
}

/// The name and the text of each part after a line such as `;--- a.ll`.
pub(super) fn parts(text: &str) -> Vec<(&str, String)> {
    let mut parts: Vec<(&str, String)> = Vec::new();
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let name = [";--- ", "//--- ", "#--- "]
            .iter()
            .find_map(|start| line.strip_prefix(start));
        match (name, parts.last_mut()) {
            // Empty lines in the place of the earlier parts keep each line's number.
            (Some(name), _) => parts.push((name.trim(), "\n".repeat(number))),
            (None, Some((_, part))) => part.push_str(line),
            (None, None) => {}
        }
    }
    parts
}

/// The text of one part, with the other parts that it includes written out. Without a name, the whole test.
pub(super) fn part(test: &str, name: Option<&str>) -> String {
    let Some(name) = name else {
        return test.to_owned();
    };
    with_includes(&parts(test), name, &mut Vec::new()).unwrap_or_default()
}

/// `None` if no part has this name. A part that is in `seen` is empty, as under a header guard.
fn with_includes(parts: &[(&str, String)], name: &str, seen: &mut Vec<usize>) -> Option<String> {
    const MOST_PARTS: usize = 64;
    let at = parts
        .iter()
        .position(|(own, _)| Path::new(own).ends_with(name))?;
    if seen.contains(&at) || seen.len() == MOST_PARTS {
        return Some(String::new());
    }
    seen.push(at);
    let mut text = String::new();
    for (next_number, line) in (2..).zip(parts[at].1.split_inclusive('\n')) {
        let operand = line.trim().strip_prefix("#include");
        let header = operand.map(|operand| operand.trim_matches([' ', '"', '<', '>']));
        match header.and_then(|header| with_includes(parts, header, seen)) {
            Some(header) => text += &format!("#line 1\n{header}\n#line {next_number}\n"),
            None => text += line,
        }
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::script;

    fn words(test: &str) -> String {
        script(test)
            .lines()
            .map(|line| line.split_whitespace().join(" "))
            .join("\n")
    }

    #[test]
    fn a_substitution_has_the_value_of_its_latest_definition() {
        let test = "; DEFINE: %{cpu} = gfx900\n; DEFINE: %{llc} = llc \\\n; DEFINE: -mcpu=%{cpu}\n; RUN: %{llc}\n\
                    ; REDEFINE: %{cpu} = gfx1100\n; RUN: %{llc} -O0";
        assert_eq!(words(test), "llc -mcpu=gfx900\nllc -mcpu=gfx1100 -O0");
    }

    #[test]
    fn a_condition_gives_way_to_its_first_branch() {
        assert_eq!(
            words(
                "; RUN: %if a && !b %{ llc %if c %{ -O0 %} %else %{ -O3 %} %s %} %else %{ true %}"
            ),
            "llc -O0 %s"
        );
    }

    #[test]
    fn a_substitution_that_doubles_itself_ends() {
        assert!(
            script("; DEFINE: %{a} = %{a}%{a}%{a}%{a}%{a}%{a}%{a}%{a}\n; RUN: %{a}").len()
                < 1 << 17
        );
    }
}
