//! `warpsmith reduce`.

use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde_json::json;
use warpsmith_corpus::write_atomically;
use warpsmith_driver::{Format, Invocation, Toolchains};
use warpsmith_triage::{Reason, Shrunk, Submission, Test, Triager, Verdict, user_command};

use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::session::{NO_VERDICT, NOT_RUN, Shared};
use crate::values::{self, Find};

/// How long after `--time` a run may still take, so that the result can be confirmed.
const GRACE: Duration = Duration::from_millis(1500);
/// Longer than anybody waits.
const NO_TIME_LIMIT: Duration = Duration::from_hours(24 * 365);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// IR, bitcode, MIR or source, or - for standard input
    file: PathBuf,
    /// Where the result goes, as text. It always holds the best so far
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    /// A script that exits 0 if the file that it is given is interesting, as for llvm-reduce
    #[arg(long, value_name = "SCRIPT", conflicts_with = "command")]
    test: Option<PathBuf>,
    /// An argument for the script, before the file
    #[arg(
        long,
        value_name = "ARG",
        requires = "test",
        allow_hyphen_values = true
    )]
    test_arg: Vec<String>,
    /// What counts as a failure. With wrong-code the compiler's output is run too
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "KINDS",
        default_value = "crashes"
    )]
    find: Vec<Find>,
    /// Settle for the best so far after this long
    #[arg(long, value_parser = values::duration)]
    time: Option<Duration>,
    /// The command that fails. FILE is appended if it is not named
    #[arg(last = true, value_name = "COMPILER ARGS")]
    command: Vec<String>,
}

/// The file that OUT stands for, if it is safe to replace that again and again.
fn destination(out: &Path, inputs: &[&Path]) -> Result<PathBuf> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if identity(out).is_some() && inputs.iter().any(|input| identity(input) == identity(out)) {
        bail!(
            "{} is the input, which is never changed; give -o another name",
            out.display()
        );
    }
    if out.exists() && !out.is_file() || out == Path::new("-") {
        bail!(
            "{} is not a regular file; give -o the name of one",
            out.display()
        );
    }
    if let Some(folder) = out
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
    {
        bail!(
            "there is no folder {}; make it, or give -o another name",
            folder.display()
        );
    }
    Ok(out.canonicalize().unwrap_or_else(|_| out.to_owned()))
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let finds_wrong_code = args.find.contains(&Find::WrongCode);
    if args.test.is_none() {
        return reduce(
            args,
            &Triager {
                finds_wrong_code,
                ..*triager
            },
            shared,
        );
    }
    if finds_wrong_code {
        bail!(
            "the script of --test decides what fails; leave out --find, or give the compiler's command after `--`"
        );
    }
    // A script runs as under llvm-reduce: one at a time, and without limits unless they are asked for.
    let mut limits = triager.runner.limits();
    limits.cpu = shared.timeout.unwrap_or(NO_TIME_LIMIT);
    limits.memory.take_if(|_| shared.memory.is_none());
    limits.file_size = u64::MAX;
    let runner = triager.runner.under(limits)?;
    let mut for_script = Triager::new(&runner, triager.toolchains);
    for_script.jobs = shared.jobs.map_or(1, NonZeroUsize::get);
    reduce(args, &for_script, shared)
}

