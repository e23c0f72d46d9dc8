//! Second looks at a run: exit status 0 is not yet success, and not every abort is a crash.

use warpsmith_ir::Module;

use super::{Options, Run, Runner};
use crate::symbols::{could_be_libcall, is_from_device_library, is_named_in};
use crate::{
    Diagnostic, Flag, Format, Invocation, Kind, Machine, Meaning, Program, Signature, Tool,
    Validator, Verdict, undefined_symbols,
};

/// What a validator makes of a compiler's output.
enum Opinion {
    Accepts,
    /// It rejects what the back end has written. This has its log too.
    Rejects(Signature, String),
    /// It rejects what is not the back end's to answer for, such as the user's assembly, or too many parameters.
    Objects(String),
}

impl Runner {
    pub(super) fn check(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
        run: &mut Run,
    ) {
        // A bare `error:` is a back end's only from a tool that has one.
        if let Verdict::Failed(Signature {
            kind: Kind::FatalError,
            what,
            ..
        }) = &run.verdict
            && invocation.tool == Tool::LlvmLink
            && run.status == Some(1)
            && run
                .log
                .lines()
                .all(|line| !line.contains("LLVM ERROR") && !line.contains("Sanitizer"))
        {
            run.verdict = Verdict::Invalid(Diagnostic::new(
                Validator::message(&run.log).unwrap_or(what),
            ));
        }
        if let Some(warning) = ignored_machine(invocation, run) {
            run.verdict = Verdict::Invalid(Diagnostic::new(warning));
        }
        if let Verdict::Failed(Signature {
            kind: Kind::UnresolvedSymbol,
            what,
            ..
        }) = &run.verdict
            && !self.is_compilers_symbol(invocation, input, what)
        {
            run.verdict = Verdict::Invalid(Diagnostic::new(format!("undefined symbol: {what}")));
        }
        if run.verdict == Verdict::Ok
            && options.symbols
            && let Some(symbol) = self.unresolved_symbol(invocation, input, run)
        {
            run.log += &format!("note: the output needs `{symbol}`, which nothing defines\n");
            run.verdict = Verdict::Failed(Signature::new(Kind::UnresolvedSymbol, symbol));
        }
        if run.verdict == Verdict::Ok && options.validate {
            self.validate(invocation, input, run);
        }
        if let Some(verdict) = self.second_opinion(invocation, input, options, run) {
            run.verdict = verdict;
        }
    }

    /// The right verdict, where the log alone blames the wrong side.
    fn second_opinion(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
        run: &Run,
    ) -> Option<Verdict> {
        match &run.verdict {
            Verdict::Failed(signature) if signature.is_broken_ir() && invocation.is_triton() => {
                let complaint = Diagnostic::from_verifier(run.log.lines().next()?);
                // Declarations are verified last, and no pass writes any.
                let is_invalid = signature.what.starts_with("Broken module")
                    || self.is_invalid_for_triton(invocation, input, options);
                is_invalid.then_some(Verdict::Invalid(complaint))
            }
            Verdict::Failed(signature) if signature.is_broken_ir() => {
                self.invalid_for_its_triple(invocation, input, options)
            }
            Verdict::Failed(signature) if signature.place == "ptxas" && options.plain => {
                let complaint = Validator::message(&run.log)?;
                let message = format!("ptxas says of the source's own assembly: {complaint}");
                self.rejects_inline_assembly(invocation, input, &run.log)?
                    .then(|| Verdict::Invalid(Diagnostic::new(message)))
            }
            // One of a driver's jobs has made invalid IR, which the next refuses to read.
            Verdict::Invalid(_)
                if let Some(complaint) = own_bitcode_complaint(invocation, &run.log) =>
            {
                let message = format!("clang cannot read its own bitcode: {complaint}");
                Some(Verdict::Failed(Signature::new(Kind::FatalError, message)))
            }
            Verdict::Refused(diagnostic) | Verdict::Invalid(diagnostic) => {
                let is_clang_s_fault = (diagnostic.says(Meaning::Initialiser)
                    && invocation.leaves_initialisers_to_clang(input))
                    || self.rejects_own_temporary(invocation, input, diagnostic);
                is_clang_s_fault.then(|| {
                    Verdict::Failed(Signature::of_diagnostic(Kind::FatalError, diagnostic))
                })
            }
            _ => None,
        }
    }

