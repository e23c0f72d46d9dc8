//! Works out what to compile an input with: the user's command, or the input's own.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{
    Flag, Format, Invocation, Mismatch, Runner, Tool, Toolchain, Toolchains, Triple,
};
use warpsmith_execute::GivenLaunch;
use warpsmith_ir::{Language, Module, Target};

use crate::input::Provenance;
use crate::subject::Subject;
use crate::{Compilation, Error, Submission, SuggestedCommand};

/// Functions of the runtimes that launch kernels. Only the host's half of a program calls them.
const HOST_RUNTIME: &[&str] = &[
    "cudaLaunchKernel",
    "__cudaRegister",
    "hipLaunchKernel",
    "__hipRegister",
    "__tgt_",
];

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
    pub command: Option<Invocation>,
    /// Whether to leave the comparison out.
    pub skips_comparison: bool,
    /// How to launch the code, where wrong code is looked for.
    pub launch: GivenLaunch,
    /// Whether the inputs are a project that is to move from the baseline to the toolchain. Only its device code is then
    /// compiled, and only for the GPUs that it is built for.
    pub is_upgrade: bool,
}

/// One way to compile the input.
pub(super) struct Plan {
    /// On each toolchain that is to be tried, with the file's own bytes.
    pub(super) compilations: Vec<Compilation>,
    /// The input's clean text.
    pub(super) text: Arc<[u8]>,
    /// The tools that the input goes through first.
    pub(super) earlier: Vec<Invocation>,
    /// Whether the machine is our own choice.
    pub(super) is_guess: bool,
    /// A flag that it has to go without, since only an earlier RUN line makes that flag's file.
    pub(super) missing_file: Option<Flag>,
    /// Whether the user has named the command, or the database that holds it.
    pub(super) is_users: bool,
}

pub(super) struct Planner<'a> {
    pub(super) runner: &'a Runner,
    pub(super) toolchains: &'a Toolchains<'a>,
    pub(super) request: &'a Request,
}