fn reduce(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let started = Instant::now();

    let test = match &args.test {
        Some(script) => {
            // A file here comes before a program of that name on the PATH.
            let script = if script.exists() {
                Path::new(".").join(script)
            } else {
                script.clone()
            };
            let program = Toolchains::program(&script.to_string_lossy())?;
            let mut script =
                Invocation::verbatim(program.path().into(), &args.test_arg, Format::Ir);
            script.folder = std::env::current_dir().ok();
            script.is_trusted = true;
            Test::Script(script)
        }
        None if args.command.is_empty() => {
            bail!(
                "nothing says what fails; give the compiler's command after `--`, or a script with --test"
            )
        }
        None => Test::Fails(user_command(&args.command, &args.file)?),
    };
    let submission = Submission::read(&args.file)?;
    // A crash script or a database entry leads to another file.
    let inputs = [
        &args.file,
        Path::new(&submission.name),
        args.test.as_deref().unwrap_or(&args.file),
    ];
    let out = destination(&args.out, &inputs)?;

    // The sizes of the first and the latest text, in lines and bytes.
    let (sizes, failure, progress) = (
        Mutex::new(Vec::new()),
        Mutex::new(None),
        Progress::new(args.time),
    );
    let deadline = args.time.map(|time| started + time);
    triager
        .runner
        .set_deadline(deadline.map(|deadline| deadline + GRACE));
    let improved = |text: &str| {
        let mut sizes = sizes.lock();
        sizes.truncate(1);
        let &mut (lines, bytes) = sizes.push_mut((text.lines().count(), text.len()));
        progress.show(&format!(
            "{lines} lines, {bytes} bytes, after {} runs",
            triager.runner.runs()
        ));
        if let Err(error) = write_atomically(&out, text.as_bytes()) {
            *failure.lock() = Some(error);
            triager.runner.set_deadline(Some(started));
        }
    };
    let result = triager.reduce(&submission, test, deadline, &improved)?;
    drop(progress);
    failure.into_inner().map_or(Ok(()), Err)?;

    let (signature, flaky, command) = match result {
        Shrunk::Done {
            signature,
            flaky,
            command,
        } => (signature, flaky, command),
        Shrunk::Not(Verdict::Unchecked(Reason::NoAnswer(_))) if triager.runner.is_stopped() => {
            output::warn(format!(
                "stopped during the first run, so {} is the whole input, and untested; give it more time",
                args.out.display()
            ));
            (None, false, None)
        }
        Shrunk::Not(Verdict::Unchecked(Reason::NoAnswer(reason))) => {
            bail!("the first run gave no verdict ({reason}); {NO_VERDICT}")
        }
        Shrunk::Not(Verdict::Unchecked(reason)) => {
            bail!("nothing could be checked ({reason}); {NOT_RUN}")
        }
        Shrunk::Not(verdict @ Verdict::Invalid(_)) if args.test.is_none() => {
            bail!("the compiler is not at fault ({verdict}); correct the input or the command")
        }
        Shrunk::Not(verdict) => {
            let why = if args.test.is_some() {
                "the script does not exit 0 for the input".to_owned()
            } else {
                verdict.to_string()
            };
            if shared.json {
                output::json(&json!({ "reduced": false, "verdict": why }))
            } else {
                output::say(format!("no failure: {why}"))
            }
            return Ok(Exit::No);
        }
    };
    let sizes = sizes.into_inner();
    let (before, after) = (
        sizes.first().copied().unwrap_or_default(),
        sizes.last().copied().unwrap_or_default(),
    );
    let (runs, seconds, name) = (
        triager.runner.runs(),
        started.elapsed().as_secs_f64(),
        args.out.to_string_lossy(),
    );
    let command = command.map(|invocation| {
        let mut argv = invocation.argv(&name, "/dev/null");
        argv[0] = Toolchains::short_name(invocation.program.path());
        argv
    });
    if shared.json {
        output::json(&json!({
            "reduced": true, "out": name, "lines": after.0, "bytes": after.1, "runs": runs, "seconds": seconds, "flaky": flaky,
            "kind": signature.as_ref().map(|signature| signature.kind), "title": signature.map(|signature| signature.to_string()), "command": command,
        }));
        return Ok(Exit::Done);
    }
    if let Some(signature) = signature {
        output::heading(format!(
            "{signature}{}",
            if flaky {
                " (flaky: it does not fail in the same way every time)"
            } else {
                ""
            }
        ));
    }
    output::say(format!(
        "{name}: {} lines and {} bytes, from {} and {}, in {runs} runs and {seconds:.2} s",
        after.0, after.1, before.0, before.1
    ));
    command
        .iter()
        .for_each(|command| output::say(format!("$ {}", output::shell(command))));
    Ok(Exit::Done)
}
