//! Reads the command line, and `warpsmith.toml` for the flags of `fuzz` that the command line leaves out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;
use warpsmith_corpus::FORMAT;

use crate::cli::Cli;

const DEFAULT_FILE: &str = "warpsmith.toml";
/// Keys whose values are paths, which start from the file's own folder.
const PATHS: &[&str] = &["out", "corpus", "known"];
/// Keys whose values are `true` or `false`.
const SWITCHES: &[&str] = &["no-fork-server"];
const NOT_KEYS: &[&str] = &["config", "help", "json", "verbose"];

/// clap's message without its usage text. Help and the version are printed, and end the program.
fn one_line(error: &clap::Error) -> anyhow::Error {
    if matches!(
        error.kind(),
        ErrorKind::DisplayHelp
            | ErrorKind::DisplayVersion
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    ) {
        error.exit();
    }
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let message = lines
        .filter(|line| !line.is_empty())
        .join(" ")
        .replace(" tip: ", "; ");
    let hint = if error.kind() == ErrorKind::ValueValidation {
        ""
    } else {
        "; see --help"
    };
    anyhow!("{}{hint}", message.trim_start_matches("error: "))
}

pub(crate) fn arguments() -> Result<Cli> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let matches = Cli::command()
        .try_get_matches_from(&words)
        .map_err(|error| one_line(&error))?;
    let file = matches.subcommand_matches("fuzz").and_then(|fuzz| {
        let default = Some(PathBuf::from(DEFAULT_FILE)).filter(|path| path.exists());
        Some((
            fuzz,
            fuzz.get_one::<PathBuf>("config").cloned().or(default)?,
        ))
    });
    let Some((fuzz, path)) = file else {
        return Cli::from_arg_matches(&matches).map_err(|error| one_line(&error));
    };
    let place = || path.display().to_string();
    words.extend(
        flags_of(&path, fuzz)
            .with_context(place)?
            .into_iter()
            .map(OsString::from),
    );
    Cli::try_parse_from(words)
        .map_err(|error| one_line(&error))
        .with_context(place)
}

/// The file's settings as flags, less those that were `given`. A key is a flag's name, so the two cannot drift apart.
fn flags_of(path: &Path, given: &ArgMatches) -> Result<Vec<String>> {
    let text = warpsmith_triage::decode(
        &std::fs::read(path).map_err(|error| anyhow!("{error}; check the path"))?,
    );
    let mut table: toml::Table = toml::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1);
        anyhow!("line {line}: {}; correct the file", error.message().trim())
    })?;
    if let Some(format) = table.remove("format").filter(|format| {
        format
            .as_integer()
            .is_none_or(|number| number > FORMAT.into())
    }) {
        bail!(
            "it has format {format}, and this warpsmith reads up to format {FORMAT}; upgrade warpsmith"
        );
    }
    let mut command = Cli::command();
    command.build();
    let all = command
        .find_subcommand("fuzz")
        .into_iter()
        .flat_map(clap::Command::get_arguments);
    let keys = all
        .filter_map(|arg| Some((arg.get_long()?, arg.get_id().as_str())))
        .filter(|(key, _)| !NOT_KEYS.contains(key))
        .collect_vec();

    let mut flags = Vec::new();
    for (key, value) in table {
        let Some((_, id)) = keys.iter().find(|(known, _)| *known == key) else {
            let likeness = |known: &&str| (strsim::jaro_winkler(known, &key) * 1000.0) as u32;
            bail!(
                "unknown key `{key}`; did you mean `{}`?",
                keys.iter()
                    .map(|(known, _)| *known)
                    .max_by_key(likeness)
                    .unwrap_or_default()
            );
        };
        if given.value_source(id) == Some(ValueSource::CommandLine) {
            continue;
        }
        if let (true, Some(is_on)) = (SWITCHES.contains(&key.as_str()), value.as_bool()) {
            flags.extend(is_on.then(|| format!("--{key}")));
            continue;
        }
        for value in value
            .as_array()
            .map_or(std::slice::from_ref(&value), Vec::as_slice)
        {
            let text = match value {
                toml::Value::String(text) => text.clone(),
                toml::Value::Integer(number) => number.to_string(),
                _ => bail!(
                    "`{key}` takes a text, a whole number or a list of them; put its value in quotes"
                ),
            };
            let is_path = PATHS.contains(&key.as_str())
                || (matches!(key.as_str(), "toolchain" | "baseline") && text.contains('/'));
            let at_home = text
                .strip_prefix("~/")
                .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
            let value = if is_path {
                at_home
                    .unwrap_or_else(|| path.with_file_name("").join(&text))
                    .display()
                    .to_string()
            } else {
                text
            };
            flags.push(format!("--{key}={value}"));
        }
    }
    Ok(flags)
}
