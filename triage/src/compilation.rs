//! A program with the way to compile it, and the failure that this may be.

use std::borrow::Cow;
use std::sync::Arc;

use warpsmith_driver::{
    Flag, Format, Invocation, Mismatch, Options, Run, Runner, Signature, Tool, Toolchain, Verdict,
};
use warpsmith_execute::GivenLaunch;
use warpsmith_ir::Target;

use crate::Checks;
use crate::minimize::back_end_alone;
use crate::text::as_text;

/// A program, and how to compile it.
#[derive(Clone, Debug)]
pub struct Compilation {
    /// The toolchain that the tool belongs to.
    pub toolchain: Arc<Toolchain>,
    /// The tool, its machine and its flags.
    pub invocation: Invocation,
    /// The back end that it runs.
    pub target: Target,
    /// What the tool is given. Where that is to be bitcode, this may be its text.
    pub input: Arc<[u8]>,
    /// What the user says about how to launch its code.
    pub launch: Arc<GivenLaunch>,
}

impl Compilation {
    /// `invocation`, which is one of `toolchain`'s, on `input`.
    pub fn new(
        toolchain: Arc<Toolchain>,
        invocation: Invocation,
        target: Target,
        input: impl AsRef<[u8]>,
    ) -> Self {
        Self {
            toolchain,
            invocation,
            target,
            input: input.as_ref().into(),
            launch: Arc::default(),
        }
    }

    /// The same with a launch of the user's. Clang keeps the names of parameters if the launch needs them.
    pub(crate) fn launched_by(&self, launch: GivenLaunch) -> Self {
        let mut invocation = self.invocation.clone();
        let keeps_names = Flag::new("-fno-discard-value-names");
        if launch.names_parameters()
            && invocation.tool == Tool::Clang
            && !invocation.flags.contains(&keeps_names)
        {
            invocation = invocation.with_flag(keeps_names);
        }
        Self {
            launch: launch.into(),
            ..self.with(invocation)
        }
    }

    /// The input as text.
    pub fn text(&self) -> Cow<'_, str> {
        as_text(&self.input, self.invocation.input)
    }

    /// The same on another input.
    pub fn with_input(&self, input: impl AsRef<[u8]>) -> Self {
        Self {
            input: input.as_ref().into(),
            ..self.clone()
        }
    }

    /// The same input for another of its toolchain's tools, or with other flags.
    pub fn with(&self, invocation: Invocation) -> Self {
        Self {
            invocation,
            ..self.clone()
        }
    }

    /// The same compilation by another toolchain.
    pub fn on(&self, toolchain: &Arc<Toolchain>) -> Result<Self, Mismatch> {
        let invocation = toolchain.reading(&toolchain.adopt(&self.invocation)?, &self.text());
        Ok(Self {
            toolchain: Arc::clone(toolchain),
            invocation,
            ..self.clone()
        })
    }

    /// The run that turns the input into bitcode, if the tool needs that and is given text.
    fn assemble(&self, runner: &Runner) -> Option<Run> {
        if self.invocation.input != Format::Bitcode || Format::of_ir(&self.input) == Format::Bitcode
        {
            return None;
        }
        Some(runner.compile(
            &self.toolchain.converter(Format::Bitcode)?,
            &self.input,
            Options::PLAIN,
        ))
    }

    /// The bytes that the tool is given.
    pub(crate) fn given(&self, runner: &Runner) -> Cow<'_, [u8]> {
        self.assemble(runner)
            .map_or(Cow::Borrowed(&self.input), |assembled| {
                assembled.output.into()
            })
    }

    /// The run for an object file, if this one writes SPIR-V as text. Neither spirv-val nor the interpreter reads that.
    pub(crate) fn for_binary_readers(&self) -> Option<Self> {
        (self.target == Target::Spirv)
            .then(|| Some(self.with(self.invocation.emitting_object()?)))?
    }

    /// llc on the text of the IR that the back end is given, if this compilation generates code from IR.
    pub(crate) fn back_end(&self, runner: &Runner) -> Option<Self> {
        let invocation = &self.invocation;
        if invocation.emits_ir() || invocation.value_of("-filetype") == Some("null") {
            return None;
        }
        match (invocation.tool, invocation.input) {
            (Tool::Llc, Format::Ir) => Some(self.clone()),
            (Tool::Llc, Format::Bitcode) => {
                let text = disassemble(runner, &self.toolchain, &self.given(runner))?.ok()?;
                let as_text = self.with(invocation.reading(Format::Ir)).with_input(text);
                as_text.on(&self.toolchain).ok()
            }
            (tool, _) if tool.is_clang() => back_end_alone(runner, self),
            _ => None,
        }
    }

    /// The text of IR that its tool has read or written.
    pub(crate) fn ir_text(&self, runner: &Runner, bytes: &[u8]) -> Option<String> {
        match Format::of_ir(bytes) {
            Format::Bitcode => disassemble(runner, &self.toolchain, bytes)?.ok(),
            _ => Some(as_text(bytes, Format::Ir).into_owned()),
        }
    }

    /// Runs the tool, for its output. [`Checks`] gives a verdict.
    pub(crate) fn run(&self, runner: &Runner, options: Options) -> Run {
        match self.assemble(runner) {
            None => runner.compile(&self.invocation, &self.input, options),
            Some(assembled) if assembled.verdict == Verdict::Ok => {
                runner.compile(&self.invocation, &assembled.output, options)
            }
            Some(refusal) => refusal,
        }
    }
}

/// A compilation that has failed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What was compiled, and how.
    pub compilation: Compilation,
    /// How it failed.
    pub signature: Signature,
    /// The function in which it did.
    pub function: Option<String>,
    /// A toolchain that compiles the same, and so must compile the reproducer. It shows a diagnostic to be wrong.
    pub(crate) accepted_by: Option<Arc<Toolchain>>,
}

impl Failure {
    /// The failure that a run of `compilation` shows, if any.
    pub fn of(compilation: Compilation, run: &Run) -> Option<Self> {
        let signature = run.verdict.signature()?.clone();
        Some(Self {
            compilation,
            signature,
            function: run.function.clone(),
            accepted_by: None,
        })
    }

    /// The same failure of IR, to be reduced only to what `toolchain` passes if that passes the input. The reducer
    /// could otherwise drift to an older bug with the same symptom.
    pub fn absent_from(mut self, runner: &Runner, toolchain: &Arc<Toolchain>) -> Self {
        let is_ir = self.compilation.invocation.input == Format::Ir;
        let passes = |moved| self.checks().pass(runner, &moved);
        if is_ir && self.compilation.on(toolchain).is_ok_and(passes) {
            self.accepted_by = Some(Arc::clone(toolchain));
        }
        self
    }

    /// The checks that it takes to see it again.
    pub(crate) fn checks(&self) -> Checks {
        Checks::seeing(&self.signature)
    }
}

/// The text of bitcode, as `toolchain` reads it. `None` if it has no tool for that.
pub(crate) fn disassemble(
    runner: &Runner,
    toolchain: &Toolchain,
    bitcode: &[u8],
) -> Option<Result<String, Verdict>> {
    let run = runner.compile(&toolchain.converter(Format::Ir)?, bitcode, Options::PLAIN);
    if run.verdict != Verdict::Ok {
        return Some(Err(run.verdict));
    }
    // The first line names the copy that was read.
    let text = run.output_text();
    Some(Ok(text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("; ModuleID"))
        .collect()))
}
