//! Runs a finding's reproducers on other toolchains, targets and settings.

use std::sync::Arc;

use itertools::iproduct;
use rayon::prelude::*;
use warpsmith_corpus::{Cell, Finding, Input, Outcome, Setting, Source, Tool};
use warpsmith_driver::{
    Command, Kind, Options, Program, Run, Signature, Toolchain, Verdict, backend, option,
    set_option,
};
use warpsmith_ir::{Language, Module, Target};

use crate::input::harmless;
use crate::{Case, Lab};

/// How often a flaky failure is given the chance to show.
const FLAKY_TRIES: usize = 5;

/// Why a run that exited 0 has not compiled the program after all, if so.
pub(crate) fn really_compiled(command: &Command, text: &str, run: &Run) -> Result<(), String> {
    let output = run.output_text();
    if let Some(flag) = command.ignored_arg() {
        return Err(format!("it has no way to take {flag}"));
    }
    if !command.reads_ir() {
        let is_assembly = run.output.is_ascii() && command.args.iter().any(|arg| arg == "-S");
        let has_code = [".entry", ".func", "@function", "OpFunction"]
            .iter()
            .any(|mark| output.contains(mark));
        return if has_code || !is_assembly {
            Ok(())
        } else {
            Err("it emits no code for this input".to_owned())
        };
    }
    let mut intrinsics = text
        .split("@llvm.")
        .skip(1)
        .filter_map(|rest| Some(format!("llvm.{}", rest.split_once('(')?.0)));
    match intrinsics.find(|name| command.program.is_back_end() && output.contains(name)) {
        Some(name) => Err(format!("it takes {name} for an external function")),
        None => Ok(()),
    }
}

/// The CUDA and HIP dialects of a kernel without an SDK are the same, but each has its own targets.
pub(crate) fn clang_for(
    toolchain: &Toolchain,
    language: Language,
    target: Target,
) -> Option<Command> {
    let languages = match (language, target) {
        (Language::Cuda, Target::Amdgcn | Target::Spirv) => Language::Hip,
        (Language::Hip, Target::Nvptx) => Language::Cuda,
        _ => language,
    };
    toolchain.clang_for(languages, target)
}

/// What a finding stores for one target, as a command of `toolchain` and a text that it can read.
fn prepare(
    finding: &Finding,
    input: Input,
    toolchain: &Toolchain,
    target: Target,
) -> Result<(Command, String), Outcome> {
    let cannot = |reason: &str| Outcome::NotComparable {
        reason: reason.to_owned(),
    };
    let is_own = target == finding.target;
    if input == Input::Source {
        let (Source { language, args, .. }, text) = finding
            .source
            .as_ref()
            .zip(finding.texts.source.clone())
            .ok_or(Outcome::NoTarget)?;
        let is_portable = backend(finding.target)
            .source_args(*language, finding.toolchain.major())
            .as_ref()
            == Some(args);
        let command = match is_own {
            true if is_portable => toolchain.clang_for(*language, target),
            true => toolchain.clang(*language, harmless(args).0),
            false => clang_for(toolchain, *language, target),
        };
        return Ok((command.ok_or(Outcome::NoTarget)?, text));
    }
    let mut module =
        Module::parse(&finding.texts.reproducer).map_err(|error| cannot(&error.to_string()))?;
    let args = if is_own {
        harmless(&finding.args).0
    } else {
        backend(target).default_args()
    };
    if !is_own {
        module = module
            .retargeted(target)
            .ok_or_else(|| cannot("the reproducer is written for one target"))?;
    }
    if toolchain.ir_version() < finding.toolchain.major() && toolchain.identity != finding.toolchain
    {
        module.adapt_to(toolchain.ir_version());
    }
    let text = module.to_string();
    let command = match finding.tool {
        Tool::Opt => toolchain
            .opt(args)
            .filter(|_| is_own)
            .ok_or(Outcome::NoTarget)?,
        Tool::Clang if is_own => Command {
            extension: "ll".to_owned(),
            ..toolchain
                .clang(Language::Sycl, args)
                .ok_or(Outcome::NoTarget)?
        },
        _ => toolchain.llc_for(args, &text),
    };
    Ok((command, text))
}

fn primary_input(finding: &Finding) -> Input {
    if finding.is_ir() {
        Input::Ir
    } else {
        Input::Source
    }
}

