//! From a failure on machine IR to a finding. Only llvm-reduce can reduce that, so without it the input stays whole.

use warpsmith_corpus::Finding;
use warpsmith_driver::{Flag, Format, Invocation, Kind, Options, Tool, Verdict};

use super::reduction::Reduction;
use super::{Effort, flags, record};
use crate::{Compilation, Failure, control};

pub(super) fn minimize(effort: &Effort<'_>, failure: &Failure) -> Option<Finding> {
    (effort.progress)(&format!("reducing machine IR: {}", failure.signature));
    let reduction = Reduction::new(effort.runner, failure, effort.jobs);
    let smaller = by_llvm_reduce(effort, failure).filter(|smaller| {
        let complaint = control::mir_complaint(effort.runner, smaller);
        reduction.holds(smaller)
            && complaint.is_none_or(|complaint| complaint.kind != Kind::MachineVerifier)
    });
    let best = flags::fewest(&reduction, smaller.as_ref().unwrap_or(&failure.compilation));
    record::finding(effort, failure, reduction.confirm(&best)?)
}

fn by_llvm_reduce(effort: &Effort<'_>, failure: &Failure) -> Option<Compilation> {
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
        cpu: Some(effort.source_time / 4),
        ..Options::PLAIN
    };
    let run = effort
        .runner
        .compile(&toolchain.adopt(&reduce).ok()?, input, options);
    let text = run.output_text();
    let is_smaller = run.verdict == Verdict::Ok
        && (1..instruction_count(&failure.compilation.text())).contains(&instruction_count(&text));
    is_smaller.then(|| failure.compilation.with_input(&run.output))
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
