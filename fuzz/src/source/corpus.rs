//! Mutants of the user's files, each compiled as its RUN lines say.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use itertools::Itertools;
use warpsmith_driver::{Invocation, Machine, Options, Verdict};
use warpsmith_ir::{Module, Target};

use super::mutants::{Mutator, Parents, seed_for};
use super::{Batch, Context, Draw, ProgramSource};
use crate::focus::Focus;
use crate::seeds::{Fate, Seed};
use crate::target::{TargetConfig, Unavailable, generator_for};
use crate::{Lang, Settings};

/// A file that takes longer than this unchanged is taken to compile.
const PATIENCE: Duration = Duration::from_secs(2);

/// A file, made ready for the target.
struct Entry {
    seed: Arc<Seed>,
    module: Module,
    /// They take turns. With none, any CPU and flags will do.
    commands: Vec<Command>,
    turn: AtomicUsize,
}

/// A command that a file needs.
struct Command {
    invocation: Invocation,
    /// Whether the file passes under it as it is. Otherwise it is a test for an error, or for another version.
    passes: OnceLock<bool>,
}

struct Corpus {
    /// They take turns.
    entries: Vec<Entry>,
    turn: AtomicUsize,
    mutator: Mutator,
    /// The words of `--focus` that the generator understands.
    focus: Vec<String>,
}

pub(super) fn create(Context { config, settings }: &Context<'_>) -> Option<Box<dyn ProgramSource>> {
    if config.lang != Lang::Ir || config.is_optimiser() {
        return None;
    }
    let entry = |seed: &Arc<Seed>| Entry::new(seed, config, settings);
    let mut entries = settings.seeds.iter().filter_map(entry).collect_vec();
    fastrand::Rng::with_seed(settings.seed ^ settings.shard.number(0)).shuffle(&mut entries);
    let corpus = Corpus {
        entries,
        turn: AtomicUsize::new(0),
        mutator: Mutator::default(),
        focus: Focus::new(&settings.focus).generators_words(),
    };
    (!corpus.entries.is_empty()).then(|| Box::new(corpus) as _)
}

impl Entry {
    /// `None` if the file is not for this config.
    fn new(seed: &Arc<Seed>, config: &TargetConfig, settings: &Settings) -> Option<Self> {
        let (original, default) = (
            seed.module.as_ref()?,
            config.cpus.first()?.invocation.clone(),
        );
        let named = seed
            .commands
            .iter()
            .filter_map(Invocation::target)
            .chain(original.target())
            .collect_vec();
        if !named.is_empty() && !named.contains(&config.target) {
            return None;
        }
        let own = seed
            .commands
            .iter()
            .filter(|command| command.target() == Some(config.target));
        let mut invocations = own
            .filter_map(|command| honoured(command, original, config, settings))
            .unique()
            .collect_vec();
        // The generator never tries a test's own flags, so the lines that have some go first.
        invocations.sort_by_key(|invocation| invocation.flags.is_empty());
        let module = if invocations.is_empty() {
            seed_for(original, config.target)?
        } else {
            original.clone()
        };
        if invocations.is_empty() && !is_portable(seed, original) {
            invocations.push(match Machine::named_by(original).cpu {
                Some(cpu) if settings.cpus.is_empty() && !named.is_empty() => {
                    default.with_machine(Machine::new(config.target, Some(&cpu)))
                }
                _ => default.clone(),
            });
        }
        // A file's own command leaves no room for a variant's flags.
        if !invocations.is_empty() && !config.variant.is_empty() {
            return None;
        }
        seed.note(Fate::NotReached);
        let commands = invocations.into_iter().map(|invocation| Command {
            invocation,
            passes: OnceLock::new(),
        });
        Some(Self {
            seed: Arc::clone(seed),
            module,
            commands: commands.collect(),
            turn: AtomicUsize::new(0),
        })
    }

    fn is_spent(&self) -> bool {
        !self.commands.is_empty()
            && self
                .commands
                .iter()
                .all(|command| command.passes.get() == Some(&false))
    }
}

