//! Works out what to compile an input with: the user's command, the input's own, or one that its content suggests.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Command, Program, Toolchain, backend, option, set_option, target_of};
use warpsmith_ir::{Language, Module, Target};

use crate::input::{Claim, harmless, llc_style};
use crate::{Case, Error, Lab, Submission, compare};

/// What the user asked of a triage.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The toolchains to try, in this order. With none, all from the newest to the oldest.
    pub toolchains: Vec<Arc<Toolchain>>,
    /// A build that is known to be good.
    pub baseline: Option<Arc<Toolchain>>,
    /// The targets to try. With none, the ones that the command or the input names, or else all.
    pub targets: Vec<Target>,
    /// The command as the user ran it.
    pub command: Option<Command>,
    /// Whether to leave the grid out.
    pub skips_comparison: bool,
}

/// One way to compile the input, on each toolchain that is to be tried.
pub(crate) type Plan = Vec<Case>;

/// What is to be compiled.
pub(crate) struct Subject<'a> {
    pub(crate) submission: &'a Submission,
    pub(crate) text: Arc<str>,
    /// The module if it is IR, the language if it is source.
    pub(crate) form: Result<Module, Language>,
}

impl Lab<'_> {
    pub(crate) fn plans(
        &self,
        subject: &Subject<'_>,
        request: &Request,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Plan>, Error> {
        if let Some(command) = &request.command {
            if let Program::Other(path) = &command.program {
                return Err(Error::UnknownProgram(path.display().to_string()));
            }
            let own = self.toolchains.around(command.program.path())?;
            let toolchains = if request.toolchains.is_empty() {
                &[own][..]
            } else {
                &request.toolchains
            };
            return self.plans_for(subject, command, toolchains, &request.targets);
        }
        let toolchains = if request.toolchains.is_empty() {
            self.toolchains.all()
        } else {
            &request.toolchains
        };
        let mut plans = Vec::new();
        let (compilers, others): (Vec<_>, Vec<_>) = subject
            .submission
            .claims
            .iter()
            .partition(|claim| claim.is_compiler());
        if !others.is_empty() {
            let programs = others
                .iter()
                .map(|claim| &claim.program)
                .unique()
                .join(", ");
            notes.push(format!(
                "only compilers are run from the file's own commands, so not: {programs}"
            ));
        }
        for Claim {
            program,
            args,
            folder,
        } in compilers
        {
            let (args, dropped) = harmless(args);
            notes.extend((!dropped.is_empty()).then(|| {
                format!(
                    "dropped from the file's own command, since it could load code or write files: {}",
                    dropped.join(" ")
                )
            }));
            let args = crate::input::with_absolute_includes(args, folder.as_deref());
            let command = Command::new(Program::by_name(PathBuf::from(program)), args);
            // Only DPC++ understands DPC++'s flags.
            let vendor = warpsmith_driver::Toolchains::program(program)
                .ok()
                .filter(|_| program.starts_with("ic") && request.toolchains.is_empty());
            let vendor = vendor
                .and_then(|found| self.toolchains.around(found.path()).ok())
                .map(|toolchain| vec![toolchain]);
            let claimed = self
                .plans_for(
                    subject,
                    &command,
                    vendor.as_deref().unwrap_or(toolchains),
                    &request.targets,
                )
                .inspect_err(|error| {
                    notes.push(format!(
                        "the file's own {program} command is left out: {error}"
                    ))
                })
                .unwrap_or_default();
            plans.extend(claimed.into_iter().filter(|plan| {
                request.targets.is_empty() || request.targets.contains(&plan[0].target)
            }));
        }
        if !plans.is_empty() {
            return Ok(plans
                .into_iter()
                .unique_by(|plan| plan[0].command.clone())
                .collect());
        }
        inferred(subject, toolchains, &request.targets)
    }

    /// The plans for a command, on each of `toolchains` that has its program.
    fn plans_for(
        &self,
        subject: &Subject<'_>,
        command: &Command,
        toolchains: &[Arc<Toolchain>],
        targets: &[Target],
    ) -> Result<Vec<Plan>, Error> {
        let module = subject.form.as_ref().ok();
        let mut command = command.clone();
        if let Err(language) = subject.form {
            let language = crate::input::language_of(&command.args).unwrap_or(language);
            command = with_own_headers(command.reading(language), subject.submission);
        } else if !matches!(command.program, Program::Clang(_)) {
            command.args = llc_style(
                &command.args,
                module.and_then(|module| module.triple.as_deref()),
            );
        }
        if module.is_none() && !matches!(command.program, Program::Clang(_)) {
            return Err(Error::Unusable(
                subject.submission.name.clone(),
                "it is source, and the command reads IR; give the clang command".to_owned(),
            ));
        }
        let of_jobs = || {
            self.runner
                .jobs(&command, &subject.text)
                .0
                .iter()
                .find_map(warpsmith_driver::Job::target)
        };
        let names_triple = option(&command.args, "mtriple").is_some();
        let named = target_of(&command.args).or_else(|| {
            if module.is_none() {
                of_jobs()
            } else {
                module?.target().filter(|_| !names_triple)
            }
        });
        let chosen = targets
            .first()
            .copied()
            .filter(|_| module.is_some() && !names_triple);
        let target = named
            .or(chosen)
            .ok_or_else(|| Error::NotForGpu("the command".to_owned()))?;
        if module.is_some() && !names_triple && !matches!(command.program, Program::Clang(_)) {
            command
                .args
                .insert(0, format!("-mtriple={}", target.triple()));
        }
        let first = toolchains
            .first()
            .ok_or_else(|| Error::NoCompiler("LLVM".to_owned()))?;
        let template = Case {
            toolchain: Arc::clone(first),
            command,
            target,
            text: Arc::clone(&subject.text),
        };
        let on = |toolchain: &Arc<Toolchain>| {
            // The user's own program runs as it is, whatever else its toolchain has.
            let is_given = toolchain.path == template.command.program.path()
                && !template.command.program.is_back_end();
            let command = if is_given {
                template.command.clone()
            } else {
                Self::command_on(toolchain, &template)?
            };
            Some(Case {
                toolchain: Arc::clone(toolchain),
                command,
                ..template.clone()
            })
        };
        let plan: Plan = toolchains.iter().filter_map(on).collect();
        if plan.is_empty() {
            Err(Error::no_back_end(first, target))
        } else {
            Ok(vec![plan])
        }
    }
}

