//! Looks for wrong code in an input that compiles.

use itertools::Itertools;
use warpsmith_driver::{Format, Options, Runner, Tool, Verdict};
use warpsmith_ir::Module;

use crate::minimize::back_end_alone;
use crate::{Compilation, Executed, Execution, Failure};

/// How many of an input's wrong functions are reduced, and how many skipped ones are named.
const MOST_REDUCED: usize = 12;
const MOST_NAMED: usize = 3;

/// What came of running an input's code.
pub(super) struct Search {
    /// One for each wrong function, with just that function and what it needs.
    pub(super) failures: Vec<Failure>,
    /// How many functions are right.
    pub(super) right: usize,
    /// What was run and what was not, for the user.
    pub(super) remark: String,
}

impl Search {
    /// Runs what `compilation` makes of its input. `text` is that input as text.
    pub(super) fn of(runner: &Runner, compilation: &Compilation, text: &[u8]) -> Self {
        let not_run = |remark: String| Self {
            failures: Vec::new(),
            right: 0,
            remark,
        };
        if !Execution::supports(compilation.target) {
            return not_run(Execution::no_runner(compilation.target));
        }
        let Some(llc) = on_llc(runner, compilation, text) else {
            return not_run("not run: only what llc makes of IR can be".to_owned());
        };
        let (run, executed) = llc.execute(
            runner,
            Execution::THOROUGH.with_gpu_of(runner),
            Options::default(),
        );
        if executed.wrong.is_empty() && run.verdict != Verdict::Ok {
            return not_run(format!("not run: from llc it gets {}", run.verdict));
        }
        let alone = |function: &str| {
            let mut module = Module::parse(&llc.text()).ok()?;
            module.keep_only(|name| name == function);
            let smaller = llc.with_input(module.to_string());
            let (run, _) = smaller.execute(
                runner,
                Execution::THOROUGH.with_gpu_of(runner),
                Options::default(),
            );
            Failure::of(smaller, &run)
        };
        let wrong = executed.wrong.iter().take(MOST_REDUCED);
        let failures = wrong.filter_map(|mismatch| {
            alone(&mismatch.function).or_else(|| Failure::of(llc.clone(), &run))
        });
        Self {
            failures: failures.collect(),
            right: executed.right(),
            remark: remark(&executed, runner.has_gpu()),
        }
    }
}

/// llc on the IR that the back end of `compilation` is given.
fn on_llc(runner: &Runner, compilation: &Compilation, text: &[u8]) -> Option<Compilation> {
    let invocation = &compilation.invocation;
    match (invocation.tool, invocation.input) {
        (Tool::Llc, Format::Ir) => Some(compilation.clone()),
        (Tool::Llc, Format::Bitcode) => compilation
            .with(invocation.reading(Format::Ir))
            .with_input(text)
            .on(&compilation.toolchain)
            .ok(),
        (tool, _) if tool.is_clang() => back_end_alone(runner, compilation),
        _ => None,
    }
}

fn remark(executed: &Executed, has_gpu: bool) -> String {
    let counted = |count: usize, what: &str| {
        (count > 0).then(|| {
            format!(
                "{count} {} {what}",
                if count == 1 { "function" } else { "functions" }
            )
        })
    };
    let skipped = executed
        .functions
        .iter()
        .filter_map(|run| Some((&run.function, run.skipped.as_ref()?)));
    let named = skipped
        .clone()
        .take(MOST_NAMED)
        .map(|(function, reason)| match &**function {
            "" => format!("not run: {reason}"),
            _ => format!("@{function} skipped: {reason}"),
        });
    let parts = [
        counted(executed.wrong.len(), "ran wrong"),
        counted(executed.right(), "ran right"),
        has_gpu.then(|| format!("the GPU agreed on {}", executed.agreements)),
        counted(
            executed.disagreements.len(),
            "ran otherwise on the GPU, which -v shows",
        ),
    ];
    let more = counted(skipped.count().saturating_sub(MOST_NAMED), "more skipped");
    let remark = parts
        .into_iter()
        .flatten()
        .chain(named)
        .chain(more)
        .join("; ");
    if remark.is_empty() {
        "not run: it has no function that another module could call".to_owned()
    } else {
        remark
    }
}
