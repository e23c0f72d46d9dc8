//! The first verdict on a whole input, with the controls that it takes to believe it.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_driver::{
    Diagnostic, Flag, Format, Invocation, Kind, Meaning, Options, Run, Runner, Tool, Verdict,
    undefined_symbols,
};
use warpsmith_ir::Module;

use super::plan::Plan;
use crate::Compilation;
use crate::compilation::disassemble;
use crate::control::{self, CHECKED};
use crate::nearest::{Cpus, Nearest, extension_flag};

/// What came of compiling the whole input.
pub(super) struct FirstRun {
    /// What was run in the end. If it failed, its input is text.
    pub(super) compilation: Compilation,
    pub(super) run: Run,
    /// What to know besides.
    pub(super) remark: Option<String>,
    /// The user's files that the input includes.
    pub(super) included: Vec<PathBuf>,
}

impl FirstRun {
    /// Runs one of a plan's compilations, or the tool before it if that one fails.
    pub(super) fn of(runner: &Runner, plan: &Plan, planned: &Compilation) -> Self {
        let reader = match plan.earlier.first() {
            Some(step) => planned
                .toolchain
                .adopt(step)
                .unwrap_or_else(|_| step.clone()),
            None => planned.invocation.clone(),
        };
        let admitted = match runner.admit(&reader, &planned.input, plan.is_users) {
            Ok(admitted) => admitted,
            Err(diagnostic) => {
                return Self {
                    compilation: planned.clone(),
                    run: Verdict::Invalid(diagnostic).into(),
                    remark: None,
                    included: Vec::new(),
                };
            }
        };
        let mut planned = planned.clone();
        planned.invocation.readable = admitted.invocation.readable;
        let (mut text, mut words) = (String::from_utf8_lossy(&plan.text).into_owned(), Vec::new());
        while let Some((place, word)) = reader.forbidden_assembly(&text).pop() {
            text.replace_range(place, "");
            words.push(format!("`{word}`"));
        }
        if words.is_empty() {
            let first = Self::of_admitted(runner, plan, &planned, &plan.text);
            return Self {
                included: admitted.included,
                ..first
            };
        }
        let mut first = Self::of_admitted(
            runner,
            plan,
            &planned.with_input(&text),
            &text.as_bytes().into(),
        );
        let words = words.iter().unique().join(" or ");
        first.add_remark(&format!(
            "assembly with {words} is left out, since it could read other files"
        ));
        first
    }

    fn of_admitted(runner: &Runner, plan: &Plan, planned: &Compilation, text: &Arc<[u8]>) -> Self {
        let (given, text) = if plan.earlier.is_empty() {
            (planned.clone(), Some(Arc::clone(text)))
        } else {
            let given = after_earlier_steps(runner, &plan.earlier, text, planned);
            let is_bitcode = Format::of_ir(&given.input) == Format::Bitcode;
            let text = is_bitcode
                .then(|| disassemble(runner, &given.toolchain, &given.input)?.ok())
                .flatten();
            (given, text.map(|text| text.into_bytes().into()))
        };
        // `-save-temps` stays only if the failure needs it.
        let direct = (given.invocation.without_temporaries())
            .map(|direct| control::run_checked(runner, &given.with(direct), CHECKED))
            .filter(|(_, run)| run.verdict != Verdict::Ok);
        let (compilation, run) =
            direct.unwrap_or_else(|| control::run_checked(runner, &given, CHECKED));
        let mut first = Self {
            compilation,
            run,
            remark: None,
            included: Vec::new(),
        };
        if let Some(text) = text.as_ref().filter(|text| **text != given.input) {
            first.try_as_text(runner, &given.with_input(text));
        }
        if let (Verdict::Invalid(_), Some(text)) = (&first.run.verdict, text) {
            first.try_respelled(runner, &given.with_input(text));
        }
        first.rule_out_slowness(runner);
        if plan.is_guess {
            first.rule_out_our_ptx_version(runner);
        }
        first.rule_out_the_command(runner);
        first.remark = first
            .remark
            .take()
            .or_else(|| first.remark(runner, plan.compilations.len() == 1));
        first.mention_opaque_pointers();
        first
    }

