//! Reduces machine IR: by its functions and lines, and then with llvm-reduce if the toolchain has that.

use std::time::Duration;

use itertools::Itertools;
use warpsmith_corpus::Finding;
use warpsmith_driver::{Flag, Format, Invocation, Kind, Options, Runner, Tool};
use warpsmith_reducer::reduce_list;

use super::reduction::Reduction;
use super::{flags, record};
use crate::{Compilation, Failure, Triager, control};

const LLVM_REDUCE_TIME: Duration = Duration::from_secs(45);

pub(super) fn minimize(triager: &Triager<'_>, failure: &Failure) -> Option<Finding> {
    (triager.progress)(&format!("reducing machine IR: {}", failure.signature));
    let reduction = Reduction::new(triager.runner, failure, triager.jobs);
    let best = flags::fewest(&reduction, &reduce(triager.runner, &reduction, failure));
    record::finding(triager, failure, reduction.confirm(&best)?)
}

/// The smallest machine IR that still fails, and that the machine verifier accepts.
pub(super) fn reduce(runner: &Runner, reduction: &Reduction<'_>, failure: &Failure) -> Compilation {
    let given = &failure.compilation;
    let holds = |text: &str| {
        let candidate = given.with_input(text);
        let holds = !reduction.is_overdue()
            && reduction.holds(&candidate)
            && control::mir_complaint(runner, &candidate)
                .is_none_or(|complaint| complaint.kind != Kind::MachineVerifier);
        if holds {
            (reduction.improved)(text);
        }
        holds
    };
    let mut text = by_parts(given.text().into_owned(), &holds);
    let smaller = Failure {
        compilation: given.with_input(&text),
        ..failure.clone()
    };
    if let Some(smallest) = by_llvm_reduce(runner, &smaller).filter(|smallest| holds(smallest)) {
        text = by_parts(smallest, &holds);
    }
    given.with_input(text)
}

/// Takes out comments, then documents, then functions of the IR and fields of the rest, then lines, and then names.
pub(super) fn by_parts(mut text: String, holds: &(dyn Fn(&str) -> bool + Sync)) -> String {
    let mut attempt = |change: &dyn Fn(&str) -> String| {
        let changed = change(&text);
        if changed != text && holds(&changed) {
            text = changed;
        }
    };
    attempt(&without_comments);
    let starts: [fn(&str) -> bool; 3] = [
        |line| line.starts_with("---"),
        |line| {
            !line.starts_with("   ") && !line.trim_end().ends_with([':', '}'])
                || !line.starts_with(' ')
        },
        |_| true,
    ];
    for starts_part in starts {
        attempt(&|text| {
            let lines = text.split_inclusive('\n').collect_vec();
            let parts = lines
                .chunk_by(|_, next| !starts_part(next))
                .map(<[_]>::concat)
                .collect_vec();
            // These make the text machine IR, and the verifier checks less without the last.
            let is_optional = |at: &usize| {
                let is_document = parts[*at].starts_with("---") && parts[*at].lines().count() > 1;
                let frame = ["---", "...", "name:", "tracksRegLiveness:"];
                let is_body = parts[*at].starts_with("body:");
                is_document || !(is_body || frame.iter().any(|start| parts[*at].starts_with(start)))
            };
            let optional = (0..parts.len()).filter(is_optional).collect_vec();
            let with = |kept: &[usize]| -> String {
                let stays = |at: &usize| !is_optional(at) || kept.contains(at);
                (0..parts.len())
                    .filter(stays)
                    .map(|at| &*parts[at])
                    .collect()
            };
            with(&reduce_list(&optional, |kept| holds(&with(kept))))
        });
    }
    attempt(&renamed);
    text
}

fn without_comments(mir: &str) -> String {
    let code = mir.lines().map(|line| {
        let is_comment = |&(at, _): &(usize, &str)| {
            let (before, rest) = line.split_at(at);
            // `#0` is a group of attributes.
            let is_attribute = rest.starts_with('#') && rest[1..].starts_with(char::is_numeric);
            !is_attribute && before.matches('"').count() % 2 == 0
        };
        let comment = line.match_indices([';', '#']).find(is_comment);
        line[..comment.map_or(line.len(), |(at, _)| at)].trim_end()
    });
    code.filter(|line| !line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// The same with functions that are called `f`, `f1` and so on.
fn renamed(mir: &str) -> String {
    let names = mir
        .lines()
        .filter_map(|line| Some((line, line.strip_prefix("name:")?.trim())));
    names
        .enumerate()
        .fold(mir.to_owned(), |text, (at, (line, name))| {
            let plain = if at == 0 {
                "f".to_owned()
            } else {
                format!("f{at}")
            };
            text.replace(&format!("{line}\n"), &format!("name: {plain}\n"))
                .replace(&format!("@{name}("), &format!("@{plain}("))
        })
}

fn by_llvm_reduce(runner: &Runner, failure: &Failure) -> Option<String> {
    let Compilation {
        toolchain,
        invocation,
        input,
        ..
    } = &failure.compilation;
    let signature = &failure.signature;
    if signature.kind.is_slow() || signature.kind.is_bad_output() {
        return None;
    }
    let quote = |word: &str| {
        shlex::try_quote(word)
            .map(|quoted| quoted.into_owned())
            .ok()
    };
    let llc = invocation.argv("-", "/dev/null");
    let mut script = format!(
        "log=$({} -x=mir <\"$1\" 2>&1) && exit 1",
        shlex::try_join(llc.iter().map(String::as_str)).ok()?
    );
    let crash = signature
        .kind
        .has_no_message()
        .then(|| "Stack dump".to_owned());
    for needle in signature.needles().into_iter().chain(crash) {
        script += &format!("; case $log in *{}*) ;; *) exit 1 ;; esac", quote(&needle)?);
    }
    let mut reduce =
        Invocation::new(Tool::LlvmReduce, Format::Mir).with_machine(invocation.machine.clone());
    let test = [
        "-test=/bin/sh",
        "-test-arg=-c",
        &format!("-test-arg={script}"),
        "-test-arg=sh",
    ];
    reduce
        .flags
        .extend(test.into_iter().chain(["-simplify-mir"]).map(Flag::new));
    let options = Options {
        cpu: Some(LLVM_REDUCE_TIME),
        ..Options::PLAIN
    };
    let run = runner.compile(&toolchain.adopt(&reduce).ok()?, input, options);
    let text = run.output_text();
    let is_smaller = run.has_passed()
        && (1..instruction_count(&failure.compilation.text())).contains(&instruction_count(&text));
    is_smaller.then(|| text.into_owned())
}

/// llvm-reduce adds a module and fields to what people write by hand, so only the bodies tell which text is smaller.
fn instruction_count(mir: &str) -> usize {
    let bodies = mir
        .split("\nbody:")
        .skip(1)
        .flat_map(|body| body.lines().skip(1).take_while(|line| *line != "..."));
    bodies
        .map(str::trim)
        .filter(|line| {
            !line.is_empty()
                && !line.starts_with([';', '#'])
                && !line.contains(": ")
                && !line.ends_with(':')
        })
        .count()
}
