//! Takes what people have: IR, bitcode, source, lit tests, pasted issues, crash scripts and logs.
//!
//! These files come from strangers. The commands in them are parsed, and never given to a shell.

mod args;
mod claims;
mod encoding;
mod markdown;
mod safety;

use std::io::Read;
use std::path::{Path, PathBuf};

use warpsmith_driver::read_log;
use warpsmith_ir::{Language, MAX_BYTES, Module};

pub(crate) use self::args::{
    flag_groups, language_of, with_absolute_includes, without_include_paths,
};
pub use self::args::{llc_style, user_command};
pub(crate) use self::claims::Claim;
pub use self::encoding::decode;
pub(crate) use self::safety::harmless;
use crate::Error;

const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

const NO_CODE: &str =
    "no block of code in it is IR, GPU source or a crash log; give the file that was compiled";
/// How much of a file is searched for the NUL that gives a binary one away, as git does.
const SNIFFED_BYTES: usize = 8000;

/// What a file turned out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Textual IR.
    Ir(String),
    /// Binary IR.
    Bitcode(Vec<u8>),
    /// A kernel.
    Source(String, Language),
    /// A compiler's output, with nothing to compile.
    Log(String),
}

/// An input to triage.
#[derive(Clone, Debug)]
pub struct Submission {
    /// What to call it in messages.
    pub name: String,
    /// What it holds.
    pub content: Content,
    /// The commands that it says it is for.
    pub(crate) claims: Vec<Claim>,
    /// Where its own headers are.
    pub(crate) folder: Option<PathBuf>,
}

fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |error| Error::Read(path.to_owned(), error);
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ if path.metadata().map_err(unreadable)?.len() > MAX_BYTES as u64 => {
            return Err(Error::TooLarge(path.display().to_string()));
        }
        _ => Box::new(std::fs::File::open(path).map_err(unreadable)?),
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() > MAX_BYTES {
        Err(Error::TooLarge(path.display().to_string()))
    } else {
        Ok(bytes)
    }
}

fn extension_of(name: &str) -> String {
    Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

/// The language that the text itself gives away.
fn guess_language(text: &str) -> Option<Language> {
    const MARKS: &[(&str, Language)] = &[
        ("sycl", Language::Sycl),
        ("hip/hip_", Language::Hip),
        ("__global__", Language::Cuda),
        ("__device__", Language::Cuda),
        ("((global))", Language::Cuda),
        ("((device))", Language::Cuda),
        ("kernel void", Language::OpenCl),
    ];
    MARKS
        .iter()
        .find(|(mark, _)| text.contains(mark) && text.contains('{'))
        .map(|(_, language)| *language)
}

fn looks_like_ir(text: &str) -> bool {
    let starts = [
        "define ",
        "declare ",
        "target triple",
        "target datalayout",
        "@",
    ];
    let is_marker = |line: &str| {
        starts
            .iter()
            .any(|start| line.trim_start().starts_with(start))
            && line.contains(['(', '='])
    };
    text.lines().any(is_marker)
}

impl Submission {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = read_limited(path)?;
        let name = if path == Path::new("-") {
            "standard input".to_owned()
        } else {
            path.display().to_string()
        };
        if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            return Ok(Self {
                name,
                content: Content::Bitcode(bytes),
                claims: Vec::new(),
                folder: None,
            });
        }
        let text = decode(&bytes);
        if text.bytes().take(SNIFFED_BYTES).any(|byte| byte == 0) {
            let reason =
                "it is a binary file, but not bitcode; if it is an archive, unpack it first";
            return Err(Error::Unusable(name, reason.to_owned()));
        }
        let folder = std::path::absolute(path)
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()));
        match extension_of(&name).as_str() {
            "sh" => claims::crash_script(path, &text),
            "json" => claims::database_entry(path, &text, None),
            _ => {
                let mut submission = Self {
                    folder,
                    ..Self::of_text(&name, &text)?
                };
                // clang writes a script beside the preprocessed source of a crash.
                let script = read_limited(&path.with_extension("sh"))
                    .map(|script| decode(&script))
                    .unwrap_or_default();
                submission
                    .claims
                    .extend(claims::in_crash_script(&script).map(|(claim, _)| claim));
                Ok(submission)
            }
        }
    }

    /// Reads a source file together with its command from a `compile_commands.json`.
    pub fn read_with_database(path: &Path, database: &Path) -> Result<Self, Error> {
        claims::database_entry(database, &decode(&read_limited(database)?), Some(path))
    }

    /// Works out what a text is. `name` counts only for its extension: people rename IR to `.txt`.
    pub fn of_text(name: &str, text: &str) -> Result<Self, Error> {
        let extension = extension_of(name.strip_suffix(".txt").unwrap_or(name));
        let by_name = Language::of_extension(&extension);
        let (content, claims) = match by_name {
            _ if text.trim().is_empty() => return Err(Error::Empty(name.to_owned())),
            // C++ files hold CUDA and HIP too.
            Some(Language::Sycl) => (
                Content::Source(
                    text.to_owned(),
                    guess_language(text).unwrap_or(Language::Sycl),
                ),
                claims::run_lines(text),
            ),
            Some(language) => (
                Content::Source(text.to_owned(), language),
                claims::run_lines(text),
            ),
            None => {
                let is_markdown =
                    extension == "md" || (extension != "ll" && markdown::has_fence(text));
                match is_markdown.then(|| markdown::read(text)).flatten() {
                    Some(found) => found,
                    None => match Self::plain(text) {
                        Content::Ir(_) if is_markdown && Module::parse(text).is_err() => {
                            return Err(Error::Unusable(name.to_owned(), NO_CODE.to_owned()));
                        }
                        content => (content, claims::run_lines(text)),
                    },
                }
            }
        };
        Ok(Self {
            name: name.to_owned(),
            content,
            claims,
            folder: None,
        })
    }

    fn plain(text: &str) -> Content {
        let is_ir = looks_like_ir(text);
        let is_log = || {
            read_log(text).verdict != warpsmith_driver::Verdict::Ok
                && (!is_ir || Module::parse(text).is_err())
        };
        let may_be_log = !is_ir
            || ["LLVM ERROR", "Stack dump", "Assertion"]
                .iter()
                .any(|mark| text.contains(mark));
        match guess_language(text).filter(|_| !is_ir) {
            _ if may_be_log && is_log() => Content::Log(text.to_owned()),
            Some(language) => Content::Source(text.to_owned(), language),
            None => Content::Ir(text.to_owned()),
        }
    }

    /// Parses IR that came from this submission.
    pub fn parse(&self, text: &str) -> Result<Module, Error> {
        let module = Module::parse(text).map_err(|error| Error::NotIr(self.name.clone(), error))?;
        if module == Module::default() {
            Err(Error::Empty(self.name.clone()))
        } else {
            Ok(module)
        }
    }
}