impl Planner<'_> {
    /// The plans for a submission. A log has none.
    pub(super) fn plans(
        &self,
        submission: &Submission,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Plan>, Error> {
        if let Some(command) = &self.request.command {
            let parts = self.parts(submission, command).into_iter();
            return parts
                .map(|part| self.of_user(submission, &part))
                .flatten_ok()
                .collect();
        }
        if let Some(kernel) = &submission.triton {
            return Ok(vec![self.of_triton(submission, kernel, notes)?]);
        }
        let suggestions = &submission.suggestions;
        if !suggestions.skipped.is_empty() {
            let programs = suggestions.skipped.iter().unique().join(", ");
            notes.push(format!(
                "only compilers are run from the file's own commands, so not: {programs}"
            ));
        }
        if suggestions.has_several_inputs {
            notes.push(
                "the inputs of the file's own link step are tried one by one, and not together"
                    .to_owned(),
            );
        }
        let mut plans = Vec::new();
        let parts = |command: &SuggestedCommand| {
            let parts = self.parts(submission, &command.invocation).into_iter();
            parts
                .map(|invocation| SuggestedCommand {
                    invocation,
                    ..command.clone()
                })
                .collect_vec()
        };
        for command in suggestions.commands.iter().flat_map(parts) {
            match self.of_suggestion(submission, &command, notes) {
                Ok(plan) => plans.extend(plan),
                // A build's command is all that there is to know about its file.
                Err(error) if submission.provenance == Provenance::WholeBuild => return Err(error),
                Err(error) => notes.push(format!(
                    "the file's own {} command is left out: {error}",
                    command.invocation.tool
                )),
            }
        }
        let targets = &self.request.targets;
        let own = plans.first().map(|plan| plan.compilations[0].target);
        plans.retain(|plan| targets.is_empty() || targets.contains(&plan.compilations[0].target));
        if let Some(own) =
            own.filter(|_| plans.is_empty() && submission.provenance == Provenance::WholeBuild)
        {
            return Err(Error::OtherTarget(submission.name.clone(), own));
        }
        if plans.is_empty() {
            return self.inferred(submission);
        }
        // OpenMP's device job emits no target region without the host's IR, which clang's driver makes by itself.
        let lacks_host_ir = |plan: &&Plan| {
            (plan.missing_file.as_ref())
                .is_some_and(|flag| flag.name() == "-fopenmp-host-ir-file-path")
        };
        let offloaded = plans
            .iter()
            .filter(lacks_host_ir)
            .map(|plan| plan.compilations[0].target)
            .collect_vec();
        if !offloaded.is_empty() {
            let by_driver = self.inferred(submission).unwrap_or_default().into_iter();
            plans.extend(by_driver.filter(|plan| offloaded.contains(&plan.compilations[0].target)));
        }
        let key = |plan: &Plan| {
            (
                plan.compilations[0].invocation.clone(),
                plan.earlier.clone(),
                Arc::clone(&plan.text),
            )
        };
        Ok(plans.into_iter().unique_by(key).collect())
    }

    /// The runs that take the place of `invocation`.
    fn parts(&self, submission: &Submission, invocation: &Invocation) -> Vec<Invocation> {
        let is_of_build = submission.is_from_database || self.request.command.is_some();
        match submission.read_by(invocation) {
            Some(reader) if self.request.is_upgrade && is_of_build => reader.device_parts(),
            _ => vec![invocation.clone()],
        }
    }

    pub(super) fn candidates(&self) -> &[Arc<Toolchain>] {
        if self.request.toolchains.is_empty() {
            self.toolchains.all()
        } else {
            &self.request.toolchains
        }
    }

    fn of_user(
        &self,
        submission: &Submission,
        invocation: &Invocation,
    ) -> Result<Option<Plan>, Error> {
        let program = invocation.program.path();
        if !invocation.tool.is_compiler() {
            return Err(Error::UnknownProgram(program.display().to_string()));
        }
        if !self.request.toolchains.is_empty() {
            return self.of_command(submission, &[], invocation, &self.request.toolchains);
        }
        let mut own = self.toolchains.around(program)?;
        // The translator is often built apart from the LLVM that it links to.
        if invocation.tool.needs_bitcode() && own.converter(Format::Bitcode).is_none() {
            own = self
                .toolchains
                .all()
                .iter()
                .find(|other| other.major() <= own.major())
                .map_or(own, Arc::clone);
        }
        let (subject, mut compilation) = match self.prepare(submission, &[], invocation, &own)? {
            Some(prepared) => prepared,
            None => return Ok(None),
        };
        // The user's own program runs as it is, whatever else its toolchain has.
        match compilation.on(&own) {
            Ok(adopted) => compilation.invocation = adopted.invocation,
            Err(Mismatch::NoTarget(target)) => return Err(Error::no_back_end(&own, target)),
            Err(_) => {}
        }
        compilation.invocation.program = invocation.program.clone();
        Ok(Some(Plan {
            compilations: vec![compilation],
            text: subject.text.as_bytes().into(),
            earlier: Vec::new(),
            is_guess: false,
            missing_file: None,
            is_users: self.request.command.is_some() || submission.is_from_database,
        }))
    }

    fn of_suggestion(
        &self,
        whole: &Submission,
        command: &SuggestedCommand,
        notes: &mut Vec<String>,
    ) -> Result<Option<Plan>, Error> {
        let input = whole.input_of(command)?;
        let mut restrict = |invocation: &Invocation| {
            let (restricted, dropped) = if whole.is_from_database {
                invocation.restricted_for_build()
            } else {
                invocation.restricted()
            };
            if !dropped.is_empty() {
                let flags = dropped.iter().join(" ");
                notes.push(format!("dropped from the file's own command, since it could load code or write files: {flags}"));
            }
            restricted
        };
        let earlier = command.input.steps.iter().map(&mut restrict).collect_vec();
        let invocation = restrict(&command.invocation);
        let named = self.named_toolchain(&command.program, whole.provenance);
        let toolchains = match named {
            // Only DPC++ understands DPC++'s flags.
            Some(named)
                if whole.provenance == Provenance::WholeBuild || invocation.has("-fsycl") =>
            {
                vec![named]
            }
            Some(named) => self.toolchains.besides([&named]),
            None => self.candidates().to_vec(),
        };
        let plan = self.of_command(&input, &earlier, &invocation, &toolchains)?;
        Ok(plan.map(|plan| Plan {
            missing_file: command.input.missing_file.clone(),
            ..plan
        }))
    }

    /// The user's own toolchain that a file's command names, unless the user has chosen. The program itself is never
    /// run: only one of that name on the PATH, or of a toolchain that is known already.
    fn named_toolchain(&self, program: &Path, provenance: Provenance) -> Option<Arc<Toolchain>> {
        let name = program.file_name()?.to_str()?;
        let is_any_version =
            provenance == Provenance::Text && ["llc", "opt", "clang", "clang++"].contains(&name);
        if !self.request.toolchains.is_empty() || is_any_version {
            return None;
        }
        let folder_of = |path: &Path| Some(path.canonicalize().ok()?.parent()?.to_owned());
        let folder = program.is_absolute().then(|| folder_of(program)).flatten();
        let known = self
            .toolchains
            .all()
            .iter()
            .find(|toolchain| folder.is_some() && folder_of(&toolchain.path) == folder);
        known.cloned().or_else(|| {
            self.toolchains
                .around(Toolchains::program(name).ok()?.path())
                .ok()
        })
    }

    /// The plan for a command, on each of `toolchains` that can run it.
    fn of_command(
        &self,
        submission: &Submission,
        earlier: &[Invocation],
        invocation: &Invocation,
        toolchains: &[Arc<Toolchain>],
    ) -> Result<Option<Plan>, Error> {
        let first = toolchains
            .first()
            .ok_or_else(|| Error::NoCompiler("LLVM".to_owned()))?;
        let capable = toolchains
            .iter()
            .find(|toolchain| toolchain.program(invocation.tool).is_some());
        let Some((subject, template)) =
            self.prepare(submission, earlier, invocation, capable.unwrap_or(first))?
        else {
            return Ok(None);
        };
        let (compilations, mismatches): (Vec<_>, Vec<_>) = toolchains
            .iter()
            .map(|toolchain| template.on(toolchain))
            .partition_result();
        match mismatches.first() {
            Some(Mismatch::NoTarget(target)) if compilations.is_empty() => {
                return Err(Error::no_back_end(first, *target));
            }
            Some(Mismatch::NoTool(tool @ (Tool::LlvmSpirv | Tool::Lld)))
                if compilations.is_empty() =>
            {
                return Err(Error::NoTool(*tool));
            }
            Some(_) if compilations.is_empty() => {
                return Err(Error::NoCompiler(invocation.tool.to_string()));
            }
            _ => {}
        }
        let mut earlier = earlier.to_vec();
        if let Some(step) = earlier.first_mut() {
            *step =
                subject.with_own_headers(submission.read_by(step).unwrap_or_else(|| step.clone()));
        }
        Ok(Some(Plan {
            compilations,
            text: subject.text.as_bytes().into(),
            earlier,
            is_guess: false,
            missing_file: None,
            is_users: self.request.command.is_some() || submission.is_from_database,
        }))
    }

    /// The input as the first tool reads it, and the last tool's run with its machine filled in. `None` for a log.
    fn prepare(
        &self,
        submission: &Submission,
        earlier: &[Invocation],
        last: &Invocation,
        toolchain: &Arc<Toolchain>,
    ) -> Result<Option<(Subject, Compilation)>, Error> {
        let Some(reader) = submission.read_by(earlier.first().unwrap_or(last)) else {
            return Ok(None);
        };
        let unusable = |reason: &str| Error::Unusable(submission.name.clone(), reason.to_owned());
        if reader.input.language().is_some() && !reader.tool.is_clang() {
            return Err(unusable(
                "it is source, and the command reads IR; give the clang command",
            ));
        }
        let subject = Subject::new(
            self.runner,
            self.toolchains,
            submission,
            reader.input,
            Some(toolchain),
        )?;
        let module = subject.module.as_ref();
        let mut invocation = if earlier.is_empty() {
            subject.with_own_headers(reader)
        } else {
            last.clone()
        };
        // With these a tool would run on IR that does not verify, and crash through no fault of its own.
        invocation = invocation.without(|flag| {
            module.is_some() && ["-disable-verify", "-disable-llvm-verifier"].contains(&flag.name())
        });
        if invocation.tool.needs_bitcode() {
            invocation.input = Format::Bitcode;
        }
        if invocation.machine.triple.is_none() && invocation.tool.takes_machine() {
            let named = earlier
                .iter()
                .rev()
                .find_map(|step| step.machine.triple.clone());
            invocation.machine.triple = match module {
                Some(_) => named,
                None => named.or_else(|| triple_in_text(&subject.text)),
            };
        }
        invocation = invocation.for_module(module.unwrap_or(&Module::default()));

        let of_jobs = || {
            let driver = if invocation.program.path().is_absolute() {
                invocation.clone()
            } else {
                toolchain.adopt(&invocation).ok()?
            };
            let stages = self.runner.stages(&driver);
            match driver.input.language() {
                // A driver that crashes lists no jobs.
                Some(Language::Cuda) if stages.is_empty() => Some(Target::Nvptx),
                Some(Language::Hip) if stages.is_empty() => Some(Target::Amdgcn),
                _ => stages.iter().find_map(|stage| stage.machine.target()),
            }
        };
        let of_input = || match (&invocation.machine.triple, module) {
            (None, Some(module)) => module.target().or(self.request.targets.first().copied()),
            _ => None,
        };
        let target = invocation
            .target()
            .or_else(of_jobs)
            .or_else(of_input)
            .ok_or_else(|| Error::NotForGpu("the command".to_owned()))?;
        if invocation.machine.triple.is_none() && invocation.tool.takes_machine() {
            invocation.machine.triple = Some(Triple::of(target));
        }
        module
            .into_iter()
            .try_for_each(|module| refuse_host_code(submission, module))?;
        let compilation =
            Compilation::new(Arc::clone(toolchain), invocation, target, &submission.bytes);
        Ok(Some((subject, compilation)))
    }
}

/// The triple of the IR inside machine IR.
fn triple_in_text(text: &str) -> Option<Triple> {
    Triple::new(text.split_once("target triple = \"")?.1.split('"').next()?)
}

pub(super) fn refuse_host_code(submission: &Submission, module: &Module) -> Result<(), Error> {
    let Some(triple) = module
        .triple
        .as_ref()
        .filter(|triple| Target::of_triple(triple).is_none())
    else {
        return Ok(());
    };
    let is_runtime = |name: &str| HOST_RUNTIME.iter().any(|start| name.starts_with(start));
    match module
        .functions
        .iter()
        .find(|function| is_runtime(&function.name))
    {
        Some(function) => Err(Error::Unusable(
            submission.name.clone(),
            format!(
                "it is the host's half of a program ({triple}, calls {}); emit the device's half with --cuda-device-only",
                function.name
            ),
        )),
        None => Ok(()),
    }
}
