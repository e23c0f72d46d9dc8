//! Finds the program and the command in a pasted issue.

use itertools::Itertools;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use warpsmith_ir::{Language, Module};

use super::content::Content;
use super::lit;
use super::suggested::Suggestions;

pub(super) fn has_fence(text: &str) -> bool {
    text.lines().any(|line| {
        ["```", "~~~"]
            .iter()
            .any(|fence| line.trim_start_matches([' ', '>']).starts_with(fence))
    })
}

/// The programs and the logs in the blocks of code, each with its commands. The one to triage comes first.
pub(super) fn read(text: &str) -> Vec<(Content, Suggestions)> {
    let (mut blocks, mut spans, mut open) = (Vec::new(), Vec::new(), None);
    for (event, place) in Parser::new(text).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))), _) => {
                open = Some((tag.to_ascii_lowercase(), String::new()))
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => {
                open = Some(Default::default())
            }
            (Event::Text(line), Some((_, code))) => {
                // Empty lines in the place of the prose keep each line's number.
                if code.is_empty() {
                    code.extend(text[..place.start].matches('\n'));
                }
                code.push_str(&line);
            }
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            (Event::Code(span), _) => spans.push(span.into_string()),
            _ => {}
        }
    }
    let contents = blocks.iter().flat_map(|(tag, code)| {
        let parts = between_prompts(code);
        parts.filter_map(move |part| content(tag, &part))
    });
    // Maintainers ask for IR, so where an issue has both, that is the one that counts.
    let contents = contents.sorted_by_key(|content| match content {
        Content::Ir(_) | Content::Bitcode(_) | Content::Mir(_) => 0,
        Content::Source(..) => 1,
        Content::Log(_) => 2,
    });
    let codes = blocks.iter().map(|(_, code)| code).chain(&spans);
    let with_commands = |content| {
        let is_source = matches!(content, Content::Source(..));
        (content, suggestions(codes.clone(), is_source))
    };
    contents.map(with_commands).collect()
}

/// What each command of a pasted terminal has printed, such as a file and then a log. Lines keep their numbers.
fn between_prompts(code: &str) -> impl Iterator<Item = String> {
    let mut parts = vec![String::new()];
    for (number, line) in code.split_inclusive('\n').enumerate() {
        match parts.last_mut() {
            Some(part) if !["$ ", "❯ "].iter().any(|prompt| line.starts_with(prompt)) => {
                *part += line
            }
            _ => parts.push("\n".repeat(number + 1)),
        }
    }
    parts.into_iter().filter(|part| !part.trim().is_empty())
}

/// The commands in `codes` that read source, or those that read IR.
fn suggestions<'a>(codes: impl Iterator<Item = &'a String>, is_source: bool) -> Suggestions {
    let mut script = String::new();
    for code in codes {
        script += &lit::script(code);
        // A crash log repeats its command.
        let lines = code.replace("\\\n", " ");
        let commands = lines.lines().map(|line| {
            line.split_once("Program arguments:")
                .map_or(line, |(_, command)| command)
        });
        // IR is what clang has made already, so it has been through no command of clang's.
        let fits = |line: &&str| {
            line.contains(" -")
                && !line.contains("RUN:")
                && (is_source || !line.contains("-emit-llvm"))
        };
        script.extend(commands.filter(fits).flat_map(|line| [line, "\n"]));
    }
    let mut commands = Suggestions::of_script(&script, &[]).commands;
    commands.retain(|command| {
        command
            .input
            .steps
            .first()
            .unwrap_or(&command.invocation)
            .tool
            .is_clang()
            == is_source
    });
    Suggestions {
        commands,
        ..Suggestions::default()
    }
}

fn content(tag: &str, code: &str) -> Option<Content> {
    let tagged = match tag {
        "cuda" => Some(Language::Cuda),
        "opencl" => Some(Language::OpenCl),
        "sycl" => Some(Language::Sycl),
        _ => Language::of_extension(tag),
    };
    match Content::of_text(code) {
        Content::Ir(_)
            if Module::parse(code).is_ok_and(|module| !module.constructs().is_empty()) =>
        {
            Some(Content::Ir(code.to_owned()))
        }
        Content::Ir(_) => tagged.map(|language| Content::of_source(code, language)),
        other => Some(other),
    }
}