impl Lab<'_> {
    /// The command with which another toolchain compiles a case.
    pub(crate) fn command_on(toolchain: &Toolchain, case: &Case) -> Option<Command> {
        let args = case.command.args.clone();
        let command = match Language::of_extension(&case.command.extension) {
            _ if !toolchain.targets.contains(&case.target) => return None,
            Some(language) => toolchain.clang(language, args)?,
            None if case.command.program.is_back_end() => toolchain.llc_for(args, &case.text),
            None if matches!(case.command.program, Program::Opt(_)) => toolchain.opt(args)?,
            None => Command {
                extension: case.command.extension.clone(),
                ..toolchain.clang(Language::Sycl, args)?
            },
        };
        Some(Command {
            folder: case.command.folder.clone(),
            ..command
        })
    }

    /// Runs a reproducer, and also returns the signature of a failure. `None` if the run says nothing.
    fn observe(
        &self,
        finding: &Finding,
        command: &Command,
        text: &str,
    ) -> Option<(Outcome, Option<Signature>)> {
        let run = || {
            self.runner
                .run(command, text, Options::PLAIN.seeing(finding.kind))
        };
        let retries = std::iter::repeat_with(run).take(if finding.flaky { FLAKY_TRIES } else { 0 });
        let run = { retries }
            .find(|run| run.verdict != Verdict::Ok)
            .unwrap_or_else(run);
        let failed = |signature: Signature| {
            let same = signature.matches(&finding.signature)
                || (signature.kind == finding.kind
                    && (finding.flaky || finding.kind == Kind::Hang));
            (
                Outcome::Failed {
                    kind: signature.kind,
                    title: signature.to_string(),
                    same,
                },
                Some(signature),
            )
        };
        let outcome = match &run.verdict {
            Verdict::Inconclusive(_) => return None,
            Verdict::Failed(signature) => return Some(failed(signature.clone())),
            Verdict::Refused(diagnostic)
                if Signature::newly_rejected(diagnostic) == finding.signature =>
            {
                return Some(failed(finding.signature.clone()));
            }
            Verdict::Refused(diagnostic) => Outcome::Refused {
                message: diagnostic.message.clone(),
            },
            Verdict::Invalid(diagnostic) => Outcome::NotComparable {
                reason: diagnostic.message.clone(),
            },
            Verdict::Ok
                if finding.kind == Kind::InvalidOutput
                    && !command.has_validator_for(&run.output) =>
            {
                Outcome::NotComparable {
                    reason: "no validator has checked its output".to_owned(),
                }
            }
            Verdict::Ok => really_compiled(command, text, &run)
                .map_or_else(|reason| Outcome::NotComparable { reason }, |()| Outcome::Ok),
        };
        Some((outcome, None))
    }

    /// One cell of a finding's grid, and the ID that a failure there would have.
    fn cell(
        &self,
        finding: &Finding,
        input: Input,
        toolchain: &Toolchain,
        target: Target,
    ) -> Option<(Cell, Option<String>)> {
        let prepared = if toolchain.targets.contains(&target) {
            prepare(finding, input, toolchain, target)
        } else {
            Err(Outcome::NoTarget)
        };
        let (outcome, signature) = match prepared {
            Ok((command, text)) => {
                let seen = self.observe(finding, &command, &text)?;
                let lacks_cpu = matches!(&seen.0, Outcome::NotComparable { reason } if reason.contains("not a recognized"));
                // A toolchain from before the CPU can still show that the bug is as old as it is.
                let on_default_cpu = (lacks_cpu && command.program.is_back_end()).then(|| {
                    let mut args = command.args.clone();
                    backend(target).default_args()[1..]
                        .iter()
                        .for_each(|flag| set_option(&mut args, flag));
                    self.observe(finding, &command.with_args(args), &text)
                });
                on_default_cpu
                    .flatten()
                    .filter(|(outcome, _)| matches!(outcome, Outcome::Failed { same: true, .. }))
                    .unwrap_or(seen)
            }
            Err(outcome) => (outcome, None),
        };
        let (_, dropped) = harmless(&finding.args);
        let outcome = match dropped
            .first()
            .filter(|_| (input, target) == (Input::Ir, finding.target))
        {
            Some(flag) if outcome == Outcome::Ok && finding.tool != Tool::Clang => {
                Outcome::NotComparable {
                    reason: format!(
                        "it ran without {flag}, which a stored finding may not pass on"
                    ),
                }
            }
            _ => outcome,
        };
        let face = signature
            .filter(|_| target == finding.target)
            .map(|signature| Finding::identify(target, &signature, &finding.constructs));
        Some((
            Cell {
                input,
                target,
                toolchain: toolchain.identity.clone(),
                baseline: false,
                outcome,
            },
            face,
        ))
    }

    fn add_cells(finding: &mut Finding, cells: impl IntoIterator<Item = (Cell, Option<String>)>) {
        let (cells, faces): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        finding.comparison.add(cells);
        finding.aliases.extend(
            faces
                .into_iter()
                .flatten()
                .filter(|face| *face != finding.id),
        );
    }

    /// Runs a finding's reproducer on one toolchain, and adds the result to its grid. `None` if the run
    /// says nothing. Only our own toolchains run, and only with harmless flags: the finding may be a stranger's.
    pub fn replay(
        &self,
        finding: &mut Finding,
        toolchain: &Toolchain,
        is_baseline: bool,
    ) -> Option<Outcome> {
        let (mut cell, face) =
            self.cell(finding, primary_input(finding), toolchain, finding.target)?;
        cell.baseline = is_baseline;
        let mut outcome = cell.outcome.clone();
        let shows_without = finding
            .comparison
            .column(cell.input, cell.target)
            .any(|other| other.outcome.is_failure() && !other.toolchain.assertions);
        if outcome == Outcome::Ok
            && finding.kind.needs_assertions()
            && !toolchain.identity.assertions
            && !shows_without
        {
            outcome = Outcome::NotComparable {
                reason: "it takes a build with assertions to see this".to_owned(),
            };
        }
        Self::add_cells(finding, [(cell, face)]);
        Some(outcome)
    }

    /// Fills in a finding's grid: every target on each of `toolchains` and on the baseline; then the CPUs
    /// and optimisation levels on its own toolchain, if that is among them.
    pub fn compare(
        &self,
        finding: &mut Finding,
        toolchains: &[Arc<Toolchain>],
        baseline: Option<&Arc<Toolchain>>,
    ) {
        (self.progress)(&format!("comparing: {}", finding.title));
        let inputs = [
            finding.is_ir().then_some(Input::Ir),
            finding.source.as_ref().map(|_| Input::Source),
        ];
        // Each cell of a hang takes the whole time limit.
        let is_slow = finding.kind.is_slow();
        let targets = Target::ALL
            .iter()
            .copied()
            .filter(|&target| !is_slow || target == finding.target);
        let is_baseline = |toolchain: &Toolchain| {
            baseline.is_some_and(|baseline| baseline.identity == toolchain.identity)
        };
        let all = toolchains
            .iter()
            .filter(|toolchain| !is_baseline(toolchain))
            .chain(baseline);
        let wanted = iproduct!(inputs.into_iter().flatten(), all, targets).filter(
            |(input, toolchain, _)| *input == Input::Ir || toolchain.tools().contains(&"clang"),
        );
        let run = |(input, toolchain, target): (Input, &Arc<Toolchain>, Target)| {
            let (cell, face) = self.cell(finding, input, toolchain, target)?;
            Some((
                Cell {
                    baseline: is_baseline(toolchain),
                    ..cell
                },
                face,
            ))
        };
        let cells: Vec<_> = wanted
            .collect::<Vec<_>>()
            .into_par_iter()
            .filter_map(run)
            .collect();
        Self::add_cells(finding, cells);
        if let Some(own) = toolchains
            .iter()
            .find(|toolchain| toolchain.identity == finding.toolchain)
            .filter(|_| !is_slow)
        {
            finding.comparison.settings = self.settings(finding, own);
        }
    }

    fn settings(&self, finding: &Finding, toolchain: &Toolchain) -> Vec<Setting> {
        let Ok((command, text)) =
            prepare(finding, primary_input(finding), toolchain, finding.target)
        else {
            return Vec::new();
        };
        let row = backend(finding.target);
        let cpus = row
            .cpus
            .iter()
            .map(|cpu| cpu.name)
            .filter(|_| command.program.is_back_end());
        let own = option(&command.args, "mcpu").filter(|own| {
            command.program.is_back_end() && row.cpus.iter().all(|cpu| cpu.name != *own)
        });
        let cpus = cpus
            .chain(own)
            .map(|cpu| row.args_for(Some(cpu)).split_off(1));
        let levels = (0..=3)
            .filter(|_| finding.tool != Tool::Opt)
            .map(|level| vec![format!("-O{level}")]);
        let try_flags = |flags: Vec<String>| {
            let mut args = command.args.clone();
            flags.iter().for_each(|flag| set_option(&mut args, flag));
            let changed =
                Some(command.with_args(args)).filter(|changed| changed.ignored_arg().is_none())?;
            match self.observe(finding, &changed, &text)?.0 {
                Outcome::NotComparable { .. } => None,
                outcome => Some(Setting {
                    flag: flags.into_iter().next()?,
                    fails: outcome.is_failure(),
                }),
            }
        };
        cpus.chain(levels)
            .collect::<Vec<_>>()
            .into_par_iter()
            .filter_map(try_flags)
            .collect()
    }
}
