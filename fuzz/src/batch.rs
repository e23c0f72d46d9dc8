//! Draws a batch: one command, and programs of one kind for it.

use std::sync::atomic::Ordering::Relaxed;

use arbitrary::Unstructured;
use fastrand::Rng;
use warpsmith_driver::{Command, Options, Verdict, option, set_option};
use warpsmith_generator::{Config, Kernel, KernelConfig, Probe};
use warpsmith_ir::{Construct, Target};

use crate::campaign::Campaign;
use crate::exclusions::Scope;
use crate::lane::{Generator, Lane, Machine, probed_config};
use crate::program::{Code, Program};

/// Enough for the largest function.
const BYTES_PER_PROGRAM: usize = 1024;
/// Programs in a batch of the sweep. All of them are compiled, however many crash.
const SWEPT: u64 = 96;
const MUTANTS: u64 = 16;
/// Programs that share one swarm config.
const SWARM: u64 = 12;

/// The odds of what a batch does while the sweep lasts, then of single operations and of mutants.
const SWEEP: f32 = 0.5;
const SINGLE: f32 = 0.4;
const MUTATE: f32 = 0.5;
/// The odds of each change to the command.
const OTHER_CPU: f32 = 0.75;
const LEVELS: [(&str, f32); 3] = [("-O0", 0.25), ("-O1", 0.1), ("-O3", 0.15)];
const VERIFY: f32 = 0.5;
const OBJECT: f32 = 0.1;
/// The odds of each check of the output. A validator takes longer than the compiler.
const SYMBOLS: f32 = 0.3;
const VALIDATE: f32 = 0.06;

/// How welcome something has to be in a cautious batch.
const CAUTIOUS: f32 = 0.9;
/// The odds that a batch ignores a call for caution, so that there is always new ground to prove.
const ALWAYS_DARING: f32 = 0.06;

const VERIFIER: &str = "-verify-machineinstrs";

pub(crate) fn random_bytes(random: &mut Rng) -> Vec<u8> {
    let mut bytes = vec![0; BYTES_PER_PROGRAM];
    random.fill(&mut bytes);
    bytes
}

/// What a batch's programs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The next part of the sweep. It tries each operation even on a type that all others fail on.
    Sweep,
    /// Single operations, at random.
    Probe,
    /// Functions or kernels of several operations.
    Compose,
    /// The user's modules, which cannot share a file.
    Mutate,
}

pub(crate) struct Batch {
    pub(crate) purpose: Purpose,
    pub(crate) scope: Scope,
    pub(crate) command: Command,
    pub(crate) options: Options,
    /// How welcome something has to be to get in. Drawn for the whole batch, so that what is risky shares
    /// a few small packs and the rest can go in large ones.
    pub(crate) daring: f32,
    /// Whether it only combines what has been seen to compile. What fails then is an interaction.
    pub(crate) is_cautious: bool,
    pub(crate) programs: Vec<Program>,
}

