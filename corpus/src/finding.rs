//! One bug, with all that it takes to see it again.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use warpsmith_driver::{
    Format, Identity, Invocation, Kind, Limits, Meaning, Signature, Tool, Toolchain, digest,
};
use warpsmith_ir::{Construct, Language, Module, Target};

use crate::{Cell, Comparison, Error, Input, Miscompile, Outcome, Sighting, files};

pub(crate) const RECORD: &str = "finding.json";
pub(crate) const LOG: &str = "stderr.txt";

/// The field of a record that holds the verifier's complaint about IR that clang made.
const INVALID_IR: &str = "invalid_ir";
/// The field that holds a hash of the unreduced input, once its owner has said that it may be sent along.
const SHARED_ORIGINAL: &str = "shared_original";

/// Source that leads to a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The reduced file's name in the finding's folder.
    pub file: String,
    /// Its language.
    pub language: Language,
    /// The compiler's argv, to be run in that folder.
    pub command: Vec<String>,
    /// clang's arguments alone, without input and output.
    pub args: Vec<String>,
    /// The job of the compiler's pipeline that fails, and the part of it: `device cc1, back end`.
    pub stage: String,
}

impl Source {
    /// What fails on it, with clang by its usual name.
    pub fn invocation(&self) -> Invocation {
        Invocation::named(Tool::Clang, &self.args, Format::Source(self.language))
    }
}

/// The contents of a finding's other files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Texts {
    /// Of [`Finding::reproducer`].
    pub reproducer: String,
    /// Of [`Source::file`].
    pub source: Option<String>,
    /// What the compiler said when the finding was confirmed.
    pub log: String,
    /// The unreduced input's extension and text. It is not read back with the rest: it may be large.
    pub original: Option<(String, Arc<str>)>,
    /// The folders that the texts were read from. A merged finding has several.
    pub folders: Vec<PathBuf>,
    /// What a replay in this run has shown to be wrong with the reproducer. See [`Finding::doubt_about_fix`].
    pub damage: Option<String>,
}

/// One bug: the content of `finding.json`, and the files beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// See [`FORMAT`](crate::FORMAT).
    pub format: u32,
    /// See [`Finding::identify`].
    pub id: String,
    /// The way in which the compiler fails.
    pub kind: Kind,
    /// The failure in a line, without the target.
    pub title: String,
    /// The back end.
    pub target: Target,
    /// The reduced file's name in the finding's folder. It is IR unless only source shows the failure.
    pub reproducer: String,
    /// The compiler's argv, to be run in that folder. warpsmith itself never runs it.
    pub command: Vec<String>,
    /// The toolchain on which it was confirmed.
    pub toolchain: Identity,
    /// Which of the toolchain's programs fails.
    pub tool: Tool,
    /// That program's arguments, without input and output.
    pub args: Vec<String>,
    /// What the log says about the cause.
    pub signature: Signature,
    /// What the reproducer is made of.
    #[serde(default)]
    pub constructs: Vec<Construct>,
    /// The source that leads here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// For `invalid-output`, the validator's argv, to which the output file is appended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validator: Option<Vec<String>>,
    /// Set when the input or the command is to blame: what the user should change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// Whether the symptom changes from run to run, or does not always show.
    #[serde(default)]
    pub flaky: bool,
    /// What other toolchains, targets and settings make of the reproducer.
    #[serde(default)]
    pub comparison: Comparison,
    /// The IDs that its faces on other toolchains would have.
    #[serde(default)]
    pub aliases: BTreeSet<String>,
    /// Each build that it was tried on, oldest first.
    #[serde(default)]
    pub history: Vec<Sighting>,
    /// The limit that a hang or a lack of memory was confirmed under: seconds of CPU time, or MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// The date of each compared build's compiler.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub built: BTreeMap<String, Timestamp>,
    /// The size of the reproducer when the failure was confirmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer_bytes: Option<usize>,
    /// The start of the last campaign whose replay could not tell whether the finding still fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_replayed: Option<Timestamp>,
    /// The files that warpsmith has made beside the record. All others there are the user's.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// The remaining fields. Those that this release does not know are kept as they are.
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
    /// The contents of its other files.
    #[serde(skip)]
    pub texts: Texts,
}

impl Finding {
    /// The ID of a failure whose reduced case is made of `constructs`.
    ///
    /// It hashes the target, the kind and the cause. Where the log does not name the cause, the reproducer's
    /// principal construct does, by its operation and by its type if that is an exotic one.
    pub fn identify(target: Target, signature: &Signature, constructs: &[Construct]) -> String {
        let Signature {
            kind,
            what,
            types,
            place,
            pass,
        } = signature;
        if let Some(Miscompile {
            operations,
            element,
            ..
        }) = Miscompile::behind(signature, constructs)
        {
            let start = [
                target.to_string(),
                kind.to_string(),
                place.clone(),
                element.unwrap_or_default(),
            ];
            return digest(start.into_iter().chain(operations));
        }
        let pass = if Self::is_from_initialiser(signature, constructs) {
            ""
        } else {
            pass
        };
        // A stack's top frame depends on how the build was linked, and heap corruption moves it about.
        let cause = if kind.has_no_message() {
            [pass, "", ""]
        } else {
            [what.as_str(), types, place]
        };
        let (operation, exotic) = match Construct::principal(constructs) {
            // A symbol's name says all that there is to say.
            Some(principal) if !signature.is_specific() && *kind != Kind::UnresolvedSymbol => {
                // A GlobalISel opcode already says which operation it is.
                let names_operation = what.starts_with("G_");
                (
                    (!names_operation).then(|| principal.operation.to_string()),
                    principal.exotic(),
                )
            }
            _ => (None, None),
        };
        let start = [
            target.to_string(),
            kind.to_string(),
            operation.unwrap_or_default(),
            exotic.unwrap_or_default(),
        ];
        digest(start.iter().map(String::as_str).chain(cause))
    }

