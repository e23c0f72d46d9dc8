//! What a build leaves behind: clang's crash scripts, and compilation databases.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use warpsmith_driver::{Format, Tool};
use warpsmith_ir::Language;

use super::command::expand_response_files;
use super::file::read_limited;
use super::suggested::SuggestedCommand;
use crate::Error;
use crate::text::decode;

/// The command of the script that clang writes when it crashes, and the name of its input.
pub(super) fn crash_script(script: &str) -> Option<(SuggestedCommand, String)> {
    let mut lines = script
        .lines()
        .filter(|line| !line.starts_with('#') && line.contains("-cc1"));
    let words = lines.find_map(shlex::split)?;
    let input = words.last()?.rsplit(['/', '\\']).next()?.to_owned();
    Some((SuggestedCommand::of_build(words, None)?, input))
}

/// One entry of a `compile_commands.json`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

impl Entry {
    /// The entries of a database, which may also be a single one.
    pub(super) fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        let json = decode(&read_limited(path)?);
        let is_single = json.trim_start().starts_with('{');
        let entries = if is_single {
            serde_json::from_str(&json).map(|only| vec![only])
        } else {
            serde_json::from_str(&json)
        };
        let mut entries: Vec<Self> = entries.map_err(|error| {
            Error::Unusable(
                path.display().to_string(),
                format!("{error}; give a compile_commands.json, or one entry of it"),
            )
        })?;
        for entry in &mut entries {
            entry.directory = path.with_file_name("").join(&entry.directory);
        }
        Ok(entries)
    }

    pub(super) fn source(&self) -> PathBuf {
        let path: PathBuf = self.directory.join(&self.file).components().collect();
        let folder = path
            .parent()
            .filter(|folder| folder.components().any(|part| part == Component::ParentDir));
        match folder.and_then(|folder| folder.canonicalize().ok()) {
            Some(real) => real.join(path.file_name().unwrap_or_default()),
            None => path,
        }
    }

    /// Whether it runs clang's compiler proper.
    pub(super) fn is_job(&self) -> bool {
        self.command()
            .is_ok_and(|command| command.invocation.tool == Tool::Cc1)
    }

    /// Whether it may compile for a GPU. IR names its own target.
    pub(super) fn is_for_gpu(&self) -> bool {
        let is_for_gpu = |format| {
            use Language::{Cuda, Hip, Hlsl, OpenCl, OpenClCxx};
            matches!(
                format,
                Format::Source(Cuda | Hip | OpenCl | OpenClCxx | Hlsl)
                    | Format::Ir
                    | Format::Bitcode
            )
        };
        let named = Format::of_extension(&super::extension_of(&self.file.to_string_lossy()));
        match self.command().map(|command| command.invocation) {
            Ok(invocation) if invocation.is_host_only() => false,
            Ok(invocation) => {
                invocation.target().is_some()
                    || is_for_gpu(invocation.reading(named.unwrap_or(Format::Output)).input)
            }
            Err(Error::UnknownProgram(program)) => {
                named.is_some_and(is_for_gpu) || program.ends_with("nvcc")
            }
            Err(_) => true,
        }
    }

    pub(super) fn command(&self) -> Result<SuggestedCommand, Error> {
        let words = self
            .arguments
            .clone()
            .or_else(|| shlex::split(self.command.as_ref()?))
            .unwrap_or_default();
        if words.is_empty() {
            let reason = "its entry has no `arguments`, and no `command` that a shell could read; give the command after `--`";
            let name = self.source().display().to_string();
            return Err(Error::Unusable(name, reason.to_owned()));
        }
        let folder = std::path::absolute(&self.directory).ok();
        let command = SuggestedCommand::of_build(
            expand_response_files(&words, &self.directory)?,
            folder.as_deref(),
        );
        let mut command = command.ok_or_else(|| Error::UnknownProgram(words[0].clone()))?;
        command.invocation.allow_named_paths(&self.directory);
        Ok(command)
    }
}
