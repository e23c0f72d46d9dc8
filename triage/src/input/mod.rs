//! Takes what people have: IR, bitcode, source, lit tests, pasted issues, crash scripts and logs.
//!
//! These files come from strangers. The commands in them are parsed, and never given to a shell.

mod build;
mod command;
mod content;
mod file;
mod lit;
mod markdown;
mod project;
mod shell;
mod suggested;
mod triton;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Format, Invocation};
use warpsmith_ir::{Language, Module};

use self::build::Entry;
pub use self::command::user_command;
pub use self::content::Content;
use self::file::read_limited;
pub use self::file::read_text;
pub use self::project::ProjectFile;
pub use self::suggested::SuggestedCommand;
pub(crate) use self::suggested::Suggestions;
pub(crate) use self::triton::TritonKernel;
use crate::Error;
use crate::text::{cleaned, decode};

const NO_CODE: &str =
    "no block of code in it is IR, GPU source or a crash log; give the file that was compiled";
/// How much of a file is searched for the NUL that gives a binary one away, as git does.
const SNIFFED_BYTES: usize = 8000;

/// An input to triage.
#[derive(Clone, Debug)]
pub struct Submission {
    /// What to call it in messages.
    pub name: String,
    /// What it holds, without what editors and terminals add.
    pub content: Content,
    /// The same as it was saved. A compiler gets these bytes first.
    pub(crate) bytes: Arc<[u8]>,
    /// The commands that it says it is for.
    pub(crate) suggestions: Suggestions,
    /// Where its commands are from.
    pub(crate) provenance: Provenance,
    /// Whether its command is from a `compile_commands.json`, which only the user can have named.
    pub(crate) is_from_database: bool,
    /// Where its own headers are.
    pub(crate) folder: Option<PathBuf>,
    /// What Triton's files say about it, if it is a `.llir`.
    pub(crate) triton: Option<TritonKernel>,
}

/// Who wrote a submission's commands, which tells how much their program's name means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provenance {
    /// A test or a report, for any compiler of that name.
    Text,
    /// A build, for the very compiler that it ran.
    Build,
    /// The same, and every other file of that build is being tried too.
    WholeBuild,
}