    /// What its reproducer comes down to, if only running the code shows the failure.
    pub fn miscompile(&self) -> Option<Miscompile> {
        Miscompile::behind(&self.signature, &self.constructs)
    }

    /// Whether it only shows that something went wrong earlier, where another build may stop with an assertion. If not,
    /// another failure of its reproducer is more likely another bug that is in the way.
    pub fn is_mere_symptom(&self) -> bool {
        matches!(self.kind, Kind::Signal | Kind::MachineVerifier)
            || self.kind.is_bad_output()
            || self.signature.is_broken_ir()
    }

    /// Whether a lit test can show it. For wrong code, only the fix decides what such a test should expect.
    pub fn suits_lit(&self) -> bool {
        self.is_ir() && self.miscompile().is_none()
    }

    /// Whether a crash needs nothing but a global's initialiser. Those are emitted outside any function, so
    /// the pass in the log is only where the damage showed.
    pub fn is_from_initialiser(signature: &Signature, constructs: &[Construct]) -> bool {
        signature.kind == Kind::Signal
            && !constructs.is_empty()
            && constructs.iter().all(Construct::is_initialiser)
    }

    /// Whether the compiler corrupts its memory. A build without assertions may then pass by luck.
    pub fn corrupts_memory(&self) -> bool {
        let says_so = |cell: &Cell| matches!(&cell.outcome, Outcome::Failed { title, .. } if Meaning::Corruption.is_in(title));
        let mut cells = self.comparison.column(self.primary_input(), self.target);
        self.kind == Kind::Signal
            && (self.flaky || Meaning::Corruption.is_in(&self.texts.log) || cells.any(says_so))
    }

