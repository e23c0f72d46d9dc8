//! From bytes to a compiler run, and from a crash to a finding.

use std::env;
use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use arbitrary::Unstructured;
use itertools::iproduct;
use libfuzzer_sys::Corpus;
use parking_lot::Mutex;
use warpsmith_corpus::{Folder, KnownList};
use warpsmith_driver::{
    Command, Limits, Options, Runner, Signature, Toolchain, Toolchains, Verdict, backend, option,
    set_option,
};
use warpsmith_generator::Config;
use warpsmith_ir::Target;
use warpsmith_reports::{attachments, write_overview};
use warpsmith_triage::{Archive, Case, Crash, Lab};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One way to run a back end, and what may be generated for it.
struct Machine {
    target: Target,
    command: Command,
    config: Config,
}

impl Machine {
    /// Every CPU and variant of `target` that the toolchain takes the flags for.
    fn all(toolchain: &Toolchain, target: Target) -> Vec<Self> {
        let row = backend(target);
        let cpus = row
            .cpus
            .iter()
            .map(|cpu| Some(cpu.name))
            .chain(row.cpus.is_empty().then_some(None));
        let machines = iproduct!(row.variants, cpus).filter_map(|(variant, cpu)| {
            let mut args = row.args_for(cpu);
            variant
                .flags
                .iter()
                .for_each(|flag| set_option(&mut args, flag));
            let [triple, cpu] =
                ["mtriple", "mcpu"].map(|name| option(&args, name).unwrap_or_default());
            let config = Config::for_machine(target, toolchain.ir_version(), triple, cpu);
            let command = toolchain.llc_for(args, "ptr");
            let is_honoured = variant.flags.is_empty() || command.ignored_arg().is_none();
            is_honoured.then_some(Self {
                target,
                command,
                config,
            })
        });
        machines.collect()
    }
}

/// What lasts from one input to the next.
pub(crate) struct Fuzzer {
    runner: &'static Runner,
    toolchains: Toolchains<'static>,
    toolchain: Arc<Toolchain>,
    /// By target, so that one with many CPUs does not crowd out the others.
    machines: Vec<Vec<Machine>>,
    archive: Archive,
    /// The failures that have been reduced, in this run or an earlier one.
    seen: Mutex<Vec<(Target, Signature)>>,
}

impl Fuzzer {
    pub(crate) fn from_environment() -> Result<Self> {
        // libFuzzer never returns. The runner cleans up however the process ends.
        let runner = &*Box::leak(Box::new(Runner::new(Limits::default())?));
        let toolchains = Toolchains::new(runner);
        let toolchain = match env::var("WARPSMITH_TOOLCHAIN") {
            Ok(name) => toolchains.resolve(&name)?,
            Err(_) => {
                let newest = toolchains
                    .all()
                    .iter()
                    .find(|toolchain| toolchain.tools().contains(&"llc"));
                Arc::clone(newest.ok_or("found no llc; name a toolchain in WARPSMITH_TOOLCHAIN")?)
            }
        };
        let machines = toolchain
            .targets
            .iter()
            .map(|&target| Machine::all(&toolchain, target))
            .collect();

        let out = env::var_os("WARPSMITH_OUT").unwrap_or_else(|| "warpsmith-out".into());
        let known = KnownList::load(Path::new("warpsmith-known.toml"))?;
        let archive = Archive::open(Folder::create(Path::new(&out))?, known, |entry| {
            attachments(entry, warpsmith_reports::Options::default())
        })?;
        let earlier = archive
            .findings()
            .into_iter()
            .filter(|finding| finding.toolchain == toolchain.identity);
        let seen = Mutex::new(
            earlier
                .map(|finding| (finding.target, finding.signature))
                .collect(),
        );
        Ok(Self {
            runner,
            toolchains,
            toolchain,
            machines,
            archive,
            seen,
        })
    }

    /// Compiles the module that `bytes` stand for.
    pub(crate) fn run(&self, bytes: &mut Unstructured<'_>) -> Result<Corpus> {
        let of_target = bytes.choose(&self.machines)?;
        let Machine {
            target,
            command,
            config,
        } = bytes.choose(of_target)?;
        let text = config
            .swarm(bytes)
            .generate(bytes, 0, &|_| false)
            .to_string();
        let run = self.runner.run(
            command,
            &text,
            Options {
                symbols: true,
                ..Options::default()
            },
        );
        if run.verdict == Verdict::Ok {
            crate::feedback::record(&run.output_text());
            return Ok(Corpus::Keep);
        }
        let toolchain = Arc::clone(&self.toolchain);
        let case = Case {
            toolchain,
            command: command.clone(),
            target: *target,
            text: text.into(),
        };
        if let Some(crash) = Crash::of(case, &run) {
            self.explain(crash)?;
        }
        // Most mutants of a module that does not compile would stop at the same place.
        Ok(Corpus::Reject)
    }

    /// Reduces and keeps a crash, and those met on the way, unless they have been seen.
    fn explain(&self, crash: Crash) -> Result<()> {
        let mut lab = Lab::new(self.runner, &self.toolchains);
        lab.prefers_default_cpu = true;
        let mut waiting = vec![crash];
        while let Some(crash) = waiting.pop() {
            if !self.is_first_sight(&crash) {
                continue;
            }
            let (finding, others) = lab.explain(&crash, &|_| false);
            waiting.extend(others);
            if let Some(finding) = finding {
                let finding = self.archive.keep(finding)?.finding;
                eprintln!(
                    "FINDING {} [{}] {}",
                    finding.id, finding.target, finding.title
                );
                write_overview(self.archive.folder().path(), &self.archive.overview())?;
            }
        }
        Ok(())
    }

    fn is_first_sight(
        &self,
        Crash {
            case, signature, ..
        }: &Crash,
    ) -> bool {
        let mut seen = self.seen.lock();
        let is_new = !seen
            .iter()
            .any(|(target, other)| *target == case.target && other.matches(signature));
        if is_new {
            seen.push((case.target, signature.clone()));
        }
        is_new
    }
}
