//! Finds the part of a compiler's pipeline that fails, and hands its IR to the tool that does that part alone.

use std::fmt;

use warpsmith_driver::{Flag, Format, Invocation, Job, Meaning, OptLevel, Pipeline, Runner, Tool};

use crate::text::as_text;
use crate::{Checks, Compilation, Failure, Verdict, control};

/// A part of the compiler proper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(super) enum Part {
    #[strum(to_string = "front end")]
    FrontEnd,
    #[strum(to_string = "optimiser")]
    Optimiser,
    #[strum(to_string = "back end")]
    BackEnd,
}

/// Where in a compiler's pipeline a failure is.
pub(super) struct Blame {
    /// The name of the job.
    job: String,
    /// The part of it, if it is the compiler proper.
    pub(super) part: Option<Part>,
    /// The failing job alone, if it needs only the source and there are others.
    pub(super) alone: Option<Invocation>,
    /// The source as that job sees it.
    pub(super) preprocessed: Option<String>,
    /// The same failure on IR, from llc or opt.
    pub(super) on_ir: Option<Failure>,
    /// What the verifier says about IR that clang made.
    pub(super) invalid_ir: Option<String>,
}

/// `device cc1, back end`.
impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.job)?;
        self.part.iter().try_for_each(|part| write!(f, ", {part}"))
    }
}

pub(super) fn blame(runner: &Runner, failure: &Failure) -> Blame {
    let mut blame = Blame {
        job: "compiler driver".to_owned(),
        part: None,
        alone: None,
        preprocessed: None,
        on_ir: None,
        invalid_ir: None,
    };
    let compilation = &failure.compilation;
    let Ok(pipeline) = runner.pipeline(&compilation.invocation, &compilation.given(runner)) else {
        return blame;
    };
    let jobs = pipeline.jobs();
    let device = || jobs.iter().rfind(|job| job.target().is_some());
    // Where every job exits 0, it is the device compiler's output that is wrong.
    let failing = if let [only] = jobs {
        Some(only)
    } else {
        pipeline.first_failure().or_else(device)
    };
    let Some(job) = failing else { return blame };
    job.stage().clone_into(&mut blame.job);

    let with_llc = WithLlc {
        stages: Stages {
            runner,
            pipeline: &pipeline,
            compilation,
        },
        failure,
    };
    if job.invocation().tool == Tool::Cc1 {
        if jobs.len() > 1 {
            blame.alone = pipeline.alone(job);
        }
        blame.part = Some(with_llc.within_compiler(job, &mut blame));
        let format = compilation.invocation.input;
        if job.invocation().input.language().is_some() && compilation.text().contains('#') {
            let preprocessed = pipeline.output_of(job, Invocation::preprocessing);
            blame.preprocessed = preprocessed.map(|bytes| as_text(&bytes, format).into_owned());
        }
    } else {
        // A linker generates code too, and an assembler complains of what the device compiler wrote.
        let linker = Some(job).filter(|job| job.invocation().tool == Tool::Lld);
        blame.on_ir = linker.into_iter().chain(device()).find_map(|job| {
            let ir = with_llc.stages.ir(job, Invocation::emitting_ir)?;
            with_llc
                .same_failure(&with_llc.stages.to_llc(job, &ir)?)
                .ok()
        });
    }
    blame
}

/// llc on the IR that the device's back end is given within a compiler's pipeline.
pub(crate) fn back_end_alone(runner: &Runner, compilation: &Compilation) -> Option<Compilation> {
    // A driver with one job needs no pipeline, and so can use a fork server.
    if let [only] = &*runner.stages(&compilation.invocation) {
        let front_end = compilation.with(compilation.invocation.emitting_ir());
        let ir = front_end.run(runner, Default::default());
        let llc = compilation.with(only.as_llc()?).with_input(&ir.output);
        return ir
            .has_passed()
            .then(|| llc.on(&compilation.toolchain).ok())?;
    }
    let pipeline = &runner
        .pipeline(&compilation.invocation, &compilation.given(runner))
        .ok()?;
    let is_device_compiler =
        |job: &&Job| job.target().is_some() && job.invocation().tool == Tool::Cc1;
    let (job, stages) = (
        pipeline.jobs().iter().rfind(is_device_compiler)?,
        Stages {
            runner,
            pipeline,
            compilation,
        },
    );
    stages.to_llc(job, &stages.ir(job, Invocation::emitting_ir)?)
}

/// The jobs of one compilation, from which IR can be taken.
struct Stages<'a> {
    runner: &'a Runner,
    pipeline: &'a Pipeline<'a>,
    compilation: &'a Compilation,
}

