//! `repro.sh`: tells this bug from none and from another, as `git bisect run` wants it.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Kind};

use super::portable::BITCODE;
use crate::escape::shell_line;
use crate::templates::render;

/// How often a failure that does not always show is given the chance to.
const FLAKY_ATTEMPTS: u32 = 5;
/// Unless the bug is a hang, the limit only has to end a stray one. A debug build is this much slower.
const PATIENCE: u64 = 30;

/// How the script recognises the bug.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Symptom {
    Message,
    /// A message whose first line alone counts: the lines below it list the node's operands.
    Selection,
    Signal,
    AnyCrash,
    Hang,
    Memory,
    Symbol,
    Rejection,
}

#[derive(Serialize)]
struct Script<'a> {
    variable: String,
    reproducer: &'a str,
    tool: String,
    /// What makes bitcode of the reproducer, for a tool that needs that.
    assembler: Option<Vec<String>>,
    /// The stored command, and the tool's arguments alone. Both end in the flag that names the output.
    command: Vec<String>,
    args: Vec<String>,
    optional_flag: Option<String>,
    validator: Option<&'a [String]>,
    symptom: Symptom,
    needles: Vec<String>,
    attempts: u32,
    cpu_seconds: u64,
    memory_kib: Option<u64>,
}

/// The script for wrong code, which only warpsmith can recognise.
#[derive(Serialize)]
struct Replay<'a> {
    reproducer: &'a str,
    compiler: &'a str,
    run_line: String,
    needs_gpu: bool,
}

fn replay(finding: &Finding) -> io::Result<String> {
    // Triton's LLVM is called through `warpsmith llc --toolchain FOLDER`.
    let folder = finding
        .command
        .iter()
        .skip_while(|word| *word != "--toolchain")
        .nth(1);
    let args = finding.invocation().for_any_version().args();
    let replay = Replay {
        reproducer: &finding.reproducer,
        compiler: folder
            .or(finding.command.first())
            .map_or("llc", String::as_str),
        run_line: format!("; RUN: llc {} %s", shell_line(&args)),
        needs_gpu: finding.signature.blames_assembler(),
    };
    render("replay.sh", replay)
}

pub(super) fn text(finding: &Finding) -> io::Result<String> {
    if finding.miscompile().is_some() {
        return replay(finding);
    }
    let (symptom, limits) = (Symptom::of(finding), finding.limits());
    let invocation = finding.invocation();
    let is_bitcode = invocation.input == Format::Bitcode;
    let portable = invocation.for_any_version();
    let mut args = portable.args_with(
        if is_bitcode {
            BITCODE
        } else {
            &finding.reproducer
        },
        "",
    );
    args.pop();
    let optional_flag = invocation
        .flags
        .iter()
        .find(|flag| !portable.flags.contains(flag))
        .map(ToString::to_string);
    let (assembler, mut command) = match &finding.command[..] {
        [_, _, script] if is_bitcode => {
            let (first, second) = script.split_once(" && ").unwrap_or_default();
            (
                shlex::split(first),
                shlex::split(second).unwrap_or_default(),
            )
        }
        command => (None, command.to_vec()),
    };
    if command.pop_if(|output| output == "/dev/null").is_none() {
        command.extend(args.last().cloned());
    }
    let script = Script {
        variable: finding.tool.name().to_uppercase().replace(['.', '-'], "_"),
        tool: finding.tool.to_string(),
        reproducer: &finding.reproducer,
        assembler,
        command,
        args,
        optional_flag,
        validator: finding.validator.as_deref(),
        symptom,
        needles: needles(finding, symptom)
            .iter()
            .map(|needle| plain_words(needle))
            .collect(),
        attempts: if finding.flaky { FLAKY_ATTEMPTS } else { 1 },
        cpu_seconds: limits.cpu.as_secs()
            * if symptom == Symptom::Hang {
                1
            } else {
                PATIENCE
            },
        // A limit on memory would keep a sanitizer build from starting.
        memory_kib: match symptom {
            Symptom::Memory => limits.memory.map(|bytes| bytes >> 10),
            _ => None,
        },
    };
    render("repro.sh", script)
}

impl Symptom {
    fn of(finding: &Finding) -> Self {
        match finding.kind {
            Kind::Hang => Self::Hang,
            Kind::OutOfMemory => Self::Memory,
            Kind::UnresolvedSymbol => Self::Symbol,
            Kind::InvalidOutput if finding.validator.is_some() => Self::Rejection,
            Kind::InvalidOutput | Kind::NewlyRejected => Self::Message,
            _ if finding.flaky => Self::AnyCrash,
            Kind::Signal => Self::Signal,
            Kind::CannotSelect => Self::Selection,
            _ => Self::Message,
        }
    }
}

/// A text as the script's `read_log` leaves it.
fn plain_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_graphic());
    words.filter(|word| !word.is_empty()).join(" ")
}

fn needles(finding: &Finding, symptom: Symptom) -> Vec<String> {
    let signature = &finding.signature;
    match symptom {
        Symptom::AnyCrash => Vec::new(),
        Symptom::Symbol => vec![signature.what.clone()],
        Symptom::Selection => {
            let types = signature.types.split_terminator(", ").map(str::to_owned);
            std::iter::once(signature.what.clone())
                .chain(types)
                .collect()
        }
        _ => signature.needles(),
    }
}
