//! Compiles a Triton kernel's IR as Triton does, with the Triton that has written it.

use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{Format, Invocation, Machine, Toolchain, TritonOptions, backend};

use super::plan::{Plan, Planner};
use crate::input::TritonKernel;
use crate::subject::Subject;
use crate::{Compilation, Error, Submission};

impl Planner<'_> {
    /// The plan for a `.llir`, unless it is for a target that was not asked for.
    pub(super) fn of_triton(
        &self,
        submission: &Submission,
        kernel: &TritonKernel,
        notes: &mut Vec<String>,
    ) -> Result<Plan, Error> {
        let (target, asked) = (kernel.target, &self.request.targets);
        if !asked.is_empty() && !asked.contains(&target) {
            return Err(Error::OtherTarget(submission.name.clone(), target));
        }
        let subject = Subject::new(self.runner, self.toolchains, submission, Format::Ir, None)?;
        let toolchains = match &self.request.toolchains[..] {
            [] => vec![self.writer_of(submission, kernel, &subject.text)?],
            chosen => chosen.to_vec(),
        };
        let named = subject
            .module
            .as_ref()
            .and_then(|module| Machine::named_by(module).effective_cpu());
        let cpu = kernel.cpu.clone().or(named).unwrap_or_else(|| {
            let default = backend(target).cpus[0].name;
            notes.push(format!("nothing names the GPU of {}, so {default} is tried; keep Triton's .json or .ttgir beside the .llir", submission.name));
            default.to_owned()
        });
        let on = |toolchain: &Arc<Toolchain>| {
            let options = TritonOptions {
                fuses: kernel
                    .option("enable_fp_fusion")
                    .unwrap_or_else(|| toolchain.fuses_by_default()),
                schedules_for_registers: kernel.option("sched4reg") == Some(true),
            };
            let invocation = Invocation::of_triton(kernel.machine(&cpu), options);
            Compilation::new(Arc::clone(toolchain), invocation, target, &submission.bytes)
                .on(toolchain)
                .ok()
        };
        let compilations = toolchains.iter().filter_map(on).collect_vec();
        if compilations.is_empty() {
            return Err(Error::no_back_end(&toolchains[0], target));
        }
        Ok(Plan {
            compilations,
            text: subject.text.as_bytes().into(),
            earlier: Vec::new(),
            is_guess: !toolchains[0].is_triton(),
            missing_file: None,
            is_users: false,
        })
    }

    /// The installed Triton that has written `ir`, or where nothing tells, the first. The paths in a kernel's files only
    /// choose among the user's own toolchains: a stranger's folder must not name a library to load.
    fn writer_of(
        &self,
        submission: &Submission,
        kernel: &TritonKernel,
        ir: &str,
    ) -> Result<Arc<Toolchain>, Error> {
        let has_version = |triton: &&Arc<Toolchain>| match (
            triton.name().strip_prefix("triton-"),
            kernel.version(),
        ) {
            (Some(own), Some(version)) => own.split('+').next() == version.split('+').next(),
            _ => true,
        };
        let candidates = self.toolchains.tritons().iter().filter(has_version);
        let writer = candidates.min_by_key(|triton| !kernel.mentions(triton, ir));
        writer.cloned().ok_or_else(|| {
            let version = kernel.version().unwrap_or("VERSION");
            let reason = format!("the Triton that wrote it is not installed; activate its Python environment, run `warpsmith toolchains add triton@{version}`, or choose a compiler with --toolchain");
            Error::Unusable(submission.name.clone(), reason)
        })
    }
}

/// Says whether a Triton has made the `output` that lies beside the kernel's IR.
pub(super) fn remark(
    kernel: &TritonKernel,
    toolchain: &Toolchain,
    output: &[u8],
) -> Option<String> {
    let assembly = kernel.assembly.as_ref()?;
    if !toolchain.is_triton() || output.is_empty() {
        return None;
    }
    Some(
        if assembly == output {
            SAME_ASSEMBLY
        } else {
            OTHER_ASSEMBLY
        }
        .to_owned(),
    )
}

const SAME_ASSEMBLY: &str = "the assembly is the one that Triton wrote";
pub(super) const OTHER_ASSEMBLY: &str = "the assembly differs from the one that Triton wrote, so its version or its settings were others";