impl Campaign<'_> {
    /// The batch with this campaign-wide number. `None` if the lane cannot run at all.
    pub(crate) fn draw(&self, lane: usize, number: u64, is_cautious: bool) -> Option<Batch> {
        let random = &mut Rng::with_seed(
            Rng::with_seed(self.settings.seed).u64(..)
                ^ Rng::with_seed(number).u64(..).rotate_left(1),
        );
        let is_cautious = is_cautious && random.f32() >= ALWAYS_DARING;
        let batch = |command: &Command, purpose, random: &mut Rng| Batch {
            purpose,
            scope: Scope {
                lane,
                flags: Vec::new(),
            },
            command: command.clone(),
            options: Options {
                symbols: random.f32() < SYMBOLS,
                validate: random.f32() < VALIDATE,
                ..Options::default()
            },
            daring: if is_cautious { CAUTIOUS } else { random.f32() },
            is_cautious,
            programs: Vec::new(),
        };
        let Lane {
            toolchain,
            target,
            generator,
            ..
        } = &self.lanes[lane];
        match generator {
            Generator::Source {
                command,
                language,
                config,
            } => {
                let probed = || {
                    probed_config(
                        self.lab.runner,
                        command,
                        *language,
                        *target,
                        toolchain.major(),
                    )
                };
                let focus = &self.settings.focus;
                let config = config.get_or_init(|| {
                    probed().and_then(|all| {
                        if focus.is_empty() {
                            Some(all)
                        } else {
                            all.focused(focus)
                        }
                    })
                });
                let mut batch = batch(command, Purpose::Compose, random);
                batch.programs = self.kernels(&batch, config.as_ref()?, random);
                Some(batch)
            }
            Generator::Ir {
                machines,
                sweep,
                swept,
            } => {
                let works = |machine: &&Machine| *machine.trial(self.lab.runner) == Verdict::Ok;
                let first = machines.first().filter(works)?;
                let sweep = sweep.get_or_init(|| {
                    let mut sweep = first.config.sweep();
                    // A target's lanes share most of their gaps, so only the first starts with the commonest types.
                    if !self.lanes[lane].flags.is_empty() {
                        Rng::with_seed(self.settings.seed ^ lane as u64).shuffle(&mut sweep);
                    }
                    sweep
                });
                let left = self.settings.shard.number(swept.load(Relaxed)) < sweep.len() as u64;
                if left && !is_cautious && random.f32() < SWEEP {
                    let start = swept.fetch_add(SWEPT, Relaxed);
                    let mut probes = (start..start + SWEPT)
                        .filter_map(|nth| sweep.get(self.settings.shard.number(nth) as usize));
                    let mut batch = batch(&first.command, Purpose::Sweep, random);
                    (batch.options.symbols, batch.options.validate, batch.daring) =
                        (true, false, 0.5);
                    // The first lane's sweep shows what users get. The others might as well check more.
                    if !self.lanes[lane].flags.is_empty() {
                        self.add_flag(&mut batch, VERIFIER);
                    }
                    batch.programs =
                        self.probes(&batch, &first.config, random, |_| probes.next().cloned());
                    return Some(batch);
                }
                let machine = random
                    .choice(machines)
                    .filter(|_| random.f32() < OTHER_CPU)
                    .filter(works)
                    .unwrap_or(first);
                let purpose = match random.f32() {
                    odds if odds < MUTATE && !self.settings.corpus.is_empty() => Purpose::Mutate,
                    _ if !is_cautious && random.f32() < SINGLE => Purpose::Probe,
                    _ => Purpose::Compose,
                };
                let mut batch = batch(&machine.command, purpose, random);
                self.vary_command(&mut batch, *target, random);
                batch.programs = match purpose {
                    Purpose::Mutate => self.mutants(&batch, &machine.config, *target, random),
                    Purpose::Compose => self.functions(&batch, &machine.config, random),
                    _ => self.probes(&batch, &machine.config, random, |bytes| {
                        machine.config.any_probe(bytes)
                    }),
                };
                Some(batch)
            }
        }
    }

    fn vary_command(&self, batch: &mut Batch, target: Target, random: &mut Rng) {
        let level = LEVELS
            .iter()
            .find(|(_, odds)| random.f32() < *odds)
            .map(|(flag, _)| *flag);
        let verify = (random.f32() < VERIFY).then_some(VERIFIER);
        // spirv-val reads only objects, the other validators only text, and NVPTX has nothing else.
        let wants_object = if batch.options.validate {
            target == Target::Spirv
        } else {
            target != Target::Nvptx && random.f32() < OBJECT
        };
        for flag in [level, verify, wants_object.then_some("-filetype=obj")]
            .into_iter()
            .flatten()
        {
            self.add_flag(batch, flag);
        }
        batch
            .scope
            .flags
            .extend(option(&batch.command.args, "mcpu").map(|cpu| format!("-mcpu={cpu}")));
        batch
            .scope
            .flags
            .extend(batch.options.validate.then(|| "validated".to_owned()));
    }

    /// Adds a flag, unless the user has set the same thing or the compiler cannot take it.
    fn add_flag(&self, batch: &mut Batch, flag: &str) {
        let mut users = self.settings.llc_args.clone();
        set_option(&mut users, flag);
        let mut command = batch.command.clone();
        set_option(&mut command.args, flag);
        if users.len() > self.settings.llc_args.len() && command.ignored_arg().is_none() {
            batch.command = command;
            batch.scope.flags.push(flag.to_owned());
        }
    }

    /// Whether a batch leaves a construct out.
    fn avoids(&self, batch: &Batch, construct: &Construct) -> bool {
        let is_thorough =
            batch.purpose == Purpose::Sweep && self.lanes[batch.scope.lane].flags.is_empty();
        if is_thorough && construct.shape == warpsmith_ir::Shape::Scalar {
            !construct.is_plumbing() && self.exclusions.has_seen_fail(&batch.scope, construct)
        } else {
            self.exclusions
                .avoids(&batch.scope, construct, batch.daring)
                || (batch.is_cautious && !self.exclusions.is_proven(&batch.scope, construct))
        }
    }

    /// Whether a batch takes a whole program, which has more to it than what the generator asked about.
    pub(crate) fn welcomes(&self, batch: &Batch, Program { constructs, .. }: &Program) -> bool {
        batch.purpose == Purpose::Mutate
            || !(constructs
                .iter()
                .any(|construct| self.avoids(batch, construct))
                || self
                    .exclusions
                    .avoids_together(&batch.scope, constructs, batch.daring))
    }

    fn fill(
        &self,
        batch: &Batch,
        random: &mut Rng,
        mut make: impl FnMut(u64, &mut Unstructured<'_>, &dyn Fn(&Construct) -> bool) -> Option<Code>,
    ) -> Vec<Program> {
        let count = match batch.purpose {
            Purpose::Sweep => SWEPT,
            Purpose::Mutate => MUTANTS,
            Purpose::Probe | Purpose::Compose => self.pace(batch).lock().batch_size(),
        };
        let program = |id| {
            Program::new(
                id,
                make(
                    id,
                    &mut Unstructured::new(&random_bytes(random)),
                    &|construct| self.avoids(batch, construct),
                )?,
            )
        };
        (0..count)
            .filter_map(program)
            .filter(|program| self.welcomes(batch, program))
            .collect()
    }

    fn probes(
        &self,
        batch: &Batch,
        config: &Config,
        random: &mut Rng,
        mut next: impl FnMut(&mut Unstructured<'_>) -> Option<Probe>,
    ) -> Vec<Program> {
        self.fill(batch, random, |id, bytes, avoid| {
            config.probe(&next(bytes)?, bytes, id, avoid).map(Code::Ir)
        })
    }

    fn functions(&self, batch: &Batch, config: &Config, random: &mut Rng) -> Vec<Program> {
        let mut swarm = None;
        self.fill(batch, random, |id, bytes, avoid| {
            swarm.take_if(|_| id % SWARM == 0);
            Some(Code::Ir(
                swarm
                    .get_or_insert_with(|| config.swarm(bytes))
                    .generate(bytes, id, avoid),
            ))
        })
    }

    fn mutants(
        &self,
        batch: &Batch,
        config: &Config,
        target: Target,
        random: &mut Rng,
    ) -> Vec<Program> {
        let seeds: Vec<_> = self
            .settings
            .corpus
            .iter()
            .filter(|seed| seed.target().is_none_or(|own| own == target))
            .collect();
        self.fill(batch, random, |_, bytes, avoid| {
            let seed = bytes.choose(&seeds).ok()?.retargeted(target)?;
            Some(Code::Ir(config.mutate(&seed, bytes, avoid)))
        })
    }

    fn kernels(&self, batch: &Batch, config: &KernelConfig, random: &mut Rng) -> Vec<Program> {
        self.fill(batch, random, |id, bytes, avoid| {
            let swarm = config.swarm(bytes).ok()?;
            Kernel::generate(bytes, &swarm, id, avoid)
                .ok()
                .map(Code::Source)
        })
    }
}
