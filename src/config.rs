//! Reads the command line, and `warpsmith.toml` for the flags that the command line leaves out.
//!
//! A key is the name of a flag of `fuzz`, so the two cannot drift apart. Its value becomes the flag's default.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;
use warpsmith_corpus::FORMAT;

use crate::cli::Cli;

const DEFAULT_FILE: &str = "warpsmith.toml";
/// Keys whose values are paths, which start from the file's own folder.
const PATHS: &[&str] = &["out", "corpus", "known", "repo"];
const NOT_KEYS: &[&str] = &["config", "diff", "help", "json", "no-sandbox", "verbose"];
/// The keys that other commands share with `fuzz`, besides the options of every command. The rest only aim a
/// campaign: its `time` is no limit for `reduce`, and its `target` says nothing about a file to triage.
const SHARED_KEYS: &[(&str, &[&str])] = &[
    ("triage", &["toolchain", "baseline", "out"]),
    ("report", &["toolchain", "baseline", "out"]),
    ("check", &["toolchain"]),
    ("generate", &["toolchain"]),
    ("llc", &["toolchain"]),
    ("upgrade", &["out"]),
    ("bisect", &["out"]),
    ("known", &["out"]),
    ("merge", &["out"]),
];

/// One key of the file.
struct Setting {
    /// The ID of its flag.
    id: String,
    values: Vec<String>,
}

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
    // The file may supply a flag that is required, so this first look overlooks mistakes.
    let given = Cli::command()
        .ignore_errors(true)
        .try_get_matches()
        .map_err(|error| one_line(&error))?;
    let (mut command, is_named) = (Cli::command(), given.contains_id("config"));
    if let Some((path, (name, given))) = file(&given).zip(given.subcommand()) {
        for setting in read(&path).with_context(|| path.display().to_string())? {
            command = if has_arg(&command, &setting.id) {
                setting.applied_to(command)
            } else if setting.is_for(name, given) {
                let is_overridden = given.ids().any(|id| *id == *setting.id)
                    && given.value_source(&setting.id) == Some(ValueSource::CommandLine);
                if !is_named && !is_overridden {
                    setting.refuse_local_program()?;
                }
                command.mut_subcommand(name, |subcommand| setting.applied_to(subcommand))
            } else {
                command
            };
        }
    }
    command
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .map_err(|error| one_line(&error))
}

fn file(given: &ArgMatches) -> Option<PathBuf> {
    let (named, default) = (given.get_one::<PathBuf>("config"), Path::new(DEFAULT_FILE));
    named
        .cloned()
        .or_else(|| default.exists().then(|| default.to_owned()))
}

fn has_arg(command: &Command, id: &str) -> bool {
    command.get_arguments().any(|arg| arg.get_id() == id)
}

impl Setting {
    fn is_for(&self, subcommand: &str, given: &ArgMatches) -> bool {
        // A compiler command after `--` has already chosen the toolchain.
        let names_compiler = given.try_contains_id("command").unwrap_or(false);
        if self.id == "toolchain" && names_compiler {
            return false;
        }
        let shares = |(name, keys): &(&str, &[&str])| {
            *name == subcommand && keys.contains(&self.id.as_str())
        };
        subcommand == "fuzz" || SHARED_KEYS.iter().any(shares)
    }

    /// Fails if this chooses a compiler from the current folder, which may be a stranger's, or by a way from there.
    fn refuse_local_program(&self) -> Result<()> {
        let here = std::env::current_dir()?;
        let is_local = |value: &&String| {
            let path = Path::new(value);
            let leads_here = |part: &Path| {
                part.canonicalize()
                    .is_ok_and(|real| real.starts_with(&here))
            };
            if path.is_absolute() {
                path.ancestors().any(leads_here)
            } else {
                value.contains('/') || path.exists()
            }
        };
        match self.values.iter().find(is_local) {
            Some(value) if matches!(&*self.id, "toolchain" | "baseline") => bail!(
                "{DEFAULT_FILE} chooses `{value}` from its own folder as the {}; if you trust the file, add --config {DEFAULT_FILE}",
                self.id
            ),
            _ => Ok(()),
        }
    }

    fn applied_to(&self, command: Command) -> Command {
        // Unlike `mut_arg`, this keeps the positional arguments in their order.
        command.mut_args(|arg| {
            let fits = self.values.len() == 1 || matches!(arg.get_action(), ArgAction::Append);
            if arg.get_id() == &self.id && fits {
                arg.required(false).default_values(self.values.clone())
            } else {
                arg
            }
        })
    }
}

/// The file's settings. Each is checked as a flag of `fuzz`, so that a mistake is put down to the file.
fn read(path: &Path) -> Result<Vec<Setting>> {
    let mut command = Cli::command();
    command.build();
    let flags = command
        .find_subcommand("fuzz")
        .into_iter()
        .flat_map(Command::get_arguments)
        .filter_map(|arg| Some((arg.get_long()?, arg)))
        .filter(|(key, _)| !NOT_KEYS.contains(key))
        .collect_vec();

    let mut settings = Vec::new();
    for (key, value) in table(path)? {
        let Some((_, arg)) = flags.iter().find(|(known, _)| *known == key) else {
            let likeness = |known: &&str| (strsim::jaro_winkler(known, &key) * 1000.0) as u32;
            let nearest = flags.iter().map(|(known, _)| *known).max_by_key(likeness);
            bail!(
                "unknown key `{key}`; did you mean `{}`?",
                nearest.unwrap_or_default()
            );
        };
        let values = values(&key, arg, &value, path)?;
        if arg.get_action().takes_values() {
            let flags = values.iter().map(|value| format!("--{key}={value}"));
            let words = ["warpsmith", "fuzz"].map(str::to_owned).into_iter();
            Cli::try_parse_from(words.chain(flags)).map_err(|error| one_line(&error))?;
        }
        let id = arg.get_id().to_string();
        settings.push(Setting { id, values });
    }
    Ok(settings)
}

fn table(path: &Path) -> Result<toml::Table> {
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
    match table.remove("format") {
        Some(toml::Value::Integer(format)) if format > FORMAT.into() => bail!(
            "it has format {format}, and this warpsmith reads up to format {FORMAT}; upgrade warpsmith"
        ),
        None | Some(toml::Value::Integer(_)) => {}
        Some(other) => bail!(
            "`format` is the {} {other}, and must be a whole number; write `format = {FORMAT}`",
            other.type_str()
        ),
    }
    Ok(table)
}

/// A key's value as it would stand on the command line.
fn values(key: &str, arg: &Arg, value: &toml::Value, file: &Path) -> Result<Vec<String>> {
    if !arg.get_action().takes_values() {
        let is_on = value.as_bool();
        let is_on =
            is_on.with_context(|| format!("`{key}` takes true or false, without quotes"))?;
        return Ok(vec![is_on.to_string()]);
    }
    let word = |value: &toml::Value| {
        let text = match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(number) => number.to_string(),
            _ => bail!(
                "`{key}` takes a text, a whole number or a list of them; put its value in quotes"
            ),
        };
        let names_build = matches!(key, "toolchain" | "baseline") && text.contains('/');
        if text.is_empty() || !(PATHS.contains(&key) || names_build) {
            return Ok(text);
        }
        let at_home = text
            .strip_prefix("~/")
            .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = at_home.unwrap_or_else(|| file.with_file_name("").join(&text));
        Ok(path.display().to_string())
    };
    let list = value.as_array().map(Vec::as_slice);
    let list = list.unwrap_or(std::slice::from_ref(value));
    list.iter().map(word).collect()
}