    /// Goes over to the clean text if the compiler cannot read the file's own bytes, or fails on both alike.
    fn try_as_text(&mut self, runner: &Runner, as_given: &Compilation) {
        let mut forms = vec![as_given.clone()];
        if as_given.invocation.input == Format::Bitcode && !as_given.invocation.tool.needs_bitcode()
        {
            let as_text = as_given.with(as_given.invocation.reading(Format::Ir));
            forms.insert(
                0,
                as_text.with(
                    as_given
                        .toolchain
                        .reading(&as_text.invocation, &as_text.text()),
                ),
            );
        }
        let is_better = |(_, run): &(Compilation, Run)| match (&self.run.verdict, &run.verdict) {
            (Verdict::Failed(own), Verdict::Failed(other)) => {
                own.matches(other) || (own.kind.has_no_message() && own.kind == other.kind)
            }
            (Verdict::Invalid(_), other) => !matches!(other, Verdict::Invalid(_)),
            (own, other) => own == other,
        };
        if matches!(self.run.verdict, Verdict::Ok | Verdict::Inconclusive(_)) {
            return;
        }
        if let Some(better) = forms
            .iter()
            .map(|form| control::run_checked(runner, form, CHECKED))
            .find(is_better)
        {
            (self.compilation, self.run) = better;
        }
    }

    /// Goes over to an older spelling of the IR, if the toolchain can read that.
    fn try_respelled(&mut self, runner: &Runner, as_text: &Compilation) {
        let is_ir = matches!(as_text.invocation.input, Format::Ir | Format::Bitcode)
            && !as_text.invocation.tool.needs_bitcode();
        if !is_ir {
            return;
        }
        let Ok(mut module) = Module::parse(&as_text.text()) else {
            return;
        };
        module.adapt_to(as_text.toolchain.ir_version());
        let text = module.to_string();
        let invocation = as_text
            .toolchain
            .reading(&as_text.invocation.reading(Format::Ir), &text);
        let (compilation, run) =
            control::run_checked(runner, &as_text.with(invocation).with_input(text), CHECKED);
        if !matches!(run.verdict, Verdict::Invalid(_)) {
            (self.compilation, self.run) = (compilation, run);
        }
    }

    fn kind(&self) -> Option<Kind> {
        self.run.verdict.signature().map(|signature| signature.kind)
    }

    /// A large input may only be slow.
    fn rule_out_slowness(&mut self, runner: &Runner) {
        if self.kind() == Some(Kind::Hang) {
            let cpu = control::raised_limit(runner, &self.compilation);
            self.run = self.compilation.run(
                runner,
                Options {
                    cpu: Some(cpu),
                    ..CHECKED
                },
            );
            if self.kind() != Some(Kind::Hang) {
                self.remark = Some(format!(
                    "slow, but no hang: it ends after {} s",
                    self.run.elapsed.as_secs()
                ));
            }
        }
    }

    /// The input names no PTX version, so a failure that a newer one does not have is of our own making.
    fn rule_out_our_ptx_version(&mut self, runner: &Runner) {
        let may_be_ours = match &self.run.verdict {
            Verdict::Failed(signature) => {
                signature.asks_for_machine() || signature.kind == Kind::InvalidOutput
            }
            verdict => matches!(verdict, Verdict::Refused(_)),
        };
        let passes = |changed: &Compilation| changed.run(runner, CHECKED).verdict == Verdict::Ok;
        let nearest = || Nearest::judged_by(runner, &self.compilation, passes).ptx_version();
        if let Some(better) = may_be_ours.then(nearest).flatten() {
            (self.run, self.compilation) = (better.run(runner, CHECKED), better);
        }
    }

    /// What fails for a trivial program too says nothing about this one.
    fn rule_out_the_command(&mut self, runner: &Runner) {
        let Some(signature) =
            self.run.verdict.signature().filter(|signature| {
                control::is_command_at_fault(runner, &self.compilation, signature)
            })
        else {
            return;
        };
        if signature.kind.is_bad_output() {
            self.remark = Some(format!(
                "not validated, since even for a trivial program {signature}"
            ));
            self.run.verdict = Verdict::Ok;
        } else {
            let message = format!("with these flags even a trivial program gets: {signature}");
            self.run.verdict = Verdict::Invalid(Diagnostic::new(message));
        }
    }

    /// A reference to host code that no other toolchain accepts is most likely the source's own.
    pub(super) fn doubt_host_reference(&mut self) {
        const DOUBT: &str = "correct the source if device code calls that function; if none does, this is clang's bug, which only a clang that compiles the file can show";
        if let Verdict::Refused(diagnostic) = &self.run.verdict
            && diagnostic.says(Meaning::HostReference)
        {
            self.run.verdict = Verdict::Invalid(diagnostic.clone());
            self.remark = Some(DOUBT.to_owned());
        }
    }