/// The compiler reads a copy of the input, so it has to be told where the original's own headers are.
pub(crate) fn with_own_headers(mut command: Command, submission: &Submission) -> Command {
    if let Some(folder) = &submission.folder {
        command
            .args
            .extend(["-iquote".to_owned(), folder.to_string_lossy().into_owned()]);
    }
    command
}

/// llc's arguments for the machine that a module names, or else for the target's default one.
fn machine_args(module: &Module, target: Target) -> Vec<String> {
    let is_plain = |word: &&str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c))
    };
    let cpu = module
        .string_attribute("target-cpu")
        .filter(is_plain)
        .filter(|cpu| backend(target).owns_cpu(cpu));
    let mut args = cpu.map_or_else(
        || backend(target).default_args(),
        |cpu| backend(target).args_for(Some(cpu)),
    );
    let features = module
        .string_attribute("target-features")
        .filter(|_| cpu.is_some())
        .unwrap_or_default();
    let version = features
        .split(',')
        .filter(is_plain)
        .filter(|feature| feature.starts_with("+ptx"))
        .max();
    let triple = module.triple.as_ref().filter(|triple| {
        Target::of_triple(triple) == Some(target)
            && !triple.starts_with("spir64")
            && !triple.starts_with("spir-")
    });
    let flags = [
        version.map(|version| format!("-mattr={version}")),
        triple.map(|triple| format!("-mtriple={triple}")),
    ];
    flags
        .into_iter()
        .flatten()
        .for_each(|flag| set_option(&mut args, &flag));
    args
}

fn inferred(
    subject: &Subject<'_>,
    toolchains: &[Arc<Toolchain>],
    asked: &[Target],
) -> Result<Vec<Plan>, Error> {
    let module = subject.form.as_ref().ok();
    let own = module.and_then(|module| {
        module
            .target()
            .or_else(|| target_of(&[format!("-mcpu={}", module.string_attribute("target-cpu")?)]))
    });
    if let Some(triple) = module
        .and_then(|module| module.triple.as_ref())
        .filter(|_| own.is_none() && asked.is_empty())
    {
        return Err(Error::NotForGpu(format!(
            "the triple {triple} of {}",
            subject.submission.name
        )));
    }
    let targets = if asked.is_empty() {
        own.as_ref().map_or(Target::ALL, std::slice::from_ref)
    } else {
        asked
    };
    let mut plans = Vec::new();
    for &target in targets {
        let moved = module
            .filter(|_| own != Some(target))
            .and_then(|module| module.retargeted(target).filter(|moved| moved != module));
        let text: Arc<str> = moved.map_or_else(
            || Arc::clone(&subject.text),
            |moved| moved.to_string().into(),
        );
        let on = |toolchain: &Arc<Toolchain>| {
            let command = match &subject.form {
                Ok(module) => toolchain
                    .targets
                    .contains(&target)
                    .then(|| toolchain.llc_for(machine_args(module, target), &text))?,
                Err(language) => with_own_headers(
                    compare::clang_for(toolchain, *language, target)?,
                    subject.submission,
                ),
            };
            Some(Case {
                toolchain: Arc::clone(toolchain),
                command,
                target,
                text: Arc::clone(&text),
            })
        };
        let plan: Plan = toolchains.iter().filter_map(on).collect();
        match toolchains {
            _ if !plan.is_empty() => plans.push(plan),
            [only]
                if (!asked.is_empty() || targets.len() == 1) && !only.targets.contains(&target) =>
            {
                return Err(Error::no_back_end(only, target));
            }
            _ => {}
        }
    }
    let tool = if module.is_some() { "llc" } else { "clang" };
    if plans.is_empty() {
        Err(Error::NoCompiler(format!(
            "{tool} for {}",
            targets.iter().join(" or ")
        )))
    } else {
        Ok(plans)
    }
}
