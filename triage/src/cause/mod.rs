//! Looks behind a failure: the pass to blame, the line of the user's source, and ways round it.

mod culprit;
mod limit;
mod location;
mod miscompile;
mod newest;
mod passes;
mod workaround;

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpsmith_corpus::{Diagnosis, Finding};
use warpsmith_driver::{Format, Invocation, Kind, Options, Program, Runner, Toolchain, demangled};
use warpsmith_ir::Module;

pub use self::location::Location;
pub use self::workaround::Workaround;
use crate::{Checked, Checks, Compilation, Evidence, Failure, Triager, Verdict, compare, minimize};

/// What the owner of an input can do about one of its findings. It speaks of that input, so it is not stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guidance {
    /// The finding's ID.
    #[serde(skip)]
    pub finding: String,
    /// The kernel or function that has the failure.
    pub function: Option<FailingFunction>,
    /// The place in the source that leads to it.
    pub location: Option<Location>,
    /// The optional pass with which the whole input begins to fail.
    pub leading_pass: Option<String>,
    /// What was seen to compile the whole input, least costly first.
    pub workarounds: Vec<Workaround>,
    /// Whether each workaround's code was run, and is right where the input's was wrong.
    pub workarounds_run_right: bool,
    /// Whether there was time to try every change.
    pub tried_every_change: bool,
}

/// The function of an input in which a failure is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailingFunction {
    /// Its name in the IR.
    pub symbol: String,
    /// Its name in the source.
    pub name: String,
    /// Whether the host launches it.
    pub is_kernel: bool,
}

impl FailingFunction {
    /// What to call it.
    pub fn noun(&self) -> &'static str {
        if self.is_kernel { "kernel" } else { "function" }
    }

    /// The function that a failure on IR names.
    pub(crate) fn of(on_ir: &Failure) -> Option<Self> {
        let module = Module::parse(&on_ir.compilation.text()).ok()?;
        // Triton's log seldom names a function, but its modules have just one.
        let only = || {
            Some(
                module
                    .definitions()
                    .exactly_one()
                    .ok()?
                    .name
                    .trim_matches('"')
                    .to_owned(),
            )
        };
        let symbol = on_ir
            .function
            .clone()
            .or_else(|| on_ir.compilation.invocation.is_triton().then(only)?)?;
        let function = module
            .definitions()
            .find(|function| function.name.trim_matches('"') == symbol)?;
        Some(Self {
            name: demangled(&symbol).unwrap_or_else(|| symbol.clone()),
            is_kernel: function.is_kernel(),
            symbol,
        })
    }
}

/// A finding, with the function of the input that it came from.
pub(crate) struct Found {
    pub(crate) finding: Finding,
    pub(crate) function: Option<FailingFunction>,
}

/// The guidance for each of the `findings` that `failure` has given, in the order in which they were found.
/// `others` are the toolchains to which the user might move.
pub(crate) fn guide(
    triager: &Triager<'_>,
    failure: &Failure,
    name: &str,
    findings: &[Found],
    others: &[Arc<Toolchain>],
) -> Vec<Guidance> {
    let Some(Found { finding: first, .. }) = findings.first() else {
        return Vec::new();
    };
    (triager.progress)("looking for a workaround");
    // Misuse has its advice, and a flag that hides it would mend nothing.
    let search = match first.advice {
        Some(_) => workaround::Results::default(),
        None => workaround::search(triager.runner, failure, first, others),
    };
    let locations = location::find(triager.runner, failure, name, findings);
    let guidance = |(Found { finding, function }, location): (&Found, Option<Location>)| Guidance {
        finding: finding.id.clone(),
        function: function.clone(),
        workarounds_run_right: failure.checks().executes(),
        tried_every_change: search.is_complete,
        location,
        leading_pass: if finding.id == first.id {
            search.leading_pass.clone()
        } else {
            None
        },
        workarounds: search.workarounds.clone(),
    };
    findings.iter().zip(locations).map(guidance).collect()
}

/// Gives a finding that has been compared what its report needs: its diagnosis, and the newest toolchain's failure.
pub(crate) fn complete(
    triager: &Triager<'_>,
    finding: &mut Finding,
    toolchains: &[Arc<Toolchain>],
) {
    // An earlier release may have stored wrong code with a title that only lists instructions.
    if finding.plain_title().is_none()
        && finding.miscompile().is_some()
        && let Some(toolchain) = toolchains
            .iter()
            .find(|one| one.identity == finding.toolchain)
        && let Some(own) = compare::own_compilation(finding, toolchain)
        && let Ok(module) = Module::parse(&own.text())
    {
        minimize::describe(triager.runner, &own, &module, finding);
    }
    diagnose(triager, finding, toolchains);
    if finding.newest_failure().is_none()
        && let Some(other) = newest::other_failure(triager, finding, toolchains)
    {
        finding.set_newest_failure(other);
    }
}