/// Whether a file is legal on any CPU of a target that it suits, so that whatever crashes on it is a finding.
fn is_portable(seed: &Seed, module: &Module) -> bool {
    let is_for_host = module.triple.is_some() && module.target().is_none();
    let has_target_intrinsic = module.target_of_intrinsics().is_some();
    let has_asm = module.insts().any(|inst| inst.is_inline_asm());
    seed.commands.is_empty() && !is_for_host && !has_target_intrinsic && !has_asm
}

/// A RUN line on the config's toolchain, and with the user's own flags. `None` if it cannot run as it is meant.
fn honoured(
    command: &Invocation,
    module: &Module,
    config: &TargetConfig,
    settings: &Settings,
) -> Option<Invocation> {
    let cpu = command.machine.effective_cpu();
    if !settings.cpus.is_empty() && !cpu.is_some_and(|cpu| settings.cpus.contains(&cpu)) {
        return None;
    }
    let mut adopted = config.toolchain.adopt(command).ok()?;
    if adopted.program.is_back_end() {
        adopted = adopted.with_args(&settings.llc_args);
    }
    // Without a CPU AMDGCN has next to no instructions, and maintainers call any failure there misuse.
    if config.target == Target::Amdgcn && adopted.machine.effective_cpu().is_none() {
        adopted.machine.cpu = Machine::named_by(module)
            .cpu
            .or(Machine::default_of(config.target).cpu);
    }
    adopted
        .ignored_flag()
        .is_none()
        .then(|| config.toolchain.reading(&adopted, "ptr"))
}

impl Command {
    fn passes(&self, module: &Module, draw: &Draw<'_>) -> Result<bool, Unavailable> {
        if let Some(&passes) = self.passes.get() {
            return Ok(passes);
        }
        let options = Options {
            cpu: Some(PATIENCE),
            ..Options::default()
        };
        let passes = match draw
            .compiler
            .compile(&self.invocation, &module.to_string(), options)
            .verdict
        {
            Verdict::Inconclusive(reason) => return Err(Unavailable::Inconclusive(reason)),
            Verdict::Failed(signature) => signature.kind.is_slow(),
            verdict => verdict == Verdict::Ok,
        };
        Ok(*self.passes.get_or_init(|| passes))
    }
}

impl ProgramSource for Corpus {
    fn next_batch<'a>(&self, draw: &mut Draw<'a>) -> Result<Batch<'a>, Unavailable> {
        let turns =
            (0..self.entries.len()).map(|_| self.turn.fetch_add(1, Relaxed) % self.entries.len());
        let entry = turns
            .map(|at| &self.entries[at])
            .find(|entry| !entry.is_spent())
            .ok_or(Unavailable::Exhausted)?;
        let donor = &draw.random.choice(&self.entries).unwrap_or(entry).module;

        let (batch, llc, generator) = if entry.commands.is_empty() {
            let cpu = draw.any_cpu()?;
            (
                draw.llc_batch(cpu),
                cpu.invocation.clone(),
                cpu.generator.clone(),
            )
        } else {
            let command = &entry.commands[entry.turn.fetch_add(1, Relaxed) % entry.commands.len()];
            // A test's command may write anything, so only crashes count.
            let batch = draw.plain_batch(&command.invocation);
            if !command.passes(&entry.module, draw)? {
                entry.seed.note(Fate::FailsUnchanged);
                return Ok(batch);
            }
            let llc = draw
                .default_cpu()?
                .invocation
                .clone()
                .with_machine(command.invocation.machine.clone());
            let generator = generator_for(&draw.config.toolchain, draw.config.target, &llc.machine);
            let focused = generator.clone().focus(&self.focus).ok().flatten();
            (batch, llc, focused.unwrap_or(generator))
        };
        entry.seed.note(Fate::Used);
        let parents = Parents {
            seed: &entry.module,
            donor,
            generator: &generator,
            llc: &llc,
        };
        self.mutator.fill(draw, batch, &parents)
    }
}