    /// The limits under which it shows.
    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        match (self.kind, self.limit) {
            (Kind::Hang, Some(seconds)) => Limits {
                cpu: Duration::from_secs(seconds),
                ..usual
            },
            (Kind::OutOfMemory, Some(mib)) => Limits {
                memory: Some(mib.saturating_mul(1 << 20)),
                ..usual
            },
            _ => usual,
        }
    }

    /// Whether the reproducer is IR.
    pub fn is_ir(&self) -> bool {
        self.reproducer.ends_with(".ll")
    }

    /// What fails on the reproducer, with the tool by its usual name. Its flags are as stored, and a finding
    /// may be a stranger's: see [`Invocation::restricted`].
    pub fn invocation(&self) -> Invocation {
        let extension = self.reproducer.rsplit('.').next().unwrap_or_default();
        let format = match &self.source {
            Some(source) if source.file == self.reproducer => Format::Source(source.language),
            _ if self.tool.needs_bitcode() => Format::Bitcode,
            _ => Format::of_extension(extension).unwrap_or(Format::Ir),
        };
        Invocation::named(self.tool, &self.args, format)
    }

    /// Which of the comparison's inputs the reproducer is.
    pub fn primary_input(&self) -> Input {
        if self.is_ir() || self.reproducer.ends_with(".mir") {
            Input::Ir
        } else {
            Input::Source
        }
    }

    /// What is wrong with the IR, if clang has made invalid IR from valid source. It quotes no types or values.
    pub fn invalid_ir(&self) -> Option<&str> {
        self.other.get(INVALID_IR)?.as_str()
    }

    /// Says that clang has made invalid IR. `description` may end in what the verifier quotes.
    pub fn set_invalid_ir(&mut self, description: &str) {
        let start = description.split(['\'', '%']).next().unwrap_or_default();
        let cause = start.trim_end().trim_end_matches(" for cast from");
        self.other.insert(INVALID_IR.to_owned(), cause.into());
    }

    /// Notes that this very unreduced input may be sent along. Another that takes its place may not.
    pub fn share_original(&mut self) {
        if let Some((_, text)) = &self.texts.original {
            self.other
                .insert(SHARED_ORIGINAL.to_owned(), digest([&**text]).into());
        }
    }

    /// Whether some unreduced input has been shared, so that it is worth reading the stored one.
    pub fn may_share_original(&self) -> bool {
        self.other.contains_key(SHARED_ORIGINAL)
    }

    /// The unreduced input's extension and text, if it has been read and may be sent along.
    pub fn shared_original(&self) -> Option<&(String, Arc<str>)> {
        let original = self.texts.original.as_ref();
        original.filter(|(_, text)| self.is_shared_original(text))
    }

    pub(crate) fn is_shared_original(&self, text: &str) -> bool {
        (self.other.get(SHARED_ORIGINAL)).is_some_and(|hash| *hash == digest([text]))
    }

    /// Fills in what the first release kept only in the title.
    fn migrate(&mut self) {
        if self.invalid_ir().is_none() && self.title.contains(" emits invalid IR: ") {
            self.set_invalid_ir(&self.title.clone());
        }
    }

    /// The cell of the comparison for the run that confirmed it.
    pub fn own_cell(&self) -> Cell {
        Cell {
            unchecked: Default::default(),
            input: self.primary_input(),
            target: self.target,
            toolchain: self.toolchain.clone(),
            baseline: false,
            outcome: Outcome::Failed {
                kind: self.kind,
                title: self.signature.to_string(),
                same: true,
            },
        }
    }

    /// Whether its comparison has a row for each of these toolchains that could run its reproducer.
    pub fn is_compared_with(&self, toolchains: &[Arc<Toolchain>]) -> bool {
        let has_row = |toolchain: &Arc<Toolchain>| {
            let row = self
                .comparison
                .cells
                .iter()
                .filter(|cell| cell.toolchain.build == toolchain.identity.build);
            let targets = if self.kind.is_slow() {
                1
            } else {
                Target::ALL.len()
            };
            row.count() >= targets || !(self.is_ir() || toolchain.tools().contains(&"clang"))
        };
        toolchains.iter().all(has_row)
    }

    /// The names and the contents of the reduced files and the log.
    pub(crate) fn text_files(&self) -> impl Iterator<Item = (&str, &str)> {
        let source = (self.source.as_ref().zip(self.texts.source.as_deref()))
            .map(|(source, text)| (source.file.as_str(), text))
            .filter(|(name, _)| *name != self.reproducer);
        let reproducer = (self.reproducer.as_str(), self.texts.reproducer.as_str());
        [reproducer, (LOG, &self.texts.log)]
            .into_iter()
            .chain(source)
    }

    fn has_shrunk(&self) -> bool {
        (self.reproducer_bytes).is_some_and(|bytes| self.texts.reproducer.len() < bytes)
    }

    /// Why a run of the reproducer that passes on `toolchain` shows no fix, if it shows none.
    pub fn doubt_about_fix(&self, toolchain: &Toolchain) -> Option<String> {
        // A wrapper script stays the same build while the compiler behind it changes.
        let is_same_build =
            toolchain.identity.build == self.toolchain.build && !toolchain.is_script();
        let reason = if self.has_shrunk() {
            "is shorter than when it failed"
        } else if is_same_build {
            "compiles on the very build that failed on it"
        } else {
            return None;
        };
        Some(format!(
            "{} {reason}, so it may be damaged",
            self.reproducer
        ))
    }

    /// What is wrong with a reproducer that cannot be the one that failed. People may reduce a reproducer further.
    fn damage(&self) -> Option<&'static str> {
        let text = &self.texts.reproducer;
        let is_cut_short = if self.is_ir() {
            let has_code = |module: Module| module.definitions().count() + module.globals.len() > 0;
            let may_have_shrunk = self.has_shrunk() || self.reproducer_bytes.is_none();
            may_have_shrunk
                && !self.constructs.is_empty()
                && !Module::parse(text).is_ok_and(has_code)
        } else {
            let [opened, closed] = ['{', '}'].map(|brace| text.matches(brace).count());
            self.has_shrunk() && (opened == 0 || opened > closed)
        };
        if text.trim().is_empty() {
            Some("it is empty")
        } else if text.contains("\0\0") {
            Some("it is filled with zeros")
        } else {
            is_cut_short.then_some("it is cut short")
        }
    }

    /// Reads the finding in `folder`, whose files `read` has by name.
    pub(crate) fn read(
        folder: &Path,
        read: impl Fn(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Self, Error> {
        let damaged = |name: &str, reason: String| Error::Damaged(folder.join(name), reason);
        let bytes = |name: &str| read(name).map_err(|error| damaged(name, error.to_string()));
        let mut finding: Self = files::from_json(&folder.join(RECORD), &bytes(RECORD)?)?;
        let source = finding.source.as_ref().map(|source| &source.file);
        let is_reduced =
            |name: &&String| files::is_plain_name(name) && name.starts_with("reduced.");
        if !files::is_plain_name(&finding.id)
            || ![&finding.reproducer]
                .into_iter()
                .chain(source)
                .all(|name| is_reduced(&name))
        {
            return Err(damaged(
                RECORD,
                "it names a file that is not its own".to_owned(),
            ));
        }
        let text =
            |name: &str| bytes(name).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        finding.texts = Texts {
            reproducer: text(&finding.reproducer)?,
            source: source.map(|name| text(name)).transpose()?,
            log: text(LOG).unwrap_or_default(),
            ..Texts::default()
        };
        // Nothing fails on such a file, so a replay would call the bug fixed.
        if let Some(reason) = finding.damage() {
            return Err(damaged(&finding.reproducer, reason.to_owned()));
        }
        finding.migrate();
        Ok(finding)
    }
}
