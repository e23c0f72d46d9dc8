//! Large steps to where the log points, before any blind search.

use std::cmp::Reverse;

use itertools::Itertools;
use warpsmith_ir::{Function, Module};

use super::passes::strip;
use super::slice::{Slicer, only};
use super::suspects::Suspects;
use super::tidy;
use crate::search::{Hints, Search};

/// How many instructions that the log names are tried alone, one run each.
const PRIME_SUSPECTS: usize = 2;
/// How many slices share one run, and how many of those may fail in other ways before we give up on the rest.
const SLICES_PER_RUN: usize = 32;
const OTHER_FAILURES: usize = 3;
/// How deep slices go.
const DEPTHS: [u32; 3] = [0, 1, 3];

pub(super) fn jump(search: &mut Search<'_, Module>, hints: &Hints) {
    let (module, suspects) = (search.best().clone(), Suspects::new(&hints.words));
    let named = hints.function.as_ref().and_then(|name| {
        module
            .function(name)
            .or_else(|| module.function(&format!("\"{name}\"")))
    });
    let culprit = named
        .filter(|function| function.is_defined())
        .or_else(|| module.definitions().exactly_one().ok());
    let Some(culprit) = culprit else {
        search.first([polished(module)]);
        return;
    };
    let alone = only(&module, [culprit.clone()]);
    let slicer = Slicer::new(culprit);
    let ranked = slicer
        .insts()
        .iter()
        .map(|inst| suspects.score(inst))
        .enumerate()
        .sorted_by_key(|&(_, score)| Reverse(score))
        .collect_vec();
    let distinct = |depth: u32| {
        let (slicer, alone) = (&slicer, &alone);
        let adds_something =
            move |&&(at, _): &&(usize, u32)| depth == 0 || slicer.inputs(at).next().is_some();
        // Deeper slices are rooted at the users of suspects too.
        let with_inputs = |&(at, score): &(usize, u32)| {
            let inputs = slicer
                .inputs(at)
                .filter(|_| depth > 0)
                .map(|input| suspects.score(slicer.insts()[input]));
            (at, inputs.fold(score, u32::max))
        };
        let roots = ranked
            .iter()
            .filter(adds_something)
            .map(with_inputs)
            .sorted_by_key(|&(_, score)| Reverse(score));
        let slices = roots
            .take(4 * SLICES_PER_RUN)
            .map(move |(at, score)| (polished_alone(alone, slicer.slice(at, depth)), score));
        slices.unique_by(|(slice, _)| slice.clone())
    };

    let prime = distinct(0)
        .take_while(|(_, score)| *score >= Suspects::NAMED)
        .take(PRIME_SUSPECTS);
    if search
        .first(prime.map(|(slice, _)| polished(only(&alone, [slice]))))
        .is_some()
    {
        return;
    }
    for depth in DEPTHS {
        let smaller = distinct(depth)
            .map(|(slice, _)| slice)
            .filter(|slice| slice.insts().count() <= culprit.insts().count());
        if let Some(slice) = sift(search, &alone, smaller.take(SLICES_PER_RUN).collect())
            && search.first([polished(only(&alone, [slice]))]).is_some()
        {
            return;
        }
    }
    search.first([
        polished(alone.clone()),
        tidy::finish(alone, false, false),
        polished(module.clone()),
    ]);
}

/// The module without its decorations and with plain names.
fn polished(mut module: Module) -> Module {
    strip(&mut module);
    tidy::finish(module, false, true)
}

/// A slice in the one form that equal slices share.
fn polished_alone(context: &Module, slice: Function) -> Function {
    let mut module = Module {
        functions: vec![slice.into()],
        ..Module::default()
    };
    strip(&mut module);
    tidy::rename_locals(&mut module);
    let name = tidy::names("f").find(|name| {
        context.function(name).is_none()
            && context.globals.iter().all(|global| global.name != *name)
    });
    Function {
        name: name.unwrap_or_default(),
        ..Function::clone(&module.functions[0])
    }
}

/// Compiles many slices at once, and lets the log say which of them fails.
fn sift(
    search: &mut Search<'_, Module>,
    context: &Module,
    mut slices: Vec<Function>,
) -> Option<Function> {
    const STEM: &str = "slice";
    let mut probe = |slices: &[Function]| {
        let numbered = slices
            .iter()
            .zip(0..)
            .map(|(slice, number): (_, usize)| Function {
                name: format!("{STEM}{number}").into(),
                ..slice.clone()
            });
        let outcome = search.probe(&polished(only(context, numbered)));
        let position = outcome
            .function
            .and_then(|name| name.strip_prefix(STEM)?.parse::<usize>().ok());
        (
            outcome.interesting,
            position.filter(|&position| position < slices.len()),
        )
    };
    for _ in 0..=OTHER_FAILURES {
        if slices.len() <= 1 {
            return slices.pop();
        }
        match probe(&slices) {
            (true, Some(position)) => return Some(slices.swap_remove(position)),
            (true, None) => {
                while slices.len() > 1 {
                    let back = slices.split_off(slices.len() / 2);
                    if !probe(&slices).0 {
                        slices = back;
                    }
                }
                return slices.pop();
            }
            (false, Some(position)) => drop(slices.remove(position)),
            (false, None) => break,
        }
    }
    None
}