/// The extension of a name, without the `.txt` that people add so that they can attach a file.
fn extension_of(name: &str) -> String {
    let name = name.strip_suffix(".txt").unwrap_or(name);
    Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

impl Submission {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let unusable =
            |reason: &str| Error::Unusable(path.display().to_string(), reason.to_owned());
        match extension_of(&path.to_string_lossy()).as_str() {
            "sh" => {
                let found = build::crash_script(&decode(&read_limited(path)?));
                let (command, input) = found.ok_or_else(|| unusable("this is not a crash script of clang's; give the source file and its command"))?;
                Ok(Self::read_program(&path.with_file_name(input))?.for_build(vec![command]))
            }
            "json" => match &Entry::read_all(path)?[..] {
                [only] => Self::of_entries(&only.source(), [only]),
                _ => Err(unusable(
                    "it has no single entry; run `warpsmith triage FILE --compile-commands` with it",
                )),
            },
            "llir" => {
                let submission = Self::read_program(path)?;
                let triton = submission.text().map(|ir| TritonKernel::beside(path, ir));
                Ok(Self {
                    triton,
                    ..submission
                })
            }
            _ => {
                let submission = Self::read_program(path)?;
                // clang writes a script beside the preprocessed source of a crash.
                let script = read_limited(&path.with_extension("sh")).map(|script| decode(&script));
                Ok(match build::crash_script(&script.unwrap_or_default()) {
                    Some((command, _)) => submission.for_build(vec![command]),
                    None => submission,
                })
            }
        }
    }

    /// Reads a source file together with its command from a `compile_commands.json`.
    pub fn read_with_database(path: &Path, database: &Path) -> Result<Self, Error> {
        let real = path
            .canonicalize()
            .map_err(|error| Error::Read(path.to_owned(), error))?;
        let entries = Entry::read_all(database)?;
        let entry = entries
            .iter()
            .find(|entry| entry.source().canonicalize().is_ok_and(|file| file == real));
        let missing = || {
            format!(
                "it has no entry for {}; give the command after `--`",
                path.display()
            )
        };
        let entry =
            entry.ok_or_else(|| Error::Unusable(database.display().to_string(), missing()))?;
        Self::of_entries(&entry.source(), [entry])
    }

    /// Reads `source` with the commands of its entries in a database.
    fn of_entries<'e>(
        source: &Path,
        entries: impl IntoIterator<Item = &'e Entry>,
    ) -> Result<Self, Error> {
        let commands = entries.into_iter().map(Entry::command).try_collect()?;
        Ok(Self {
            is_from_database: true,
            ..Self::read_program(source)?.for_build(commands)
        })
    }

    fn for_build(self, commands: Vec<SuggestedCommand>) -> Self {
        Self {
            suggestions: Suggestions {
                commands,
                ..Suggestions::default()
            },
            provenance: Provenance::Build,
            ..self
        }
    }

    fn read_program(path: &Path) -> Result<Self, Error> {
        let bytes = read_limited(path)?;
        let name = if path == Path::new("-") {
            "standard input".to_owned()
        } else {
            path.display().to_string()
        };
        if Format::of_ir(&bytes) == Format::Bitcode {
            return Ok(Self::new(
                &name,
                Content::Bitcode(bytes),
                Suggestions::default(),
            ));
        }
        let text = cleaned(
            &bytes,
            Format::of_extension(&extension_of(&name)).unwrap_or(Format::Ir),
        );
        if text.bytes().take(SNIFFED_BYTES).any(|byte| byte == 0) {
            let reason =
                "it is a binary file, but not bitcode; if it is an archive, unpack it first";
            return Err(Error::Unusable(name, reason.to_owned()));
        }
        let mut submission = Self::of_text(&name, &text)?;
        submission.folder = std::path::absolute(path)
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()));
        // An issue's program is only a part of the file.
        if *submission.bytes == *text.as_bytes() {
            submission.bytes = bytes.into();
        }
        Ok(submission)
    }

    fn new(name: &str, content: Content, suggestions: Suggestions) -> Self {
        let bytes = match &content {
            Content::Bitcode(bytes) => &bytes[..],
            Content::Ir(text)
            | Content::Mir(text)
            | Content::Source(text, _)
            | Content::Log(text) => text.as_bytes(),
        };
        Self {
            name: name.to_owned(),
            bytes: bytes.into(),
            content,
            suggestions,
            provenance: Provenance::Text,
            is_from_database: false,
            folder: None,
            triton: None,
        }
    }

    /// Works out what a text is. `name` counts only for its extension: people rename IR to `.txt`.
    pub fn of_text(name: &str, text: &str) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Err(Error::Empty(name.to_owned()));
        }
        let extension = extension_of(name);
        let language = Language::of_extension(&extension);
        let is_markdown = extension == "md"
            || (language.is_none() && extension != "ll" && markdown::has_fence(text));
        if is_markdown && let Some((content, suggestions)) = markdown::read(text).into_iter().next()
        {
            return Ok(Self::new(name, content, suggestions));
        }
        let content = match language {
            Some(language) => Content::of_source(text, language),
            None => Content::of_text(text),
        };
        if is_markdown && matches!(content, Content::Ir(_)) && Module::parse(text).is_err() {
            return Err(Error::Unusable(name.to_owned(), NO_CODE.to_owned()));
        }
        let parts = lit::parts(text);
        let names: Vec<&str> = parts.iter().map(|(name, _)| *name).collect();
        Ok(Self::new(
            name,
            content,
            Suggestions::of_script(&lit::script(text), &names),
        ))
    }

    /// Every program and log in the body of an issue.
    pub(crate) fn all_in_report(name: &str, body: &str) -> Vec<Self> {
        let blocks = markdown::read(&cleaned(body.as_bytes(), Format::Ir)).into_iter();
        let submission = |(content, suggestions)| Self::new(name, content, suggestions);
        blocks.map(submission).collect()
    }

    /// The commands that it says it is for: a test's RUN lines, say.
    pub fn commands(&self) -> &[SuggestedCommand] {
        &self.suggestions.commands
    }

    /// Whether it is C or C++ in which nothing speaks of a GPU.
    pub(crate) fn is_host_source(&self) -> bool {
        matches!(&self.content, Content::Source(text, Language::C | Language::Cxx | Language::Sycl) if content::guess_language(text).is_none())
    }

    /// Its text, unless it is bitcode.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Bitcode(_) => None,
            Content::Ir(text)
            | Content::Mir(text)
            | Content::Source(text, _)
            | Content::Log(text) => Some(text),
        }
    }

    /// What one of its own commands reads, as a single text: a part that split-file would make, after its headers.
    pub fn input_of(&self, command: &SuggestedCommand) -> Result<Self, Error> {
        let (origin, whole) = (&command.input, self.text().unwrap_or_default());
        if origin.part.is_none() && origin.headers.is_empty() {
            return Ok(self.clone());
        }
        let parts = origin.headers.iter().chain([&origin.part]);
        let text = parts
            .map(|part| lit::part(whole, part.as_deref()))
            .join("\n#line 1\n");
        Ok(Self {
            folder: self.folder.clone(),
            ..Self::of_text(origin.part.as_ref().unwrap_or(&self.name), &text)?
        })
    }

    /// Its format, going by its content and its name. `None` for a log.
    pub(crate) fn format(&self) -> Option<Format> {
        Some(match &self.content {
            Content::Ir(_) => Format::Ir,
            Content::Bitcode(_) => Format::Bitcode,
            Content::Mir(_) => Format::Mir,
            Content::Source(_, language) => Format::Source(*language),
            Content::Log(_) => return None,
        })
    }

    /// `invocation` for this input. The command decides the language, and else the file's name does, as for clang.
    pub(crate) fn read_by(&self, invocation: &Invocation) -> Option<Invocation> {
        let named = Language::of_extension(&extension_of(&self.name)).map(Format::Source);
        let is_unknown = match &self.content {
            Content::Ir(text) => !content::looks_like_ir(text),
            Content::Log(_) => true,
            _ => false,
        };
        let format = match self.format() {
            Some(Format::Source(_)) if invocation.tool.is_clang() => named.or(self.format()),
            _ if invocation.tool.is_clang() && is_unknown && extension_of(&self.name) != "ll" => {
                let is_source = invocation.has("-x") || self.format().is_some();
                is_source.then_some(Format::Source(Language::Cxx))
            }
            own => own,
        };
        Some(invocation.reading(format?))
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
