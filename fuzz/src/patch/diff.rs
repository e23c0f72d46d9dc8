//! The files that a unified diff changes.

use std::path::{Component, Path};

use diffy::Line;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use itertools::Itertools;

/// What a patch, or a series of them, does to one file.
pub(super) struct File<'a> {
    /// Without git's `b/`.
    pub(super) path: String,
    /// Whether the first of `patches` makes the file.
    pub(super) is_created: bool,
    pub(super) is_deleted: bool,
    pub(super) patches: Vec<diffy::Patch<'a, str>>,
}

/// The files in the order in which the text first names them. The error says what is wrong, and what to do.
pub(super) fn files(text: &str) -> Result<Vec<File<'_>>, String> {
    let is_from_git = text.lines().any(|line| line.starts_with("diff --git "));
    let options = match text.lines().any(|line| line.starts_with("+++ ")) {
        _ if is_from_git => ParseOptions::gitdiff(),
        true => ParseOptions::unidiff(),
        false => {
            return Err("it changes no file; give what `git diff` or `diff -u` prints".to_owned());
        }
    };
    let mut files: Vec<File<'_>> = Vec::new();
    for change in PatchSet::parse(text, options) {
        let change = change.map_err(|error| format!("{error}; make it again with `git diff`"))?;
        let operation = change.operation();
        let (FileOperation::Delete(path)
        | FileOperation::Create(path)
        | FileOperation::Modify { modified: path, .. }
        | FileOperation::Rename { to: path, .. }
        | FileOperation::Copy { to: path, .. }) = operation;
        let path = path
            .strip_prefix("b/")
            .or(path.strip_prefix("a/"))
            .unwrap_or(path);
        let patches = Vec::from_iter(change.patch().as_text().cloned());
        match files.iter_mut().find(|file| file.path == path) {
            Some(file) => {
                file.patches.extend(patches);
                file.is_deleted = operation.is_delete();
            }
            None => files.push(File {
                path: path.to_owned(),
                // `diff -N` gives a new file its own name on both sides.
                is_created: patches.iter().flat_map(diffy::Patch::hunks).any(|hunk| {
                    hunk.old_range().start() == 0
                        && hunk
                            .lines()
                            .iter()
                            .all(|line| matches!(line, Line::Insert(_)))
                }),
                is_deleted: operation.is_delete(),
                patches,
            }),
        }
    }
    Ok(files)
}

impl File<'_> {
    /// Whether it is in a folder of tests, or is IR wherever it is.
    pub(super) fn is_test(&self) -> bool {
        self.is_ir() || self.is_in(&["test", "unittests"])
    }

    pub(super) fn is_ir(&self) -> bool {
        self.path.ends_with(".ll")
    }

    /// Whether one of the folders on its path has one of these names.
    pub(super) fn is_in(&self, folders: &[&str]) -> bool {
        self.path
            .rsplit('/')
            .skip(1)
            .any(|folder| folders.contains(&folder))
    }

    fn lines(&self) -> impl Iterator<Item = &Line<'_, str>> {
        let hunks = self.patches.iter().flat_map(diffy::Patch::hunks);
        hunks.flat_map(diffy::Hunk::lines)
    }

    /// The lines that are added or removed.
    pub(super) fn changed_lines(&self) -> impl Iterator<Item = &str> {
        self.lines().filter_map(|line| match line {
            Line::Insert(text) | Line::Delete(text) => Some(*text),
            Line::Context(_) => None,
        })
    }

    /// The unchanged lines around those, and the line that starts the function of each hunk.
    pub(super) fn context(&self) -> impl Iterator<Item = &str> {
        let hunks = self.patches.iter().flat_map(diffy::Patch::hunks);
        let lines = self.lines().filter_map(|line| match line {
            Line::Context(text) => Some(*text),
            _ => None,
        });
        lines.chain(hunks.filter_map(diffy::Hunk::function_context))
    }

    /// Its whole text after the patch, if the patch makes it or the `checkout` has it, be that patched or not.
    pub(super) fn whole(&self, checkout: &Path) -> Option<String> {
        let apply = |text: String, patch| diffy::apply(&text, patch).ok();
        if self.is_created {
            return self.patches.iter().try_fold(String::new(), apply);
        }
        // The patch may be a stranger's.
        let parts = Path::new(&self.path).components().collect_vec();
        parts
            .iter()
            .all(|part| matches!(part, Component::Normal(_)))
            .then_some(())?;
        // The patch may start at the top of llvm-project and the checkout at its `llvm`, or the reverse.
        let below_top = checkout.join(parts.iter().skip(1).collect::<std::path::PathBuf>());
        let places = [
            checkout.join(&self.path),
            checkout.join("llvm").join(&self.path),
            below_top,
        ];
        let place = places.iter().find(|place| place.is_file())?;
        let text = warpsmith_triage::read_text(place).ok()?;
        match diffy::apply(&text, &self.patches.last()?.reverse()) {
            Ok(_) => Some(text),
            Err(_) => self.patches.iter().try_fold(text, apply),
        }
    }

    /// The hunks of the last patch, whose line numbers are those of the result.
    pub(super) fn hunks(&self) -> &[diffy::Hunk<'_, str>] {
        self.patches.last().map_or(&[], diffy::Patch::hunks)
    }
}

/// The lines that a hunk leaves.
pub(super) fn result<'a>(hunk: &diffy::Hunk<'a, str>) -> impl Iterator<Item = &'a str> {
    hunk.lines().iter().filter_map(|line| match line {
        Line::Context(text) | Line::Insert(text) => Some(*text),
        Line::Delete(_) => None,
    })
}