    /// A finding's command shows the flag that we add for LLVM 14. Any other verdict must name it too.
    fn mention_opaque_pointers(&mut self) {
        const WORDS: &str =
            "all this is with -opaque-pointers, without which LLVM 14 cannot read `ptr`";
        let invocation = &self.compilation.invocation;
        if *invocation != invocation.for_any_version() && self.kind().is_none() {
            self.add_remark(WORDS);
        }
    }

    fn add_remark(&mut self, words: &str) {
        let earlier = self.remark.take().map(|remark| remark + "; ");
        self.remark = Some(earlier.unwrap_or_default() + words);
    }

    fn remark(&self, runner: &Runner, is_only_toolchain: bool) -> Option<String> {
        const SHOWN: usize = 3;
        let Compilation {
            invocation, target, ..
        } = &self.compilation;
        match &self.run.verdict {
            Verdict::Ok => {
                if let Err(reason) = runner.confirm_compiled(
                    invocation,
                    *target,
                    &self.compilation.text(),
                    &self.run,
                ) {
                    return Some(format!("not a pass: {reason}"));
                }
                if let Some(objection) = &self.run.objection {
                    return Some(format!("the output is rejected, but not through the compiler's fault; {objection}"));
                }
                let output = self.run.output_text();
                let undefined = undefined_symbols(&output)
                    .into_iter()
                    .take(SHOWN)
                    .join(", ");
                (!undefined.is_empty())
                    .then(|| format!("a device library or another file must define {undefined}"))
            }
            Verdict::Invalid(why) if why.message.contains("'hlsl.h' file not found") => {
                Some("it lacks HLSL's header, so give a command with `--driver-mode=dxc -hlsl-no-stdinc`".to_owned())
            }
            Verdict::Invalid(_) | Verdict::Refused(_) if self.run.log.contains("Permission denied") => {
                Some("the sandbox keeps compilers from other files; for an input that you trust, add --no-sandbox".to_owned())
            }
            Verdict::Invalid(why) if why.message.starts_with("undefined ") && invocation.tool.is_driver() => {
                let passes = |changed: &Compilation| changed.run(runner, Options::PLAIN).verdict == Verdict::Ok;
                let flag = Nearest::judged_by(runner, &self.compilation, passes).flag(Flag::new("-fgpu-rdc"))?;
                Some(format!("if another file defines it, compile both with {flag}"))
            }
            Verdict::Invalid(why) | Verdict::Refused(why)
                if is_only_toolchain && invocation.tool == Tool::Llc
                    && (why.says(Meaning::AboutMachine) || why.message.contains("trivial program")) =>
            {
                let nearest = |options| Nearest::new(runner, &self.compilation, options);
                let flags = extension_flag(invocation, &why.message)
                    .and_then(|flag| nearest(CHECKED).flag(flag))
                    .or_else(|| nearest(Options::default()).machine(Cpus::All))?;
                Some(format!("it compiles with {flags}"))
            }
            _ => None,
        }
    }
}

/// The compilation on what the `earlier` tools make of the input, or the first of those that fails. One that this
/// toolchain cannot run, say for a pass that is newer, is left out.
fn after_earlier_steps(
    runner: &Runner,
    earlier: &[Invocation],
    text: &Arc<[u8]>,
    last: &Compilation,
) -> Compilation {
    let on = |invocation: &Invocation, data: &[u8]| {
        let format = match invocation.input {
            source @ Format::Source(_) => source,
            _ if invocation.tool.needs_bitcode() => Format::Bitcode,
            _ => Format::of_ir(data),
        };
        last.with(invocation.reading(format))
            .with_input(data)
            .on(&last.toolchain)
    };
    let mut data = Arc::clone(text);
    for invocation in earlier {
        let Ok(step) = on(invocation, &data) else {
            continue;
        };
        let (step, run) = control::run_as_llc_would(runner, &step, Options::PLAIN);
        match run.verdict {
            Verdict::Ok => data = run.output.into(),
            Verdict::Invalid(_) if invocation.input.language().is_none() => {}
            _ => return step,
        }
    }
    on(&last.invocation, &data).unwrap_or_else(|_| last.with_input(data))
}