/// Reproduces clang's failure with llc or opt.
struct WithLlc<'a> {
    stages: Stages<'a>,
    failure: &'a Failure,
}

impl Stages<'_> {
    /// The text of the IR that a job emits once it is changed to.
    fn ir(&self, job: &Job, change: fn(&Invocation) -> Invocation) -> Option<Vec<u8>> {
        let output = self.pipeline.output_of(job, change)?;
        Some(self.compilation.ir_text(self.runner, &output)?.into_bytes())
    }

    fn to(&self, tool: Invocation, ir: &[u8]) -> Option<Compilation> {
        let original = self.compilation;
        original
            .with(tool)
            .with_input(ir)
            .on(&original.toolchain)
            .ok()
    }

    fn to_llc(&self, job: &Job, ir: &[u8]) -> Option<Compilation> {
        let llc = job.invocation().as_llc()?;
        let emits_object = !job.invocation().emits_assembly()
            && self.compilation.target == warpsmith_ir::Target::Spirv;
        self.to(
            if emits_object {
                llc.emitting_object()?
            } else {
                llc
            },
            ir,
        )
    }
}

impl WithLlc<'_> {
    fn to_opt(&self, job: &Job, ir: &[u8]) -> Option<Compilation> {
        let level = job
            .invocation()
            .level
            .filter(|level| !matches!(level, OptLevel::Og | OptLevel::Ofast));
        let opt =
            Invocation::new(Tool::Opt, Format::Ir).with_machine(job.invocation().as_llc()?.machine);
        self.stages.to(
            opt.with_flag(Flag::new(&format!(
                "-passes=default<{}>",
                level.unwrap_or(OptLevel::O2)
            ))),
            ir,
        )
    }

    /// Runs `compilation`. Returns its failure if the signature matches, and otherwise the verdict.
    fn same_failure(&self, compilation: &Compilation) -> Result<Failure, Box<Verdict>> {
        let wanted = &self.failure.signature;
        let judgement = self.failure.checks().judge(self.stages.runner, compilation);
        let same = judgement
            .failure()
            .filter(|failure| failure.signature.matches(wanted));
        same.ok_or(judgement.verdict.into())
    }

    /// What the verifier holds against IR that a job has emitted. What looks like a later part's crash may be garbage in.
    fn complaint_about(&self, job: &Job, ir: &[u8]) -> Option<String> {
        let (runner, llc) = (self.stages.runner, self.stages.to_llc(job, ir)?);
        control::complaint_about_ir(runner, &llc, &Checks::LOG.judge(runner, &llc).verdict)
    }

    /// Names the failing part of the compiler proper, and notes in `blame` what llc or opt make of its IR.
    fn within_compiler(&self, job: &Job, blame: &mut Blame) -> Part {
        let given = self.stages.compilation;
        if self.failure.signature.says(Meaning::Initialiser)
            && given.invocation.leaves_initialisers_to_clang(&given.input)
        {
            return Part::FrontEnd;
        }
        let unoptimised = || {
            self.stages
                .ir(job, |compiler| compiler.without_optimiser().emitting_ir())
        };
        let Some(ir) = self.stages.ir(job, Invocation::emitting_ir) else {
            let Some(ir) = unoptimised() else {
                return Part::FrontEnd;
            };
            blame.on_ir = self
                .to_opt(job, &ir)
                .and_then(|opt| self.same_failure(&opt).ok());
            if blame.on_ir.is_none() {
                blame.invalid_ir = self.complaint_about(job, &ir);
            }
            return match blame.invalid_ir {
                Some(_) => Part::FrontEnd,
                None => Part::Optimiser,
            };
        };
        let (Some(llc), None) = (self.stages.to_llc(job, &ir), &self.failure.accepted_by) else {
            return Part::BackEnd;
        };
        match self.same_failure(&llc) {
            Ok(on_ir) => blame.on_ir = Some(on_ir),
            Err(verdict) => {
                blame.invalid_ir = control::complaint_about_ir(self.stages.runner, &llc, &verdict)
            }
        }
        match blame.invalid_ir {
            // Code that llc translates rightly was wrong before llc.
            None if blame.on_ir.is_none() && self.failure.checks().executes() => {
                let opt = unoptimised().and_then(|ir| self.to_opt(job, &ir));
                blame.on_ir = opt.and_then(|opt| self.same_failure(&opt).ok());
                Part::Optimiser
            }
            None => Part::BackEnd,
            Some(_) if unoptimised().is_some_and(|ir| self.complaint_about(job, &ir).is_none()) => {
                Part::Optimiser
            }
            Some(_) => Part::FrontEnd,
        }
    }
}
