//! Makes mutants of real code, for the sources that have some.

use arbitrary::Unstructured;
use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use warpsmith_driver::Invocation;
use warpsmith_generator::{Config, Form, excerpt};
use warpsmith_ir::{Module, Target};

use super::trial::Trial;
use super::{Batch, Draw, random_bytes};
use crate::program::Code;
use crate::target::Unavailable;

/// The programs in a batch of mutants, each of which takes a run of its own.
const MUTANT_BATCH: usize = 8;

/// How many of a seed's intrinsic calls get other types in one batch.
const RETYPED_CALLS: usize = 2;
/// How many new intrinsic calls one mutant gets at most.
const CALLS_PER_MUTANT: usize = 6;

/// A module as a seed for `target`, unless it has what only another target does. The command names the machine, and
/// the module's data layout may be that of an older LLVM, so both go.
pub(super) fn seed_for(module: &Module, target: Target) -> Option<Module> {
    if module.target() != Some(target) {
        return module.retargeted(target);
    }
    Some(Module {
        triple: None,
        header: Vec::new(),
        ..module.clone()
    })
}

/// Remembers which calls have had their trial on which machine.
#[derive(Default)]
pub(super) struct Mutator {
    is_legal: Mutex<FxHashMap<(Invocation, Form), bool>>,
}

/// What the mutants of one batch are made from.
pub(super) struct Parents<'m> {
    pub(super) seed: &'m Module,
    /// Another module for the same target, which gives instructions and intrinsic calls.
    pub(super) donor: &'m Module,
    pub(super) generator: &'m Config,
    /// llc for the batch's machine without any other flag. What it compiles alone is legal there.
    pub(super) llc: &'m Invocation,
}

impl Mutator {
    pub(super) fn fill<'a>(
        &self,
        draw: &mut Draw<'a>,
        mut batch: Batch<'a>,
        parents: &Parents<'_>,
    ) -> Result<Batch<'a>, Unavailable> {
        let legal = self.legal(draw, parents)?;
        let mut calls = legal.chunks(CALLS_PER_MUTANT);
        batch.is_foreign = true;
        let count = MUTANT_BATCH.max(calls.len());
        Ok(draw.fill(batch, count, |_, bytes, avoid| {
            let forms = calls.next().unwrap_or_default().iter().collect_vec();
            let part = excerpt(parents.seed, bytes);
            let mutant = parents
                .generator
                .mutate(&part, parents.donor, &forms, bytes, avoid);
            // The user's names hold no ID, so two mutants cannot share a file.
            Some(Code::File(mutant.to_string(), mutant.constructs()))
        }))
    }

    /// The seed's intrinsic calls on other types and with other immediates, and one of the donor's, as far as they
    /// are legal. No two have one name.
    fn legal(&self, draw: &mut Draw<'_>, parents: &Parents<'_>) -> Result<Vec<Form>, Unavailable> {
        let bytes = random_bytes(&mut draw.random);
        let bytes = &mut Unstructured::new(&bytes);
        let mut own = Form::all_in(parents.seed);
        draw.random.shuffle(&mut own);
        let retyped = own
            .iter()
            .map(|form| form.retyped(bytes))
            .filter(|forms| !forms.is_empty());
        let mut proposed = retyped.take(RETYPED_CALLS).concat();
        proposed.extend(own.first().and_then(|form| form.variants(bytes).pop()));
        proposed.extend(draw.random.choice(Form::all_in(parents.donor)));

        let key = |form: &Form| (parents.llc.clone(), form.clone());
        let untried = {
            let known = self.is_legal.lock();
            proposed
                .iter()
                .filter(|form| !known.contains_key(&key(form)))
                .cloned()
                .collect_vec()
        };
        let trial = Trial {
            compiler: draw.compiler,
            llc: parents.llc,
            generator: parents.generator,
        };
        let passed = trial.legal(untried.clone())?;
        let mut known = self.is_legal.lock();
        known.extend(
            untried
                .iter()
                .map(|form| (key(form), passed.contains(form))),
        );
        let legal = proposed.into_iter().filter(|form| known[&key(form)]);
        Ok(legal.unique_by(|form| form.callee().to_owned()).collect())
    }
}
