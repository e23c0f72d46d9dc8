//! Takes command lines apart.

use std::path::Path;

use warpsmith_driver::{Command, Program, Toolchains, option};
use warpsmith_ir::Language;

use super::{decode, read_limited};
use crate::Error;

/// Flags that hand the next word on to another tool.
pub(super) const FORWARDING: &[&str] = &["-Xclang", "-mllvm", "-Xarch_device", "-Xarch_host"];
pub(super) const INCLUDES: &[&str] = &[
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-include",
];
/// Flags that write a file beside the result, with and without a name after them.
const NAMED_OUTPUTS: &[&str] = &[
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-dependency-file",
    "--serialize-diagnostics",
    "-serialize-diagnostic-file",
    "<",
    ">",
    "2>",
];
const SIDE_OUTPUTS: &[&str] = &[
    "-o=",
    "--o=",
    "-MD",
    "-MMD",
    "-MP",
    "-save-temps",
    "--save-temps",
    "-fcrash-diagnostics",
    "-fno-crash-diagnostics",
    "2>",
    "<%",
    "-fcolor-diagnostics",
    "-fdiagnostics-color",
];

/// The command that a user gave for `file`, with its input and output left open. It runs in the current folder.
pub fn user_command(words: &[String], file: &Path) -> Result<Command, Error> {
    // People quote the whole command, and paste it from a RUN line or a build log.
    let unquoted = match words {
        [only] if !Path::new(only).exists() => shlex::split(only),
        _ => None,
    };
    let mut words = unquoted.as_deref().unwrap_or(words);
    while let [first, rest @ ..] = words
        && !rest.is_empty()
        && matches!(
            first.rsplit('/').next(),
            Some("ccache" | "sccache" | "not" | "--crash")
        )
    {
        words = rest;
    }
    let (name, args) = words
        .split_first()
        .ok_or_else(|| Error::UnknownProgram(String::new()))?;
    let program = Toolchains::program(name)?;
    let real = file.canonicalize().ok();
    let is_input = |word: &str| {
        Path::new(word) == file || (real.is_some() && Path::new(word).canonicalize().ok() == real)
    };
    let args = match program {
        Program::Other(_) => args
            .iter()
            .map(|word| {
                if is_input(word) {
                    Command::INPUT.to_owned()
                } else {
                    word.clone()
                }
            })
            .collect(),
        _ => without_files(&expand_response_files(args, Path::new("."))?, &is_input),
    };
    // Without a path among its flags, a compiler can run where nothing that it writes is left behind.
    let needs_folder = !program.is_back_end()
        || args
            .iter()
            .any(|arg| arg.contains('/') || arg.contains("load"));
    Ok(Command {
        folder: std::env::current_dir().ok().filter(|_| needs_folder),
        ..Command::new(program, args)
    })
}

pub(super) fn expand_response_files(words: &[String], folder: &Path) -> Result<Vec<String>, Error> {
    const DEEPEST: usize = 8;
    let mut words = words.to_vec();
    for _ in 0..DEEPEST {
        let Some(at) = words.iter().position(|word| word.starts_with('@')) else {
            break;
        };
        let path = folder.join(&words[at][1..]);
        let unbalanced = || {
            Error::Unusable(
                path.display().to_string(),
                "a quote is not closed; correct the response file".to_owned(),
            )
        };
        words.splice(
            at..=at,
            shlex::split(&decode(&read_limited(&path)?)).ok_or_else(unbalanced)?,
        );
    }
    Ok(words)
}

pub(super) fn without_files(args: &[String], is_input: &dyn Fn(&str) -> bool) -> Vec<String> {
    let (mut kept, mut words) = (Vec::<String>::new(), args.iter());
    while let Some(word) = words.next() {
        let is_value = kept
            .last()
            .is_some_and(|flag| matches!(flag.as_str(), "-main-file-name" | "-include"));
        let is_attached_output = word.strip_prefix("-o").is_some_and(|rest| {
            rest.starts_with(['/', '.']) || rest.ends_with(".o") || rest.ends_with(".s")
        });
        if NAMED_OUTPUTS.contains(&word.as_str()) {
            words.next();
        } else if is_value
            || !(is_input(word)
                || is_attached_output
                || SIDE_OUTPUTS.iter().any(|start| word.starts_with(start)))
        {
            kept.push(word.clone());
        }
    }
    kept
}