    /// Whether the ptxas that clang's driver has run points into inline assembly.
    fn rejects_inline_assembly(
        &self,
        driver: &Invocation,
        input: &[u8],
        log: &str,
    ) -> Option<bool> {
        driver.tool.is_driver().then_some(())?;
        let pipeline = self.pipeline(driver, input).ok()?;
        let assembler = pipeline.first_failure()?;
        let earlier = pipeline.jobs().iter().take_while(|job| *job != assembler);
        let compiler = earlier.filter(|job| job.target().is_some()).last()?;
        let ptx = pipeline.output_of(compiler, Invocation::clone)?;
        Some(Validator::Ptxas.blames_input(log, &ptx))
    }

    /// Whether only `-save-temps` brings a diagnostic about. clang then cannot read a file that it has written.
    fn rejects_own_temporary(
        &self,
        driver: &Invocation,
        input: &[u8],
        diagnostic: &Diagnostic,
    ) -> bool {
        // Preprocessed source gets warnings that macros would have hidden, and those may be errors.
        let is_warning = diagnostic.message.contains("[-W");
        driver.without_temporaries().is_some_and(|direct| {
            !is_warning && self.compile(&direct, input, Options::PLAIN).verdict == Verdict::Ok
        })
    }

    /// The text of the IR that the back end is given.
    fn ir_of(&self, invocation: &Invocation, input: &[u8]) -> Option<String> {
        match invocation.input {
            Format::Ir | Format::Mir => Some(String::from_utf8_lossy(input).into_owned()),
            Format::Source(_) => {
                let run = self.compile(&invocation.emitting_ir(), input, Options::default());
                (run.verdict == Verdict::Ok).then(|| run.output_text().into_owned())
            }
            _ => None,
        }
    }

    /// Whether a symbol that a linker misses is one that the compiler has brought in, and not the user.
    fn is_compilers_symbol(&self, invocation: &Invocation, input: &[u8], symbol: &str) -> bool {
        let device = invocation.with_flag(Flag::new("--cuda-device-only"));
        is_from_device_library(symbol)
            || (could_be_libcall(symbol)
                && self
                    .ir_of(&device, input)
                    .is_some_and(|ir| !is_named_in(&ir, symbol)))
    }

    fn unresolved_symbol(
        &self,
        invocation: &Invocation,
        input: &[u8],
        run: &Run,
    ) -> Option<String> {
        let assembly = run.output_text();
        let mut symbols = undefined_symbols(&assembly);
        if let Some(symbol) = symbols.iter().find(|symbol| is_from_device_library(symbol)) {
            return Some((*symbol).to_owned());
        }
        symbols.retain(|symbol| could_be_libcall(symbol));
        symbols.first()?;
        // The front end has libcalls of its own. Only one that is not in its IR is the back end's.
        let ir = self.ir_of(invocation, input)?;
        symbols
            .into_iter()
            .find(|symbol| !is_named_in(&ir, symbol))
            .map(str::to_owned)
    }

    /// The machine that a run's code is for, as far as its command says.
    pub(super) fn machine_of(&self, invocation: &Invocation) -> Option<Machine> {
        let stages = self.stages(invocation);
        let compilers = stages
            .iter()
            .filter(|stage| matches!(stage.tool, Tool::Llc | Tool::Cc1));
        compilers
            .map(|stage| &stage.machine)
            .find(|machine| machine.target().is_some())
            .cloned()
    }

    fn validate(&self, invocation: &Invocation, input: &[u8], run: &mut Run) {
        if invocation.validates_itself() {
            run.validator = Some(invocation.clone());
            return;
        }
        // A version from before an intrinsic calls it like any function, under a name that no assembler takes.
        if undefined_symbols(&run.output_text())
            .iter()
            .any(|symbol| symbol.starts_with("llvm."))
        {
            return;
        }
        let Some(machine) = self.machine_of(invocation) else {
            return;
        };
        let Some((mut validator, mut opinion)) = self.opinion(invocation, &machine, &run.output)
        else {
            return;
        };
        // Function attributes override the command. Few modules have any that matter, so they come second.
        if matches!(opinion, Opinion::Rejects(..)) && validator.tool == Tool::LlvmMc {
            let module = self
                .ir_of(invocation, input)
                .and_then(|ir| Module::parse(&ir).ok());
            let Some(own) = module.and_then(|module| machine.for_functions_of(&module)) else {
                return;
            };
            if own != machine {
                let Some(again) = self.opinion(invocation, &own, &run.output) else {
                    return;
                };
                (validator, opinion) = again;
            }
        }
        match opinion {
            Opinion::Accepts => run.validator = Some(validator),
            Opinion::Rejects(signature, log) => {
                run.validator = Some(validator);
                run.log += &log;
                run.verdict = Verdict::Failed(signature);
            }
            Opinion::Objects(words) => run.objection = Some(words),
        }
    }

