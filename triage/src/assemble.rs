//! Puts a finding's record together.

use std::collections::BTreeSet;

use warpsmith_corpus::{Cell, Comparison, FORMAT, Finding, Outcome, Texts, Tool};
use warpsmith_driver::{Command, Kind, Program, Signature, Toolchain, Toolchains, Validator};
use warpsmith_ir::{Construct, Module};

use crate::{Crash, Lab, Reduced};

const LONGEST_TITLE: usize = 150;

/// The command line that a person runs in a finding's folder.
pub(crate) fn argv(toolchain: &Toolchain, command: &Command, file: &str) -> Vec<String> {
    let (program, args) = match command.program {
        Program::Triton { .. } => {
            let through = [
                "llc",
                "--toolchain",
                &toolchain.location().to_string_lossy(),
            ]
            .map(str::to_owned);
            let llc = Command::new(Program::Llc("llc".into()), command.args.clone())
                .argv(file, "/dev/null");
            (
                std::env::current_exe().unwrap_or_else(|_| "warpsmith".into()),
                [&through, &llc[1..]].concat(),
            )
        }
        _ => (
            command.program.path().to_owned(),
            command.argv(file, "/dev/null").split_off(1),
        ),
    };
    std::iter::once(Toolchains::short_name(&program))
        .chain(args)
        .collect()
}

/// The signature, and what the reproducer adds to one that does not name its cause.
pub(crate) fn title(signature: &Signature, constructs: &[Construct]) -> String {
    let mut title = signature.to_string();
    if let Some((end, _)) = title.char_indices().nth(LONGEST_TITLE) {
        title.replace_range(end.., "...");
    }
    match Construct::principal(constructs).filter(|_| !signature.is_specific()) {
        Some(cause) if Finding::is_from_initialiser(signature, constructs) => {
            format!("Crash from a global's initialiser ({})", cause.type_name())
        }
        Some(cause) if title.ends_with(&*cause.operation) => {
            format!("{title} on {}", cause.type_name())
                .trim_end_matches(" on ")
                .to_owned()
        }
        Some(cause) => format!("{title} ({cause})"),
        None => title,
    }
}

/// The constructs that a reduced module fails for.
fn cause(signature: &Signature, module: &Module) -> Vec<Construct> {
    // If a crash still needs an initialiser that nothing reads, its functions are bystanders.
    Some(module.unused_initialisers())
        .filter(|unused| Finding::is_from_initialiser(signature, unused))
        .unwrap_or_else(|| module.constructs())
}

impl Lab<'_> {
    pub(crate) fn assemble(
        &self,
        crash: &Crash,
        command: &Command,
        reduced: Reduced,
    ) -> Option<Finding> {
        let (
            case,
            Reduced {
                text, run, flaky, ..
            },
        ) = (&crash.case, reduced);
        // The confirming run's own words: a hang or a wandering crash may have moved.
        let signature = run.verdict.signature().unwrap_or(&crash.signature).clone();
        let module = command
            .reads_ir()
            .then(|| Module::parse(&text).ok())
            .flatten();
        let constructs = module
            .as_ref()
            .map(|module| cause(&signature, module))
            .unwrap_or_default();
        let reproducer = format!("reduced.{}", command.extension);
        let validator = Validator::for_output(command, &run.output)
            .filter(|_| signature.kind == Kind::InvalidOutput);
        let validator = validator.and_then(|(tool, args)| {
            Some(
                [
                    vec![Toolchains::short_name(&tool.find(command.program.path())?)],
                    args,
                ]
                .concat(),
            )
        });

        let limit = match signature.kind {
            Kind::Hang => Some(self.runner.limits().cpu.as_secs_f64().ceil() as u64),
            Kind::OutOfMemory => self.runner.limits().memory.map(|bytes| bytes >> 20),
            _ => None,
        };
        let mut finding = Finding {
            format: FORMAT,
            id: Finding::identify(case.target, &signature, &constructs),
            kind: signature.kind,
            title: title(&signature, &constructs),
            target: case.target,
            command: argv(&case.toolchain, command, &reproducer),
            reproducer,
            toolchain: case.toolchain.identity.clone(),
            tool: match command.program {
                Program::Clang(_) => Tool::Clang,
                Program::Opt(_) => Tool::Opt,
                _ => Tool::Llc,
            },
            args: command.args.clone(),
            advice: module
                .as_ref()
                .and_then(|module| self.advice(case, command, module, &signature)),
            signature,
            constructs,
            source: None,
            validator,
            flaky,
            comparison: Comparison::default(),
            aliases: BTreeSet::new(),
            history: Vec::new(),
            limit,
            other: Default::default(),
            texts: Texts {
                reproducer: text,
                source: None,
                log: run.log,
                original: Some((command.extension.clone(), case.text.clone())),
            },
        };
        finding.comparison.add([finding.own_cell()]);
        if let Some((other, _)) = &crash.accepted_by {
            let baseline = other.identity.order() >= case.toolchain.identity.order();
            finding.comparison.add([Cell {
                toolchain: other.identity.clone(),
                baseline,
                outcome: Outcome::Ok,
                ..finding.own_cell()
            }]);
        }
        // The search for advice may have been cut short, and this may be misuse after all.
        (!self.runner.is_stopped()).then_some(finding)
    }
}
