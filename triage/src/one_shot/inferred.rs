//! What to compile an input with when no command comes with it.

use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Format, Invocation, Machine, Tool, Toolchain, Triple, backend};
use warpsmith_ir::{Function, Language, Module, Target};

use super::plan::{Plan, Planner, refuse_host_code};
use crate::subject::Subject;
use crate::{Compilation, Error, Submission};

impl Planner<'_> {
    /// The plans for an input that comes without a command.
    pub(super) fn inferred(&self, submission: &Submission) -> Result<Vec<Plan>, Error> {
        let Some(format) = submission.format() else {
            return Ok(Vec::new());
        };
        if format == Format::Mir {
            let reason =
                "machine IR means nothing without its passes; give the llc command after `--`";
            return Err(Error::Unusable(submission.name.clone(), reason.to_owned()));
        }
        let subject = Subject::new(
            self.runner,
            self.toolchains,
            submission,
            format,
            self.request.toolchains.first(),
        )?;
        let (module, asked) = (subject.module.as_ref(), &self.request.targets);
        let own = module.and_then(|module| {
            module
                .target()
                .or_else(|| Machine::named_by(module).target())
        });
        module
            .into_iter()
            .try_for_each(|module| refuse_host_code(submission, module))?;
        if own.is_none()
            && asked.is_empty()
            && let Some(triple) = module.and_then(|module| module.triple.as_ref())
        {
            return Err(Error::NotForGpu(format!(
                "the triple {triple} of {}",
                submission.name
            )));
        }
        // A project is built for its language's own target, and has host code too.
        let own = match format.language() {
            _ if !self.request.is_upgrade => own,
            _ if submission.is_host_source() => {
                return Err(Error::HostCode(submission.name.clone()));
            }
            Some(Language::Cuda) => Some(Target::Nvptx),
            Some(Language::Hip) => Some(Target::Amdgcn),
            _ => own,
        };
        if let Some(own) =
            own.filter(|own| self.request.is_upgrade && !asked.is_empty() && !asked.contains(own))
        {
            return Err(Error::OtherTarget(submission.name.clone(), own));
        }
        let targets = if asked.is_empty() || (self.request.is_upgrade && own.is_some()) {
            own.as_ref().map_or(Target::ALL, std::slice::from_ref)
        } else {
            asked
        };
        let mut plans = Vec::new();
        for &target in targets {
            let plan = self.default_plan(&subject, format, target, own == Some(target));
            match self.candidates() {
                _ if !plan.compilations.is_empty() => plans.push(plan),
                [only]
                    if (!asked.is_empty() || targets.len() == 1)
                        && !only.targets.contains(&target) =>
                {
                    return Err(Error::no_back_end(only, target));
                }
                _ => {}
            }
        }
        // Nobody builds for a target that their old toolchain lacks.
        if let Some(old) = self
            .request
            .baseline
            .as_ref()
            .filter(|_| self.request.is_upgrade && plans.len() > 1)
        {
            plans.retain(|plan| old.targets.contains(&plan.compilations[0].target));
        }
        if plans.is_empty() {
            let tool = if module.is_some() {
                Tool::Llc
            } else {
                Tool::Clang
            };
            return Err(Error::NoCompiler(format!(
                "{tool} for {}",
                targets.iter().join(" or ")
            )));
        }
        Ok(plans)
    }

    fn default_plan(
        &self,
        subject: &Subject,
        format: Format,
        target: Target,
        is_own: bool,
    ) -> Plan {
        let foreign = if is_own {
            None
        } else {
            subject.module.as_ref()
        };
        let moved =
            foreign.and_then(|module| module.retargeted(target).filter(|moved| moved != module));
        let text: Arc<[u8]> = moved
            .as_ref()
            .map_or(subject.text.clone(), Module::to_string)
            .into_bytes()
            .into();
        let (input, format) = if moved.is_some() {
            (&text, Format::Ir)
        } else {
            (&subject.submission.bytes, format)
        };
        let on = |toolchain: &Arc<Toolchain>| {
            let invocation = match (moved.as_ref().or(subject.module.as_ref()), format) {
                (Some(module), _) => Invocation::llc(machine_for(module, target)).reading(format),
                (None, format) => subject.with_own_headers(
                    toolchain
                        .compiler_for(format.language()?.dialect_for(target), target)
                        .ok()?,
                ),
            };
            Compilation::new(Arc::clone(toolchain), invocation, target, input)
                .on(toolchain)
                .ok()
        };
        let names_version = subject
            .module
            .as_ref()
            .is_some_and(|module| Machine::named_by(module).ptx_version().is_some());
        Plan {
            compilations: self.candidates().iter().filter_map(on).collect(),
            text,
            earlier: Vec::new(),
            is_guess: !names_version,
            missing_file: None,
            is_users: false,
        }
    }
}

/// The machine that a module names, and for the rest a default that suits what it uses.
fn machine_for(module: &Module, target: Target) -> Machine {
    let named = Machine::named_by(module);
    let triple = named
        .triple
        .clone()
        .filter(|triple| triple.target() == Some(target) && !triple.is_spir());
    let cpu = named
        .cpu
        .clone()
        .filter(|cpu| backend(target).owns_cpu(cpu));
    let is_wave32 = module
        .string_attribute("target-features")
        .is_some_and(|features| features.contains("+wavefrontsize32"));
    let mut machine = match &cpu {
        Some(cpu) => Machine::new(target, Some(cpu)),
        None if triple.is_some() && named.effective_cpu() != named.cpu => {
            Machine::new(target, None)
        }
        None if target == Target::Amdgcn && is_wave32 => Machine::new(target, Some("gfx1030")),
        None => Machine::default_of(target),
    };
    // A front end that knows no SDK names a version that is too old for its own CPU.
    if target == Target::Nvptx
        && cpu.is_some()
        && named.ptx_version() > machine.ptx_version().or(Some(60))
    {
        machine = machine.with_ptx_version(named.ptx_version());
    }
    let is_for_graphics = |function: &Function| {
        function.is_amd_shader()
            || function
                .convention()
                .is_some_and(|name| name.starts_with("amdgpu_gfx"))
    };
    let for_shaders = match target {
        Target::Amdgcn if module.definitions().any(is_for_graphics) => {
            Triple::new("amdgcn-amd-amdpal")
        }
        Target::Spirv if module.string_attribute("hlsl.shader").is_some() => {
            Triple::new("spirv-unknown-vulkan1.3-compute")
        }
        _ => None,
    };
    machine.triple = triple.or(for_shaders).or(machine.triple);
    machine
}
