//! The command that a user gives after `--`.

use std::path::Path;

use warpsmith_driver::{Flag, Format, Invocation, Tool, Toolchains};

use super::file::read_limited;
use super::shell::Simple;
use crate::Error;
use crate::text::decode;

/// The command that a user gave for `file`, with its input and output left open. It runs in the current folder.
pub fn user_command(words: &[String], file: &Path) -> Result<Invocation, Error> {
    // People quote the whole command, and paste it from a RUN line or a build log.
    let unquoted = match words {
        [only] if !Path::new(only).exists() => shlex::split(only),
        _ => None,
    };
    let whole = Simple {
        words: unquoted.unwrap_or_else(|| words.to_vec()),
        ..Simple::default()
    };
    let words = Some(whole.clone().without_launchers())
        .filter(|rest| !rest.words.is_empty())
        .unwrap_or(whole)
        .words;
    let (name, args) = words
        .split_first()
        .ok_or_else(|| Error::UnknownProgram(String::new()))?;
    if name.starts_with('-') {
        return Err(Error::FlagsWithoutCompiler(name.clone()));
    }
    let program = Toolchains::program(name)?;
    let folder = std::env::current_dir().ok();

    let real = file.canonicalize().ok();
    let is_input = |word: &str| {
        Path::new(word) == file || (real.is_some() && Path::new(word).canonicalize().ok() == real)
    };
    let with_place = |args: &[String]| -> Vec<String> {
        let is_name =
            |at: usize| at > 0 && matches!(&*args[at - 1], "-main-file-name" | "-include");
        (0..args.len())
            .map(|at| {
                if is_input(&args[at]) && !is_name(at) {
                    Flag::INPUT
                } else {
                    &args[at]
                }
                .to_owned()
            })
            .collect()
    };
    if program.tool() == Tool::Other {
        let mut script = Invocation::parse(program, &with_place(args), Format::Ir);
        (script.folder, script.is_trusted) = (folder, true);
        return Ok(script);
    }
    let args = Simple::of(expand_response_files(args, Path::new("."))?).words;
    let mut invocation = Invocation::parse(program, &with_place(&args), Format::Ir);
    invocation.take_output();
    // Only a linker cares where among its flags the input is.
    if invocation.tool != Tool::Lld {
        invocation
            .flags
            .retain(|flag| !matches!(flag.name(), Flag::INPUT | "%s" | "-"));
    }
    // A finding's command is run in its own folder, and must still find a link step's other inputs.
    for operand in invocation
        .flags
        .iter_mut()
        .filter(|flag| flag.is_operand() && Path::new(flag.name()).is_file())
    {
        if let Ok(path) = std::path::absolute(operand.name()) {
            *operand = Flag::new(&path.to_string_lossy());
        }
    }
    invocation.allow_named_paths(folder.as_deref().unwrap_or(Path::new(".")));
    // Without a path among its flags, a compiler can run where nothing that it writes is left behind.
    let holds_path = |flag: &Flag| {
        flag.is_operand()
            || flag.name().contains("load")
            || flag.value().is_some_and(|value| value.contains(['/', '.']))
    };
    if invocation.tool != Tool::Llc || invocation.flags.iter().any(holds_path) {
        invocation.folder = folder;
    }
    Ok(invocation)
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
