//! Splits lines of shell into pipelines of simple commands. Nothing here is ever run.

/// A program with its arguments and redirections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Simple {
    pub(super) words: Vec<String>,
    pub(super) stdin: Option<String>,
    pub(super) stdout: Option<String>,
}

impl Simple {
    pub(super) fn of(words: Vec<String>) -> Self {
        let (mut simple, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let Some(operator) = ["2>&", "2>", "&>", ">&", ">>", ">", "<"]
                .into_iter()
                .find(|operator| word.starts_with(operator))
            else {
                simple.words.push(word);
                continue;
            };
            let file = Some(word[operator.len()..].to_owned())
                .filter(|file| !file.is_empty())
                .or_else(|| words.next());
            match operator {
                // Compiler Explorer's name for the input.
                "<" if word == "<source>" => {}
                "<" => simple.stdin = file,
                ">" | ">>" | "&>" => simple.stdout = file,
                _ => {}
            }
        }
        simple
    }

    /// The same without what only starts the program: a prompt, `not`, `env`, a compiler cache.
    pub(super) fn without_launchers(mut self) -> Self {
        let launchers = ["not", "--crash", "$", "env", "time", "ccache", "sccache"];
        let is_launcher = |word: &&String| {
            let name = word.rsplit('/').next().unwrap_or_default();
            launchers.contains(&name) || (word.contains('=') && !word.starts_with(['/', '.']))
        };
        let count = self.words.iter().take_while(is_launcher).count();
        self.words.drain(..count);
        self
    }
}

/// The pipelines in some lines. A command with a quote that is never closed is left out.
pub(super) fn pipelines(script: &str) -> Vec<Vec<Simple>> {
    let script = script.replace("\\\n", " ");
    let lists = script
        .lines()
        .flat_map(|line| split_unquoted(line, &["&&", "||", ";"]));
    let commands = |pipeline| {
        split_unquoted(pipeline, &["|"])
            .into_iter()
            .filter_map(shlex::split)
            .map(Simple::of)
            .collect()
    };
    lists.map(commands).collect()
}

fn split_unquoted<'a>(line: &'a str, operators: &[&str]) -> Vec<&'a str> {
    let (mut parts, mut start, mut quote, mut is_escaped) = (Vec::new(), 0, None, false);
    for (at, c) in line.char_indices() {
        match (c, quote) {
            _ if at < start || std::mem::take(&mut is_escaped) => {}
            ('\\', None | Some('"')) => is_escaped = true,
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) => quote = Some(open).filter(|&open| open != c),
            _ => {
                if let Some(operator) = operators
                    .iter()
                    .find(|operator| line[at..].starts_with(**operator))
                {
                    parts.push(&line[start..at]);
                    start = at + operator.len();
                }
            }
        }
    }
    parts.push(&line[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_in_quotes_and_redirections_join_no_commands() {
        let parsed = pipelines("opt -passes='a;b|c' <%s 2>&1|llc > %t && echo \\\n done");
        let words: Vec<Vec<_>> = parsed
            .iter()
            .map(|pipeline| {
                pipeline
                    .iter()
                    .map(|simple| simple.words.join(" "))
                    .collect()
            })
            .collect();
        assert_eq!(words, [vec!["opt -passes=a;b|c", "llc"], vec!["echo done"]]);
        assert_eq!(
            (
                parsed[0][0].stdin.as_deref(),
                parsed[0][1].stdout.as_deref()
            ),
            (Some("%s"), Some("%t"))
        );
    }
}
