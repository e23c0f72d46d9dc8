//! A program with the way to compile it, and the failure that this may be.

use std::borrow::Cow;
use std::sync::Arc;

use warpsmith_driver::{
    Diagnostic, Format, Invocation, Mismatch, Options, Run, Runner, Signature, Toolchain, Verdict,
};
use warpsmith_ir::Target;

use crate::text::as_text;
use crate::{Executed, Execution};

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
    /// How to run the output, if wrong code counts as a failure.
    pub(crate) execution: Option<Execution>,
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
            execution: None,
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

    /// The same, with what it takes to see a failure like this one.
    pub(crate) fn seeing(self, signature: &Signature) -> Self {
        Self {
            execution: Execution::seeing(signature),
            ..self
        }
    }

    /// Runs it. Where wrong code is looked for, a run whose code proves nothing is no pass.
    pub fn run(&self, runner: &Runner, options: Options) -> Run {
        let Some(execution) = self.execution else {
            return self.compile(runner, options);
        };
        // Invalid output has no meaning, so a run that is to confirm something has it validated first.
        let options = Options {
            validate: options.validate || options.plain,
            ..options
        };
        let (mut run, executed) = self.execute(runner, execution, options);
        if run.verdict == Verdict::Ok
            && let Some(message) = execution.doubt(&executed)
        {
            run.verdict = Verdict::Invalid(Diagnostic {
                message,
                line: None,
            });
        }
        run
    }

    /// Compiles its IR, and runs the output if there is any.
    pub(crate) fn execute(
        &self,
        runner: &Runner,
        execution: Execution,
        options: Options,
    ) -> (Run, Executed) {
        let runnable = self.with(Execution::prepare(&self.invocation, self.target));
        let mut run = runnable.compile(runner, options);
        if run.verdict != Verdict::Ok {
            return (run, Executed::default());
        }
        let executed = execution.judge(
            runner,
            &runnable.invocation,
            self.target,
            &self.text(),
            &mut run,
        );
        (run, executed)
    }

    fn compile(&self, runner: &Runner, options: Options) -> Run {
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
    /// For a diagnostic, the toolchain that shows it to be wrong by compiling the same.
    pub(crate) accepted_by: Option<Arc<Toolchain>>,
}

impl Failure {
    /// The failure that a run of `compilation` shows, if any.
    pub fn of(compilation: Compilation, run: &Run) -> Option<Self> {
        let signature = run.verdict.signature()?.clone();
        Some(Self {
            compilation: compilation.seeing(&signature),
            signature,
            function: run.function.clone(),
            accepted_by: None,
        })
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
