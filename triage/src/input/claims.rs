//! Reads the commands that files name: RUN lines, shell transcripts, crash scripts and compilation databases.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use warpsmith_driver::Program;
use warpsmith_ir::Language;

use super::args::{expand_response_files, without_files};
use super::{Submission, decode, read_limited};
use crate::Error;

/// A command that a file says it is for. Its program is only a name: our own toolchains run in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) program: String,
    /// Without inputs and outputs, but not yet made harmless.
    pub(crate) args: Vec<String>,
    /// What relative include paths start from.
    pub(crate) folder: Option<PathBuf>,
}

impl Claim {
    /// The program of a simple command, with the words after it.
    fn of(words: &[String]) -> Option<Self> {
        let name = |word: &String| {
            word.rsplit(['/', '\\'])
                .next()
                .unwrap_or_default()
                .trim_start_matches('%')
                .trim_end_matches(".exe")
                .to_owned()
        };
        let is_prefix = |word: &&String| {
            matches!(
                &*name(word),
                "not" | "--crash" | "$" | "env" | "ccache" | "sccache" | "if" | "{"
            ) || word.contains('=')
                || word.ends_with("-registered-target")
        };
        let mut words = words.iter().skip_while(is_prefix);
        let (program, first) = match name(words.next()?).as_str() {
            "clang_cc1" => ("clang".to_owned(), Some("-cc1".to_owned())),
            "clangxx" => ("clang++".to_owned(), None),
            other => (other.to_owned(), None),
        };
        let args: Vec<String> = first.into_iter().chain(words.cloned()).collect();
        Some(Self {
            program,
            args: without_files(&args, &is_input),
            folder: None,
        })
    }

    /// Each simple command in a line of shell.
    fn all_in(line: &str) -> Vec<Self> {
        let (mut quote, mut previous) = (None, ' ');
        let ends_command = |c: char| {
            let before = std::mem::replace(&mut previous, c);
            match (c, quote) {
                _ if before == '\\' => {}
                ('"' | '\'', None) => quote = Some(c),
                (_, Some(open)) => quote = Some(open).filter(|&open| open != c),
                // The `&` of `2>&1` joins no commands.
                _ => return matches!(c, '|' | ';') || (c == '&' && before != '>'),
            }
            false
        };
        let commands = line.split(ends_command).filter_map(shlex::split);
        commands
            .flat_map(|words| {
                words
                    .split(|word| word == "%}")
                    .filter_map(Self::of)
                    .collect_vec()
            })
            .collect()
    }

    pub(crate) fn is_compiler(&self) -> bool {
        !matches!(
            Program::by_name(self.program.clone().into()),
            Program::Other(_)
        )
    }

    pub(super) fn is_clang(&self) -> bool {
        matches!(
            Program::by_name(self.program.clone().into()),
            Program::Clang(_)
        )
    }
}

fn is_input(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_file =
        matches!(extension, "ll" | "bc" | "txt") || Language::of_extension(extension).is_some();
    matches!(word, "-" | "<source>") || word.starts_with('%') || (is_file && !word.starts_with('-'))
}

fn joined_lines(lines: impl Iterator<Item = impl AsRef<str>>) -> Vec<Claim> {
    let text: String = lines
        .map(|line| format!("{}\n", line.as_ref().trim()))
        .collect();
    text.replace("\\\n", " ")
        .lines()
        .flat_map(Claim::all_in)
        .collect()
}

pub(super) fn run_lines(text: &str) -> Vec<Claim> {
    let is_comment = |line: &&str| line.trim_start().starts_with([';', '/', '#']);
    let mut claims = joined_lines(
        text.lines()
            .filter(is_comment)
            .filter_map(|line| Some(line.split_once("RUN:")?.1)),
    );
    // Nearly every test has these, and nobody expects triage to run them.
    claims.retain(|claim| !matches!(&*claim.program, "FileCheck" | "ptxas-verify" | "spirv-val"));
    claims
}

/// Commands as people type them, and as a crash log repeats them.
pub(super) fn shell_lines(text: &str) -> Vec<Claim> {
    let commands = text.lines().map(|line| {
        line.split_once("Program arguments:")
            .map_or(line, |(_, command)| command)
    });
    joined_lines(commands)
        .into_iter()
        .filter(|claim| claim.is_compiler() && claim.args.iter().any(|arg| arg.starts_with('-')))
        .collect()
}

/// The command of the script that clang writes when it crashes, and the name of its input.
pub(super) fn in_crash_script(script: &str) -> Option<(Claim, String)> {
    let words = script
        .lines()
        .filter(|line| !line.starts_with('#') && line.contains("-cc1"))
        .find_map(shlex::split)?;
    Some((
        Claim::of(&words).filter(Claim::is_compiler)?,
        words.last()?.rsplit(['/', '\\']).next()?.to_owned(),
    ))
}

fn with_claim(source: &Path, claim: Claim) -> Result<Submission, Error> {
    let text = decode(&read_limited(source)?);
    let folder = std::path::absolute(source)
        .ok()
        .and_then(|path| Some(path.parent()?.to_owned()));
    Ok(Submission {
        claims: vec![claim],
        folder,
        ..Submission::of_text(&source.display().to_string(), &text)?
    })
}

pub(super) fn crash_script(path: &Path, script: &str) -> Result<Submission, Error> {
    let not_one = || {
        Error::Unusable(
            path.display().to_string(),
            "this is not a crash script of clang's; give the source file and its command"
                .to_owned(),
        )
    };
    let (claim, input) = in_crash_script(script).ok_or_else(not_one)?;
    with_claim(&path.with_file_name(input), claim)
}

#[derive(Deserialize)]
struct Compilation {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The entry for `wanted` in a compilation database, or its only one.
pub(super) fn database_entry(
    path: &Path,
    json: &str,
    wanted: Option<&Path>,
) -> Result<Submission, Error> {
    let unusable = |reason: String| Error::Unusable(path.display().to_string(), reason);
    let entries = if json.trim_start().starts_with('{') {
        serde_json::from_str(json).map(|only| vec![only])
    } else {
        serde_json::from_str(json)
    };
    let mut entries: Vec<Compilation> = entries.map_err(|error| {
        unusable(format!(
            "{error}; give a compile_commands.json, or one entry of it"
        ))
    })?;
    entries
        .iter_mut()
        .for_each(|entry| entry.directory = path.with_file_name("").join(&entry.directory));
    let entry = match wanted {
        Some(wanted) => {
            let real = wanted.canonicalize().map_err(|error| Error::Read(wanted.to_owned(), error))?;
            let found = entries.into_iter().find(|entry| {
                entry.directory.join(&entry.file).canonicalize().is_ok_and(|file| file == real)
            });
            found.ok_or_else(|| {
                unusable(format!("it has no entry for {}; give the command after `--`", wanted.display()))
            })?
        }
        None => entries.pop().filter(|_| entries.is_empty()).ok_or_else(|| {
            unusable(
                "it has no single entry; run `warpsmith triage FILE --compile-commands` with it".to_owned(),
            )
        })?,
    };
    let words = entry
        .arguments
        .or_else(|| shlex::split(&entry.command?))
        .unwrap_or_default();
    let claim =
        Claim::of(&expand_response_files(&words, &entry.directory)?).filter(Claim::is_compiler);
    let claim =
        claim.ok_or_else(|| Error::UnknownProgram(words.first().cloned().unwrap_or_default()))?;
    with_claim(
        &entry.directory.join(&entry.file),
        Claim {
            folder: std::path::absolute(&entry.directory).ok(),
            ..claim
        },
    )
}