/// The arguments, with each flag and its values together.
pub(crate) fn flag_groups(args: &[String]) -> Vec<&[String]> {
    let mut groups = Vec::new();
    let mut rest = args;
    while let [first, tail @ ..] = rest {
        let is_value = |word: &&String| !word.starts_with(['-', '@', '{']);
        let length = if FORWARDING.contains(&first.as_str()) || first.starts_with("-X") {
            // `-Xclang -target-feature -Xclang +ptx70`
            let more = tail
                .get(1..)
                .unwrap_or_default()
                .chunks_exact(2)
                .take_while(|pair| pair[0] == *first && is_value(&&pair[1]));
            2 + 2 * more.count()
        } else if first == "-target-feature" {
            2
        } else {
            1 + tail
                .iter()
                .take_while(is_value)
                .take(usize::from(first.starts_with('-') && !first.contains('=')))
                .count()
        };
        let (group, later) = rest.split_at(length.min(rest.len()));
        groups.push(group);
        rest = later;
    }
    groups
}

/// The include flag that a group starts with, and its path.
pub(super) fn include(group: &[String]) -> Option<(&'static str, &str)> {
    INCLUDES
        .iter()
        .find_map(|&flag| match (group[0].strip_prefix(flag)?, group.get(1)) {
            ("", Some(path)) => Some((flag, path.as_str())),
            (path, _) if flag != "-include" && !path.is_empty() && !path.starts_with('-') => {
                Some((flag, path))
            }
            _ => None,
        })
}

pub(crate) fn without_include_paths(args: &[String]) -> Vec<String> {
    flag_groups(args)
        .into_iter()
        .filter(|group| include(group).is_none())
        .flatten()
        .cloned()
        .collect()
}

pub(crate) fn with_absolute_includes(args: Vec<String>, folder: Option<&Path>) -> Vec<String> {
    let Some(folder) = folder else { return args };
    let absolute = |group: &[String]| match include(group) {
        Some((flag, path)) => vec![
            flag.to_owned(),
            folder.join(path).to_string_lossy().into_owned(),
        ],
        None => group.to_vec(),
    };
    flag_groups(&args).into_iter().flat_map(absolute).collect()
}

/// llc's or opt's arguments in one spelling, `-name=value`, starting with the triple if there is one.
pub fn llc_style(args: &[String], module_triple: Option<&str>) -> Vec<String> {
    let one_word = |group: &[String]| {
        format!("-{}", group.join("=").trim_start_matches('-')).replace("-O=", "-O")
    };
    let mut args: Vec<String> = flag_groups(args).into_iter().map(one_word).collect();
    let triple = match (
        option(&args, "mtriple").or(module_triple),
        option(&args, "march"),
    ) {
        // -march replaces just the architecture.
        (Some(triple), Some(architecture)) => Some(format!(
            "{architecture}{}",
            triple.find('-').map_or("", |at| &triple[at..])
        )),
        (triple, architecture) => triple.or(architecture).map(str::to_owned),
    };
    args.retain(|arg| !arg.starts_with("-mtriple=") && !arg.starts_with("-march="));
    triple
        .map(|triple| format!("-mtriple={triple}"))
        .into_iter()
        .chain(args)
        .collect()
}

/// The language that clang's arguments ask for.
pub(crate) fn language_of(args: &[String]) -> Option<Language> {
    match option(args, "x")
        .or_else(|| args.iter().rev().find_map(|arg| arg.strip_prefix("-x")))?
        .trim_end_matches("-cpp-output")
    {
        "cuda" => Some(Language::Cuda),
        "hip" => Some(Language::Hip),
        "cl" | "clcpp" => Some(Language::OpenCl),
        _ => None,
    }
}
