//! What a campaign has seen of a patch's effect: how many programs it changes, and some of those to mutate.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::Mutex;
use warpsmith_corpus::PatchRecord;
use warpsmith_driver::Invocation;
use warpsmith_ir::{Construct, Module, Target};

use crate::program::TestProgram;

/// The most affected programs that are kept.
const MOST_PARENTS: usize = 512;
/// Of this many parents, the shortest is mutated. The patch's code is then the greater part of what is tested.
const TOURNAMENT: usize = 3;

/// A program that the patch affects under a command.
#[derive(Debug)]
pub(crate) struct Parent {
    pub(crate) module: Module,
    pub(crate) command: Invocation,
    constructs: Vec<Construct>,
    has_run: AtomicBool,
}

impl Parent {
    /// Whether nothing has run its code so far. The caller is to do so.
    pub(crate) fn is_yet_to_run(&self) -> bool {
        !self.has_run.swap(true, Relaxed)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Effect {
    counts: Mutex<PatchRecord>,
    parents: Mutex<Vec<Arc<Parent>>>,
}

impl Effect {
    pub(super) fn record(&self) -> PatchRecord {
        self.counts.lock().clone()
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut PatchRecord)) {
        change(&mut self.counts.lock());
    }

    /// Keeps an affected program, unless one that is made of the same constructs is there already.
    pub(super) fn keep(&self, program: &TestProgram, command: &Invocation, has_run: bool) {
        let mut parents = self.parents.lock();
        let is_alike = |other: &Arc<Parent>| {
            other.constructs == program.constructs && other.command.machine == command.machine
        };
        if parents.iter().any(is_alike) {
            return;
        }
        parents.extend(program.to_module().map(|module| {
            Arc::new(Parent {
                module,
                command: command.clone(),
                constructs: program.constructs.clone(),
                has_run: has_run.into(),
            })
        }));
        // The first ones stay, since they are the patch's own tests and their nearest mutants.
        if parents.len() > MOST_PARENTS {
            parents.remove(MOST_PARENTS / 2);
        }
    }

    /// An affected program for `target`, more often a short one.
    pub(crate) fn parent(&self, target: Target, random: &mut Rng) -> Option<Arc<Parent>> {
        let mut parents = self.parents.lock().clone();
        parents.retain(|parent| parent.command.target() == Some(target));
        let drawn = (0..TOURNAMENT).filter_map(|_| random.choice(&parents));
        drawn
            .min_by_key(|parent| parent.module.instruction_count())
            .cloned()
    }
}