/// Gives a finding its diagnosis, unless it has one or its own toolchain is not among `toolchains`.
pub(crate) fn diagnose(
    triager: &Triager<'_>,
    finding: &mut Finding,
    toolchains: &[Arc<Toolchain>],
) {
    let is_own = |toolchain: &&Arc<Toolchain>| toolchain.identity == finding.toolchain;
    let Some(toolchain) = toolchains.iter().find(is_own) else {
        return;
    };
    if finding.advice.is_some() || finding.diagnosis().is_some() {
        return;
    }
    let runner = triager.runner;
    let mut diagnosis = Diagnosis {
        commit: toolchain.commit(runner),
        ..Diagnosis::default()
    };
    // Each run of a hang takes the whole time limit.
    if !finding.kind.is_slow()
        && let Some(own) = compare::own_compilation(finding, toolchain)
    {
        let run = Checks::seeing(&finding.signature)
            .plain()
            .judge(runner, &own)
            .run;
        diagnosis.signal = run.signal_name().map(str::to_owned);
        if finding.kind == Kind::Signal {
            diagnosis.symbolized_log = symbolized_log(runner, &own, &finding.texts.log);
        }
        if finding.kind == Kind::MachineVerifier {
            diagnosis.without_verifier = without_verifier(runner, &own);
        }
        if finding.invalid_ir().is_some() {
            diagnosis.verifier_log = complaint_about_emitted_ir(runner, &own);
        } else if let Some(failure) = Failure::of(own, &run) {
            culprit::blame(triager, &failure, &mut diagnosis);
        }
    }
    if !runner.is_stopped() {
        finding.set_diagnosis(&diagnosis);
    }
}

/// The first index below `count` at which `holds`, given that it holds from there on. `count` if there is none.
fn first_where(count: usize, holds: impl Fn(usize) -> bool) -> usize {
    let indices: Vec<usize> = (0..count).collect();
    indices.partition_point(|&index| !holds(index))
}

/// The log of a run that may use llvm-symbolizer, if that gives source lines. Other runs save that time.
fn symbolized_log(runner: &Runner, own: &Compilation, plain_log: &str) -> Option<String> {
    let (Program::Llc(path) | Program::Opt(path)) = &own.invocation.program else {
        return None;
    };
    let args = own.invocation.args_with("{input}", "/dev/null");
    let as_typed = Invocation::verbatim(path.clone(), &args, own.invocation.input);
    let log = own.with(as_typed).run(runner, Options::PLAIN).log;
    let names = |log: &str| log.lines().filter(|line| line.contains("::")).count();
    (names(&log) > names(plain_log)).then_some(log)
}

/// What comes of a compilation if the machine verifier does not stop it. `None` if no flag has asked for the verifier.
fn without_verifier(runner: &Runner, own: &Compilation) -> Option<String> {
    let lax = (own.invocation).without(|flag| flag.name() == culprit::VERIFY_MACHINE_CODE);
    if lax == own.invocation {
        return None;
    }
    let checks = Checks::LOG.and_all_others();
    match checks.judge_fully(runner, &own.with(lax)).verdict {
        Verdict::Passed(Checked { gaps, .. }) => {
            let output = match (&gaps.validator, &gaps.execution) {
                (None, None) => "is valid and runs right",
                (None, Some(_)) => "is valid, though it was not run",
                (Some(_), None) => "runs right, though it was not validated",
                (Some(_), Some(_)) => "was not checked",
            };
            Some(format!(
                "Only the machine verifier objects. Without it, the output {output}."
            ))
        }
        Verdict::Failed(Evidence { signature, .. }) => Some(format!(
            "It fails without the machine verifier too: {signature}"
        )),
        _ => None,
    }
}

/// What the parser or the verifier says against `ir`.
fn complaint_about(runner: &Runner, toolchain: &Toolchain, ir: &str) -> Option<String> {
    let run = runner.compile(
        &toolchain.converter(Format::Bitcode)?,
        ir,
        Options::default(),
    );
    matches!((&run).into(), Verdict::Invalid(_)).then_some(run.log)
}

fn complaint_about_emitted_ir(runner: &Runner, source: &Compilation) -> Option<String> {
    let front_end = source.with(source.invocation.emitting_ir());
    let emitted = front_end.run(runner, Options::PLAIN);
    complaint_about(runner, &source.toolchain, &emitted.output_text())
}
