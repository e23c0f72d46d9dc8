//! Looks at what source would make a compiler read, before the compiler is given it.
//!
//! The sandbox stops a forbidden read too. This check holds where the kernel has no sandbox, and names the file.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::sandbox::Permit;
use super::{Options, Runner};
use crate::programs::entries;
use crate::{Diagnostic, Flag, Invocation, Tool};

#[rustfmt::skip]
const HEADER_EXTENSIONS: &[&str] = &[
    "h", "hh", "hpp", "hxx", "cuh", "clh", "hlsli", "inc", "inl", "ipp", "tcc", "def", "c", "cc", "cpp", "cu", "cl", "hip",
];
/// How many more folders of headers a user's command is given, one after the other.
const MOST_FOLDERS: usize = 64;

/// Source that may be compiled.
#[derive(Clone, Debug)]
pub struct Admitted {
    /// The invocation, with the right to read the headers that the source needs.
    pub invocation: Invocation,
    /// The files that the source includes, apart from the system's and the toolchain's.
    pub included: Vec<PathBuf>,
    /// Every file that the preprocessor reads besides the source.
    pub headers: Vec<PathBuf>,
}

fn is_header(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    HEADER_EXTENSIONS.iter().any(|own| extension == *own)
}

/// The diagnostic for assembly with a `word` that is not on the allow list.
pub(super) fn forbidden_word(word: &str) -> Diagnostic {
    Diagnostic::new(format!(
        "its assembly uses `{word}`, which is not allowed since it could read other files"
    ))
}

impl Runner {
    /// Checks that `input` includes only files that `invocation` may read, and has no forbidden assembly. Under a
    /// command that `is_users`, it may include headers from anywhere, as it does in the user's build.
    pub fn admit(
        &self,
        invocation: &Invocation,
        input: &[u8],
        is_users: bool,
    ) -> Result<Admitted, Diagnostic> {
        let mut admitted = Admitted {
            invocation: invocation.clone(),
            included: Vec::new(),
            headers: Vec::new(),
        };
        if !invocation.tool.is_clang() || invocation.input.language().is_none() {
            return Ok(admitted);
        }
        let text = String::from_utf8_lossy(input);
        let may_include = ["#", "%:", "??="].iter().any(|mark| text.contains(mark))
            || invocation.flags.iter().any(|flag| flag.is_include());
        for _ in 0..if may_include { MOST_FOLDERS } else { 0 } {
            let files = self.files_read(&admitted.invocation, input);
            let permit = self.permits(&admitted.invocation);
            let Some(outside) = files.iter().find(|file| permit(file).is_none()) else {
                let is_named = |file: &&PathBuf| permit(file) == Some(Permit::Named);
                admitted.included = files.iter().filter(is_named).cloned().collect();
                admitted.headers = files;
                break;
            };
            if !is_users || !is_header(outside) {
                return Err(Diagnostic::new(format!(
                    "it includes {}, which is outside its own folder; to allow that, give the command after `--`, with -I for that file's folder",
                    outside.display()
                )));
            }
            drop(permit);
            let beside = entries(outside.parent().unwrap_or(outside)).into_iter();
            admitted
                .invocation
                .readable
                .extend(beside.filter(|file| is_header(file)));
        }
        // Macros can hide assembly, but finding that takes a compilation, which the sandbox makes needless.
        if (text.contains("asm") || !self.sandbox.is_on)
            && let Some(word) = self.forbidden_word_in(&admitted.invocation, input)
        {
            return Err(forbidden_word(&word));
        }
        Ok(admitted)
    }

    /// Each run of the compiler proper on the source, without the files that other jobs would make for it.
    fn front_ends(&self, invocation: &Invocation) -> Vec<Invocation> {
        let reads_source =
            |stage: &&Invocation| stage.tool == Tool::Cc1 && stage.input.language().is_some();
        let scratch = self.scratch.to_string_lossy();
        let alone = |stage: &Invocation| {
            let needs_job =
                |flag: &Flag| flag.value().is_some_and(|value| value.contains(&*scratch));
            stage.without(needs_job).in_place_of(invocation)
        };
        self.stages(invocation)
            .iter()
            .filter(reads_source)
            .map(alone)
            .collect()
    }

    /// The real paths of the files that the preprocessor reads, or tries to.
    fn files_read(&self, invocation: &Invocation, input: &[u8]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for compiler in self.front_ends(invocation) {
            let log = self
                .compile(&compiler.listing_includes(), input, Options::default())
                .log;
            // The tree of headers and an error come at once. Only the rule for make, at the end, has what is embedded.
            let early = pattern!(r"(?m)^\.+ (.+)$|cannot open file '(.+)': ").captures_iter(&log);
            let rule = log.split_once("warpsmith-input:").unwrap_or_default().1;
            let late = pattern!(r"(?:\\.|[^\s\\])+").find_iter(rule);
            let names = (early.map(|found| found.extract::<1>().1[0].to_owned()))
                .chain(late.map(|name| name.as_str().replace('\\', "").replace("$$", "$")));
            let folder = invocation.folder.as_deref().unwrap_or(&self.scratch);
            files.extend(names.filter_map(|name| folder.join(name).canonicalize().ok()));
        }
        files
            .into_iter()
            .filter(|file| file.is_file())
            .unique()
            .collect()
    }

    fn forbidden_word_in(&self, invocation: &Invocation, input: &[u8]) -> Option<String> {
        self.front_ends(invocation).iter().find_map(|compiler| {
            let front_end = compiler.without_optimiser().emitting_ir();
            let run = self.compile(&front_end, input, Options::PLAIN);
            let back_end = Invocation::llc(compiler.machine.clone());
            Some(back_end.forbidden_assembly(&run.output_text()).pop()?.1)
        })
    }
}
