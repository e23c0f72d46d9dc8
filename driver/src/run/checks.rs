//! Second looks at a run: exit status 0 is not yet success, and not every abort is a crash.

use super::{Options, Run, Runner};
use crate::symbols::{could_be_libcall, is_from_device_library, is_named_in};
use crate::{
    Command, Diagnostic, Kind, Program, Signature, Validator, Verdict, set_option,
    undefined_symbols,
};

impl Runner {
    pub(super) fn check(&self, command: &Command, input: &str, options: Options, run: &mut Run) {
        if run.verdict == Verdict::Ok
            && options.symbols
            && let Some(symbol) = self.unresolved_symbol(command, input, run)
        {
            run.log += &format!("note: the output needs `{symbol}`, which nothing defines\n");
            run.verdict = Verdict::Failed(Signature::new(Kind::UnresolvedSymbol, symbol));
        }
        if run.verdict == Verdict::Ok
            && options.validate
            && let Some((signature, log)) = self.rejection(command, run)
        {
            run.log += &log;
            run.verdict = Verdict::Failed(signature);
        }
        if self.is_invalid_for_triton(command, input, options, run) {
            let complaint = run.log.lines().next().unwrap_or_default();
            run.verdict = Verdict::Invalid(Diagnostic::new(format!(
                "the IR verifier says: {complaint}"
            )));
        }
    }

    fn unresolved_symbol(&self, command: &Command, input: &str, run: &Run) -> Option<String> {
        let assembly = run.output_text();
        let mut symbols = undefined_symbols(&assembly);
        if let Some(symbol) = symbols.iter().find(|symbol| is_from_device_library(symbol)) {
            return Some((*symbol).to_owned());
        }
        symbols.retain(|symbol| could_be_libcall(symbol));
        symbols.first()?;
        // The front end has libcalls of its own. Only one that is not in its IR is the back end's.
        let emitted = (!command.reads_ir())
            .then(|| self.run(&command.emitting_ir(), input, Options::default()));
        let ir = match &emitted {
            Some(emitted) => (emitted.verdict == Verdict::Ok).then(|| emitted.output_text())?,
            None => input.into(),
        };
        symbols
            .into_iter()
            .find(|symbol| !is_named_in(&ir, symbol))
            .map(str::to_owned)
    }

    fn rejection(&self, command: &Command, run: &Run) -> Option<(Signature, String)> {
        // A version from before an intrinsic calls it like any function, under a name that no assembler takes.
        if undefined_symbols(&run.output_text())
            .iter()
            .any(|symbol| symbol.starts_with("llvm."))
        {
            return None;
        }
        let (validator, args) = Validator::for_output(command, &run.output)?;
        let program = Program::Other(validator.find(command.program.path())?);
        let check = self.run(
            &Command {
                extension: "out".to_owned(),
                ..Command::new(program, args)
            },
            &run.output,
            Options::PLAIN,
        );
        let signature = check
            .status
            .filter(|&status| status != 0)
            .and_then(|_| validator.complaint(&check.log))?;
        Some((signature, check.log))
    }

    /// Triton aborts in the same words whether its input or a pass broke a function. It verifies its input
    /// before it looks the target up, so with a target that does not exist only a bad input gets that far.
    fn is_invalid_for_triton(
        &self,
        command: &Command,
        input: &str,
        options: Options,
        run: &Run,
    ) -> bool {
        let says = |run: &Run, start| {
            run.verdict
                .signature()
                .is_some_and(|signature| signature.what.starts_with(start))
        };
        if !matches!(command.program, Program::Triton { .. }) || !says(run, "Broken ") {
            return false;
        }
        // Declarations are verified later than that, and no pass writes any.
        if says(run, "Broken module") {
            return true;
        }
        let mut args = command.args.clone();
        set_option(&mut args, "-mtriple=none");
        self.execute(&command.with_args(args), input.as_bytes(), options)
            .is_ok_and(|run| says(&run, "Broken "))
    }
}
