//! Reads what `-print-before` and `-print-after` write.

use itertools::Itertools;
use warpsmith_driver::{Flag, Options, Runner};

use crate::Compilation;

const BANNER: &str = "*** IR Dump ";

/// One run of one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Step {
    /// As logs have it: `Early CSE`.
    pub(super) title: String,
    /// As flags have it: `early-cse`.
    pub(super) pass: String,
    /// How often the pass has run before.
    pub(super) repeat: usize,
    pub(super) is_on_machine_code: bool,
}

/// The passes that llc begins, in order, up to the one in which it stops.
pub(super) fn steps(runner: &Runner, llc: &Compilation) -> Vec<Step> {
    let printing = llc.invocation.with_flag(Flag::new("-print-before-all"));
    parse_steps(&llc.with(printing).run(runner, Options::default()).log)
}

fn parse_steps(log: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in log.lines() {
        let named = line
            .split_once("*** IR Dump Before ")
            .and_then(|(_, rest)| rest.split_once(") ***")?.0.rsplit_once(" ("));
        if let Some((title, pass)) = named {
            steps.push(Step {
                title: title.to_owned(),
                pass: pass.to_owned(),
                repeat: steps.iter().filter(|step| step.pass == pass).count(),
                is_on_machine_code: line.starts_with('#'),
            });
        }
    }
    steps
}

/// The whole module each time that `flag`, a `-print-before` or a `-print-after`, prints it.
pub(super) fn modules(runner: &Runner, compilation: &Compilation, flag: &str) -> Vec<String> {
    let printing = compilation
        .invocation
        .with_flag(Flag::new(flag))
        .with_flag(Flag::new("-print-module-scope"));
    parse_modules(
        &compilation
            .with(printing)
            .run(runner, Options::default())
            .log,
    )
}

/// The module `when` a step runs: before it or after it.
pub(super) fn module(
    runner: &Runner,
    llc: &Compilation,
    when: &str,
    step: &Step,
) -> Option<String> {
    let all = modules(runner, llc, &format!("-print-{when}={}", step.pass));
    all.into_iter().nth(step.repeat)
}

fn parse_modules(log: &str) -> Vec<String> {
    // The middle of a long log is left out, and with it the count of what was printed.
    if log.contains("\n[...]\n") {
        return Vec::new();
    }
    let module = |dump: &str| {
        let lines = dump.lines().skip(1);
        let ir = lines
            .scan(false, |is_in_function, line| {
                let is_ir = *is_in_function || is_top_level(line);
                *is_in_function = line.starts_with("define ") || (*is_in_function && line != "}");
                is_ir.then_some(line)
            })
            .filter(|line| !line.starts_with(';') && !line.starts_with("source_filename"));
        format!("{}\n", { ir }.join("\n").trim())
    };
    log.split(BANNER).skip(1).map(module).collect()
}

/// Whether a line outside any function is still IR, and not what the compiler says next.
fn is_top_level(line: &str) -> bool {
    const KEYWORDS: [&str; 6] = [
        "source_filename ",
        "target ",
        "define ",
        "declare ",
        "attributes ",
        "module asm ",
    ];
    line.is_empty()
        || line.starts_with([';', '@', '%', '!', '$'])
        || KEYWORDS.iter().any(|keyword| line.starts_with(keyword))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
*** IR Dump Before Early CSE (early-cse) *** (function: f)
; ModuleID = 'input.ll'
define void @f() {
start:
  ret void
}
*** IR Dump Before Early CSE (early-cse) ***
declare void @g()
Instruction does not dominate all uses!
%x = add i32 0, 0
# *** IR Dump Before Machine Sink (fast) (machine-sink) ***:
";

    #[test]
    fn a_pass_is_counted_each_time_that_it_runs() {
        let steps = parse_steps(LOG);
        let read = steps
            .iter()
            .map(|step| (&*step.pass, step.repeat, step.is_on_machine_code));
        assert_eq!(
            read.collect_vec(),
            [
                ("early-cse", 0, false),
                ("early-cse", 1, false),
                ("machine-sink", 0, true)
            ]
        );
    }

    #[test]
    fn a_module_ends_where_the_compiler_s_message_begins() {
        assert_eq!(
            parse_modules(LOG)[..2],
            [
                "define void @f() {\nstart:\n  ret void\n}\n",
                "declare void @g()\n"
            ]
        );
    }
}