    /// The validator's invocation and what it makes of `output`. `None` if it has no say.
    fn opinion(
        &self,
        invocation: &Invocation,
        machine: &Machine,
        output: &[u8],
    ) -> Option<(Invocation, Opinion)> {
        let validator = Validator::of(machine.target()?);
        let check = validator.invocation(invocation, machine, output)?;
        let run = self.compile(&check, output, Options::default());
        if run.status == Some(0) {
            return Some((check, Opinion::Accepts));
        }
        let opinion = match crate::log::complaint(&validator.to_string(), &run.log) {
            Some(signature) if !validator.blames_input(&run.log, output) => {
                Opinion::Rejects(signature, run.log)
            }
            None if let Verdict::Failed(crash) = &run.verdict
                && crash.kind != Kind::FatalError
                && !crash.kind.is_slow() =>
            {
                Opinion::Objects(format!("{validator} has a bug of its own: {crash}"))
            }
            _ => {
                let error = pattern!(r"(?:error|fatal) *: *(.+)").captures(&run.log)?;
                Opinion::Objects(format!("{validator} says: {}", &error[1]))
            }
        };
        Some((check, opinion))
    }

    /// clang verifies IR before it sets the triple, so a target's own rules break it only later, as if a pass had.
    /// With the triple in the text, clang refuses such an input at once.
    fn invalid_for_its_triple(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
    ) -> Option<Verdict> {
        let is_clang = matches!(
            invocation.program,
            Program::Clang(_) | Program::ClangAsLlc(_)
        );
        (is_clang && invocation.input == Format::Ir).then_some(())?;
        let header = format!(
            "target triple = \"{}\"\n",
            invocation.machine.triple.as_ref()?
        );
        let with_triple = [header.as_bytes(), input].concat();
        let verdict = self
            .execute(invocation, &with_triple, options)
            .ok()?
            .verdict;
        matches!(verdict, Verdict::Invalid(_)).then_some(verdict)
    }

    /// Triton aborts in the same words whether its input or a pass broke a function. It verifies the input's functions
    /// in order before any pass runs, so it reaches a broken function at the end only if all the others are valid.
    fn is_invalid_for_triton(
        &self,
        invocation: &Invocation,
        input: &[u8],
        options: Options,
    ) -> bool {
        const LAST: &str = "\ndefine void @warpsmith.last() {\n  %warpsmith.last = add i32 %warpsmith.last, 1\n  ret void\n}\n";
        self.execute(invocation, &[input, LAST.as_bytes()].concat(), options)
            .is_ok_and(|run| {
                run.verdict.signature().is_some() && !run.log.contains("warpsmith.last")
            })
    }
}

/// What the bitcode reader holds against a module of its own version, in a run on source that links none of the user's.
fn own_bitcode_complaint<'l>(invocation: &Invocation, log: &'l str) -> Option<&'l str> {
    let found =
        pattern!(r"(?m)^error: (.+) \(Producer: 'LLVM(.+)' Reader: 'LLVM (.+)'\)").captures(log)?;
    let names_bitcode = |flag: &Flag| flag.to_string().ends_with(".bc");
    let is_own =
        invocation.input.language().is_some() && !invocation.flags.iter().any(names_bitcode);
    let [complaint, producer, reader] = found.extract().1;
    (is_own && producer == reader).then_some(complaint)
}

/// llc warns about a CPU or a feature that it does not know, and goes on without it. What it then does says nothing
/// about that CPU, and passing says nothing about that feature.
fn ignored_machine(invocation: &Invocation, run: &Run) -> Option<String> {
    let has_passed = run.verdict == Verdict::Ok;
    let machine = &invocation.machine;
    let is_decisive = |(name, what): &(&str, &str)| match *what {
        "processor" => has_passed || machine.cpu.as_deref() == Some(name),
        _ => has_passed && machine.features.iter().any(|feature| feature == name),
    };
    let (name, what) = run.ignored().find(is_decisive)?;
    Some(format!(
        "'{name}' is not a recognized {what} for this target (ignoring {what})"
    ))
}

impl Run {
    /// Each name that the compiler did not know and went on without, and whether it is a `processor` or a `feature`.
    pub fn ignored(&self) -> impl Iterator<Item = (&str, &str)> {
        self.log.lines().filter_map(|line| {
            let (name, rest) = line
                .strip_prefix('\'')?
                .split_once("' is not a recognized ")?;
            Some((name, rest.split(' ').next()?))
        })
    }
}
